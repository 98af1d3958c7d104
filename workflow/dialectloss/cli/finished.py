"""Access to finished results for the commands that build on them."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from dialectloss.core.errors import InputError, Problem, suggest_closest_match
from dialectloss.core.paths import Stage
from dialectloss.pipeline.directory import AnalysisDirectory
from dialectloss.pipeline.lock import ReadOnlyError, lock_directory


@contextmanager
def open_finished_analysis(
    path: Path, stage: Stage, wave: str | None = None, writes: bool = False
) -> Iterator[AnalysisDirectory]:
    """Lock an analysis directory and yield it, or raise an InputError unless its results are current.

    Results stay current here when only a library, Python or CmdStan has changed. The `versions` of the yielded
    directory are those that computed them.

    Parameters
    ----------
    path : Path
        The analysis directory.
    stage : Stage
        The last stage that must be finished.
    wave : str, optional
        The only wave that must be finished. By default all must be.
    writes : bool
        Whether the caller writes in the directory, so that a read-only one is an error.
    """
    analysis = AnalysisDirectory.load(path)
    if wave is not None and wave not in analysis.wave_configs:
        remedy = suggest_closest_match(wave, analysis.wave_configs)
        raise InputError([Problem(None, None, None, f"There is no wave {wave!r}.", remedy)])
    with ExitStack() as stack:
        # In a read-only directory no run can change the results, so no lock is needed.
        with nullcontext() if writes else suppress(ReadOnlyError):
            stack.enter_context(lock_directory(path))
        analysis = analysis.use_recorded_versions(wave or analysis.config.wave_names[0])
        if any(wave in (None, pending_wave) for pending_wave, _ in analysis.list_pending_steps(stage)):
            message = (
                "The results are unfinished or edited, or are not those of the present config, data and dialectloss."
            )
            command = f"dialectloss run {shlex.quote(str(path))}{'' if stage is Stage.REPORT else f' --to {stage}'}"
            raise InputError([Problem(str(path), None, None, message, f"First run: {command}")])
        yield analysis

"""The progress of a run, read from the files that its jobs write, wherever they run."""

import time
from typing import Self

from rich.console import Console
from rich.text import Text

from dialectloss.cli.summary import format_effect, read_status
from dialectloss.inference.stan.compiler import get_executable_path
from dialectloss.pipeline.directory import AnalysisDirectory
from dialectloss.pipeline.schedule import split_step_name
from dialectloss.storage.artifact_store import ArtifactStore

STEP_LABELS = {
    "prepare": "reading the survey",
    "fit": "model {}",
    "fit_stacked": "models of change over time",
    "tabulate_fits": "tables of the models",
    "check": "check {}",
    "tabulate_checks": "tables of the checks",
    "report": "report",
    "compare": "report",
}
STATUS_SUFFIXES = {"skipped": None, "fail": ", did not converge"}
HEARTBEAT_SECONDS = 15


class ProgressDisplay:
    """Prints a line for each finished step. Running steps are shown live or, without a terminal, periodically."""

    def __init__(self, analysis: AnalysisDirectory, pending: list[tuple[str, str]]) -> None:
        self.pending = [(wave, step) for wave, step in pending if split_step_name(step)[0] in STEP_LABELS]
        self.analysis, self.total = analysis, len(self.pending)
        programs = {
            analysis.wave_configs[wave].declared_models[step.removeprefix("fit-")].program
            for wave, step in pending
            if step.startswith("fit-")
        }
        self.executables = [get_executable_path(program) for program in programs]
        self.console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.live = self.console.status("starting")
        self.last_line_time = time.monotonic()

    def __enter__(self) -> Self:
        if self._list_compilations():
            self._print_line("Compiling the Stan programs. This is done once, and takes a few minutes.")
        self.live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.live.stop()

    def update(self) -> None:
        paths = {wave: self.analysis.get_wave_paths(wave) for wave, _ in self.pending}
        entries = {wave: ArtifactStore(paths[wave]).get_current_entries() for wave in paths}
        for wave, step in self.pending.copy():
            # A step enters the manifest just before its files appear, and its progress file goes just after.
            if step in entries[wave] and not paths[wave].get_progress_path(step).exists():
                self.pending.remove((wave, step))
                if (suffix := self._format_result(wave, step)) is not None:
                    done = self.total - len(self.pending)
                    self._print_line(f"[{done}/{self.total}] {_format_label(wave, step)}{suffix}")
        running = [*self._list_compilations(), *filter(None, (self._format_progress(*step) for step in self.pending))]
        activity = ", ".join(running) or "waiting for the next job"
        self.live.update(Text(activity))
        if not self.console.is_terminal and time.monotonic() - self.last_line_time > HEARTBEAT_SECONDS:
            self._print_line(f"... {activity}")

    def _format_result(self, wave: str, step: str) -> str | None:
        """Return what follows the label of a finished step, or None for a skipped step, which gets no line."""
        paths, (step_type, subject) = self.analysis.get_wave_paths(wave), split_step_name(step)
        get_record_path = {"fit": paths.get_fit_path, "check": paths.get_check_path}.get(step_type)
        if not get_record_path or not get_record_path(subject).exists():
            return ""
        config = self.analysis.wave_configs[wave]
        if step_type == "fit" and (effect := format_effect(paths, config.declared_models[subject])):
            return f", {effect}{' (simulated data)' if config.simulated else ''}"
        return STATUS_SUFFIXES.get(read_status(get_record_path(subject)), "")

    def _format_progress(self, wave: str, step: str) -> str | None:
        """Return the label and progress of a running step, or None if it has not started."""
        try:
            progress = self.analysis.get_wave_paths(wave).get_progress_path(step).read_text()
        except FileNotFoundError:
            return None
        return f"{_format_label(wave, step)} {progress}".strip()

    def _list_compilations(self) -> list[str]:
        return [f"compiling {path.name}" for path in self.executables if not path.exists()]

    def _print_line(self, line: str) -> None:
        self.console.print(line)
        self.last_line_time = time.monotonic()


def _format_label(wave: str, step: str) -> str:
    step_type, subject = split_step_name(step)
    return f"{wave}: {STEP_LABELS[step_type].format(subject)}"

"""The summary that ends a run. It is read from the results without importing any scientific library."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from dialectloss.config.models import ModelSpec
from dialectloss.core.paths import COMPARISON_DIRECTORY, Stage, WavePaths
from dialectloss.pipeline.directory import AnalysisDirectory
from dialectloss.pipeline.schedule import list_models_to_fit
from dialectloss.report.catalog import MessageCatalog


def print_summary(analysis: AnalysisDirectory, stage: Stage) -> None:
    """Print the results of each wave of `analysis`, which has been run up to `stage`."""
    # The notices are translated by the report step, so an earlier stage is summarized in English.
    messages = MessageCatalog(analysis.config.language if stage is Stage.REPORT else "en")
    for wave, config in analysis.wave_configs.items():
        heading = messages("terminal.simulated_wave" if config.simulated else "terminal.wave", wave=wave)
        _print_section(heading, _format_wave(analysis, wave, stage, messages))
    if stage is Stage.REPORT and len(analysis.wave_configs) > 1:
        paths = analysis.get_wave_paths(COMPARISON_DIRECTORY)
        lines = [*_read_answer(paths), messages("terminal.report", path=paths.report)]
        _print_section(messages("terminal.comparison"), lines)


def list_failed_models(analysis: AnalysisDirectory, wave: str, stage: Stage) -> list[str]:
    """Return the models of `wave` that failed the convergence gate. There are none if `stage` precedes fitting."""
    paths = analysis.get_wave_paths(wave)
    models = list_models_to_fit(analysis.wave_configs[wave]) if stage.includes(Stage.FIT) else []
    fitted = [model for model in models if paths.get_fit_path(model).exists()]
    return [model for model in fitted if read_status(paths.get_fit_path(model)) == "fail"]


def read_status(record_path: Path) -> str:
    """Return the status in the record of a fit or a check."""
    return str(json.loads(record_path.read_bytes())["status"])


def format_effect(paths: WavePaths, spec: ModelSpec) -> str | None:
    """Format the model's effect in points with its interval. Return None if it has no focal term or did not pass."""
    record = json.loads(paths.get_fit_path(spec.name).read_bytes())
    if record["status"] != "pass" or spec.focal_term not in record["tables"]["estimates"]["term"]:
        return None
    columns = record["tables"]["estimates"]
    row_index = columns["term"].index(spec.focal_term)
    mean, lower, upper = (columns[name][row_index] for name in ("points", "points_lower", "points_upper"))
    return f"{mean:+.1f} points ({lower:+.1f} to {upper:+.1f})"


def _print_section(heading: str, lines: Iterable[str]) -> None:
    print(f"\n{heading}", *lines, sep="\n  ")


def _read_answer(paths: WavePaths) -> list[str]:
    """Return the lines of the report's first screen, as the report step stored them."""
    return paths.answer.read_text(encoding="utf-8").splitlines()


def _format_wave(analysis: AnalysisDirectory, wave: str, stage: Stage, messages: MessageCatalog) -> Iterator[str]:
    paths, config = analysis.get_wave_paths(wave), analysis.wave_configs[wave]
    notices = json.loads(paths.notices.read_bytes())
    summary = json.loads(paths.summary.read_bytes()) if stage.includes(Stage.ROBUSTNESS) else {}
    if stage is Stage.REPORT:
        yield from _read_answer(paths)
    elif stage.includes(Stage.FIT):
        yield from _format_effects(paths, [config.declared_models[name] for name in list_models_to_fit(config)])
        if summary.get("verdict"):
            yield f"Verdict: {summary['verdict']}"
    if failed := list_failed_models(analysis, wave, stage):
        yield messages("terminal.failed", names=", ".join(failed), path=paths.get_table_path("gates"))
    if messages.language == "en":
        for notice in dict.fromkeys([*notices, *summary.get("notices", [])]):
            yield messages("terminal.note", text=notice)
    if stage is Stage.REPORT:
        yield messages("terminal.report", path=paths.report)
    else:
        yield f"Tables: {paths.get_table_path('units').parent}"


def _format_effects(paths: WavePaths, specs: list[ModelSpec]) -> Iterator[str]:
    if lines := [f"  {spec.name:<18}{effect}" for spec in specs if (effect := format_effect(paths, spec))]:
        yield "The difference in loss per standard deviation of the exposure, or between its two values (95% interval):"
        yield from lines

"""dialectloss history"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dialectloss.core.errors import InputError, Problem
from dialectloss.core.paths import COMPARISON_DIRECTORY, WavePaths

if TYPE_CHECKING:
    from dialectloss.storage.history_listing import Change, EarlierAnalysis


def list_history(
    directory: Annotated[Path, typer.Argument(help="The folder that holds config/ and results/.")],
) -> None:
    """List the earlier analyses that later runs replaced: the date, the verdict, and what changed."""
    from dialectloss.storage.history_listing import list_earlier_analyses

    if not any((directory / name).is_dir() for name in ("config", "results")):
        remedy = "Give the folder that holds config/ and results/."
        raise InputError([Problem(str(directory), None, None, "This is not an analysis directory.", remedy)])
    history = {path: list_earlier_analyses(WavePaths(path)) for path in sorted(directory.glob("results/*/"))}
    if not any(history.values()):
        print("There are no earlier analyses.")
    for path, analyses in history.items():
        if analyses:
            print("The waves compared" if path.name == COMPARISON_DIRECTORY else f"Wave {path.name}")
        for analysis in analyses:
            _print_analysis(analysis, path)


def _print_analysis(analysis: EarlierAnalysis, results_directory: Path) -> None:
    verdict = f"verdict: {analysis.verdict}" if analysis.verdict else "no verdict"
    simulated = " (simulated data)" if analysis.simulated else ""
    print(f"  {analysis.date:%Y-%m-%d %H:%M} UTC, {verdict}{simulated}, in {results_directory / analysis.directory}")
    for change in analysis.changes:
        print(f"    Then {_describe_change(change)}")
    if not analysis.changes:
        print("    No change to its own settings, raw files or software is on record.")


def _describe_change(change: Change) -> str:
    if change.kind == "input":
        action = "was added" if change.before is None else "was removed" if change.after is None else "changed"
        return f"the raw file {change.name} {action}"
    before, after = (
        "none" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in (change.before, change.after)
    )
    return f"{'the setting ' if change.kind == 'setting' else ''}{change.name} changed from {before} to {after}"

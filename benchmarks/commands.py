"""The CPU time of each command and of the Python interface, on each --study directory or else on the example."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from subprocess import CalledProcessError

import pandas as pd

from benchmarks.measurement import DIALECTLOSS, BenchmarkContext, Comparison, format_markdown_table, measure_command
from dialectloss.core.exit_status import BAD_INPUT

PYTHON_PREAMBLE = """
import sys, dialectloss
wave = dialectloss.open_results(sys.argv[1])
models = list(wave.tables["gates"].model)
model = "count" if "count" in models else models[0]
"""
PYTHON_SNIPPETS = {
    "read, and fit one model": "dialectloss.fit(dialectloss.read_study(sys.argv[1]), wave.config, model)",
    "open, and draw a figure": "wave.figure(wave.figure_names[0])",
}


def _measure_commands(directory: Path) -> Iterator[tuple[str, float]]:
    bundle = directory.with_suffix(".zip")
    commands: dict[str, tuple[object, ...]] = {
        "`validate`": ("validate", directory),
        "`run`": ("run", directory),
        "`run` again": ("run", directory),
        "`plan`": ("plan", directory),
        "`bundle`": ("bundle", directory, "-o", bundle),
        "`verify`": ("verify", bundle),
    }
    for name, arguments in commands.items():
        try:
            yield name, measure_command(*DIALECTLOSS, *arguments).cpu_seconds
        except CalledProcessError as error:
            if (name, error.returncode) != ("`plan`", BAD_INPUT):  # a survey with no exposure has nothing to plan
                raise
    for name, code in PYTHON_SNIPPETS.items():
        yield f"Python: {name}", measure_command(sys.executable, "-c", PYTHON_PREAMBLE + code, directory).cpu_seconds


def run_benchmark(context: BenchmarkContext) -> Iterator[Comparison]:
    """The commands have no baseline, so their times go into an appendix."""
    for study in context.studies:
        for name in ("config", "data_raw"):
            shutil.copytree(study / name, context.output_directory / study.name / name)
    if not context.studies:
        measure_command(*DIALECTLOSS, "init", context.output_directory / "example")
    seconds = {
        directory.name: dict(_measure_commands(directory)) for directory in sorted(context.output_directory.iterdir())
    }
    context.appendices.append(format_markdown_table(pd.DataFrame(seconds), "Command, in CPU s"))
    yield from ()

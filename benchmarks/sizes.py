"""Default runs on simulated surveys of 250 and 2,500 units, with 40 respondents a unit and 200 words."""

import re
from collections.abc import Iterator

import pandas as pd

from benchmarks.measurement import DIALECTLOSS, BenchmarkContext, Comparison, format_markdown_table, measure_command
from dialectloss.core.paths import WavePaths
from dialectloss.data.simulator import EXAMPLE_WAVE, Scenario, write_survey
from dialectloss.storage.tables import read_table

UNIT_COUNTS = (250, 2500)
ITEMIZED_STEPS = ("fit-count", "fit-lineage", "fit-words", "check-power", "check-leave_one_out", "report")
STEP_GROUPS = {"fit": "other fits", "check": "other checks"}


def read_step_seconds(paths: WavePaths) -> pd.Series:
    """Read each step's CPU time from the last line of its log."""
    logs = {log.stem: log.read_text(encoding="utf-8") for log in paths.root.glob("logs/*.log")}
    return pd.Series({step: float(re.findall(r"Took (\S+) CPU s", text)[-1]) for step, text in logs.items()})


def _label_step(step: str) -> str:
    return step if step in ITEMIZED_STEPS else STEP_GROUPS.get(step.partition("-")[0], "reading and tables")


def run_benchmark(context: BenchmarkContext) -> Iterator[Comparison]:
    stages, usages = {}, {}
    for unit_count in UNIT_COUNTS:
        respondent_counts = {"old": 13, "middle": 13, "young": 14}
        directory = context.output_directory / str(unit_count)
        write_survey(
            Scenario(unit_count, round(unit_count**0.5), concepts=50, lineages=4, effect=-0.2, **respondent_counts),
            unit_count,
            directory,
        )
        usages[unit_count] = usage = measure_command(*DIALECTLOSS, "run", directory)
        paths, size = WavePaths(directory / "results" / EXAMPLE_WAVE), f"{unit_count:,} units"
        steps, deletions = read_step_seconds(paths), read_table(paths, "leave_one_out").query("status == 'pass'")
        fits, checks = (steps[steps.index.str.startswith(kind)].sum() for kind in STEP_GROUPS)
        yield Comparison(
            f"{size}: units left out, by each model",
            deletions.groupby("model").size().min(),
            "all",
            unit_count,
            1,
            is_rate=True,
        )
        yield Comparison(f"{size}: all checks, CPU s", checks, "the main fits", fits, 1)
        yield Comparison(f"{size}: peak memory of all processes, MB", usage.peak_megabytes, "the limit", 4000, 1)
        grouped = steps.rename(_label_step)
        totals = {
            "starting and Snakemake": usage.cpu_seconds - steps.sum(),
            "whole run": usage.cpu_seconds,
            "whole run, wall s": usage.wall_seconds,
        }
        stages[size] = grouped.groupby(level=0).sum().to_dict() | totals
    small, large = (usages[unit_count].cpu_seconds for unit_count in UNIT_COUNTS)
    yield Comparison("Default run, 2,500 units: CPU s", large, "15 runs of 250 units", 15 * small, 1)
    context.appendices.append(format_markdown_table(pd.DataFrame(stages), "Step, in CPU s"))

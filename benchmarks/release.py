"""Comparison with the first release: a default run, a plan, and the sampling efficiency of its models."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.measurement import DIALECTLOSS, BenchmarkContext, Comparison, measure_command, update_config
from benchmarks.peers import MODEL_LABELS, STUDY_SETTINGS
from dialectloss.config.models import BUILT_IN_MODELS
from dialectloss.data.simulator import EXAMPLE_SEED, EXAMPLE_WAVE, PLAIN_SCENARIO, Scenario, write_survey

FIRST_RELEASE = "21e0e01"
LARGER_SCENARIO = Scenario(150, 12, effect=-0.1)


@dataclass(frozen=True)
class Version:
    """One version of dialectloss, and the directory that holds its analyses."""

    directory: Path
    environment: dict[str, str]
    study_settings: dict[str, Any]  # the config sections that select the original study's models

    def measure_cpu(self, command: str, analysis: str, *options: str) -> float:
        usage = measure_command(*DIALECTLOSS, command, self.directory / analysis, *options, env=self.environment)
        return usage.cpu_seconds

    def measure_efficiency(self, seed_count: int) -> pd.Series:
        """Measure each model's smallest bulk ESS per CPU second, as the median over `seed_count` seeds."""
        directory, efficiencies = self.directory / "sampling", []
        write_survey(PLAIN_SCENARIO, EXAMPLE_SEED, directory)
        for seed in range(1, seed_count + 1):
            update_config(directory, seed=seed, **self.study_settings)
            self.measure_cpu("run", "sampling", "--to", "fit")
            gates = pd.read_csv(directory / "results" / EXAMPLE_WAVE / "tables/gates.csv", index_col="model")
            efficiencies.append(gates["min_ess_bulk"] / gates["cpu_seconds"])
        return pd.DataFrame(efficiencies).median()


def run_benchmark(context: BenchmarkContext) -> Iterator[Comparison]:
    checkout = context.output_directory / "checkout"
    subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[1], checkout], check=True)
    subprocess.run(["git", "-C", checkout, "checkout", "--quiet", FIRST_RELEASE], check=True)
    models = STUDY_SETTINGS["models"] | dict.fromkeys(BUILT_IN_MODELS.keys() - {*MODEL_LABELS}, False)
    current = Version(context.output_directory / "current", dict(os.environ), STUDY_SETTINGS | {"models": models})
    released = Version(
        context.output_directory / "released",
        os.environ | {"PYTHONPATH": str(checkout / "workflow")},
        {"models": dict.fromkeys(("lineage", "diversity", "diversity_spatial"), False)},
    )

    def compare_cpu(measure: str, command: str, analysis: str, target_ratio: float) -> Comparison:
        seconds, released_seconds = (version.measure_cpu(command, analysis) for version in (current, released))
        return Comparison(measure, seconds, FIRST_RELEASE, released_seconds, target_ratio)

    # Sampling is measured first, so that both versions have compiled their programs before a full run is timed.
    rates, released_rates = (version.measure_efficiency(context.seed_count) for version in (current, released))
    for model, label in MODEL_LABELS.items():
        measure = f"{label}: smallest ESS per CPU s"
        yield Comparison(measure, rates[model], FIRST_RELEASE, released_rates[model], 1, is_rate=True)
    for analysis, scenario in {"example": PLAIN_SCENARIO, "larger": LARGER_SCENARIO}.items():
        for version in (current, released):
            write_survey(scenario, EXAMPLE_SEED, version.directory / analysis)
        yield compare_cpu(f"Default run, {scenario.units} units: CPU s", "run", analysis, 2)
        if analysis == "example":
            yield compare_cpu("`plan` on the example: CPU s", "plan", analysis, 10)

"""Which models of the stacked waves failed their gate, read without importing any scientific library."""

import csv

from dialectloss.core.paths import Stage
from dialectloss.pipeline.directory import AnalysisDirectory


def list_failed_stacked_models(analysis: AnalysisDirectory, stage: Stage) -> list[str]:
    """Return each failed model of `analysis`, which has been run up to `stage`, with the table that describes it."""
    directories = [directory for directory, step in analysis.list_steps(stage) if step == "fit_stacked"]
    failed = []
    for path in (analysis.get_wave_paths(directory).get_table_path("stacked_models") for directory in directories):
        if path.exists():
            with path.open(encoding="utf-8-sig", newline="") as file:
                failed += [f"{row['name']} (see {path})" for row in csv.DictReader(file) if row["status"] == "fail"]
    return failed

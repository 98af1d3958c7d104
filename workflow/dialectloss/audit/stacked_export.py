"""The rows, Stan data and R script of the stacked models, in a bundle's `stacked/`. They hold people's answers."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from dialectloss.audit.model_data import ModelDataPaths, write_model_data
from dialectloss.config import Config
from dialectloss.core.paths import WavePaths
from dialectloss.inference.datatree import load_posterior
from dialectloss.inference.result import FitResult
from dialectloss.inference.summaries import summarize_with_mcse
from dialectloss.model.design import Design
from dialectloss.results.stacked_fits import DRAWS_PREFIX, StackedCase, list_stacked_cases
from dialectloss.storage.dated_study import read_dated_study
from dialectloss.storage.tables import read_table, write_table
from dialectloss.storage.wave import StoredWave

STACKED_DIRECTORY = "stacked"


def write_stacked_model_data(
    cases: Sequence[StackedCase], models: pd.DataFrame, config: Config, paths: WavePaths
) -> dict[str, Design]:
    """Export `cases` under `paths`, and return the designs that passed according to the table `models`, by name."""
    designs = {case.name: case.stacked.design for case in cases if case.stacked}
    passed = set(models["name"][models["status"] == "pass"])
    write_model_data(designs, passed, config, ModelDataPaths(paths.root / STACKED_DIRECTORY))
    return {name: design for name, design in designs.items() if name in passed}


def export_stacked_models(source: StoredWave, waves: Sequence[StoredWave], paths: WavePaths) -> None:
    """Export under `paths` the models of `waves` that `source` holds, with the estimates that refit.R compares."""
    config = source.config
    cases = list_stacked_cases([read_dated_study(wave, config.panel) for wave in waves], config)
    rows = []
    for name, design in write_stacked_model_data(
        cases, read_table(source.paths, "stacked_models"), config, paths
    ).items():
        posterior = load_posterior(design, FitResult("pass", draws=partial(source.read_draws, DRAWS_PREFIX + name)))
        rows += [
            {"model": name, "term": term, **summarize_with_mcse(posterior[term])} for term in design.parameter_names
        ]
    if rows:
        write_table(pd.DataFrame(rows), WavePaths(paths.root / STACKED_DIRECTORY), "estimates")

"""Verification of the stacked models from the raw files: their exported rows, and their tables by a refit."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dialectloss.audit.diff import diff_tables, index_by_keys
from dialectloss.audit.model_data import ModelDataPaths
from dialectloss.audit.readers import read_tables
from dialectloss.audit.rebuild import SubmittedWave
from dialectloss.audit.refits import MIN_ASSUMED_ESS, pair_rows, record_comparisons
from dialectloss.audit.resource_limits import build_refit_config
from dialectloss.audit.stacked_export import STACKED_DIRECTORY, write_stacked_model_data
from dialectloss.audit.verification import Verification
from dialectloss.config import Config
from dialectloss.core.errors import format_list
from dialectloss.core.paths import WavePaths
from dialectloss.data.prepare import prepare_study
from dialectloss.data.stacked import DatedStudy
from dialectloss.inference.result import Tables
from dialectloss.results.comparability import build_comparability_table
from dialectloss.results.schemas.definition import ComparisonRule
from dialectloss.results.schemas.waves import COMPARABILITY, STACKED_FIT_TABLES
from dialectloss.results.stacked_fits import StackedCase, build_stacked_tables, fit_stacked_cases, list_stacked_cases
from dialectloss.storage.tables import read_table, write_table

MODEL_COLUMNS = ["name", "reason", "basis", "likelihood", "formula"]


def verify_stacked_models(
    waves: Sequence[SubmittedWave],
    config: Config,
    paths: WavePaths,
    scratch_directory: Path,
    verification: Verification,
    refit_seed: int | None,
    cores: int,
) -> None:
    """Build the stacked models of `waves` again, and compare the results under `paths` with them.

    `config` is the one under `paths`. With a `refit_seed`, the models are refitted on `cores` cores.
    """
    scratch, tables = WavePaths(scratch_directory), read_tables(paths)
    studies = [_prepare_wave(wave, config.panel) for wave in waves]
    cases = list_stacked_cases(studies, config)
    if len(waves) > 1:
        write_table(build_comparability_table(studies, config).drop(columns="simulated"), scratch, COMPARABILITY.name)
        expected = read_table(scratch, COMPARABILITY.name)
        differences = diff_tables(tables[COMPARABILITY.name], expected, "the raw data", list(COMPARABILITY.keys))
        verification.add_differences("tables/comparability.csv", differences)
    if (paths.root / STACKED_DIRECTORY).exists():
        _verify_exports(cases, tables, config, paths, scratch, verification)
    if refit_seed is not None:
        _verify_refits(cases, tables, build_refit_config(config, refit_seed), scratch, cores, verification)


def _prepare_wave(wave: SubmittedWave, with_ids: bool) -> DatedStudy:
    config = wave.config.model_copy(update={"boundaries": None, "panel": with_ids})  # verify opens no map file
    return DatedStudy(prepare_study(config, wave.paths.input, config.formula_columns), config.wave_year)


def _verify_exports(
    cases: list[StackedCase],
    tables: Tables,
    config: Config,
    paths: WavePaths,
    scratch: WavePaths,
    verification: Verification,
) -> None:
    actual, expected = (ModelDataPaths(own.root / STACKED_DIRECTORY) for own in (paths, scratch))
    for name in write_stacked_model_data(cases, tables["stacked_models"], config, scratch):
        differences = diff_tables(read_table(actual, name), read_table(expected, name), "the raw data", [])
        verification.add_differences(f"{STACKED_DIRECTORY}/models/{name}.csv", differences)
    if actual.script.read_bytes() != expected.script.read_bytes():
        difference = "it is not the script that dialectloss writes. Do not run it"
        verification.add_differences(f"{STACKED_DIRECTORY}/refit.R", [difference])
    verification.unchecked.append(f"In {STACKED_DIRECTORY}/, the Stan data and estimates.csv. No refit here uses them.")


def _verify_refits(
    cases: list[StackedCase], tables: Tables, config: Config, scratch: WavePaths, cores: int, verification: Verification
) -> None:
    models, fits = tables["stacked_models"], fit_stacked_cases(cases, config, cores)
    passed = set(models["name"][models["status"] == "pass"])
    if failed := sorted(name for name, fit in fits.items() if name in passed and not fit.passed):
        verification.refit_failed = True
        verification.unchecked.append(
            f"With this seed, {format_list(failed)} failed the gate here. Try another --seed."
        )
    for name, table in build_stacked_tables([case for case in cases if case.name in passed], fits, config).items():
        write_table(table.drop(columns="simulated"), scratch, name)
    expected_models = read_table(scratch, "stacked_models")[MODEL_COLUMNS]
    differences = diff_tables(models[models["name"].isin(passed)], expected_models, "the raw data", ["name"])
    verification.add_differences("tables/stacked_models.csv", differences)

    ess = max(config.gates.min_ess, MIN_ASSUMED_ESS)
    pairs: list[pd.DataFrame] = []
    for schema in (schema for schema in STACKED_FIT_TABLES if schema.comparison is ComparisonRule.MONTE_CARLO):
        both = (tables[schema.name], read_table(scratch, schema.name))
        actual, expected = (index_by_keys(table, list(schema.keys)) for table in both)
        pairs += pair_rows(schema.name, actual, expected, ess, [], verification)
        verification.verified_tables.add(schema.name)
    if pairs:
        record_comparisons(
            pd.concat(pairs, ignore_index=True), dict.fromkeys(sorted(passed), ""), config.seed, verification
        )

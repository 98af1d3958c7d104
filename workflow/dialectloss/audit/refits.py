"""Refit a wave's models and checks with another seed, and compare its tables with the results."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pandas as pd

from dialectloss.audit.diff import diff_tables, get_key_columns, index_by_keys
from dialectloss.audit.headline import verify_headline
from dialectloss.audit.model_data import get_passed_models
from dialectloss.audit.monte_carlo import compute_critical_value, find_discrepancies, pair_estimates
from dialectloss.audit.rebuild import RebuiltWave
from dialectloss.audit.releases import Redefinition
from dialectloss.audit.resource_limits import build_refit_config
from dialectloss.audit.total_refits import refit_counted_cases, refit_main_totals, tabulate_total_fit
from dialectloss.audit.totals import MAIN_FIT
from dialectloss.audit.verification import MALFORMED_FILE_ERRORS, Verification
from dialectloss.checks.registry import CHECKS
from dialectloss.checks.result import CheckResult
from dialectloss.checks.runner import run_check
from dialectloss.config import Config
from dialectloss.core.errors import format_list
from dialectloss.estimands.fit_tables import build_fit_tables
from dialectloss.estimands.main_fit import fit_model
from dialectloss.inference.fit import fit_design
from dialectloss.inference.result import FitResult, Tables
from dialectloss.inference.stan.sampler import SamplingJob
from dialectloss.results.disclosure import suppress_small_cells
from dialectloss.results.model_tables import build_model_table
from dialectloss.results.schemas import TABLE_SCHEMAS
from dialectloss.results.schemas.definition import ComparisonRule
from dialectloss.results.schemas.models import FIT_TABLES

MIN_ASSUMED_ESS = 50  # for an estimate that states no Monte Carlo error, however low the config's gate is


def verify_refits(
    wave: RebuiltWave,
    verification: Verification,
    seed: int,
    with_checks: bool,
    cores: int,
    report_progress: Callable[[str], None],
) -> None:
    """Refit the models of `wave` with `seed`, and its checks if `with_checks`, and compare each table by its schema."""
    config = build_refit_config(wave.config, seed)
    report_progress(f"refitting the models{', and then the checks' * with_checks}")
    submitted_passes = get_passed_models(wave.tables["estimates"])
    total_fits = refit_main_totals(wave, config, cores)
    fits = {
        name: tabulate_total_fit(wave, total_fits[name])
        if name in total_fits
        else _refit_model(wave, config, name, cores)
        for name in config.declared_models
    }
    if failed := sorted(name for name in submitted_passes if name in fits and fits[name].status == "fail"):
        verification.refit_failed = True
        verification.unchecked.append(
            f"With this seed, {format_list(failed)} failed the gate here. Try another --seed."
        )
    tables = {schema.name: build_model_table(fits, schema.name) for schema in FIT_TABLES}
    passed = [name for name, fit in fits.items() if fit.status == "pass" and name in submitted_passes]
    if with_checks:
        # The run had no checks of a model that failed in it.
        check_fits = {
            name: replace(fit, status="fail") if fit.status == "pass" and name not in passed else fit
            for name, fit in fits.items()
        }
        tables |= _rerun_checks(wave, config, check_fits, cores, report_progress, verification)
    if with_checks and wave.totals:
        report_progress("refitting the counted checks from the totals")
        for name, rows in refit_counted_cases(wave, config, total_fits, tables, cores, verification).items():
            rows = pd.concat([tables[name], rows], ignore_index=True) if name in tables else rows
            tables[name] = rows.drop_duplicates(["model", "case"], keep="last")

    ess = max(config.gates.min_ess, MIN_ASSUMED_ESS)
    pairs: list[pd.DataFrame] = []
    for name, table in _prepare_expected_tables(wave, tables).items():
        with verification.examine(f"tables/{name}.csv"):
            pairs += _compare_table(wave, name, table, passed, ess, verification)
    if pairs:
        focal_terms = {name: config.declared_models[name].focal_term for name in passed}
        record_comparisons(pd.concat(pairs, ignore_index=True), focal_terms, seed, verification)
    verify_headline(wave, tables, verification)


def _refit_model(wave: RebuiltWave, config: Config, name: str, cores: int) -> FitResult:
    """A model that failed in the run is refitted too, since marking one as failed would hide its estimate."""
    if name not in wave.designs:
        return FitResult("skipped", "model_failed")
    if wave.designs[name].model.response_spec.row_level == "lineage" and not wave.from_raw:
        fit = fit_design(SamplingJob(wave.designs[name], name, config.seed, cores), config)
        return FitResult(fit.status, tables=build_fit_tables(wave.study, fit))
    return fit_model(wave.study, config, name, cores)


def _rerun_checks(
    wave: RebuiltWave,
    config: Config,
    fits: dict[str, FitResult],
    cores: int,
    report_progress: Callable[[str], None],
    verification: Verification,
) -> Tables:
    results: dict[str, CheckResult] = {}
    # A fit on the bundle's own rows has no draws for the Study, so no check can start from it.
    fits = {name: fit if fit.draws else replace(fit, status="fail") for name, fit in fits.items()}
    errors = (RuntimeError, *MALFORMED_FILE_ERRORS)
    for name in CHECKS:
        if not _is_repeated(name) or not config.robustness.is_enabled(name):
            continue
        if (
            name == "restored"
            and not wave.from_raw
            and name in wave.tables
            and wave.tables[name]["restores_filters"].any()
        ):
            continue  # the table of units lacks the filtered rows
        try:
            results[name] = run_check(wave.study, config, name, fits, results, cores)
        except errors as error:  # this shows no difference, and the remaining checks still can
            verification.refit_failed = True
            verification.unchecked.append(f"The check {name}, which stopped here: {' '.join(str(error).split())[:300]}")
            continue
        if results[name].tables:
            report_progress(f"repeated the check {name}")
    return {name: table for result in results.values() for name, table in result.tables.items()}


def _is_repeated(table_name: str) -> bool:
    return TABLE_SCHEMAS[table_name].comparison is not ComparisonRule.NOT_REPEATED


def _prepare_expected_tables(wave: RebuiltWave, tables: Tables) -> Tables:
    """Return the comparable `tables` as read from CSV, and with the cells suppressed that the bundle's are."""
    return _suppress_cells(
        wave, {name: wave.round_trip_table(name, table) for name, table in tables.items() if _is_repeated(name)}
    )


def _suppress_cells(wave: RebuiltWave, tables: Tables) -> Tables:
    if wave.from_raw or not wave.submitted.release.has_metadata:
        return tables
    return suppress_small_cells(tables, wave.submitted.metadata.small_units, wave.config.privacy == "public")


def _compare_table(
    wave: RebuiltWave, name: str, refit: pd.DataFrame, passed: list[str], ess: float, verification: Verification
) -> Iterator[pd.DataFrame]:
    """Compare an exact table at once, or yield the pairs of a Monte Carlo table, which are tested together."""
    release = wave.submitted.release
    redefinitions = [
        redefinition
        for redefinition in release.later_redefinitions
        if name in redefinition.tables or (redefinition.columns and not redefinition.tables)
    ]
    is_redefined = any(not (redefinition.columns or redefinition.models) for redefinition in redefinitions)
    if is_redefined or (expected := wave.submitted.drop_later_additions(name, refit)) is None:
        return
    actual, banded_models = wave.tables[name], [model for check, model, _ in wave.totals if check == MAIN_FIT]
    if release.is_earlier_format:  # it suppressed less
        actual = _suppress_cells(wave, {name: actual})[name]
    if "model" in expected:
        actual, expected = (rows[rows["model"].isin(passed)] for rows in (actual, expected))
        # The totals give only some of a model's rows.
        if banded_models:
            columns = list(dict.fromkeys(["model", *get_key_columns(name, expected)]))
            actual_keys, expected_keys = (pd.MultiIndex.from_frame(rows[columns]) for rows in (actual, expected))
            actual = actual[~actual["model"].isin(banded_models) | actual_keys.isin(expected_keys)]
    if release.screens_cases and _is_screened(actual):
        expected = expected.merge(actual.loc[actual["status"] != "skipped", ["model", "case"]])
    if {"word", "unit"} <= {*expected.columns}:  # it has the words that change most, which depend on the seed
        shared_words = set(actual["word"]) & set(expected["word"])
        actual, expected = (rows[rows["word"].isin(shared_words)] for rows in (actual, expected))
    actual, expected = (_mask_redefined_cells(rows, redefinitions) for rows in (actual, expected))

    keys = get_key_columns(name, expected)
    if TABLE_SCHEMAS[name].comparison is ComparisonRule.MONTE_CARLO:
        if "power" not in expected and not {"lower", "upper"} <= {*expected.columns}:
            return  # an earlier format's table with no interval states no error
        actual, expected = index_by_keys(actual, keys), index_by_keys(expected, keys)
        yield from pair_rows(name, actual, expected, ess, banded_models, verification)
    else:
        verification.add_differences(f"tables/{name}.csv", diff_tables(actual, expected, "the data", keys))
    verification.verified_tables.add(name)


def _is_screened(table: pd.DataFrame) -> bool:
    """Whether the check's `table` has estimates for only some of its candidate cases."""
    if "method" in table and (table["method"] == "screened").any():
        return True
    return "candidates" in table and table["candidates"].max() > table.groupby("model").size().max()


def _mask_redefined_cells(table: pd.DataFrame, redefinitions: Iterable[Redefinition]) -> pd.DataFrame:
    for redefinition in redefinitions:
        is_affected = pd.Series(True, table.index)
        if redefinition.models and "model" in table:
            is_affected = table["model"].isin(redefinition.models)
        if redefinition.columns:
            columns = table.columns.intersection(redefinition.columns)
            table = table.assign(**{column: table[column].mask(is_affected) for column in columns})
        else:
            table = table[~is_affected]
    return table


def pair_rows(
    name: str,
    actual: pd.DataFrame,
    expected: pd.DataFrame,
    ess: float,
    banded_models: list[str],
    verification: Verification,
) -> Iterator[pd.DataFrame]:
    """Yield the pairs of estimates in the table `name`, and record the rows that `actual` lacks or adds."""
    if "status" in expected:
        actual, expected = (rows[rows["status"] != "skipped"] for rows in (actual, expected))
    # Where only the most influential cases are refitted, two seeds can select different ones, but equally many.
    if len(actual) < len(expected):
        missing = format_list(expected.index.difference(actual.index))
        verification.add_differences(f"tables/{name}.csv", [f"it lacks {missing}"])
    if "status" in expected:
        actual, expected = (rows[rows["status"] == "pass"] for rows in (actual, expected))
    if len(unpaired := actual.index.difference(expected.index)):
        verification.unchecked.append(f"In {name}.csv, not refitted or failed the gate here: {format_list(unpaired)}.")
    if len(shared := expected.index.intersection(actual.index)):
        is_banded = expected.loc[shared, "model"].isin(banded_models) if "model" in expected else None
        yield pair_estimates(actual.loc[shared], expected.loc[shared], ess, is_banded).assign(table=name)


def record_comparisons(pairs: pd.DataFrame, focal_terms: dict[str, str], seed: int, verification: Verification) -> None:
    """Test all `pairs` together. `focal_terms` has each model that was refitted with `seed`."""
    discrepancies = find_discrepancies(pairs)
    for name, rows in discrepancies.groupby("table", sort=False):
        differences = (
            f"{row.row}, {row.statistic} is {row.actual:.4g}, but the refit gives {row.refit:.4g} ± {row.tolerance:.2g}"
            for row in rows.itertuples()
        )
        verification.add_differences(f"tables/{name}.csv", differences)
    agreement = (
        f"Refitted with seed {seed}: {format_list(focal_terms)}. "
        f"{len(pairs) - len(discrepancies):,} of {len(pairs):,} numbers agree within Monte Carlo error, "
        f"in {format_list(pairs['table'].unique(), 20)}."
    )
    slopes = pairs[pairs["row"].isin([f"{name} {term}" for name, term in focal_terms.items()])]
    if len(slopes := slopes.query("table == 'estimates' and statistic == 'mean'")):
        tolerance = compute_critical_value(len(pairs)) * slopes["error"].max()
        agreement += f" A model's slope was allowed to differ by at most {tolerance:.2g}."
    verification.agreements.append(agreement)

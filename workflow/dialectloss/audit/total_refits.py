"""Refit the verdict's models and counted checks from the totals in a reviewer's bundle."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dialectloss.audit.rebuild import RebuiltWave
from dialectloss.audit.totals import MAIN_FIT, CaseKey
from dialectloss.audit.verification import Verification
from dialectloss.checks.registry import CHECKS
from dialectloss.config import Config
from dialectloss.core.errors import format_list
from dialectloss.core.parallel import map_parallel
from dialectloss.data.study import Counts
from dialectloss.estimands.approximate_effects import approximate_deletion_refits
from dialectloss.estimands.fit_tables import build_fit_tables
from dialectloss.estimands.slope import summarize_fit_slope
from dialectloss.inference.fit import Fit, NutsFit, fit_design, refit_design
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.laplace.fit import approximate_design
from dialectloss.inference.result import FitResult, Tables
from dialectloss.inference.stan.sampler import SamplingJob
from dialectloss.io.survey.generations import OLD, YOUNG
from dialectloss.model.design import Design
from dialectloss.results.pseudonyms import split_unit_ids
from dialectloss.results.schemas import TABLE_SCHEMAS

# Banding moves the other coefficients and the units' losses by more than Monte Carlo error.
COMPARED_TABLES = ("estimates", "overall_loss", "plain_effects", "fitted_line")


def refit_main_totals(wave: RebuiltWave, config: Config, cores: int) -> dict[str, NutsFit]:
    """Fit each main model in `wave.totals` with the seed and sampler of `config`."""
    return {
        model: fit_design(SamplingJob(design, model, config.seed, cores), config)
        for (check, model, _), design in wave.totals.items()
        if check == MAIN_FIT
    }


def tabulate_total_fit(wave: RebuiltWave, fit: NutsFit) -> FitResult:
    """Return the rows of COMPARED_TABLES that a main `fit` to totals gives. Its estimates are the exposure's."""
    design, units = fit.run.posterior.design, wave.study.units.index
    cells = units.get_indexer(design.frame["unit"]), np.where(design.frame["young"] == 1, YOUNG, OLD), 0
    counts = Counts(*np.zeros((2, len(units), 3, 1), np.int64))
    np.add.at(counts.used, cells, design.frame["used"].to_numpy())
    np.add.at(counts.asked, cells, design.frame["asked"].to_numpy())
    tables = build_fit_tables(replace(wave.study, counts=counts), fit)
    estimates = tables["estimates"]
    tables["estimates"] = estimates[estimates["term"].isin([design.model.focal_term, design.model.baseline_term])]
    return FitResult(fit.status, tables={name: tables[name] for name in COMPARED_TABLES if name in tables})


def refit_counted_cases(
    wave: RebuiltWave,
    config: Config,
    main_fits: dict[str, NutsFit],
    repeated: Tables,
    cores: int,
    verification: Verification,
) -> Tables:
    """Refit each counted case that the tables `repeated` lack, by the method that the submission states.

    Parameters
    ----------
    main_fits
        From `refit_main_totals`.

    Returns
    -------
    dict
        The new rows of each check's table.
    """
    checks = wave.tables["checks"]
    counted = checks[checks["in_verdict"].astype(bool) & checks["status"].isin(["pass", "fail"])]
    methods = {(row.check, row.model, row.case): row.method for row in counted.itertuples() if row.check != MAIN_FIT}
    keys = [key for key in methods if key in wave.totals or not _has_case(repeated, key)]
    verification.add_differences(
        "tables/checks.csv", _list_omitted_cases(wave, set(map(_get_key, checks.itertuples())))
    )

    rows = _approximate_deletions(wave, main_fits, [key for key in keys if methods[key] == "approximation"])
    designs = {key: _find_design(wave, key) for key in keys if key not in rows}
    if absent := [" ".join(key).strip() for key, design in designs.items() if design is None]:
        verification.add_differences("models/", [f"it lacks the rows of {format_list(absent)}"])

    def refit_case(key: CaseKey) -> dict[str, Any]:
        design, main_fit = designs[key], main_fits.get(key[1])
        assert design is not None
        job = SamplingJob(design, " ".join(key), config.seed)
        fit: Fit | None = approximate_design(job) if methods[key] == "approximation" else None
        if not (fit and fit.passed):
            fit = refit_design(job, config, main_fit.run.adaptation if main_fit else None)
        return {**summarize_fit_slope(fit), "status": fit.status, "method": fit.method}

    pending = [key for key, design in designs.items() if design is not None]
    rows |= zip(pending, map_parallel(refit_case, pending, cores), strict=True)
    table = pd.DataFrame([row | dict(zip(("check", "model", "case"), key, strict=True)) for key, row in rows.items()])
    return {str(name): TABLE_SCHEMAS[str(name)].conform(part) for name, part in table.groupby("check")} if rows else {}


def _get_key(row: Any) -> CaseKey:
    return row.check, row.model, row.case


def _has_case(tables: Tables, key: CaseKey) -> bool:
    check, model, case = key
    table = tables.get(check, pd.DataFrame(columns=["model", "case", "status"]))
    return bool(((table["model"] == model) & (table["case"] == case) & (table["status"] != "skipped")).any())


def _list_omitted_cases(wave: RebuiltWave, listed: set[CaseKey]) -> list[str]:
    """Describe each counted refit that has rows, or drops a fitted unit, but is not among the `listed` cases."""
    lead, expected = wave.config.lead_model.name, set(wave.totals) if wave.study.exposure_kind else set()
    design = wave.totals.get((MAIN_FIT, lead, ""))
    has_passed = (wave.submitted.summary["lead"] or {}).get("status") == "pass"
    if design and has_passed and wave.config.robustness.is_enabled("leave_one_out"):
        expected |= {("leave_one_out", lead, unit) for unit in design.frame["unit"].unique()}
    return [f"it lacks {' '.join(key).strip()}" for key in sorted(expected - listed)]


def _approximate_deletions(
    wave: RebuiltWave, main_fits: dict[str, NutsFit], keys: list[CaseKey]
) -> dict[CaseKey, dict[str, Any]]:
    """Return the rows of those leave-one-out `keys` that the run took from case deletion, without a refit."""
    rows = {}
    for model, fit in main_fits.items():
        units = [case for check, name, case in keys if (check, name) == ("leave_one_out", model)]
        if not (units and fit.posterior):
            continue
        laplace = LaplaceApproximation(fit.posterior.design).posterior
        deletions = approximate_deletion_refits(laplace, "unit", fit.posterior)
        submitted = wave.tables["leave_one_out"]
        # The run's table keeps the doubt about a case deletion only if it was not replaced by a refit.
        unreplaced = set(submitted["case"][(submitted["model"] == model) & (submitted["doubt"] != "")])
        for unit, row in deletions.loc[deletions.index.intersection(units)].iterrows():
            if not row["doubt"] or unit in unreplaced:
                rows["leave_one_out", model, str(unit)] = {**row, "status": "pass", "method": "approximation"}
    return rows


def _find_design(wave: RebuiltWave, key: CaseKey) -> Design | None:
    """Return the stored design of `key` or, for a check that drops units, the main design without them."""
    check, model, case = key
    if CHECKS[check].case_kind != "units":
        return wave.totals.get(key)
    if (main_design := wave.totals.get((MAIN_FIT, model, "")) or wave.designs.get(model)) is None:
        return None
    frame = main_design.frame
    is_dropped = frame["unit"].isin(split_unit_ids(case, wave.study.units.index))
    return replace(main_design, is_refit=True).replace_rows(frame[~is_dropped]) if is_dropped.any() else None

"""The convergence gate, applied again to the diagnostics that a submission states."""

from collections.abc import Iterator

import pandas as pd

from dialectloss.audit.diff import diff_tables
from dialectloss.audit.rebuild import RebuiltWave
from dialectloss.audit.verification import Verification
from dialectloss.config.analysis import Gates
from dialectloss.results.schemas.columns import CONVERGENCE, INTERVAL, get_names

CASE_KEYS = ["check", "model", "case"]


def verify_gates(wave: RebuiltWave, verification: Verification) -> None:
    """Check that each fit has the status that its diagnostics give, and has estimates if and only if it passed."""
    agreement = "Each fit passed or failed the gate as its diagnostics say, and only those that passed have estimates."
    with verification.examine("tables/gates.csv", agreement):
        gates, limits = wave.tables["gates"], wave.config.gates
        # attempts.csv has the numbers of draws. It is written with the checks, and format 1 lacks some of its columns.
        if wave.submitted.release.format_version > 1 and wave.submitted.summary:
            attempts = wave.tables["attempts"].drop_duplicates(CASE_KEYS, keep="last")
            main_attempts = attempts[attempts["check"] == "model"]
            expected = main_attempts[["model", "status", *get_names(CONVERGENCE), "min_bfmi"]]
            verification.add_differences("tables/gates.csv", diff_tables(gates, expected, "attempts.csv", ["model"]))
            gates = gates.merge(main_attempts[["model", "chains", "draws"]], how="left")
            refits = attempts[attempts["check"] != "model"]
            verification.add_differences("tables/attempts.csv", _diff_statuses(refits, limits))
            verification.add_differences("tables/checks.csv", _diff_refit_statuses(wave.tables["checks"], refits))
        verification.add_differences("tables/gates.csv", _diff_statuses(gates, limits))
        verification.add_differences("tables/estimates.csv", _diff_estimates(wave, gates))


def _diff_statuses(fits: pd.DataFrame, limits: Gates) -> Iterator[str]:
    """Describe each of `fits` whose status is not the gate's. With no number of draws, any divergence can fail one."""
    draw_count = fits.reindex(columns=["chains", "draws"]).astype(float).prod(axis=1, skipna=False)
    ess = fits[["min_ess_bulk", "min_ess_tail"]].min(axis=1, skipna=False)
    can_pass = (fits["max_rhat"] < limits.max_rhat) & (ess >= limits.min_ess) & (fits["min_bfmi"] >= limits.min_bfmi)
    can_pass &= ~(fits["divergences"] / draw_count > limits.max_divergence_share)
    can_pass &= ~(fits["treedepth_hits"] / draw_count >= limits.max_treedepth_share)
    must_pass = can_pass & (draw_count.notna() | (fits["divergences"] + fits["treedepth_hits"] == 0))
    has_passed = fits["status"] == "pass"
    yield from (f"{label} passes, but misses the gate" for label in _label_rows(fits[has_passed & ~can_pass]))
    for label in _label_rows(fits[~has_passed & must_pass]):
        yield f"{label} is marked as failed, but its diagnostics meet the gate"


def _label_rows(table: pd.DataFrame) -> list[str]:
    return [" ".join(filter(None, keys)) for keys in table.filter(CASE_KEYS).to_numpy()]


def _diff_refit_statuses(checks: pd.DataFrame, attempts: pd.DataFrame) -> Iterator[str]:
    """A counted refit fails exactly if its last attempt did. One that was approximated has no attempt."""
    rows = checks[checks["in_verdict"].astype(bool) & (checks["check"] != "model")]
    rows = rows.merge(attempts[[*CASE_KEYS, "status"]].rename(columns={"status": "attempt_status"}), how="left")
    for label in _label_rows(rows[(rows["status"] == "fail") != (rows["attempt_status"] == "fail")]):
        yield f"{label} contradicts its status in attempts.csv"


def _diff_estimates(wave: RebuiltWave, gates: pd.DataFrame) -> Iterator[str]:
    estimates = wave.tables["estimates"]
    is_expected = estimates["model"].isin(gates["model"][gates["status"] == "pass"])
    has_numbers = estimates[get_names(INTERVAL)].notna()
    is_wrong = has_numbers.ne(is_expected, axis=0).any(axis=1)
    if wave.is_masked:  # only the slopes are sure to be published
        focal_terms = estimates["model"].map(
            {name: spec.focal_term for name, spec in wave.config.declared_models.items()}
        )
        is_wrong &= has_numbers.any(axis=1) | (estimates["term"] == focal_terms)
    is_wrong |= is_expected != (estimates["status"] == "pass")
    for row in estimates[is_wrong].itertuples():
        yield f"{row.model} {row.term} contradicts its status in gates.csv"

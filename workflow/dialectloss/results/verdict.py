"""Derive the verdict from the readings, and list the checks that point to another answer."""

from typing import Any

import numpy as np
import pandas as pd

from dialectloss.inference import criteria
from dialectloss.results.readings import BETA_MODELS, LeadModel

HOLDING_READINGS = ("holds", "borderline")
DIRECTION_LABELS = {1: "more_loss", -1: "less_loss", 0: "inconclusive"}
REPORTED_COLUMNS = ["check", "model", "case", "reading"]


def decide_verdict(
    lead: LeadModel, checks: pd.DataFrame, curve: pd.DataFrame | None, negligible_points: float, overall_loss: float
) -> dict[str, Any]:
    """Apply the verdict's rules, which docs/checks.md states.

    Parameters
    ----------
    lead
        The lead model and the slopes of the main models.
    checks
        The table `checks`, with every reading.
    curve
        The table of the check `curve`, if it ran.
    negligible_points
        The largest effect that is too small to matter, in points of loss per sd of exposure.
    overall_loss
        The lead's overall loss in points, or NaN. A loss near 100 lowers the negligible bound.

    Returns
    -------
    dict
        The keys of summary.json that state the verdict and its reasons.
    """
    bound = criteria.compute_negligible_bound(negligible_points, overall_loss)
    slope, shape = lead.slope, _summarize_curve(curve, bound)
    checks = checks.assign(direction=[lead.get_clear_direction(row) for _, row in checks.iterrows()])
    counted = checks[checks["in_verdict"] & ~((checks["check"] == "model") & (checks["model"] == lead.name))]
    failing = counted[~counted["reading"].isin([*HOLDING_READINGS, ""])]
    # NaN fails this comparison, so a refit with no estimate rules out `negligible`.
    all_negligible = (counted["points"].abs() <= bound).all()
    is_flat = (
        curve is None or bool(shape and shape["swing"] <= shape["allowed"]) or (curve["status"] == "skipped").all()
    )
    if slope["status"] != "pass":
        verdict = "withheld"
    elif slope["points_bound"] <= bound and all_negligible and is_flat:
        verdict = "negligible"
    elif not criteria.get_clear_direction(slope, lead.models[lead.name].loss_sign):
        verdict = "inconclusive"
    else:
        verdict = "fragile" if len(failing) else "supported"

    full_fits = checks[checks["check"] == "model"].set_index("model")
    full_readings = full_fits["reading"].mask((full_fits.index == lead.name) & (verdict == "fragile"), "holds")
    not_holding = _attribute_failures(failing, full_readings)
    against = {
        "fragile": not_holding[not_holding["reading"] != "failed"],
        "inconclusive": _select_clear_rows(counted, full_fits["direction"]),
    }.get(verdict, counted[:0])
    against = against[REPORTED_COLUMNS].assign(points_to=against["direction"].map(DIRECTION_LABELS))
    against = against.drop_duplicates().to_dict("records")
    if verdict == "inconclusive" and shape and shape["bends"] and not is_flat:
        against.append({"check": "curve", "model": lead.name, "case": "", "reading": "", "points_to": "not_negligible"})
    return {
        "verdict": verdict,
        "direction": DIRECTION_LABELS[int(lead.direction)] if np.nan_to_num(lead.direction) else None,
        "negligible_points": negligible_points,
        "negligible_bound": bound,
        "checks_counted": len(counted),
        "not_holding": not_holding[REPORTED_COLUMNS].drop_duplicates().to_dict("records"),
        "borderline": counted[counted["reading"] == "borderline"][REPORTED_COLUMNS].to_dict("records"),
        "against": against,
        "wide": bool(slope["points_upper"] - slope["points_lower"] > 2 * bound),
        "curve": shape,
    }


def _summarize_curve(curve: pd.DataFrame | None, negligible_bound: float) -> dict[str, Any] | None:
    """Return the spline's total variation, and that of a straight line with a negligible slope."""
    if curve is None or (row := curve.iloc[0])["status"] != "pass":
        return None
    return {
        "swing": float(row["swing"]),
        "allowed": negligible_bound * float(row["span"]),
        "bends": bool(row["bends"]),
    }


def _attribute_failures(failing: pd.DataFrame, full_readings: pd.Series) -> pd.DataFrame:
    """Keep a failing leave-one-out row only if its model's full fit holds, and blank its unit if that is borderline."""
    model_readings = failing["model"].map(full_readings).where(failing["check"] == "leave_one_out", "holds")
    attributed = failing.assign(case=failing["case"].where(model_readings == "holds", ""))
    return attributed[model_readings.isin(HOLDING_READINGS)]


def _select_clear_rows(counted: pd.DataFrame, full_directions: pd.Series) -> pd.DataFrame:
    """Select the rows that show a clear link. A leave-one-out row must also differ from its model's full fit."""
    is_borderline = np.array([criteria.is_borderline(row) for _, row in counted.iterrows()], bool)
    clear = counted[(counted["direction"] != 0) & ~is_borderline]
    return clear[(clear["check"] != "leave_one_out") | (clear["direction"] != clear["model"].map(full_directions))]


def explain_scale_conflict(lead: LeadModel, estimates: pd.DataFrame) -> str | None:
    """Say whether the elders differed, if the lead's slope and its effect in points give different answers.

    The result is "clearly" if the interval of the elders' slope in the table `estimates` excludes zero, else
    "possibly". It is None if the two scales agree.
    """
    model = lead.models[lead.name]
    if lead.slope["status"] != "pass" or not model.response_spec.compares_generations:
        return None
    if len(set(criteria.get_interval_directions(lead.slope, model.loss_sign))) == 1:
        return None
    old_slope = estimates[(estimates["model"] == lead.name) & (estimates["term"] == model.baseline_term)]
    return "clearly" if (old_slope["lower"] * old_slope["upper"] > 0).any() else "possibly"


def explain_disagreement(lead: LeadModel, checks: pd.DataFrame, estimates: pd.DataFrame) -> dict[str, Any] | None:
    """Name the beta models whose conclusion differs from count's, and the likely reason.

    `checks` and `estimates` are the tables of those names. The result is None if count has no estimate or all agree.
    """
    passed = checks[checks["status"] == "pass"]
    directions = {(row["check"], row["model"]): lead.get_clear_direction(row) for _, row in passed.iterrows()}
    if (count_direction := directions.get(("model", "count"))) is None:
        return None
    disagreeing = [name for name in BETA_MODELS if directions.get(("model", name), count_direction) != count_direction]
    if not disagreeing:
        return None
    old_slope = estimates[(estimates["model"] == "count") & (estimates["term"] == "exposure")]
    baseline_agrees = directions.get(("baseline", "base"), count_direction) == count_direction
    if (old_slope["lower"] * old_slope["upper"] > 0).any() and baseline_agrees:
        reason = "elders_differed"
    elif any(directions["model", name] * count_direction < 0 for name in disagreeing):
        reason = "unexplained"
    else:
        reason = "exact_losses"
    return {"models": disagreeing, "reason": reason}

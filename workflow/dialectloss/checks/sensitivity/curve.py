"""Refit the lead model with a natural spline in the exposure, to detect a nonlinear effect with a flat trend."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.core.applicability import NotApplicableError
from dialectloss.estimands.marginal_effects import compute_loss_curve
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import INTERVAL_PROBABILITIES

UNITS_PER_DF = 12
MIN_DF, MAX_DF = 2, 5
GRID_SIZE = 41
DRAW_COUNT = 500
SIGNIFICANCE_LEVEL = 0.05


def run(context: CheckContext) -> Tables:
    (lead,) = context.get_passed_models()
    exposure = context.build_design(lead).frame.groupby("unit")["exposure"].first()
    df = min(max(len(exposure) // UNITS_PER_DF, MIN_DF), MAX_DF, exposure.nunique() - 1)
    if df < MIN_DF:
        raise NotApplicableError("term_unfit")
    model = lead.transform_exposure(f"ns(exposure, {df})")
    summarize = partial(_summarize_curve, *context.study.standardization["exposure"])
    tables = run_refits(context, [RefitSpec(model, "", context.study, {"df": df}, summarize=summarize)])
    if "line" in (curve := tables["curve"]):
        tables["curve_line"] = pd.DataFrame(curve.pop("line")[0])
    return tables


def _summarize_curve(exposure_mean: float, exposure_sd: float, posterior: Posterior) -> dict[str, Any]:
    """Summarize the loss along the exposure under the spline model's `posterior`.

    Returns
    -------
    swing
        The total variation of the mean curve, in points of loss.
    span
        The range of the exposure, in sds.
    bends
        Whether a Wald test rejects a straight line.
    line
        The columns of the table `curve_line`.
    """
    design, exposure = posterior.design, posterior.design.frame["exposure"]
    prefix = design.model.focal_term.removesuffix("exposure") + "ns(exposure"
    nonlinear_terms = [term for term in design.predictors if term.startswith(prefix)]
    draws = np.hstack([posterior.stack_chains(term) for term in nonlinear_terms])
    wald_statistic = draws.mean(axis=0) @ np.linalg.solve(np.atleast_2d(np.cov(draws.T)), draws.mean(axis=0))
    # Noise alone gives a spline some total variation, so the nonlinear terms get James-Stein-type shrinkage.
    shrinkage = min(len(nonlinear_terms) / wald_statistic, 1)
    shrunk = replace(posterior, values=posterior.values.copy())
    for term in nonlinear_terms:
        shrunk[term][:] -= shrinkage * posterior[term].mean()

    grid = np.linspace(exposure.min(), exposure.max(), GRID_SIZE)
    curves = compute_loss_curve(shrunk.thin(DRAW_COUNT), grid)
    mean, (lower, upper) = curves.mean(axis=0), np.quantile(curves, INTERVAL_PROBABILITIES, axis=0) / 100
    line = {"exposure": grid, "exposure_raw": grid * exposure_sd + exposure_mean, "mean": mean / 100}
    return {
        "swing": float(np.abs(np.diff(mean)).sum()),
        "span": float(np.ptp(grid)),
        "bends": bool(chdtrc(len(nonlinear_terms), wald_statistic) < SIGNIFICANCE_LEVEL),
        "line": line | {"lower": lower, "upper": upper},
    }

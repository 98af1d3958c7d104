"""Compare the models of the loss by leave-one-unit-out expected log predictive density (elpd)."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from dialectloss.checks.context import CheckContext
from dialectloss.checks.held_out import build_held_out_spec
from dialectloss.checks.refits import run_refits
from dialectloss.config.models import ModelSpec
from dialectloss.core.applicability import NotApplicableError
from dialectloss.inference.predictive import compute_linear_predictor, compute_log_likelihood
from dialectloss.inference.result import Tables

MAX_PARETO_K = 0.7
DRAW_COUNT = 4000


def run(context: CheckContext) -> Tables:
    if len(models := context.get_passed_models()) < 2:
        raise NotApplicableError("too_few_models")
    pointwise_tables, attempts = zip(*(_compute_pointwise_elpd(context, model) for model in models), strict=True)
    pointwise = pd.concat(pointwise_tables)
    # The only unit with a loss of 0, or of 1, has no finite elpd: the refit without it has no such cutpoint.
    scored = pointwise[np.isfinite(pointwise["elpd"])]
    elpd = scored.pivot(index="unit", columns="model", values="elpd").dropna()
    scored = scored[scored["unit"].isin(elpd.index)]
    differences = elpd.sub(elpd[elpd.sum().idxmax()], axis=0)
    table = pd.DataFrame(
        {
            "elpd": elpd.sum(),
            "se": elpd.std() * np.sqrt(len(elpd)),
            "elpd_diff": differences.sum(),
            "se_diff": differences.std() * np.sqrt(len(elpd)),
            "units": len(elpd),
            "refitted": (scored["method"] == "refit").groupby(scored["model"]).sum(),
            "unreliable": (scored["method"] == "unreliable").groupby(scored["model"]).sum(),
        }
    )
    return {"comparison": table.reset_index(), "comparison_units": pointwise, "attempts": pd.concat(attempts)}


def _compute_pointwise_elpd(context: CheckContext, model: ModelSpec) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each unit's elpd under `model`, and the `attempts` table of the refits that this took.

    The elpd is by Pareto-smoothed importance sampling, unless `leave_one_out` refitted the unit or Pareto k is high.
    """
    posterior = context.load_posterior(model).thin(DRAW_COUNT)
    design = posterior.design
    eta = compute_linear_predictor(posterior, design.frame)
    log_likelihood = compute_log_likelihood(posterior, design.frame, eta).T
    log_weights, pareto_k = array_stats.psislw(log_likelihood)
    columns = {
        "elpd": logsumexp(log_likelihood + log_weights, axis=1),
        "pareto_k": pareto_k,
        "method": np.where(pareto_k <= MAX_PARETO_K, "importance", "unreliable"),
    }
    table = pd.DataFrame(columns, index=design.frame["unit"])

    def update_from_refits(refits: pd.DataFrame) -> None:
        refits = refits.reindex(columns=["model", "unit", "elpd"]).dropna()
        elpd = refits[refits["model"] == model.name].set_index("unit")["elpd"]
        table.loc[elpd.index, "elpd"], table.loc[elpd.index, "method"] = elpd, "refit"

    update_from_refits(context.upstream_results["leave_one_out"].tables.get("leave_one_out", pd.DataFrame()))
    max_refits = context.inputs.other_settings["leave_one_out"].refits
    units = table["pareto_k"][table["method"] == "unreliable"].nlargest(max_refits).index
    tables = run_refits(context, [build_held_out_spec(context, design, unit) for unit in units], needs_slope=False)
    update_from_refits(tables[context.name])
    return table.reset_index().assign(model=model.name), tables["attempts"]

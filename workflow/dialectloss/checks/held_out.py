"""Leave-one-unit-out refits, with the log predictive density of the held-out unit."""

from functools import partial

import numpy as np
from scipy.special import logsumexp

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec
from dialectloss.core.seeds import create_rng
from dialectloss.data.transforms import drop_units
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.predictive import compute_linear_predictor, compute_log_likelihood
from dialectloss.model.design import Design


def build_held_out_spec(context: CheckContext, design: Design, unit: str, use_nuts: bool | None = None) -> RefitSpec:
    """Specify the refit of the main `design` without `unit`. A model of each unit's loss also gets `elpd`."""
    response = design.model.response_spec
    has_elpd = response.row_level == "unit" and response.measures_loss
    summarize = partial(_compute_held_out_elpd, design, unit, context.inference.seed) if has_elpd else None
    study = partial(drop_units, context.study, [unit])
    return RefitSpec(design.model, unit, study, {"unit": unit}, summarize=summarize, use_nuts=use_nuts)


def _compute_held_out_elpd(main_design: Design, unit: str, seed: int, posterior: Posterior) -> dict[str, float]:
    """Return the log predictive density of the row of `unit`, under the `posterior` of the refit without it."""
    rng, row = create_rng(seed, f"held out {unit}"), main_design.frame[main_design.frame["unit"] == unit]
    eta = compute_linear_predictor(posterior, row, rng)
    if (edges := main_design.edges) is not None and "spatial" in main_design.group_names:
        # Conditional on its n neighbours, an ICAR effect is normal, with their mean and an sd of sd_spatial / sqrt(n).
        neighbours = [*edges["unit_a"][edges["unit_b"] == unit], *edges["unit_b"][edges["unit_a"] == unit]]
        neighbour_indices = posterior.design.levels["spatial"].get_indexer(neighbours)
        neighbour_count = max(len(neighbours), 1)
        eta += (
            posterior.stack_chains("effect_spatial")[:, neighbour_indices].sum(axis=1, keepdims=True) / neighbour_count
        )
        eta += posterior.stack_chains("sd_spatial") / np.sqrt(neighbour_count) * rng.standard_normal(eta.shape)
    return {"elpd": float(logsumexp(compute_log_likelihood(posterior, row, eta)) - np.log(len(eta)))}

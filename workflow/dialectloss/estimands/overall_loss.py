"""The overall loss of a fit, beside its model-free value and the adjustment that separates the two."""

from typing import Any

import numpy as np
from scipy.special import expit

from dialectloss.estimands.generation_grid import AGE_INPUTS, GenerationGrid, build_prediction_grid
from dialectloss.estimands.rate_calibration import calibrate_rates
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.summaries import summarize_draws


def compute_overall_loss(posterior: Posterior) -> np.ndarray:
    """Return the loss over all fitted units for each draw of `posterior`, in points. Negative is a gain."""
    grid = build_prediction_grid(posterior.design)
    return grid.map_draws(posterior, grid.compute_overall_loss)


def summarize_overall_loss(posterior: Posterior) -> dict[str, Any]:
    """Summarize the overall loss of `posterior`.

    Returns
    -------
    The keys of `summarize_draws`; `raw`, the same loss from the observed values; and `moved_by`, which names the
    adjustment that moved the estimate furthest from `raw` if that lies outside the interval, and is otherwise None.
    """
    grid = build_prediction_grid(posterior.design)
    summary, raw = summarize_draws(grid.map_draws(posterior, grid.compute_overall_loss)), grid.compute_raw_loss()
    if not (raw < summary["lower"] or raw > summary["upper"]):
        return summary | {"raw": raw, "moved_by": None}
    moves = _compute_moves(grid, posterior, raw) if isinstance(grid, GenerationGrid) else {"pooling": 0.0}
    return summary | {"raw": raw, "moved_by": max(moves, key=lambda name: moves[name] * (summary["mean"] - raw))}


def _compute_moves(grid: GenerationGrid, posterior: Posterior, raw: float) -> dict[str, float]:
    """Return how far each adjustment alone moves the loss, in points, at the posterior mean.

    `pooling` is the step from `raw` to the fitted values of the observed people. Each other move starts from those.
    """
    design, means, asked = grid.design, calibrate_rates(posterior).flat_values.mean(axis=0), grid.sum_by_cell("asked")

    def compute_loss(replacements: dict[str, Any]) -> float:
        cells = design.design_info.transform(grid.cells.assign(**replacements))
        rates = expit(design.build_matrix(cells) @ means + design.compute_offset(cells))
        return grid.compute_loss_from_uses(asked * rates)

    inputs = {
        "covariates": grid.covariate_inputs,
        "ages": AGE_INPUTS,
        "word_mix": ["word_mix"],
        "blanks": ["blank_share"],
    }
    replacements: dict[str, dict[str, Any]] = {
        adjustment: {name: grid.points[name].to_numpy()[grid.point_index] for name in names if name in grid.points}
        for adjustment, names in inputs.items()
    }
    replacements["households"] = {"household": ""} if "household" in grid.cells else {}
    fitted = compute_loss({})
    moves = {adjustment: compute_loss(values) - fitted for adjustment, values in replacements.items() if values}
    return {"pooling": fitted - raw} | moves

"""The focal term under the Laplace approximation, with the same keys as that of a NUTS fit.

The effect in points depends on both the focal term and the baseline term. The first is represented by its quantiles,
and the second is taken to be normal given the first.
"""

import math

import numpy as np
import pandas as pd
from scipy.interpolate import RectBivariateSpline
from scipy.special import ndtri

from dialectloss.estimands.marginal_effects import ExposureContrast, SpreadRegression, get_baseline_slopes
from dialectloss.inference.laplace.approximation import (
    QUANTILE_COUNT,
    QUANTILE_PROBABILITIES,
    LaplacePosterior,
    Moments,
)
from dialectloss.inference.laplace.case_deletion import compute_case_deletion
from dialectloss.inference.laplace.fit import estimate_approximation_error
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.summaries import Estimate, summarize_draws, summarize_points
from dialectloss.model.design import MIN_UNRESCALED_SD, Design

INTERPOLATION_NODE_COUNT = 17  # for each of the two slopes
# Normal quantiles in the order of a rank-1 lattice, so that they are independent of the focal term's sorted quantiles.
LATTICE_GENERATOR = 1237
_INDEPENDENT_NORMALS = ndtri(QUANTILE_PROBABILITIES)[np.arange(QUANTILE_COUNT) * LATTICE_GENERATOR % QUANTILE_COUNT]


def approximate_slope(laplace: LaplacePosterior) -> Estimate:
    """Summarize the focal term of `laplace`, even if it has a `fallback_reason`."""
    return _summarize_quantiles(laplace.slope_quantiles, approximate_effect_in_points(laplace))


def approximate_effect_in_points(laplace: LaplacePosterior) -> np.ndarray:
    """Return equally likely values of the effect in points under `laplace`."""
    contrast, slopes = ExposureContrast(laplace.design), laplace.slope_quantiles
    old_slopes = pair_baseline_slopes(slopes, laplace.slope_pair_moments)
    return _convert_to_points(laplace, contrast, old_slopes, old_slopes + slopes + contrast.spread_slope)


def approximate_deletion_refits(
    laplace: LaplacePosterior, factor: str, fitted: Posterior | None = None
) -> pd.DataFrame:
    """Summarize the focal term without each level of a factor, by case deletion.

    Parameters
    ----------
    laplace
        The approximate posterior of the full design.
    factor
        A column of the design that is constant within units, such as "unit".
    fitted
        NUTS draws of the full design. If given, only the shift from them is approximate.

    Returns
    -------
    One row per level. `shift` is the change in the mean, and `doubt` is the reason why it must be refitted, or "".
    """
    design, slopes = laplace.design, laplace.slope_quantiles
    deletion, baseline = compute_case_deletion(laplace, design.cells[factor]), laplace.slope_pair_moments.mean[0]
    if fitted:
        slopes = np.quantile(fitted[design.model.focal_term], QUANTILE_PROBABILITIES)
        baseline = get_baseline_slopes(fitted).mean()
    levels, shifted = deletion.shifts.index.rename(factor), slopes + deletion.shifts.to_numpy()
    old_slopes = pair_baseline_slopes(shifted, deletion.moments) + baseline - deletion.full_moments.mean[0]

    contrast, level_by_unit = ExposureContrast(design), design.cells.groupby("unit")[factor].first()
    regression, level_index = SpreadRegression(contrast.grid), levels.get_indexer(level_by_unit[contrast.grid.units])
    spread_slopes = np.array([[regression.fit_slope(level_index != index)] for index in range(len(levels))])
    points = _convert_to_points(laplace, contrast, old_slopes, old_slopes + shifted + spread_slopes)

    table = pd.DataFrame(map(_summarize_quantiles, shifted, points, strict=True), levels)
    table["shift"] = deletion.shifts.mean(axis=1).to_numpy()
    is_reliable = deletion.is_reliable & ~levels.isin(_find_rescaling_levels(design, level_by_unit))
    return table.assign(doubt=laplace.fallback_reason or np.where(is_reliable, "", "influential"))


def merge_approximation_error(summary: Estimate, approximation_error: Estimate) -> Estimate:
    """Add `approximation_error` in quadrature to the `mcse_*` values of `summary`.

    The result tables have one set of error columns, which holds the total numerical error.
    """
    return summary | {
        f"mcse_{statistic}": math.hypot(summary.get(f"mcse_{statistic}", 0), error)
        for statistic, error in approximation_error.items()
    }


def _find_rescaling_levels(design: Design, level_by_unit: pd.Series) -> pd.Index:
    """Return the levels without which a refit of `design` would rescale its priors, which case deletion cannot."""
    exposures = design.unit_exposures
    powers = pd.DataFrame({"count": 1, "sum": exposures, "squares": exposures**2}).groupby(level_by_unit).sum()
    rest = powers.sum() - powers
    variances = (rest["squares"] - rest["sum"] ** 2 / rest["count"]) / (rest["count"] - 1)
    return variances.index[variances < MIN_UNRESCALED_SD**2]


def pair_baseline_slopes(slopes: np.ndarray, moments: Moments) -> np.ndarray:
    """Return a value of the baseline term for each of `slopes`, of shape (..., quantile), with the joint `moments`."""
    covariance = moments.covariance[..., None]
    regression = covariance[..., 0, 1, :] / covariance[..., 1, 1, :]
    residual_sd = np.sqrt(np.maximum(covariance[..., 0, 0, :] - regression * covariance[..., 0, 1, :], 0))
    centred = slopes - slopes.mean(axis=-1, keepdims=True)
    return moments.mean[..., :1] + regression * centred + residual_sd * _INDEPENDENT_NORMALS


def _convert_to_points(
    laplace: LaplacePosterior, contrast: ExposureContrast, old_slopes: np.ndarray, slopes: np.ndarray
) -> np.ndarray:
    """Interpolate `contrast` at pairs of slopes of any shape, with all other parameters at the mode of `laplace`."""
    nodes = [np.linspace(v.min() - 1e-3, v.max() + 1e-3, INTERPOLATION_NODE_COUNT) for v in (old_slopes, slopes)]
    old_grid, grid = (values.reshape(-1, 1) for values in np.meshgrid(*nodes, indexing="ij"))
    losses = contrast.compute_losses(laplace.mode_draw, contrast.grid.predict(laplace.mode_draw), old_grid, grid)
    points = contrast.compute_points(losses).reshape(INTERPOLATION_NODE_COUNT, -1)
    return RectBivariateSpline(*nodes, points).ev(old_slopes, slopes)


def _summarize_quantiles(slopes: np.ndarray, points: np.ndarray) -> Estimate:
    summary = summarize_draws(slopes)
    return merge_approximation_error(summary, estimate_approximation_error(summary["sd"])) | summarize_points(points)

"""The basis of `ps(x)`: a linear spline with a penalty on its first differences, as a Brownian motion prior.

Its columns are scaled so that independent standard normal coefficients give that prior. The scale, which is the
inverse of the penalty, is estimated from the response before the fit (empirical Bayes).
"""

import numpy as np
import pandas as pd
from scipy.special import softmax

SCALE_GRID = np.geomspace(0.02, 3, 40)  # the equally likely values of the scale


def build_spline_basis(values: np.ndarray, column_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the knots of a spline in `values`, and there the `column_count` - 1 columns that follow the linear one.

    Over `values` those columns are orthogonal to a straight line and to each other.
    """
    knots = _select_knots(np.unique(values), column_count + 1)
    # A Brownian motion at the knots, as a linear map of its standardized increments.
    motion = np.tri(len(knots), len(knots) - 1, -1) * np.sqrt(np.diff(knots))
    at_rows = np.column_stack([np.interp(values, knots, column) for column in motion.T])
    lines = np.linalg.lstsq(np.vander(values, 2), at_rows)[0]
    rotation = np.linalg.svd(at_rows - np.vander(values, 2) @ lines, full_matrices=False).Vh[:-1].T
    knot_values = (motion - np.vander(knots, 2) @ lines) @ rotation
    return knots, knot_values * np.where(knot_values[0] < 0, -1, 1)  # the signs of singular vectors are arbitrary


def _select_knots(distinct: np.ndarray, count: int) -> np.ndarray:
    """Choose `count` of the sorted `distinct` values by farthest-point sampling, which finds the edges of any gap."""
    knots = distinct[[0, -1]]
    while len(knots) < count:
        knots = np.append(knots, distinct[np.abs(distinct[:, None] - knots).min(axis=1).round(9).argmax()])
    return np.sort(knots)


def estimate_spline_scale(columns: np.ndarray, frame: pd.DataFrame) -> float:
    """Return the posterior mean of the scale, from the restricted likelihood of a Gaussian working model.

    Its response is the logit of the share in each row of `frame`, linearized at their mean. Its fixed effects are the
    first of `columns`, and the units if the input varies within them. Its random effects are the other columns.
    """
    shares = (frame["y"] if "y" in frame else frame["used"] / frame["asked"]).to_numpy(float)
    table = pd.DataFrame(np.column_stack([shares / max(shares.mean() * (1 - shares.mean()), 1e-3), columns]))
    by_unit = table.groupby(frame["unit"].to_numpy())
    groups = by_unit if by_unit[1].nunique().median() > 2 else table.groupby(np.zeros(len(table)))
    centred = (table - groups.transform("mean")).to_numpy()
    residuals = centred - centred[:, [1]] @ np.linalg.lstsq(centred[:, [1]], centred)[0]
    response, (vectors, singular_values, _) = residuals[:, 0], np.linalg.svd(residuals[:, 2:], full_matrices=False)
    squares, total = (response @ vectors) ** 2, response @ response + 1e-9
    other_count = max(len(table) - groups.ngroups - 1 - len(squares), 0)
    # The noise variance is integrated out on a grid, with a prior that is flat in its log.
    noise = total / len(table) * np.geomspace(1e-3, 10, 400)[:, None]
    variances = noise[..., None] + np.outer(SCALE_GRID, singular_values) ** 2
    deviance = (np.log(variances) + squares / variances).sum(axis=2)
    deviance += other_count * np.log(noise) + max(total - squares.sum(), 0) / noise
    return float(softmax(-deviance / 2).sum(axis=0) @ SCALE_GRID)

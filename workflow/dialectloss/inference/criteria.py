"""The criteria that the verdict applies to one estimate. The readings, the power and the choice of NUTS share them.

An estimate is a row of a result table, or a mapping with the same keys. docs/checks.md states the rules.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

REFIT_TAIL_PROBABILITY = 0.05  # a refit holds if its 90% interval excludes zero
MIN_RETAINED_SLOPE_SHARE = 0.5
MAX_NEGLIGIBLE_SHARE = 0.1  # of what the young retain
BORDERLINE_ERROR_MULTIPLE = 3

type EstimateRow = Mapping[str, Any] | pd.Series


def get_interval_directions(estimate: EstimateRow, loss_sign: int) -> tuple[int, int]:
    """Return the directions of the 95% intervals of the slope and of the effect in points.

    Each is +1 for more loss, -1 for less, and 0 if the interval includes zero or is missing. `loss_sign` is the sign
    of a slope that means more loss.
    """
    slope, points = (
        int(estimate[f"{prefix}lower"] > 0) - int(estimate[f"{prefix}upper"] < 0) for prefix in ("", "points_")
    )
    return slope * loss_sign, points


def get_clear_direction(estimate: EstimateRow, loss_sign: int) -> int:
    """Return the direction on which both of `get_interval_directions(estimate, loss_sign)` agree, or 0."""
    slope, points = get_interval_directions(estimate, loss_sign)
    return slope if slope == points else 0


def is_borderline(estimate: EstimateRow) -> bool:
    """Test whether a bound of the slope's 95% interval is so close to zero that another seed could change its sign."""
    return any(
        abs(estimate[bound]) <= BORDERLINE_ERROR_MULTIPLE * estimate[f"mcse_{bound}"] for bound in ("lower", "upper")
    )


def compute_refit_margin(estimate: EstimateRow) -> float:
    """Return how far zero lies outside the slope's 90% interval, in sds. It is negative if zero lies inside."""
    return float(abs(ndtri(estimate["p_positive"])) + ndtri(REFIT_TAIL_PROBABILITY))


def is_refit_borderline(estimate: EstimateRow) -> bool:
    """Test whether another seed could change the sign of `compute_refit_margin(estimate)`."""
    error = estimate["mcse_lower" if estimate["p_positive"] > 0.5 else "mcse_upper"]
    return bool(abs(compute_refit_margin(estimate)) * estimate["sd"] <= BORDERLINE_ERROR_MULTIPLE * error)


def compute_retained_slope_margin(slope: float, full_slope: float) -> float:
    """Return by how much `slope` exceeds the share of `full_slope` that it must retain, on that slope's side."""
    return float(np.sign(full_slope) * (slope - MIN_RETAINED_SLOPE_SHARE * full_slope))


def compute_negligible_bound(negligible_points: float, overall_loss: float) -> float:
    """Return the largest negligible effect, given the config's `negligible_points` and an `overall_loss` in points.

    Where almost everything is lost, even a strong link moves the loss by few points. A NaN loss sets no limit.
    """
    if math.isnan(overall_loss):
        return negligible_points
    return min(negligible_points, MAX_NEGLIGIBLE_SHARE * (100 - overall_loss))

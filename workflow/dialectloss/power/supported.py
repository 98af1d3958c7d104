"""The probability that a detected effect also holds in the refits that count toward the verdict."""

import math
from collections.abc import Sequence

import numpy as np

from dialectloss.inference.criteria import BORDERLINE_ERROR_MULTIPLE, MIN_RETAINED_SLOPE_SHARE, REFIT_TAIL_PROBABILITY
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.laplace.case_deletion import compute_case_deletion
from dialectloss.inference.laplace.fit import RELATIVE_APPROXIMATION_ERROR
from dialectloss.inference.summaries import INTERVAL_PROBABILITIES
from dialectloss.power.simulation import ReplicateSimulator

MAX_REPLAYED_REPLICATES = 20
SAFE_MARGIN = 6  # in posterior sds: a detection with a larger margin is assumed to hold in every refit


def estimate_supported_share(
    simulator: ReplicateSimulator,
    slope: float,
    margins: np.ndarray,
    refits: Sequence[LaplaceApproximation],
    deletes_units: bool,
    deletes_pair: bool,
) -> float:
    """Estimate the share of detections that also hold, or are borderline, in every refit.

    The worst-case shift of the interval's bound among the refits is nearly independent of the lead's estimate. It is
    therefore computed in a few replicates and compared with the margins of all.

    Parameters
    ----------
    slope
        The true slope.
    margins
        The margins of the replicates under `slope`, of any shape.
    refits
        The approximations of the refits' designs, which have the same rows as `simulator.design`.
    deletes_units, deletes_pair
        Whether leaving out each unit also counts, and whether leaving out the two most influential does.
    """
    borderline_tolerance = BORDERLINE_ERROR_MULTIPLE * RELATIVE_APPROXIMATION_ERROR["lower"]

    def compute_worst_case_shift(index: int) -> float:
        response = simulator.simulate_response(slope, index)
        lead = simulator.approximation.refit_to_response(response)
        sign = np.sign(slope or lead.slope_quantiles.mean())
        slopes = sign * lead.slope_quantiles
        bound, sd = np.quantile(slopes, INTERVAL_PROBABILITIES[0]), slopes.std()
        quantiles = [slopes, *(sign * refit.refit_to_response(response).slope_quantiles for refit in refits)]
        pair_shift = -np.inf
        if deletes_units or deletes_pair:
            shifts = sign * compute_case_deletion(lead, simulator.design.cells["unit"]).shifts.to_numpy()
            quantiles += list(slopes + shifts) if deletes_units else []
            if deletes_pair:  # the two units' shifts are taken to add
                required_mean = -np.sort(shifts.mean(axis=1))[:2].sum() / (1 - MIN_RETAINED_SLOPE_SHARE)
                pair_shift = (required_mean - (slopes.mean() - bound)) / sd
        refit_bounds = np.quantile(quantiles, REFIT_TAIL_PROBABILITY, axis=1)
        return max((bound - refit_bounds.min()) / sd - borderline_tolerance, pair_shift)

    def count_required_replicates(max_shift: float) -> int:
        """Return a count in proportion to the share of replicates whose detection `max_shift` could undo."""
        return math.ceil(MAX_REPLAYED_REPLICATES * np.mean((margins > 0) & (margins < max_shift)))

    if not count_required_replicates(SAFE_MARGIN):
        return 1.0
    for refit in refits:
        _ = refit.posterior  # cached before the workers are forked
    shifts = simulator.map_parallel(compute_worst_case_shift, range(2))
    shifts += simulator.map_parallel(compute_worst_case_shift, range(2, count_required_replicates(2 + 2 * max(shifts))))
    return float(np.mean(margins[margins > 0][:, None] > np.array(shifts)))

"""Remove the bias of a beta-binomial's mean, by matching each generation's fitted rate to its observed rate.

The likelihood has one dispersion for everyone. If that does not describe how a generation's people differ, as at very
low rates, its mean is biased, whereas the quasi-likelihood's estimating equation for the mean is not.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from dialectloss.inference.posterior import Posterior

MAX_DRAWS = 200  # over which the fitted rates are averaged
MAX_SHIFT = 50  # in logits; only brackets the root


def calibrate_rates(posterior: Posterior) -> Posterior:
    """Return `posterior` with one constant added to each generation's logit, so that its quasi-score is 0.

    It is returned unchanged if its likelihood has no dispersion, or its formula no term `young`.
    """
    design = posterior.design
    if not design.auxiliary_parameters["phi"] or "young" not in design.predictors:
        return posterior
    used, asked = (design.frame[column].to_numpy(float) for column in design.family.columns)
    weights = 1 / (1 + (asked - 1) / (1 + np.median(posterior["phi"])))
    uses, trials = (np.bincount(design.cell_index, weights * counts) for counts in (used, asked))
    eta = posterior.thin(MAX_DRAWS).flat_values @ design.build_matrix(design.cells).T + design.compute_offset(
        design.cells
    )

    def solve_shift(cells: np.ndarray) -> float:
        observed, logits = (uses[cells].sum() + 0.5) / (trials[cells].sum() + 1), eta[:, cells]

        def compute_excess(shift: float) -> float:
            return np.average(expit(logits + shift).mean(axis=0), weights=trials[cells]) - observed

        return brentq(compute_excess, -MAX_SHIFT, MAX_SHIFT)

    old_shift, young_shift = (solve_shift(design.cells["young"].to_numpy() == young) for young in (0, 1))
    calibrated = Posterior(design, posterior.values.copy())
    calibrated["intercept"][:] += old_shift
    calibrated["young"][:] += young_shift - old_shift
    return calibrated

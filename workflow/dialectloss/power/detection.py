"""The interval that decides whether a replicate shows a clear link, as `criteria.get_clear_direction` defines it.

The effect in points is linearized in the focal term and the baseline term, and divided by its derivative in the focal
term. It is then on the slope's scale, and has the slope's sign if both mean more loss. Both intervals exclude zero on
one side exactly when the smallest interval that contains them does.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dialectloss.estimands.approximate_effects import pair_baseline_slopes
from dialectloss.estimands.marginal_effects import ExposureContrast, get_baseline_slopes
from dialectloss.inference.laplace.approximation import LaplacePosterior
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.summaries import Estimate, summarize_draws

DIFFERENCE_STEP = 0.1  # in logits


@dataclass(frozen=True)
class DetectionRule:
    """The linearized effect in points is `focal term + baseline_weight * baseline term + offset`."""

    baseline_weight: float
    offset: float

    @classmethod
    def from_posterior(cls, posterior: Posterior) -> Self:
        """Linearize by finite differences, at the medians of `posterior` with a focal term of zero."""
        contrast, median = ExposureContrast(posterior.design), posterior.median
        if posterior.design.model.baseline_term not in posterior.design.predictors:
            return cls(0, 0)
        baseline = get_baseline_slopes(median).item()
        old_slopes, slopes = baseline + DIFFERENCE_STEP * np.eye(3)[:, [1]], DIFFERENCE_STEP * np.eye(3)[:, [2]]
        young_slopes = old_slopes + slopes + contrast.spread_slope
        losses = contrast.compute_losses(median, contrast.grid.predict(median), old_slopes, young_slopes)
        points, with_baseline_step, with_slope_step = contrast.compute_points(losses)
        weight = (with_baseline_step - points) / (with_slope_step - points)
        return cls(weight, DIFFERENCE_STEP * points / (with_slope_step - points) - weight * baseline)

    def summarize_draws(self, posterior: Posterior) -> Estimate:
        """Summarize the focal term of `posterior`, with the bounds of the interval that decides a detection."""
        return self._summarize(
            posterior.stack_chains(posterior.design.model.focal_term), get_baseline_slopes(posterior)
        )

    def summarize_approximation(self, laplace: LaplacePosterior) -> Estimate:
        """Like `summarize_draws`, for the approximate posterior `laplace`."""
        slopes = laplace.slope_quantiles
        baselines = pair_baseline_slopes(slopes, laplace.slope_pair_moments) if self.baseline_weight else 0 * slopes
        return self._summarize(slopes, baselines)

    def _summarize(self, slopes: np.ndarray, baselines: np.ndarray) -> Estimate:
        slope, effect = (
            summarize_draws(slopes),
            summarize_draws(slopes + self.baseline_weight * baselines + self.offset),
        )
        return slope | {"lower": min(slope["lower"], effect["lower"]), "upper": max(slope["upper"], effect["upper"])}

"""The detection rate among the replicates of one true effect, with a control variate.

Most of the variation between replicates is in the location of the estimate, which a cheap linear estimator tracks. The
control variate is the probability of a detection given the linear estimate. Its mean is estimated from auxiliary
replicates that are not fitted, so a poor linear estimator adds variance but no bias.

A replicate's *margin* is the distance from zero to the nearer bound of its interval, in posterior sds. It is positive
for a detection. `correction` is added to the margins of the replicates that were fitted by the approximation.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dialectloss.power.simulation import ReplicateEstimate

MIN_REGRESSION_REPLICATES = 5


def _list_detecting_bounds(effect: float) -> list[tuple[str, int]]:
    """List the bounds that can detect `effect`, each with the sign that it must have: both bounds if it is zero."""
    return [(bound, sign) for bound, sign in (("lower", 1), ("upper", -1)) if sign * effect >= 0]


@dataclass(frozen=True)
class ReplicateSet:
    """The fitted replicates of one true effect.

    Arrays have shape (replicate, 1 + auxiliary replicate) unless stated. Column 0 is the fitted replicate.
    """

    estimates: list[ReplicateEstimate]

    def get_column(self, key: str) -> np.ndarray:
        """Return the fitted replicates' values of `key`, of shape (replicate, 1), with NaN for a failed fit."""
        return np.array([[estimate.get(key, np.nan)] for estimate in self.estimates])

    @cached_property
    def is_approximated(self) -> np.ndarray:
        """Whether each replicate was fitted by the approximation, of shape (replicate, 1)."""
        return self.get_column("method") == "approximation"

    def _regress_on_linear_estimates(self, key: str) -> np.ndarray:
        """Return the component of `key` that the row-centred linear estimates predict, by least squares."""
        linear = np.array([estimate["linear_estimates"] for estimate in self.estimates], float)
        linear -= linear.mean(axis=1, keepdims=True)
        values = self.get_column(key)[:, 0]
        x, y = linear[np.isfinite(values), 0], values[np.isfinite(values)]
        return linear * (np.polyfit(x, y, 1)[0] if len(x) >= MIN_REGRESSION_REPLICATES and np.ptp(x) else 0)

    def impute_auxiliary(self, key: str) -> np.ndarray:
        """Return `key` for every replicate. An auxiliary one gets the regression residual of its fitted replicate."""
        predicted = self._regress_on_linear_estimates(key)
        return self.get_column(key) + (predicted - predicted[:, :1])

    def compute_margins(self, effect: float, correction: float) -> np.ndarray:
        """Return the margins under the true `effect`. That of a failed fit is NaN, which counts as no detection."""
        bounds = [sign * self.impute_auxiliary(bound) for bound, sign in _list_detecting_bounds(effect)]
        return np.max(bounds, axis=0) / self.get_column("sd") + correction * self.is_approximated

    def _compute_control_variate(self, effect: float, correction: float) -> np.ndarray:
        """Return the probability of a detection given each linear estimate.

        It comes from the empirical distribution of the residuals of the *other* fitted replicates (leave-one-out).
        """
        detection_counts = []
        for bound, sign in _list_detecting_bounds(effect):
            predicted = sign * self._regress_on_linear_estimates(bound)
            corrected = sign * self.get_column(bound) + correction * self.is_approximated * self.get_column("sd")
            thresholds = np.nan_to_num(predicted[:, :1] - corrected, nan=np.inf)
            detection_counts.append(
                np.searchsorted(np.sort(thresholds, axis=None), predicted) - (thresholds < predicted)
            )
        return np.sum(detection_counts, axis=0) / max(len(self.estimates) - 1, 1)

    def compute_power(self, effect: float, correction: float) -> tuple[float, float]:
        """Return the power under the true `effect`, and its variance per fitted replicate."""
        is_detected = self.compute_margins(effect, correction)[:, 0] > 0
        control = self._compute_control_variate(effect, correction)
        if not (auxiliary := control[:, 1:]).size:
            # Add-one smoothing keeps the variance positive when all replicates agree.
            smoothed = (is_detected.sum() + 1) / (len(is_detected) + 2)
            return is_detected.mean(), smoothed * (1 - smoothed)
        adjusted = is_detected - control[:, 0] + auxiliary.mean(axis=1)
        # The sample variance of a few replicates can be near zero, so it is bounded by what the control implies.
        min_variance = np.mean(auxiliary * (1 - auxiliary)) + auxiliary.var() / auxiliary.shape[1] + 1 / auxiliary.size
        return adjusted.mean().clip(0, 1), max(adjusted.var(ddof=1), min_variance)

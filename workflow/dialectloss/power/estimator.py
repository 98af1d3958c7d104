"""Sequential Monte Carlo estimation of power, with a bias correction for the Laplace approximation.

NUTS refits some of the approximated replicates, and the mean difference in their margins (see `replicates`) corrects
the margins of all. The error of that correction is included in the Monte Carlo error of the power.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy.special import ndtri

from dialectloss.core.power_target import TARGET_POWER
from dialectloss.inference.summaries import INTERVAL_PROBABILITIES
from dialectloss.power.replicates import ReplicateSet
from dialectloss.power.simulation import ReplicateEstimate, ReplicateId

MIN_REPLICATES = 6
MIN_NUTS_REPLICATES, MAX_NUTS_REPLICATES = 3, 60
MAX_INFORMATIVE_MARGIN = 3
MIN_DIFFERENCE_SD = 0.1  # the Monte Carlo error of a short NUTS run's margin


class ReplicateSource(Protocol):
    """The part of `ReplicateSimulator` that the estimator uses."""

    @property
    def unit_count(self) -> int: ...

    def fit_replicates(self, slope: float, indices: range, auxiliary_count: int) -> list[ReplicateEstimate]: ...

    def fit_by_nuts(self, replicate_ids: list[ReplicateId]) -> list[ReplicateEstimate]: ...


def _compute_margin_difference(approximate: ReplicateEstimate, sampled: ReplicateEstimate, effect: float) -> float:
    """Return the margin by NUTS minus the approximate one, from means and sds: a short run's quantiles are noisy."""
    mean_difference, sd_difference = (sampled.get(key, np.nan) - approximate[key] for key in ("mean", "sd"))
    sign = np.sign(effect or approximate["mean"])
    return (sign * mean_difference - ndtri(INTERVAL_PROBABILITIES[1]) * sd_difference) / approximate["sd"]


@dataclass
class PowerEstimate:
    """The replicates fitted so far, and the estimates that follow from them.

    Attributes
    ----------
    replicate_sets
        The replicates of each true effect.
    refitted_ids
        The approximated replicates that NUTS has refitted.
    margin_differences
        The margin by NUTS minus the approximate margin, for those and for any earlier comparable replicates.
    """

    replicate_sets: dict[float, ReplicateSet]
    refitted_ids: list[ReplicateId] = field(default_factory=list)
    margin_differences: list[float] = field(default_factory=list)

    def _select_informative_sets(self) -> dict[float, ReplicateSet]:
        """Select the effects whose median margin is near zero, or else the nearest one.

        The approximation's error at a much larger effect says little about its error at the detection threshold.
        """
        distances = pd.Series(
            {
                effect: abs(pd.Series(replicates.compute_margins(effect, 0).ravel()).median())
                for effect, replicates in self.replicate_sets.items()
            }
        )
        limit = max(MAX_INFORMATIVE_MARGIN, distances.min())
        # The negated comparison keeps an effect whose fits all failed, which has a distance of NaN.
        return {
            effect: replicates for effect, replicates in self.replicate_sets.items() if not distances[effect] > limit
        }

    def refit_by_nuts(self, source: ReplicateSource, target_count: int) -> bool:
        """Refit approximated replicates until there are `target_count` differences, and return whether any was."""
        approximated = {
            effect: set(np.flatnonzero(replicates.is_approximated))
            for effect, replicates in self._select_informative_sets().items()
        }
        # Replicates are independent, so the lowest indices of each effect are a random sample.
        eligible_ids = [
            (effect, index)
            for index in range(2 * MAX_NUTS_REPLICATES)
            for effect, indices in approximated.items()
            if index in indices and (effect, index) not in self.refitted_ids
        ]
        new_ids = eligible_ids[: max(target_count - len(self.margin_differences), 0)]
        for (effect, index), sampled in zip(new_ids, source.fit_by_nuts(new_ids), strict=True):
            approximate = self.replicate_sets[effect].estimates[index]
            self.margin_differences.append(_compute_margin_difference(approximate, sampled, effect))
        self.refitted_ids += new_ids
        return bool(new_ids)

    @property
    def correction(self) -> float:
        """The mean of `margin_differences`, which is added to the approximate margins."""
        differences = pd.Series(self.margin_differences, dtype=float).dropna()
        return differences.mean() if len(differences) else 0.0

    def compute_margins(self, effect: float) -> np.ndarray:
        """Return the corrected margins under `effect`, of shape (replicate, 1 + auxiliary replicate)."""
        return self.replicate_sets[effect].compute_margins(effect, self.correction)

    def compute_variances(self, effect: float) -> tuple[float, float]:
        """Return the power's variance at `effect` from sampling, per replicate, and from the correction, per refit.

        The second is by the delta method: the derivative of the power is the density of the margins at zero.
        """
        replicates = self.replicate_sets[effect]
        difference_sd = float(
            np.fmax(pd.Series(self.margin_differences, dtype=float).dropna().std(), MIN_DIFFERENCE_SD)
        )
        density = np.mean((np.abs(self.compute_margins(effect)) < 0.5) & replicates.is_approximated)
        return replicates.compute_power(effect, self.correction)[1], float(density * difference_sd) ** 2

    def summarize_effect(self, effect: float) -> dict[str, Any]:
        """Return the row of the `power` table for the true `effect`."""
        replicates = self.replicate_sets[effect]
        excludes_zero = replicates.compute_margins(0, self.correction) > 0
        significant_means = pd.Series(replicates.impute_auxiliary("mean")[excludes_zero])
        replicate_count, approximated_count = len(replicates.estimates), int(replicates.is_approximated.sum())
        refitted_count = sum(refitted_effect == effect for refitted_effect, _ in self.refitted_ids)
        sampling_variance, correction_variance = self.compute_variances(effect)
        variance = sampling_variance / replicate_count + correction_variance / max(len(self.margin_differences), 1)
        return {
            "effect": effect,
            "power": float(replicates.compute_power(effect, self.correction)[0]),
            "mcse": math.sqrt(variance),
            "replicates": replicate_count,
            "failed": int(np.isnan(replicates.get_column("mean")).sum()),
            "sign_error": (significant_means * effect < 0).mean() if effect else np.nan,
            "exaggeration": significant_means.abs().mean() / abs(effect) if effect else np.nan,
            "method": "approximation" if approximated_count else "nuts",
            "nuts_replicates": replicate_count - approximated_count + refitted_count,
        }

    def estimate_detectable_effect(self, prior_sd: float) -> float:
        """Estimate the smallest absolute effect with `TARGET_POWER`, where the slope's prior has sd `prior_sd`.

        It is that quantile of the true effects at which each replicate's margin would be zero.
        """
        thresholds = []
        for effect, replicates in self._select_informative_sets().items():
            sd = replicates.get_column("sd")
            data_weight = np.maximum(1 - (sd / prior_sd) ** 2, 0.05)  # one minus the shrinkage toward the prior mean
            thresholds.append(abs(effect) - replicates.compute_margins(effect or 1, self.correction) * sd / data_weight)
        return float(pd.Series(np.concatenate(thresholds).ravel()).quantile(TARGET_POWER))


def estimate_power(
    source: ReplicateSource,
    effects: Sequence[float],
    mcse: float,
    replicate_count: int | None = None,
    known_differences: Sequence[float] = (),
) -> PowerEstimate:
    """Fit replicates from `source` until the power at each of `effects` has a Monte Carlo error of at most `mcse`.

    Parameters
    ----------
    replicate_count
        If given, `mcse` is ignored and this many replicates are fitted for each effect, with no control variate.
    known_differences
        The `margin_differences` of an earlier estimate for a comparable design.
    """
    # With more units a fit costs more, and the linear estimate is more accurate.
    auxiliary_count = 0 if replicate_count else int(np.clip(source.unit_count // 2, 15, 100))
    initial_indices = range(replicate_count or int(np.clip(1500 // source.unit_count, MIN_REPLICATES, 30)))
    estimate = PowerEstimate(
        {effect: ReplicateSet(source.fit_replicates(effect, initial_indices, auxiliary_count)) for effect in effects},
        margin_differences=[*known_differences],
    )
    nuts_count = MIN_NUTS_REPLICATES
    while True:
        if not replicate_count:  # the correction may contribute a third of the target variance
            max_variance = max(estimate.compute_variances(effect)[1] for effect in effects)
            nuts_count = int(np.clip(math.ceil(3 * max_variance / mcse**2), nuts_count, MAX_NUTS_REPLICATES))
        has_changed = estimate.refit_by_nuts(source, nuts_count)
        for effect in effects:
            fitted = estimate.replicate_sets[effect].estimates
            sampling_variance, correction_variance = estimate.compute_variances(effect)
            variance_budget = max(mcse**2 - correction_variance / max(len(estimate.margin_differences), 1), mcse**2 / 4)
            required_count = replicate_count or math.ceil(sampling_variance / variance_budget)
            if required_count > len(fitted):
                # The count at most doubles in one iteration, because early variance estimates are noisy.
                indices = range(len(fitted), min(required_count, 2 * len(fitted)))
                added = source.fit_replicates(effect, indices, auxiliary_count)
                estimate.replicate_sets[effect], has_changed = ReplicateSet(fitted + added), True
        if not has_changed:
            return estimate

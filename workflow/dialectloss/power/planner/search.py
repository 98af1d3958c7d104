"""Search for the smallest candidate design that reaches the target power, and confirm it by simulation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import xlogy

from dialectloss.config.analysis import InferenceSettings
from dialectloss.core.parallel import map_parallel
from dialectloss.inference.posterior import Posterior
from dialectloss.power.estimator import estimate_power
from dialectloss.power.planner.candidates import Candidate, FittedSurvey
from dialectloss.power.planner.precision import AnalyticPower
from dialectloss.power.simulation import ReplicateSimulator

MAX_TRIALS_PER_SEARCH = 4
CALIBRATION_GRID = np.geomspace(0.4, 2.5, 121)
LOG_CALIBRATION_PRIOR_SD = 0.15

type TrialResult = dict[str, Any]  # as from `PowerEstimate.summarize_effect`


@dataclass(frozen=True)
class CandidateSimulator:
    """Estimates a candidate's power from replicates of `posterior` with the true `slope`, on revisited units."""

    survey: FittedSurvey
    posterior: Posterior
    slope: float
    settings: InferenceSettings
    cores: int
    progress: Callable[[str], None]
    # At a given power the approximation's bias is about equal in all candidates, so they share one correction.
    margin_differences: list[float] = field(default_factory=list)

    def __call__(self, candidate: Candidate, seed_name: str, mcse: float) -> TrialResult:
        message = (
            f"simulating {candidate.unit_count:,} units with {candidate.added_old:,} more old "
            f"and {candidate.added_young:,} more young in each"
        )

        def map_with_progress(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
            self.progress(message)
            return list(map_parallel(function, items, self.cores))

        design, name = self.survey.build_candidate_design(candidate), f"plan {seed_name} {candidate.seed_key}"
        simulator = ReplicateSimulator(
            self.posterior, design, self.settings, name, map_with_progress, revisits_units=True
        )
        estimate = estimate_power(simulator, [self.slope], mcse, known_differences=self.margin_differences)
        self.margin_differences[:] = estimate.margin_differences
        return estimate.summarize_effect(self.slope)


@dataclass
class CandidateSearch:
    """A search that alternates between calibrating `analytic_power` and simulating the candidate that it selects.

    Attributes
    ----------
    effect
        The absolute size of the slope to detect.
    mcse
        The Monte Carlo error of a trial that confirms a candidate.
    simulate
        Takes a candidate, a name for its seed, and the target Monte Carlo error.
    trials
        The simulations so far, in order.
    """

    analytic_power: AnalyticPower
    effect: float
    target_power: float
    mcse: float
    simulate: Callable[[Candidate, str, float], TrialResult]
    trials: list[tuple[Candidate, TrialResult]] = field(default_factory=list)

    def run_trial(self, candidate: Candidate, mcse: float) -> TrialResult:
        """Simulate `candidate` with a new seed to a Monte Carlo error of `mcse`, and record the result."""
        result = self.simulate(candidate, str(len(self.trials)), mcse)
        self.trials.append((candidate, result))
        return result

    def estimate_calibration(self) -> float:
        """Return the maximum a posteriori factor on the analytic standard errors, given the trials' power."""
        if not self.trials:
            return 1.0
        analytic = self.analytic_power.select_candidates([candidate for candidate, _ in self.trials])
        power, mcse = np.array([(result["power"], result["mcse"]) for _, result in self.trials]).T
        effective_sample_sizes = np.maximum(power * (1 - power), mcse) / mcse**2
        expected = np.array([analytic.compute_power(self.effect, factor) for factor in CALIBRATION_GRID])
        expected = expected.clip(1e-3, 1 - 1e-3)
        log_likelihood = (xlogy(power, expected) + xlogy(1 - power, 1 - expected)) @ effective_sample_sizes
        log_posterior = log_likelihood - (np.log(CALIBRATION_GRID) / LOG_CALIBRATION_PRIOR_SD) ** 2 / 2
        return float(CALIBRATION_GRID[np.argmax(log_posterior)])

    def find_smallest(self, candidates: list[Candidate]) -> Candidate | None:
        """Return the first of `candidates`, sorted by size, that a new trial confirms, or None.

        A candidate is selected for a trial at one Monte Carlo error above the target, to limit false acceptances.
        """
        analytic = self.analytic_power.select_candidates(candidates)
        selection_power = self.target_power + min(self.mcse, (1 - self.target_power) / 2)
        is_rejected = np.zeros(len(candidates), bool)
        for _ in range(MAX_TRIALS_PER_SEARCH):
            expected = analytic.compute_power(self.effect, self.estimate_calibration())
            is_eligible = expected > expected[is_rejected].max(initial=0)
            sufficient_indices = np.flatnonzero(is_eligible & (expected >= selection_power))
            index = sufficient_indices[0] if len(sufficient_indices) else expected.argmax()
            if not (is_eligible[index] and expected[index] >= self.target_power):
                return None
            if self.run_trial(candidates[index], self.mcse)["power"] >= self.target_power:
                return candidates[index]
            is_rejected[index] = True
        return None

"""Simulate replicate surveys from a fitted model, and estimate the slope in each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from dialectloss.config.analysis import InferenceSettings, Sampler
from dialectloss.core.seeds import create_rng
from dialectloss.inference.fit import estimate_replicate_slope
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.predictive import redraw_group_effects, simulate_response
from dialectloss.inference.stan.sampler import AdaptationState, SamplingJob, run_nuts
from dialectloss.model.design import Design
from dialectloss.power.detection import DetectionRule

ADAPTATION_SAMPLER = Sampler(chains=2, warmup=150, draws=20)
RESPONSE_BATCH_SIZE = 1_000_000
PERSISTENT_FACTORS = ("unit", "district")  # their effects are the same on a second visit

type ReplicateId = tuple[float, int]  # the true slope and the replicate's index, which determine its seed
type ReplicateEstimate = dict[str, Any]  # `method`, and the keys that `DetectionRule` gives unless the fit failed
type ResponseSampler = Callable[[int], np.ndarray]  # maps a replicate count to responses of shape (replicate, row)


@dataclass(frozen=True, eq=False)
class DataGenerator:
    """Generates responses for the rows of `design` from the parameter draws in `posterior`.

    If `revisits_units`, a unit or district that `posterior` has fitted keeps the effects of the chosen draw.
    """

    posterior: Posterior
    design: Design
    revisits_units: bool = False

    @cached_property
    def _matrix_and_offset(self) -> tuple[sparse.csr_array, np.ndarray]:
        return self.design.build_matrix(self.design.cells), self.design.compute_offset(self.design.cells)

    def create_sampler(self, slope: float, rng: np.random.Generator) -> ResponseSampler:
        """Fix one random draw of the parameters, with `slope` as the focal term, and return a sampler of responses.

        Every replicate that the sampler returns has new group effects, except for revisited units.
        """
        design, (matrix, offset), draws = self.design, self._matrix_and_offset, self.posterior.flat_values
        draw = Posterior(self.posterior.design, draws[rng.integers(len(draws))][None, None])
        parameters = draw.values[0, 0, : len(design.parameter_names)]

        def sample_responses(replicate_count: int) -> np.ndarray:
            true_values = Posterior(design, np.zeros((1, replicate_count, matrix.shape[1])))
            true_values.values[..., : len(parameters)] = parameters
            true_values[design.model.focal_term][:] = slope
            redraw_group_effects(true_values, rng)
            if self.revisits_units:
                _copy_persistent_effects(draw, true_values)
            eta = (matrix @ true_values.flat_values.T).T + offset
            return simulate_response(true_values, design.frame, eta[:, design.cell_index], rng)

        return sample_responses


def _copy_persistent_effects(source: Posterior, target: Posterior) -> None:
    for name in (group.name for group in target.design.groups if group.factor in PERSISTENT_FACTORS):
        index = source.design.levels[name].get_indexer(target.design.levels[name])
        target[f"effect_{name}"][..., index >= 0] = source[f"effect_{name}"][..., index[index >= 0]]


@dataclass(frozen=True, eq=False)
class ReplicateSimulator:
    """Simulates and fits reproducible replicates of one survey design.

    Attributes
    ----------
    posterior, design, revisits_units
        As for `DataGenerator`.
    settings
        The seed, the sampler's settings and the refit method.
    name
        Enters every replicate's seed.
    map_parallel
        Applies a function to a sequence and returns the list of results.
    main_adaptation
        The adaptation state of the main fit, if `design` is that fit's design.
    """

    posterior: Posterior
    design: Design
    settings: InferenceSettings
    name: str
    map_parallel: Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
    main_adaptation: AdaptationState | None = None
    revisits_units: bool = False

    @cached_property
    def unit_count(self) -> int:
        return self.design.frame["unit"].nunique()

    @cached_property
    def approximation(self) -> LaplaceApproximation:
        """The matrices that the approximations of all replicates share."""
        return LaplaceApproximation(self.design)

    def simulate_response(self, slope: float, index: int) -> np.ndarray:
        """Return the response of replicate `index` under the true `slope`, of shape (row,)."""
        return self._create_sampler(slope, index)(1)[0]

    def fit_replicates(self, slope: float, indices: range, auxiliary_count: int) -> list[ReplicateEstimate]:
        """Fit the replicates `indices` under the true `slope`, by the approximation or, as a fallback, by NUTS.

        Each estimate also has `linear_estimates`, of shape (1 + auxiliary_count,): a cheap linear estimate of the slope
        in the replicate, and then in each of its auxiliary replicates, which share its parameters and are not fitted.
        A family without Laplace methods has no linear estimator, and gets no auxiliary replicates.
        """
        if self.design.family.supports_laplace:
            estimates = self._approximate_replicates(slope, indices, auxiliary_count)
        else:
            estimates = {index: {"linear_estimates": np.zeros(1)} for index in indices}
        pending = [(slope, index) for index, estimate in estimates.items() if "method" not in estimate]
        for (_, index), sampled in zip(pending, self.fit_by_nuts(pending), strict=True):
            estimates[index] |= sampled
        return list(estimates.values())

    def fit_by_nuts(self, replicate_ids: list[ReplicateId]) -> list[ReplicateEstimate]:
        """Fit each of `replicate_ids` with a short NUTS run."""
        adaptation = self._adaptation if replicate_ids else None
        summarize = self._detection_rule.summarize_draws

        def fit_replicate(replicate_id: ReplicateId) -> ReplicateEstimate:
            job = self._create_job(*replicate_id)
            return estimate_replicate_slope(job, self.settings, adaptation, summarize) | {"method": "nuts"}

        return self.map_parallel(fit_replicate, replicate_ids)

    def _approximate_replicates(
        self, slope: float, indices: range, auxiliary_count: int
    ) -> dict[int, ReplicateEstimate]:
        """Return the estimates by index. One that needs NUTS has only `linear_estimates`."""
        estimate_linearly = self.approximation.posterior.linear_slope_estimator
        summarize = self._detection_rule.summarize_approximation
        batch_size = max(RESPONSE_BATCH_SIZE // len(self.design.frame), 1)
        batch_sizes = np.diff([*range(0, auxiliary_count, batch_size), auxiliary_count])

        def approximate_replicate(index: int) -> ReplicateEstimate:
            sample_responses = self._create_sampler(slope, index)
            response = sample_responses(1)
            auxiliary = [estimate_linearly(sample_responses(size)) for size in batch_sizes]
            estimate = {"linear_estimates": np.concatenate([estimate_linearly(response), *auxiliary])}
            if self.settings.refit_method == "nuts":
                return estimate
            posterior = self.approximation.refit_to_response(response[0])
            if posterior.fallback_reason:
                return estimate
            return estimate | summarize(posterior) | {"method": "approximation"}

        return dict(zip(indices, self.map_parallel(approximate_replicate, indices), strict=True))

    @cached_property
    def _adaptation(self) -> AdaptationState:
        sampler = ADAPTATION_SAMPLER.model_copy(update={"adapt_delta": self.settings.sampler.adapt_delta})
        return self.main_adaptation or run_nuts(self._create_job(0, 0), sampler).adaptation

    @cached_property
    def _detection_rule(self) -> DetectionRule:
        return DetectionRule.from_posterior(self.posterior)

    @cached_property
    def _generator(self) -> DataGenerator:
        return DataGenerator(self.posterior, self.design, self.revisits_units)

    def _create_sampler(self, slope: float, index: int) -> ResponseSampler:
        rng = create_rng(self.settings.seed, f"{self.name} {slope} survey {index}")
        return self._generator.create_sampler(slope, rng)

    def _create_job(self, slope: float, index: int) -> SamplingJob:
        design = self.design.replace_response(self.simulate_response(slope, index))
        return SamplingJob(design, f"{self.name} {slope} {index}", self.settings.seed)

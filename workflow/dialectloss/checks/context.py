"""The run-time context of a check: its declared inputs, the study, and the results that it depends on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from dialectloss.checks.inputs import CheckInputs
from dialectloss.checks.result import CheckResult
from dialectloss.config.analysis import InferenceSettings
from dialectloss.config.models import ModelSpec
from dialectloss.core.applicability import NotApplicableError
from dialectloss.core.parallel import map_parallel
from dialectloss.data.study import Study
from dialectloss.inference.criteria import compute_negligible_bound, get_clear_direction
from dialectloss.inference.datatree import load_posterior
from dialectloss.inference.laplace.approximation import LaplaceApproximation, LaplacePosterior
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import FitResult
from dialectloss.inference.stan.sampler import AdaptationState, SamplingJob
from dialectloss.model.build import build_design
from dialectloss.model.design import Design

type ProgressCallback = Callable[[int, int], None]  # receives the completed and the total number of tasks


@dataclass(frozen=True)
class CheckContext[Settings]:
    """The only argument of a check's `run` function.

    Attributes
    ----------
    inputs
        The config values that the check declares.
    study
        The prepared survey.
    fits, upstream_results
        The results of exactly the models and the checks that it declares, by name.
    threads
        The number of worker processes for `map_parallel`.
    progress
        Called after each task of `map_parallel`.
    record_design
        If given, `run_refits` passes it each refit's label and design, and fits nothing.
    """

    inputs: CheckInputs
    study: Study
    fits: Mapping[str, FitResult]
    upstream_results: Mapping[str, CheckResult] = field(default_factory=dict)
    threads: int = 1
    progress: ProgressCallback | None = None
    record_design: Callable[[str, Design], None] | None = None

    @property
    def name(self) -> str:
        return self.inputs.name

    @property
    def settings(self) -> Settings:
        return self.inputs.settings

    @property
    def inference(self) -> InferenceSettings:
        return self.inputs.inference

    def get_passed_models(self) -> list[ModelSpec]:
        """Return the models whose main fit passed the gate, or raise `NotApplicableError` if none did.

        Refitting a model that failed would disclose the estimate that the gate withheld.
        """
        if passed := [self.inputs.models[name] for name, fit in self.fits.items() if fit.status == "pass"]:
            return passed
        raise NotApplicableError(next(iter(self.fits.values())).reason or "model_failed")

    def get_slope(self, model: ModelSpec) -> pd.Series:
        """Return the estimate of the focal term from the main fit of `model`, which must have passed the gate."""
        return self.fits[model.name].tables["estimates"].set_index("term").loc[model.focal_term]

    @cached_property
    def lead_slope(self) -> pd.Series | None:
        """The lead model's estimate, or None if the check has no part in the verdict or the verdict is withheld."""
        verdict = self.inputs.verdict
        if verdict is None or not self.study.exposure_kind or self.fits[verdict.lead_name].status != "pass":
            return None
        return self.get_slope(self.inputs.models[verdict.lead_name])

    @cached_property
    def negligible_bound(self) -> float:
        """The largest effect in points that the verdict calls negligible. It needs a `lead_slope`."""
        assert self.inputs.verdict is not None
        overall_loss = self.fits[self.inputs.verdict.lead_name].tables["overall_loss"]["mean"].item()
        return compute_negligible_bound(self.inputs.verdict.negligible_points, overall_loss)

    def counts_toward_verdict(self, model: ModelSpec) -> bool:
        """Return whether there is a verdict and this check's refits of `model` count toward it."""
        verdict = self.inputs.verdict
        return verdict is not None and self.lead_slope is not None and model.name in verdict.counted_models

    @property
    def is_lead_clear(self) -> bool:
        """Whether the lead shows a clear link, so that a counted refit that does not hold makes the verdict fragile."""
        if self.lead_slope is None or self.inputs.verdict is None:
            return False
        return bool(get_clear_direction(self.lead_slope, self.inputs.models[self.inputs.verdict.lead_name].loss_sign))

    def build_design(self, model: ModelSpec) -> Design:
        """Build the design of the main fit of `model`."""
        return build_design(self.study, model, self.inference.priors)

    def approximate_posterior(self, model: ModelSpec) -> LaplacePosterior:
        """Approximate the main fit of `model`, whose family must support the Laplace approximation."""
        return LaplaceApproximation(self.build_design(model)).posterior

    def load_posterior(self, model: ModelSpec) -> Posterior:
        """Load the draws of the main fit of `model`."""
        return load_posterior(self.build_design(model), self.fits[model.name])

    def get_adaptation_state(self, model: ModelSpec) -> AdaptationState | None:
        """Return the step size and metric of the main fit of `model`, if the check receives that fit."""
        stored = self.fits[model.name].adaptation if model.name in self.fits else None
        return AdaptationState.from_stored(stored) if stored else None

    def create_job(self, design: Design, label: object) -> SamplingJob:
        """Create a sampling job for `design`, seeded by the names of the check and the model and by `label`."""
        return SamplingJob(design, f"{self.name} {design.model.name} {label}", self.inference.seed)

    def map_parallel[Item, Result](self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Apply `function` to `items` on `threads` processes, reporting progress, and return the results in order."""
        results = []
        for result in map_parallel(function, items, self.threads):
            results.append(result)
            if self.progress:
                self.progress(len(results), len(items))
        return results

"""The Fit type, and fitting by NUTS: sample, apply the convergence gate, and retry on failure."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from arviz_stats.base import array_stats

from dialectloss.config.analysis import MIN_DRAWS, InferenceSettings, Sampler
from dialectloss.inference.convergence import Diagnostics, diagnose_convergence
from dialectloss.inference.criteria import is_refit_borderline
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.stan.sampler import AdaptationState, SamplerRun, SamplingJob, run_nuts
from dialectloss.inference.summaries import Estimate, summarize_draws, summarize_slope

LARGE_SURVEY_UNIT_COUNT = 200
SHORT_REFIT_DRAW_COUNT = 2600  # over all chains
DESCRIPTIVE_ITERATIONS = {"warmup": 250, "draws": 900}  # for models without a focal term, under `sampler.stop_early`
MIN_REPLICATE_ESS = 400
MAX_REPLICATE_DIVERGENCE_SHARE = 0.01

type Method = Literal["nuts", "approximation"]


class Fit(ABC):
    """The result of fitting a design by any `method`. A fit that did not pass has no posterior and no estimates."""

    method: ClassVar[Method]
    diagnostics: tuple[Diagnostics, ...]  # one for each NUTS run, in order

    @property
    @abstractmethod
    def passed(self) -> bool:
        """Whether the fit met the acceptance criteria of its method."""

    @property
    def status(self) -> Literal["pass", "fail"]:
        return "pass" if self.passed else "fail"

    @property
    @abstractmethod
    def posterior(self) -> Posterior | None:
        """The draws, or None if the fit did not pass."""

    @property
    @abstractmethod
    def slope_summary(self) -> Estimate:
        """The focal term on the logit scale. Its `mcse_*` values are Monte Carlo errors only.

        It is empty if the fit did not pass or the model has no focal term.
        """

    @property
    @abstractmethod
    def approximation_error(self) -> Estimate:
        """The typical error, apart from Monte Carlo error, of `mean`, `lower` and `upper` in `slope_summary`."""


@dataclass(frozen=True)
class NutsFit(Fit):
    """A fit by NUTS, which passes if its last run passed the convergence gate."""

    method = "nuts"

    diagnostics: tuple[Diagnostics, ...]
    run: SamplerRun  # the last run, for storage and diagnostics; estimates must come from `posterior`

    @property
    def passed(self) -> bool:
        return self.diagnostics[-1].passed

    @property
    def posterior(self) -> Posterior | None:
        return self.run.posterior if self.passed else None

    @cached_property
    def slope_summary(self) -> Estimate:
        focal_term = self.run.posterior.design.model.focal_term
        return summarize_slope(self.run.posterior[focal_term]) if self.passed and focal_term else {}

    @property
    def approximation_error(self) -> Estimate:
        return {"mean": 0.0, "lower": 0.0, "upper": 0.0}


def fit_design(
    job: SamplingJob, config: InferenceSettings, previous_diagnostics: tuple[Diagnostics, ...] = ()
) -> NutsFit:
    """Fit a main model by NUTS, with adaptation.

    Each of `gates.retries` divides 1 - `adapt_delta` by 5 and doubles the draws. Under `sampler.stop_early`, a
    descriptive model starts with fewer iterations, and a large survey first tries a shorter run.

    Parameters
    ----------
    job
        The design and its random stream.
    config
        The sampler and gate settings.
    previous_diagnostics
        The diagnostics of earlier runs of this job, which the result lists first.
    """
    settings, gates, diagnostics = config.sampler, config.gates, previous_diagnostics
    if settings.stop_early and job.design.model.is_descriptive:
        settings = _override_settings(settings, **DESCRIPTIVE_ITERATIONS)
    elif settings.stop_early and job.design.frame["unit"].nunique() > LARGE_SURVEY_UNIT_COUNT:
        short = _override_settings(settings, warmup=min(settings.warmup, 400), draws=min(settings.draws, 1000))
        run = run_nuts(job, short)
        diagnostics += (diagnose_convergence(run, gates, gates.min_refit_ess),)
        if diagnostics[-1].passed:
            return NutsFit(diagnostics, run)
    for _ in range(1 + gates.retries):
        run = run_nuts(job, settings)
        diagnostics += (diagnose_convergence(run, gates),)
        if diagnostics[-1].passed:
            break
        adapt_delta = min(1 - (1 - settings.adapt_delta) / 5, math.nextafter(1, 0))
        settings = _override_settings(settings, adapt_delta=adapt_delta, draws=2 * settings.draws)
    return NutsFit(diagnostics, run)


def refit_design(job: SamplingJob, config: InferenceSettings, adaptation: AdaptationState | None) -> NutsFit:
    """Fit a variant of a main model by NUTS, with as few iterations as the gate allows.

    A short run is accepted if it passes with `gates.min_refit_ess` and its slope is not borderline. Otherwise, unless
    it diverged, a full-length run follows. Both are tried with a lengthened step size, then with the adapted one. The
    fallback is `fit_design`.

    Parameters
    ----------
    job
        The design and its random stream.
    config
        The sampler and gate settings.
    adaptation
        The main fit's adaptation state. If None, the short run adapts.
    """
    full, gates = config.sampler, config.gates
    short_draws = max(SHORT_REFIT_DRAW_COUNT // full.chains, MIN_DRAWS)
    short = _override_settings(full, draws=min(full.draws, short_draws), warmup=min(full.warmup, 300))
    diagnostics: tuple[Diagnostics, ...] = ()
    for initial_state in (adaptation.lengthen_step(), adaptation) if adaptation else (None,):
        run = run_nuts(job, short, initial_state)
        diagnostics += (diagnose_convergence(run, gates, gates.min_refit_ess),)
        fit = NutsFit(diagnostics, run)
        if fit.passed and not (fit.slope_summary and is_refit_borderline(fit.slope_summary)):
            return fit
        if not diagnostics[-1].divergences:
            run = run_nuts(job, full, run.adaptation)
            diagnostics += (diagnose_convergence(run, gates),)
            if diagnostics[-1].passed:
                return NutsFit(diagnostics, run)
    return fit_design(job, config, diagnostics)


def estimate_replicate_slope(
    job: SamplingJob,
    config: InferenceSettings,
    adaptation: AdaptationState | None,
    summarize: Callable[[Posterior], Estimate] | None = None,
) -> Estimate:
    """Summarize the focal term of one simulated survey by NUTS, with the same parameters as `refit_design`.

    `summarize` replaces the plain summary of its draws.
    The result is empty if no run in the retry schedule reaches MIN_REPLICATE_ESS with a share of divergences under
    MAX_REPLICATE_DIVERGENCE_SHARE.
    """
    full = config.sampler
    lengthened = adaptation.lengthen_step() if adaptation else None
    retry_schedule = [
        (_override_settings(full, chains=1, draws=600, warmup=min(full.warmup, 300)), lengthened),
        (_override_settings(full, chains=1, draws=800), adaptation),
        (_override_settings(full, chains=2, draws=600, warmup=300), None),
        (_override_settings(full, chains=2, draws=2000, warmup=1000, adapt_delta=max(full.adapt_delta, 0.99)), None),
    ]
    for settings, initial_state in retry_schedule:
        run = run_nuts(job, settings, initial_state)
        draws = run.posterior[job.design.model.focal_term]
        is_valid = np.isfinite(draws).all() and np.ptp(draws) and run.divergent.mean() < MAX_REPLICATE_DIVERGENCE_SHARE
        if is_valid and array_stats.ess(draws) >= MIN_REPLICATE_ESS:
            return summarize(run.posterior) if summarize else summarize_draws(draws)
    return {}


def _override_settings(settings: Sampler, **changes: float) -> Sampler:
    """Copy `settings` with `changes`, without the validation that applies to a user's values."""
    return settings.model_copy(update=changes)

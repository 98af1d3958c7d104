"""A Fit by the Laplace approximation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dialectloss.core.seeds import create_rng
from dialectloss.inference.fit import Fit
from dialectloss.inference.laplace.approximation import LaplaceApproximation, LaplacePosterior
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.stan.sampler import SamplingJob
from dialectloss.inference.summaries import Estimate, summarize_draws

# Nominal errors in posterior sds, about those of a full-length NUTS fit. docs/validation.md has the measured errors.
RELATIVE_APPROXIMATION_ERROR = {"mean": 0.03, "lower": 0.04, "upper": 0.04}


def estimate_approximation_error(slope_sd: Any) -> dict[str, Any]:
    """Return the nominal errors of an approximate `mean`, `lower` and `upper`. `slope_sd` is a scalar or a Series."""
    return {statistic: factor * slope_sd for statistic, factor in RELATIVE_APPROXIMATION_ERROR.items()}


@dataclass(frozen=True)
class LaplaceFit(Fit):
    """An approximate fit, which passes if it has no `fallback_reason`. The convergence gate does not apply to it."""

    method = "approximation"
    diagnostics = ()

    job: SamplingJob
    laplace: LaplacePosterior
    draw_count: int

    @property
    def fallback_reason(self) -> str:
        """The reason why NUTS must fit this design instead, or an empty string."""
        return self.laplace.fallback_reason

    @property
    def passed(self) -> bool:
        return not self.fallback_reason

    @cached_property
    def posterior(self) -> Posterior | None:
        return self.laplace.sample(self.draw_count, create_rng(self.job.seed, self.job.name)) if self.passed else None

    @cached_property
    def slope_summary(self) -> Estimate:
        if not self.passed or not self.job.design.model.focal_term:
            return {}
        # The quantiles are deterministic, so they have no Monte Carlo error.
        return summarize_draws(self.laplace.slope_quantiles) | {"mcse_mean": 0.0, "mcse_lower": 0.0, "mcse_upper": 0.0}

    @property
    def approximation_error(self) -> Estimate:
        return estimate_approximation_error(self.slope_summary["sd"]) if self.slope_summary else {}


def approximate_design(job: SamplingJob, draw_count: int = 500) -> LaplaceFit:
    """Fit `job.design` by the Laplace approximation. Its `draw_count` draws are generated on first use."""
    return LaplaceFit(job, LaplaceApproximation(job.design).posterior, draw_count)

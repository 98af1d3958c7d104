"""The Savage–Dickey Bayes factor for the slope, as a function of the sd of a normal prior."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logsumexp

from dialectloss.checks.context import CheckContext
from dialectloss.inference.predictive import get_prior_distribution
from dialectloss.inference.result import Tables

PRIOR_SDS = np.geomspace(0.05, 2, 25)
GRID_SIZE = 801  # odd, so that the middle point is zero
MIN_TAIL_DRAWS = 40  # on each side of zero, for a kernel density estimate there


def run(context: CheckContext) -> Tables:
    curves = []
    for model in context.get_passed_models():
        posterior = context.load_posterior(model)
        draws = posterior[model.focal_term].ravel()
        limit = np.abs(draws).max() + draws.std()
        grid = np.linspace(-limit, limit, GRID_SIZE)
        method, density = _estimate_density(draws)
        # The posterior divided by the prior is proportional to the slope's marginal likelihood.
        log_likelihood = density.logpdf(grid) - get_prior_distribution(posterior.design, model.focal_term).logpdf(grid)
        log_priors = stats.norm.logpdf(grid, 0, PRIOR_SDS[:, None])
        log_evidence = logsumexp(log_likelihood + log_priors, axis=1, b=grid[1] - grid[0])
        log10_bf10 = (log_evidence - log_likelihood[GRID_SIZE // 2]) / np.log(10)
        columns = {"model": model.name, "prior_sd": PRIOR_SDS, "log10_bf10": log10_bf10, "method": method}
        curves.append(pd.DataFrame(columns))
    return {"bayes_factor": pd.concat(curves)}


def _estimate_density(draws: np.ndarray) -> tuple[str, Any]:
    """Return the method's name and a density with `logpdf`: a kernel estimate, or a normal if zero is in a far tail."""
    if min((draws > 0).sum(), (draws < 0).sum()) < MIN_TAIL_DRAWS:
        return "extrapolated", stats.norm(draws.mean(), draws.std())
    # Variance correction: the kernel's own variance would inflate the density in the tail that contains zero.
    shrinkage = 1 / np.sqrt(1 + stats.gaussian_kde(draws).factor ** 2)
    return "kernel", stats.gaussian_kde(draws.mean() + shrinkage * (draws - draws.mean()))

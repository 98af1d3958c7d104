"""Power-scaling sensitivity of each parameter to the prior and to the likelihood (Kallioinen et al., 2023)."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from dialectloss.checks.context import CheckContext
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.predictive import (
    compute_linear_predictor,
    compute_log_likelihood,
    get_prior_distribution,
    transform_to_prior_scale,
)
from dialectloss.inference.result import Tables

EXPONENTS = (0.99, 1.01)
SENSITIVITY_THRESHOLD = 0.05
DRAW_COUNT = 2000
ROW_BATCH_SIZE = 1000


def run(context: CheckContext) -> Tables:
    posteriors = (context.load_posterior(model).thin(DRAW_COUNT) for model in context.get_passed_models())
    return {
        "power_scaling": pd.DataFrame([row for posterior in posteriors for row in _compute_sensitivities(posterior)])
    }


def _compute_sensitivities(posterior: Posterior) -> list[dict[str, object]]:
    """Return a row for each parameter of `posterior` other than the group effects."""
    design = posterior.design
    # The group effects' densities are part of the hierarchical model, so only the top-level priors are scaled.
    log_priors = {
        term: get_prior_distribution(design, term).logpdf(transform_to_prior_scale(posterior, term))
        for term in design.parameter_names
    }
    log_densities = (
        np.sum(list(log_priors.values()), axis=0),
        _sum_log_likelihood(posterior).reshape(posterior.values.shape[:2]),
    )
    prior_weights, likelihood_weights = (
        [np.exp(array_stats.power_scale_lw(density, exponent, axis=(0, 1), prob=0.05)[0]) for exponent in EXPONENTS]
        for density in log_densities
    )
    rows = []
    for term in design.parameter_names:
        draws = posterior[term]
        prior, likelihood = (
            float(array_stats.power_scale_sense(draws, lower_weights, upper_weights, *EXPONENTS))
            for lower_weights, upper_weights in (prior_weights, likelihood_weights)
        )
        # To first order, a prior shifts the mean by the covariance of the parameter with its log density.
        prior_shift = np.cov(draws.ravel(), log_priors[term].ravel())[0, 1] / draws.std()
        prior_quantile = get_prior_distribution(design, term).cdf(np.median(transform_to_prior_scale(posterior, term)))
        rows.append(
            {
                "model": design.model.name,
                "term": term,
                "prior_key": design.get_prior_key(term),
                "prior": prior,
                "likelihood": likelihood,
                "diagnosis": _diagnose_sensitivity(prior, likelihood),
                "pull_in_sds": prior_shift,
                "fights_data": bool(abs(prior_shift) > 1 and abs(prior_quantile - 0.5) > 0.475),
            }
        )
    return rows


def _diagnose_sensitivity(prior: float, likelihood: float) -> str:
    if prior < SENSITIVITY_THRESHOLD:
        return "insensitive"
    return "prior_dominates" if likelihood < SENSITIVITY_THRESHOLD else "conflict"


def _sum_log_likelihood(posterior: Posterior) -> np.ndarray:
    """Return the total log likelihood of each draw, of shape (draw,). Identical rows are evaluated once."""
    multiplicities = posterior.design.frame.value_counts(sort=False)
    unique_rows, totals = multiplicities.index.to_frame(index=False), []
    for start in range(0, len(unique_rows), ROW_BATCH_SIZE):
        batch = slice(start, start + ROW_BATCH_SIZE)
        rows = unique_rows.iloc[batch]
        log_likelihood = compute_log_likelihood(posterior, rows, compute_linear_predictor(posterior, rows))
        totals.append(log_likelihood @ multiplicities.to_numpy()[batch])
    return np.sum(totals, axis=0)

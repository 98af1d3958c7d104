"""Summary statistics of posterior draws. The keys of an Estimate are column names of the result tables."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

INTERVAL_PROBABILITIES = (0.025, 0.975)

Estimate = dict[str, float]


def summarize_draws(draws: np.ndarray) -> Estimate:
    """Compute the mean, sd, 95% equal-tailed interval and P(> 0) of `draws`, of any shape."""
    lower, upper = np.quantile(draws, INTERVAL_PROBABILITIES)
    return {
        "mean": float(draws.mean()),
        "sd": float(draws.std(ddof=1)),
        "lower": float(lower),
        "upper": float(upper),
        "p_positive": float((draws > 0).mean()),
    }


def summarize_columns(draws: pd.DataFrame) -> pd.DataFrame:
    """Apply `summarize_draws` to each column of `draws`, giving one row per column."""
    return pd.DataFrame([summarize_draws(column) for column in draws.to_numpy(float).T], index=draws.columns)


def summarize_with_mcse(draws: np.ndarray) -> Estimate:
    """Summarize `draws`, of shape (chain, draw), with the Monte Carlo standard errors of the mean and the bounds."""
    lower_probability, upper_probability = INTERVAL_PROBABILITIES
    return summarize_draws(draws) | {
        "mcse_mean": float(array_stats.mcse(draws)),
        "mcse_lower": float(array_stats.mcse(draws, method="quantile", prob=lower_probability)),
        "mcse_upper": float(array_stats.mcse(draws, method="quantile", prob=upper_probability)),
    }


def summarize_slope(draws: np.ndarray) -> Estimate:
    """Extend `summarize_with_mcse` of `draws` with the 95% HDI and the posterior mass within ±0.05 and ±0.10."""
    lower_probability, upper_probability = INTERVAL_PROBABILITIES
    hdi_lower, hdi_upper = array_stats.hdi(draws.ravel(), upper_probability - lower_probability)
    return summarize_with_mcse(draws) | {
        "hdi_lower": float(hdi_lower),
        "hdi_upper": float(hdi_upper),
        "p_within_005": float((np.abs(draws) <= 0.05).mean()),
        "p_within_010": float((np.abs(draws) <= 0.10).mean()),
    }


def summarize_points(draws: np.ndarray) -> Estimate:
    """Summarize `draws` of an effect in percentage points. `points_bound` is the 95% quantile of its absolute value."""
    summary = summarize_draws(draws)
    return {
        "points": summary["mean"],
        "points_bound": float(np.quantile(np.abs(draws), 0.95)),
        "points_sd": summary["sd"],
        "points_lower": summary["lower"],
        "points_upper": summary["upper"],
    }

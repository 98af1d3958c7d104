import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from dialectloss.audit.monte_carlo import find_discrepancies, pair_estimates
from dialectloss.inference.summaries import summarize_slope, summarize_with_mcse

SHAPES = {
    "near zero": (stats.norm(0.2, 0.1), summarize_slope),
    "far from zero": (stats.t(6, -0.35, 0.1), summarize_slope),
    "an sd": (stats.halfnorm(), summarize_with_mcse),
    "a long tail": (stats.lognorm(1.5), summarize_with_mcse),
}


def simulate_run(rng, copies, draws):
    """Summaries of autocorrelated chains whose distributions are known."""
    rows = {}
    for name, (distribution, summarise) in SHAPES.items():
        for copy in range(copies):
            chains = signal.lfilter([np.sqrt(0.75)], [1, -0.5], rng.standard_normal((4, draws + 20)))[:, 20:]
            rows[f"{name} {copy}"] = summarise(distribution.ppf(stats.norm.cdf(chains)))
    return pd.DataFrame(rows).T


@pytest.fixture(scope="module")
def runs():
    rng = np.random.default_rng(1)
    return simulate_run(rng, 60, 650), simulate_run(rng, 60, 2000)


def test_find_discrepancies_accepts_two_runs_of_different_lengths(runs):
    for actual, refit in (runs, runs[::-1]):
        pairs = pair_estimates(actual, refit, ess=400)
        assert len(pairs) > 1000
        assert find_discrepancies(pairs).empty


def test_find_discrepancies_detects_a_shifted_or_missing_mean(runs):
    actual, refit = (table[~table.index.str.startswith("a long")] for table in runs)
    for mean in (actual["mean"] + actual["sd"] / 2, np.nan):
        failing = find_discrepancies(pair_estimates(actual.assign(mean=mean), refit, ess=400))
        assert failing["row"][failing["statistic"] == "mean"].tolist() == actual.index.tolist()

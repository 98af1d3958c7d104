"""Prior and posterior predictive checks of the distribution of the response."""

import numpy as np
import pandas as pd

from dialectloss.checks.context import CheckContext
from dialectloss.core.seeds import create_rng
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.predictive import compute_linear_predictor, sample_prior, simulate_response
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import INTERVAL_PROBABILITIES

ECDF_GRID = [step / 50 for step in range(51)]
STATISTICS = ("mean", "sd", "min", "max", "share_near_ends")
DRAW_COUNT = 500
BATCH_COUNT = 5


def run(context: CheckContext) -> Tables:
    statistic_tables, ecdf_tables = [], []
    probabilities = [INTERVAL_PROBABILITIES[0], 0.5, INTERVAL_PROBABILITIES[1]]
    for model in context.get_passed_models():
        posterior, rng = context.load_posterior(model).thin(DRAW_COUNT), create_rng(context.inference.seed, model.name)
        design = posterior.design
        observed = _compute_statistics(design.family.get_observed(design.frame))
        for source, draws in (("prior", sample_prior(design, DRAW_COUNT, rng)), ("posterior", posterior)):
            simulated = _simulate_statistics(draws, rng)
            lower, median, upper = np.quantile(simulated, probabilities, axis=0)
            keys = {"model": model.name, "source": source}
            table = pd.DataFrame({**keys, "observed": observed, "lower": lower, "median": median, "upper": upper})
            mid_p = (simulated > observed).mean(axis=0) + (simulated == observed).mean(axis=0) / 2
            statistic_tables.append(table.assign(p_above=mid_p)[: len(STATISTICS)].assign(statistic=list(STATISTICS)))
            ecdf_tables.append(table[len(STATISTICS) :].assign(value=ECDF_GRID))
    return {"predictive": pd.concat(statistic_tables), "predictive_ecdf": pd.concat(ecdf_tables)}


def _simulate_statistics(draws: Posterior, rng: np.random.Generator) -> np.ndarray:
    """Simulate a survey from each of `draws`, and return its statistics, of shape (draw, statistic)."""
    design, frame = draws.design, draws.design.frame
    trial_counts = frame[list(design.family.columns[1:])].prod(axis=1).to_numpy()  # 1 for a family without trials
    statistics: list[np.ndarray] = []
    for values in np.array_split(draws.values, BATCH_COUNT, axis=1):
        batch = Posterior(design, values)
        responses = simulate_response(batch, frame, compute_linear_predictor(batch, frame), rng)
        statistics += map(_compute_statistics, responses / trial_counts)
    return np.array(statistics)


def _compute_statistics(proportions: np.ndarray) -> np.ndarray:
    """Return the `STATISTICS` of `proportions`, followed by their empirical distribution function on `ECDF_GRID`."""
    boundary_share = np.mean(np.abs(proportions - 0.5) > 0.495)
    ecdf = np.searchsorted(np.sort(proportions), ECDF_GRID, side="right") / len(proportions)
    return np.array(
        [proportions.mean(), proportions.std(), proportions.min(), proportions.max(), boundary_share, *ecdf]
    )

"""Convergence diagnostics and the gate. Every comparison is written so that NaN fails it."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import ndtri

from dialectloss.config.analysis import Gates
from dialectloss.inference.stan.sampler import SamplerRun


@dataclass(frozen=True)
class Diagnostics:
    """The effective settings of one NUTS run, and its convergence diagnostics over all parameters."""

    chains: int
    warmup: int
    draws: int
    adapt_delta: float  # NaN if the run reused an adaptation state
    step_size: float  # the median over the chains
    max_rhat: float
    min_ess_bulk: float
    min_ess_tail: float
    divergences: int
    treedepth_hits: int
    min_bfmi: float
    cpu_seconds: float
    failures: tuple[str, ...]  # the gate criteria that were not met

    @property
    def passed(self) -> bool:
        return not self.failures

    def to_row(self) -> dict[str, object]:
        """Return the values under the documented column names of tables/attempts.csv, in their order."""
        return {
            "status": "pass" if self.passed else "fail",
            "chains": self.chains,
            "warmup": self.warmup,
            "draws": self.draws,
            "adapt_delta": self.adapt_delta,
            "step_size": self.step_size,
            "max_rhat": self.max_rhat,
            "min_ess_bulk": self.min_ess_bulk,
            "min_ess_tail": self.min_ess_tail,
            "divergences": self.divergences,
            "treedepth_hits": self.treedepth_hits,
            "min_bfmi": self.min_bfmi,
            "cpu_seconds": self.cpu_seconds,
            "failures": " ".join(self.failures),
        }


def diagnose_convergence(run: SamplerRun, gates: Gates, min_slope_ess: float = 0) -> Diagnostics:
    """Compute the diagnostics of `run` and compare them with the limits in `gates`.

    The focal term, or the intercept if there is none, must also reach a bulk and tail ESS of `min_slope_ess`.
    """
    posterior, draw_count = run.posterior, run.divergent.size
    rhat, ess_bulk, ess_tail = np.array(
        [compute_rhat_and_ess(draws) for draws in np.moveaxis(posterior.values, 2, 0)]
    ).T
    slope_index = posterior.columns[posterior.design.model.focal_term or "intercept"]
    divergences = int(run.divergent.sum())
    treedepth_hits = int((run.treedepth >= run.settings.max_treedepth).sum())
    with np.errstate(divide="ignore", invalid="ignore"):
        min_bfmi = float(np.min(array_stats.bfmi(run.energy)))
    criteria = {
        "rhat": rhat.max() < gates.max_rhat,
        "ess_bulk": ess_bulk.min() >= gates.min_ess and ess_bulk[slope_index] >= min_slope_ess,
        "ess_tail": ess_tail.min() >= gates.min_ess and ess_tail[slope_index] >= min_slope_ess,
        "divergences": divergences / draw_count <= gates.max_divergence_share,
        "treedepth": treedepth_hits / draw_count < gates.max_treedepth_share,
        "bfmi": min_bfmi >= gates.min_bfmi,
    }
    return Diagnostics(
        chains=run.settings.chains,
        warmup=run.warmup,
        draws=run.settings.draws,
        adapt_delta=run.settings.adapt_delta if run.adapted else np.nan,
        step_size=run.adaptation.step_size,
        max_rhat=float(rhat.max()),
        min_ess_bulk=float(ess_bulk.min()),
        min_ess_tail=float(ess_tail.min()),
        divergences=divergences,
        treedepth_hits=treedepth_hits,
        min_bfmi=min_bfmi,
        cpu_seconds=run.cpu_seconds,
        failures=tuple(criterion for criterion, is_met in criteria.items() if not is_met),
    )


def compute_rhat_and_ess(draws: np.ndarray) -> tuple[float, float, float]:
    """Compute the rank-normalized split R̂, bulk ESS and tail ESS of `draws`, of shape (chain, draw).

    The values equal ArviZ's, but the ranks, which dominate the cost, are computed once for all three. They are NaN if
    a chain is constant or a draw is not finite.
    """
    if not np.isfinite(draws).all() or not np.ptp(draws, axis=1).all():
        return np.nan, np.nan, np.nan
    draws = np.ascontiguousarray(draws)
    lower, median, upper = np.quantile(draws, [0.05, 0.5, 0.95])
    scores, folded_scores = _compute_normal_scores(draws), _compute_normal_scores(np.abs(draws - median))
    rhat = np.max([array_stats.rhat(values, method="split") for values in (scores, folded_scores)])
    ess_bulk, *ess_tails = array_stats.ess(np.stack([scores, draws <= lower, draws <= upper]), method="mean")
    return float(rhat), float(ess_bulk), float(np.min(ess_tails))


def _compute_normal_scores(draws: np.ndarray) -> np.ndarray:
    """Apply Blom's rank normalization, with average ranks for ties."""
    _, inverse, tie_counts = np.unique(draws, return_inverse=True, return_counts=True)
    ranks = tie_counts.cumsum() - (tie_counts - 1) / 2
    return ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))[inverse].reshape(draws.shape)

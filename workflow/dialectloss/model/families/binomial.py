"""The binomial likelihood, for totals over people."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaln, digamma, expit, log_expit, logit

from dialectloss.model.families.base import MAX_LOGIT, DrawGetter, Family, Logits, Parameter, WorkingResponse


def compute_log_binomial_coefficient(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    """Return the log of `n` choose `k`."""
    return -np.log1p(n) - betaln(k + 1, n - k + 1)


@dataclass(frozen=True)
class Binomial(Family):
    """`used` successes in `asked` independent trials. The approximations treat it as a beta-binomial with φ = ∞."""

    program = "count"
    stan_variables = ("phi",)
    columns = ("used", "asked")
    formula_lhs = "used | trials(asked)"
    can_pool_rows = True
    supports_laplace = True

    @property
    def name(self) -> str:
        return "binomial"

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return ()

    def get_counts(self, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns `used` and `asked` of `frame`."""
        return frame["used"].to_numpy(np.int64), frame["asked"].to_numpy(np.int64)

    def get_observed(self, frame: pd.DataFrame) -> np.ndarray:
        return np.divide(*self.get_counts(frame))

    def compute_log_likelihood(self, get_draws: DrawGetter, frame: pd.DataFrame, eta: np.ndarray) -> np.ndarray:
        used, asked = self.get_counts(frame)
        return compute_log_binomial_coefficient(asked, used) + used * log_expit(eta) + (asked - used) * log_expit(-eta)

    def simulate_response(
        self, get_draws: DrawGetter, frame: pd.DataFrame, eta: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return rng.binomial(frame["asked"].to_numpy(), expit(eta))

    def approximate_logits(self, frame: pd.DataFrame, cell_index: np.ndarray) -> Logits:
        used, asked = self.get_counts(frame)
        (values,) = self.compute_empirical_logits(frame, cell_index, used[None])
        trials = np.bincount(cell_index, asked)
        variance = 1 / (trials * expit(values) * expit(-values))
        is_overdispersed = bool(self.auxiliary_parameters["phi"])
        correlated_trials = np.bincount(cell_index, asked * (asked - 1.0)) / trials * is_overdispersed
        return Logits(values, np.column_stack([variance, variance * correlated_trials]), 0.03)

    def compute_empirical_logits(
        self, frame: pd.DataFrame, cell_index: np.ndarray, responses: np.ndarray
    ) -> np.ndarray:
        used = np.array([np.bincount(cell_index, response) for response in responses])
        return logit((used + 0.5) / (np.bincount(cell_index, frame["asked"].to_numpy()) + 1))

    def compute_working_response(
        self, frame: pd.DataFrame, cell_index: np.ndarray, eta: np.ndarray, phi: float
    ) -> WorkingResponse:
        """The score is exact. The weights and the sum of squares come from the quasi-likelihood (Pearson residuals)."""
        (used, asked), rate = self.get_counts(frame), expit(eta.clip(-MAX_LOGIT, MAX_LOGIT))[cell_index]
        variance_inflation = 1 + (asked - 1) / (1 + phi)
        score = quasi_score = (used - asked * rate) / variance_inflation
        if np.isfinite(phi):
            a, b = rate * phi, (1 - rate) * phi
            score = a * b / phi * (digamma(a + used) - digamma(a) - digamma(b + asked - used) + digamma(b))
        information = asked * rate * (1 - rate) / variance_inflation
        weights, other_trials = np.bincount(cell_index, information), asked.mean() - 1
        squares = (quasi_score**2 / information).sum() - (np.bincount(cell_index, quasi_score) ** 2 / weights).sum()

        def compute_precision_ratio(other_phi: np.ndarray) -> np.ndarray:
            return (1 + other_trials / (1 + phi)) / (1 + other_trials / (1 + other_phi))

        values = eta + np.bincount(cell_index, score) / weights
        return WorkingResponse(values[None], weights[None], compute_precision_ratio, len(cell_index), squares)

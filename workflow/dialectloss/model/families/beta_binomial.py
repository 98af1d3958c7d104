"""The beta-binomial likelihood, for one person's answers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaln

from dialectloss.model.families.base import DrawGetter, Parameter
from dialectloss.model.families.beta import compute_beta_shapes
from dialectloss.model.families.binomial import Binomial, compute_log_binomial_coefficient


@dataclass(frozen=True)
class BetaBinomial(Binomial):
    """A binomial whose rate is drawn from Beta(μφ, (1 − μ)φ) for each row."""

    @property
    def name(self) -> str:
        return "beta_binomial"

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (Parameter("phi", "phi", "count_phi", "phi"),)

    def compute_log_likelihood(self, get_draws: DrawGetter, frame: pd.DataFrame, eta: np.ndarray) -> np.ndarray:
        (used, asked), (a, b) = self.get_counts(frame), compute_beta_shapes(get_draws("phi"), eta)
        return compute_log_binomial_coefficient(asked, used) + betaln(a + used, b + (asked - used)) - betaln(a, b)

    def simulate_response(
        self, get_draws: DrawGetter, frame: pd.DataFrame, eta: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return rng.binomial(frame["asked"].to_numpy(), rng.beta(*compute_beta_shapes(get_draws("phi"), eta)))

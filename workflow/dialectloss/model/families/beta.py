"""The beta and ordered beta likelihoods, for a share."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaln, digamma, expit, log_expit, logit, zeta

from dialectloss.core.applicability import NotApplicableError
from dialectloss.model.families.base import MAX_LOGIT, DrawGetter, Family, Logits, Parameter, WorkingResponse

CUTPOINT_BOUNDARIES = {"cut_none": 0, "cut_all": 1}
BOUNDARY_MARGIN = 1e-9  # keeps a simulated beta variate from rounding to 0 or 1, which only a cutpoint may produce
MIN_INTERIOR_ROWS = 5  # or half of the rows, if that is fewer


def compute_beta_shapes(phi: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the shapes μφ and (1 − μ)φ for the precision `phi` and μ = expit(`eta`), kept positive."""
    return np.maximum(expit(eta) * phi, 1e-300), np.maximum(expit(-eta) * phi, 1e-300)


@dataclass(frozen=True)
class Beta(Family):
    """Beta(μφ, (1 − μ)φ), or with cutpoints for exact zeros and ones the ordered beta (Kubinec, 2023).

    Attributes
    ----------
    active_cutpoints
        Keys of CUTPOINT_BOUNDARIES.
    precision_columns
        Predictors of log φ.
    """

    program = "beta"
    stan_variables = ("phi", "precision", "cut")
    columns = ("y",)
    formula_lhs = "y"
    supports_laplace = True

    active_cutpoints: tuple[str, ...] = ()
    precision_columns: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return "ordered_beta" if self.active_cutpoints else "beta"

    @property
    def brms_name(self) -> str:
        return "ordered_beta" if self.active_cutpoints else "Beta"

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (
            Parameter("phi", "phi", "phi", "phi"),
            *(Parameter(f"precision_{column}", "precision", "coefficients") for column in self.precision_columns),
            *(Parameter(name, "cut", name, name.replace("_", "")) for name in self.active_cutpoints),
        )

    def is_boundary_observation(self, frame: pd.DataFrame) -> np.ndarray:
        return np.isin(self.get_observed(frame), [CUTPOINT_BOUNDARIES[name] for name in self.active_cutpoints])

    def validate_rows(self, frame: pd.DataFrame) -> None:
        if frame["y"].between(0, 1, inclusive="neither").sum() < min(MIN_INTERIOR_ROWS, len(frame) / 2):
            raise NotApplicableError("few_between_ends")

    def adapt_to_response(self, response: np.ndarray) -> tuple[Family, np.ndarray]:
        """Clip negative losses to 0, and add a cutpoint for each boundary that occurs."""
        y = np.maximum(response, 0)
        active = tuple(name for name, boundary in CUTPOINT_BOUNDARIES.items() if (y == boundary).any())
        return replace(self, active_cutpoints=active), y

    def get_observed(self, frame: pd.DataFrame) -> np.ndarray:
        return frame["y"].to_numpy()

    def get_cutpoints(self, get_draws: DrawGetter) -> list[Any]:
        """Return the draws of the lower and upper cutpoints. An inactive one is infinite."""
        limits = zip(CUTPOINT_BOUNDARIES, (-np.inf, np.inf), strict=True)
        return [get_draws(name) if name in self.active_cutpoints else limit for name, limit in limits]

    def compute_mean(self, get_draws: DrawGetter, eta: np.ndarray) -> np.ndarray:
        if not self.active_cutpoints:
            return expit(eta)
        p_positive, p_one = (expit(eta - cutpoint) for cutpoint in self.get_cutpoints(get_draws))
        return p_one + (p_positive - p_one) * expit(eta)

    def compute_log_likelihood(self, get_draws: DrawGetter, frame: pd.DataFrame, eta: np.ndarray) -> np.ndarray:
        assert not self.precision_columns
        y, (lower, upper) = self.get_observed(frame), self.get_cutpoints(get_draws)
        a, b = compute_beta_shapes(get_draws("phi"), eta)
        interior = log_expit(eta - lower) + log_expit(upper - eta) + np.log1p(-np.exp(lower - upper))
        interior_y = np.where((y == 0) | (y == 1), 0.5, y)
        interior += (a - 1) * np.log(interior_y) + (b - 1) * np.log1p(-interior_y) - betaln(a, b)
        return np.where(y == 0, log_expit(lower - eta), np.where(y == 1, log_expit(eta - upper), interior))

    def simulate_response(
        self, get_draws: DrawGetter, frame: pd.DataFrame, eta: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        assert not self.precision_columns
        interior = rng.beta(*compute_beta_shapes(get_draws("phi"), eta)).clip(BOUNDARY_MARGIN, 1 - BOUNDARY_MARGIN)
        (lower, upper), latent = self.get_cutpoints(get_draws), eta + rng.logistic(size=eta.shape)
        return np.where(latent < lower, 0, np.where(latent > upper, 1, interior))

    def approximate_logits(self, frame: pd.DataFrame, cell_index: np.ndarray) -> Logits:
        y = self.get_observed(frame)
        is_interior = (y > 0) & (y < 1)
        mean, dispersion = 0.5, 0.3
        if is_interior.any():
            mean = y[is_interior].mean()
            dispersion = float(np.clip(y[is_interior].var() / (mean * (1 - mean)) / 2, 1e-4, 0.3))
        # Barely clipped: if a spatial effect absorbs all the variance, φ is huge and eta is close to logit(y).
        clipped = y.clip(dispersion / 10, 1 - dispersion / 10)
        shrunk = (clipped + mean) / 2
        noise = np.column_stack([np.where(is_interior, 0, 6), np.where(is_interior, 1 / (shrunk * (1 - shrunk)), 0)])
        return Logits(np.where(is_interior, logit(clipped), logit(mean) + 6 * (y - 0.5)), noise, dispersion)

    def compute_empirical_logits(
        self, frame: pd.DataFrame, cell_index: np.ndarray, responses: np.ndarray
    ) -> np.ndarray:
        return logit(0.005 + 0.99 * responses)

    def compute_working_response(
        self, frame: pd.DataFrame, cell_index: np.ndarray, eta: np.ndarray, phi: float
    ) -> WorkingResponse:
        """Each cutpoint is profiled out, and adds a logistic regression on which side of it the response lies."""
        from scipy.optimize import brentq  # imported here because a fit by NUTS does not need it

        y, (a, b) = self.get_observed(frame), compute_beta_shapes(np.array(phi), eta.clip(-MAX_LOGIT, MAX_LOGIT))
        is_interior = (y > 0) & (y < 1)
        shape_derivative, logit_variance = a * b / phi, zeta(2, a) + zeta(2, b)
        residual = logit(np.where(is_interior, y, 0.5)) - digamma(a) + digamma(b)
        values = [eta + residual / (shape_derivative * logit_variance)]
        weights, cutpoints = [is_interior * shape_derivative**2 * logit_variance], {}
        for name in self.active_cutpoints:
            is_included = is_interior | (y == CUTPOINT_BOUNDARIES[name])
            is_above = y > 0 if name == "cut_none" else y == 1
            share_above = (is_above[is_included].sum() + 0.25) / (is_included.sum() + 0.5)
            cutpoints[name] = brentq(
                lambda cutpoint, x, share: expit(x - cutpoint).mean() - share, -60, 60, (eta[is_included], share_above)
            )
            p_above = expit((eta - cutpoints[name]).clip(-MAX_LOGIT, MAX_LOGIT))
            values.append(eta + (is_above - p_above) / (p_above * (1 - p_above)))
            weights.append(is_included * p_above * (1 - p_above))
        return WorkingResponse(
            np.array(values),
            np.array(weights),
            lambda other_phi: (1 + other_phi) / (1 + phi),
            int(is_interior.sum()),
            cutpoints=cutpoints,
        )

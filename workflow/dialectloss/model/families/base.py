"""The interface of a likelihood family.

Throughout, `eta` is the linear predictor, `frame` a design's rows, `cell_index` the cell of each row, and
`get_draws(name)` returns a parameter's draws with shape (draw, 1).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit

from dialectloss.config.priors import PRIOR_KEYS
from dialectloss.config.responses import Program

DrawGetter = Callable[[str], np.ndarray]
MAX_LOGIT = 15  # the linear predictor is clipped to this in working responses, so that their weights stay positive


@dataclass(frozen=True)
class Parameter:
    """A scalar parameter of a family.

    Attributes
    ----------
    name
        Its name in tables and draws.
    stan_variable
        The vector of the Stan program that holds it.
    prior_key
        The field of `Priors` that gives its prior.
    brms_name
        Its name in brms, or "" if the export to brms does not support it.
    """

    name: str
    stan_variable: str
    prior_key: str
    brms_name: str = ""


@dataclass(frozen=True)
class Logits:
    """A rough Gaussian model of each cell's response on the logit scale.

    Attributes
    ----------
    values : (cell,)
        The logits.
    noise : (cell, 2)
        Their variance is `noise @ (1, 1 / (1 + φ))`.
    dispersion
        A rough estimate of 1 / (1 + φ).
    """

    values: np.ndarray
    noise: np.ndarray
    dispersion: float


@dataclass(frozen=True)
class WorkingResponse:
    """The likelihood near given values of `eta` and φ, as Gaussian observations of each cell's `eta` (as in IRLS).

    Attributes
    ----------
    values, weights : (component, cell)
        The observations and their precisions. The first component is the response; any others are cutpoints.
    precision_ratio
        Gives the factor that multiplies the first component's weights at other values of φ.
    row_count
        The number of rows that inform the first component.
    within_cell_squares
        Those rows' weighted sum of squares within cells.
    cutpoints
        The estimate of each cutpoint.
    """

    values: np.ndarray
    weights: np.ndarray
    precision_ratio: Callable[[np.ndarray], np.ndarray]
    row_count: int
    within_cell_squares: float = 0
    cutpoints: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Family(ABC):
    """A likelihood with a logit link.

    A family that sets `supports_laplace` implements `compute_empirical_logits` and `compute_working_response`.
    Refits of any other family use NUTS.
    """

    program: ClassVar[Program]
    stan_variables: ClassVar[tuple[str, ...]]  # the program's vectors of family parameters, in order of declaration
    columns: ClassVar[tuple[str, ...]]  # the response, then the number of trials if there is one
    formula_lhs: ClassVar[str]  # in brms notation
    can_pool_rows: ClassVar[bool] = False  # whether rows with the same linear predictor can be fitted as one cell
    supports_laplace: ClassVar[bool] = False

    @property
    @abstractmethod
    def name(self) -> str:
        """The name in tables."""

    @property
    def brms_name(self) -> str:
        return self.name

    @property
    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]: ...

    @property
    def auxiliary_parameters(self) -> dict[str, tuple[str, ...]]:
        """The names of `parameters` in each of `stan_variables`."""
        return {
            variable: tuple(parameter.name for parameter in self.parameters if parameter.stan_variable == variable)
            for variable in self.stan_variables
        }

    @property
    def prior_keys(self) -> tuple[str, ...]:
        """The fields of `Priors` that the Stan program reads."""
        return PRIOR_KEYS[self.program]

    @property
    def cutpoint_names(self) -> tuple[str, ...]:
        return self.auxiliary_parameters.get("cut", ())

    def is_boundary_observation(self, frame: pd.DataFrame) -> np.ndarray:
        """Return a mask of the rows that show only on which side of a cutpoint they lie."""
        return np.zeros(len(frame), bool)

    def validate_rows(self, frame: pd.DataFrame) -> None:  # noqa: B027 (an optional hook)
        """Raise NotApplicableError if the response in `frame` cannot inform the coefficients."""

    def adapt_to_response(self, response: np.ndarray) -> tuple[Family, np.ndarray]:
        """Return the variant of this family that fits `response`, and `response` mapped into its support."""
        return self, response

    @abstractmethod
    def get_observed(self, frame: pd.DataFrame) -> np.ndarray:
        """Return each row's response on the scale of `compute_mean`."""

    def compute_mean(self, get_draws: DrawGetter, eta: np.ndarray) -> np.ndarray:
        """Return the expected loss or rate of use. `eta` and the result have shape (draw, row)."""
        return expit(eta)

    @abstractmethod
    def compute_log_likelihood(self, get_draws: DrawGetter, frame: pd.DataFrame, eta: np.ndarray) -> np.ndarray:
        """Return the pointwise log likelihood. `eta` and the result have shape (draw, row)."""

    @abstractmethod
    def simulate_response(
        self, get_draws: DrawGetter, frame: pd.DataFrame, eta: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw a new response. `eta` and the result have shape (draw, row)."""

    @abstractmethod
    def approximate_logits(self, frame: pd.DataFrame, cell_index: np.ndarray) -> Logits:
        """Return the rough Gaussian model that preconditions NUTS and initialises the Laplace approximation."""

    def compute_empirical_logits(
        self, frame: pd.DataFrame, cell_index: np.ndarray, responses: np.ndarray
    ) -> np.ndarray:
        """Map `responses` of shape (replicate, row) to finite logits of shape (replicate, cell)."""
        raise NotImplementedError(f"The family {self.name} has no Laplace approximation.")

    def compute_working_response(
        self, frame: pd.DataFrame, cell_index: np.ndarray, eta: np.ndarray, phi: float
    ) -> WorkingResponse:
        """Return the working response of one Fisher scoring step from `eta`, of shape (cell,), at precision `phi`."""
        raise NotImplementedError(f"The family {self.name} has no Laplace approximation.")

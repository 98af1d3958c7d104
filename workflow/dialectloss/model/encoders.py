"""Encoders that turn one formula variable into numeric columns.

An encoder stores what it estimates from the fitted rows (levels, knots, means and sds), so it encodes other rows
consistently.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from formulae.transforms import BSpline, NaturalCubicSpline, Polynomial
from scipy.special import ndtri

from dialectloss.config.formula import CURVES, FormulaError, Variable
from dialectloss.core.errors import format_list
from dialectloss.model.penalized_spline import build_spline_basis, estimate_spline_scale

MAX_LEVELS = 50  # of a factor that has a coefficient for each level


@dataclass(frozen=True, eq=False)
class Encoder:
    """Passes a numeric column through. The column is a z-score, and `standardization` its raw mean and sd."""

    variable: Variable
    standardization: tuple[float, float]

    @property
    def column_names(self) -> tuple[str, ...]:
        return (self.variable.name,)

    def transform(self, frame: pd.DataFrame) -> list[np.ndarray]:
        """Return an array of shape (row,) for each of `column_names`."""
        return [frame[self.variable.column].to_numpy(float)]

    def unstandardize(self, values: np.ndarray) -> np.ndarray:
        """Return the raw values of the z-scores `values`, rounded so that zeros and factor levels are exact again."""
        mean, sd = self.standardization
        return np.round(values * sd + mean, 11 - int(np.log10(abs(mean) + sd))) + 0.0

    def validate_domain(self, frame: pd.DataFrame) -> None:
        """Raise a FormulaError if the variable is a log and its column in `frame` is not positive."""
        column = self.variable.column
        if self.variable.function != "log":
            return
        if len(units := frame["unit"][self.unstandardize(frame[column].to_numpy(float)) <= 0].unique()):
            hint = " For growth, set `exposure.log_growth`." if column == "exposure" else ""
            message = f"has no value where {column} is 0 or less: in {format_list(units)}.{hint}"
            raise FormulaError(self.variable, message)


@dataclass(frozen=True, eq=False)
class FactorEncoder(Encoder):
    """One indicator for each of the sorted `levels`. Treatment contrasts are these without the first."""

    levels: np.ndarray

    @property
    def column_names(self) -> tuple[str, ...]:
        spec = ".12g" if self.levels.dtype == float else ""
        return tuple(f"{self.variable.column}[{level:{spec}}]" for level in self.levels)

    def transform(self, frame: pd.DataFrame) -> list[np.ndarray]:
        values = frame[self.variable.column].to_numpy()
        labels = self.unstandardize(values) if self.levels.dtype == float else values
        return [(labels == level).astype(float) for level in self.levels]


@dataclass(frozen=True, eq=False, kw_only=True)
class BasisEncoder(Encoder, ABC):
    """Functions of a column, made uncorrelated with mean 0 and sd 1 over the fitted values.

    `whitening` has shape (1 + function, column), and multiplies a constant followed by the functions' values.
    """

    whitening: np.ndarray | None = None

    @abstractmethod
    def evaluate_functions(self, values: np.ndarray) -> list[np.ndarray]: ...

    def fit_whitening(self, values: np.ndarray) -> BasisEncoder:
        """Orthogonalise by QR decomposition, so that each column is uncorrelated with those before it."""
        triangle = np.linalg.qr(self._build_basis(values), mode="r")
        whitening = (np.linalg.inv(triangle) * np.sign(np.diag(triangle)))[:, 1:] * np.sqrt(len(values) - 1)
        return replace(self, whitening=whitening)

    def transform(self, frame: pd.DataFrame) -> list[np.ndarray]:
        assert self.whitening is not None
        return list((self._build_basis(frame[self.variable.column].to_numpy(float)) @ self.whitening).T)

    def _build_basis(self, values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(values)), *self.evaluate_functions(values)])


@dataclass(frozen=True, eq=False, kw_only=True)
class TransformEncoder(BasisEncoder):
    """`log(x)`, `normal_scores(x)` or `scale(x)`. Normal scores are interpolated between the `fitted_values`."""

    fitted_values: np.ndarray

    def evaluate_functions(self, values: np.ndarray) -> list[np.ndarray]:
        match self.variable.function:
            case "log":
                return [np.log(self.unstandardize(values))]
            case "normal_scores":
                distinct, ties = np.unique(self.fitted_values, return_counts=True)
                return [np.interp(values, distinct, ndtri((ties.cumsum() - ties / 2) / len(self.fitted_values)))]
        return [values]


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveEncoder(BasisEncoder):
    """A polynomial or spline. The first column is the input itself, so its coefficient is the least-squares slope.

    Each further column is the last column of one of `bases`, which are fitted transforms from formulae.
    """

    bases: tuple[Any, ...]

    @property
    def column_names(self) -> tuple[str, ...]:
        numbers = range(2, self.variable.basis_size + 1)
        return (self.variable.name, *(f"{self.variable}[{number}]" for number in numbers))

    def evaluate_functions(self, values: np.ndarray) -> list[np.ndarray]:
        return [values, *(basis.eval(values)[:, -1] for basis in self.bases)]

    def transform(self, frame: pd.DataFrame) -> list[np.ndarray]:
        return [frame[self.variable.column].to_numpy(float), *super().transform(frame)[1:]]


@dataclass(frozen=True, eq=False, kw_only=True)
class PenalizedSplineEncoder(Encoder):
    """The input itself, then the spline's departures from a straight line in the Demmler-Reinsch basis.

    Attributes
    ----------
    knots : (knot,)
        Fitted values of the input, in increasing order.
    knot_values : (knot, column)
        Each further column at the knots, for a `scale` of 1. Between them it is linear, and beyond them constant.
    scale
        The prior sd, in logits, of the curve's change over one sd of the input, apart from its straight line.
    """

    knots: np.ndarray
    knot_values: np.ndarray
    scale: float = 1

    @property
    def column_names(self) -> tuple[str, ...]:
        return (self.variable.name, *(f"{self.variable}[{number}]" for number in range(2, len(self.knots))))

    def transform(self, frame: pd.DataFrame) -> list[np.ndarray]:
        values = frame[self.variable.column].to_numpy(float)
        return [values, *(self.scale * np.interp(values, self.knots, column) for column in self.knot_values.T)]


def _fit_curve_bases(curve: Variable, distinct: np.ndarray) -> tuple[Any, ...]:
    """Fit one transform for each degree or knot that `curve` adds to a straight line, lowest first.

    This order fixes the orthogonalised columns, whose coefficients are stored in results. Knots lie at quantiles of
    the `distinct` values.
    """

    def fit_transform(transform: Any, **arguments: object) -> Any:
        transform(distinct, **arguments)
        return transform

    size = curve.basis_size
    if curve.function == "ns":
        knots = np.quantile(distinct, np.linspace(0, 1, size + 1))
        shared = {"knots": [knots[-2]], "center": False}
        return tuple(fit_transform(NaturalCubicSpline(), lower_bound=knot, **shared) for knot in knots[:-2])
    degree = size if curve.function == "poly" else 3
    knots = np.quantile(distinct, np.linspace(0, 1, size - degree + 2))[1:-1]
    return (
        *(fit_transform(Polynomial(), degree=power) for power in range(2, degree + 1)),
        *(fit_transform(BSpline(), knots=[knot], center=False) for knot in knots),
    )


def fit_encoder(variable: Variable, frame: pd.DataFrame, standardization: tuple[float, float]) -> Encoder:
    """Fit the encoder of `variable` to `frame`. A column that is constant within units counts once for each unit.

    Parameters
    ----------
    variable
        A column of labels is a factor whether or not the formula says so.
    frame
        The fitted rows, with `unit`, the response and the variable's column.
    standardization
        The mean and sd by which the column was standardised.
    """
    column, identity = variable.column, Encoder(variable, standardization)
    is_numeric = pd.api.types.is_numeric_dtype(frame[column])
    if variable.function == "factor" or not (is_numeric or variable.function):
        labels = identity.unstandardize(frame[column].to_numpy(float)) if is_numeric else frame[column].to_numpy(object)
        if len(levels := np.unique(labels)) > MAX_LEVELS:
            raise FormulaError(variable, f"has {len(levels):,} levels. Past {MAX_LEVELS}, use a group term.")
        return FactorEncoder(Variable(column, "factor"), standardization, levels)
    if not variable.function:
        return identity
    if not is_numeric:
        raise FormulaError(variable, f"needs numbers, but {column} holds labels.")
    identity.validate_domain(frame)
    by_unit = frame[list({"unit", column})].drop_duplicates()
    values = (by_unit if by_unit["unit"].is_unique else frame)[column].to_numpy(float)
    if len(distinct := np.unique(values)) <= max(variable.basis_size, 1):
        raise FormulaError(variable, f"needs more distinct values of {column} than the {len(distinct)} that there are.")
    if variable.function == "ps":
        knots, knot_values = build_spline_basis(frame[column].to_numpy(float), variable.basis_size)
        encoder = PenalizedSplineEncoder(variable, standardization, knots=knots, knot_values=knot_values)
        return replace(encoder, scale=estimate_spline_scale(np.column_stack(encoder.transform(frame)), frame))
    if variable.function in CURVES:
        return CurveEncoder(variable, standardization, bases=_fit_curve_bases(variable, distinct)).fit_whitening(values)
    return TransformEncoder(variable, standardization, fitted_values=values).fit_whitening(values)

"""The points at which a fitted model is evaluated to give its losses, in points. docs/methods.md defines them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from dialectloss.estimands.quadrature import QuadratureRule
from dialectloss.inference.posterior import Posterior
from dialectloss.model.design import Design

BATCH_SIZE = 2_000_000

type LinearMap = tuple[sparse.csr_array, np.ndarray]  # a matrix (row, parameter) and an offset (row,)
type Shift = float | np.ndarray  # on the logit scale; broadcasts against (draw, unit)


def split_draws(values: np.ndarray, row_count: int) -> list[np.ndarray]:
    """Split the (draw, parameter) `values` into batches whose predictions for `row_count` rows fit in BATCH_SIZE."""
    return np.array_split(values, min(1 + len(values) * row_count // BATCH_SIZE, len(values)))


class Predictions(NamedTuple):
    """The linear predictors of some draws.

    Attributes
    ----------
    eta : (draw, point)
        At the grid's points.
    deviations
        For a GenerationGrid, the distribution of people's linear predictors around `eta`: the old's, then the young's.
    """

    eta: np.ndarray
    deviations: tuple[QuadratureRule, ...] = ()


@dataclass(frozen=True, eq=False)
class PredictionGrid:
    """The rows of a `design` whose response is the loss itself."""

    design: Design

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The cells that give the losses, indexed by their position in the design."""
        return self.design.cells.reset_index(drop=True)

    @cached_property
    def units(self) -> pd.Index:
        """The unit of each loss."""
        return pd.Index(self.cells["unit"], name="unit")

    @cached_property
    def points(self) -> pd.DataFrame:
        """The rows to predict."""
        return self.cells

    def build_predictor(self, rows: pd.DataFrame) -> LinearMap:
        """Return the linear predictor of `rows`, which need only the design's inputs."""
        rows = self.design.design_info.transform(rows)
        return self.design.build_matrix(rows), self.design.compute_offset(rows)

    @cached_property
    def predictor(self) -> LinearMap:
        """The linear predictor of `points`."""
        return self.build_predictor(self.points)

    def predict(self, posterior: Posterior) -> Predictions:
        """Evaluate every draw of `posterior` at `points`."""
        matrix, offset = self.predictor
        return Predictions(posterior.flat_values @ matrix.T + offset)

    def map_draws(self, posterior: Posterior, function: Callable[[Posterior, Predictions], np.ndarray]) -> np.ndarray:
        """Apply `function` to batches of the draws of `posterior` and their predictions, and join the results."""
        batches = (
            Posterior(self.design, values[None]) for values in split_draws(posterior.flat_values, len(self.cells))
        )
        return np.concatenate([function(batch, self.predict(batch)) for batch in batches])

    def compute_losses(self, posterior: Posterior, predictions: Predictions) -> np.ndarray:
        """Return the loss of each of `units`, with shape (draw, unit)."""
        return 100 * self.design.family.compute_mean(posterior.stack_chains, predictions.eta)

    def compute_overall_loss(
        self, posterior: Posterior, predictions: Predictions, old_shift: Shift = 0, shift: Shift = 0
    ) -> np.ndarray:
        """Return the loss over all units, with shape (draw,).

        `shift` is added to the logit of the loss, or to that of the young. `old_shift` is added to that of the old.
        """
        return self.compute_losses(posterior, Predictions(predictions.eta + shift)).mean(axis=1)

    def compute_raw_loss(self) -> float:
        """Return the overall loss from the observed values, with no model."""
        return float(100 * self.design.family.get_observed(self.design.frame).mean())

    def compute_observed_and_fitted(self, posterior: Posterior) -> tuple[np.ndarray, np.ndarray]:
        """Return each loss as observed and as fitted by `posterior`, on a scale on which more loss is positive."""
        fitted = self.compute_losses(posterior, self.predict(posterior)).mean(axis=0) / 100
        return self.design.family.get_observed(self.design.frame), fitted

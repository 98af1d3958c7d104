"""The effect of the exposure in points of loss, and each unit's loss. More loss is positive.

In a model of answers both generations move with the exposure: the old by the baseline term, and the young by the
baseline term, the focal term and the regression of the offset `word_spread` on the exposure. The effect can therefore
differ in sign from the focal term.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dialectloss.estimands.generation_grid import GenerationGrid, build_prediction_grid
from dialectloss.estimands.prediction_grid import PredictionGrid, Predictions, Shift
from dialectloss.inference.posterior import Posterior
from dialectloss.model.design import Design

SPREAD_OFFSET = "offset(word_spread)"


@dataclass(frozen=True, eq=False)
class SpreadRegression:
    """The regression, over the units of `grid`, of the young's `word_spread` on the predictors of units.

    `word_spread` follows from the old's rate, so it moves with the exposure wherever that rate does.
    """

    grid: PredictionGrid

    @cached_property
    def _young_points(self) -> pd.DataFrame:
        return self.grid.points.iloc[len(self.grid.units) :]

    @cached_property
    def _columns(self) -> list[str]:
        """The predictors of the old's rate that differ between units. There are none if the design lacks the offset."""
        design = self.grid.design
        if SPREAD_OFFSET not in design.offsets or not isinstance(self.grid, GenerationGrid):
            return []
        varies = self._young_points[list(design.predictors)].nunique() > 1
        personal = {"young", "word_mix", *self.grid.covariate_inputs}
        return [name for name in varies.index[varies] if personal.isdisjoint(name.split(":"))]

    def fit_coefficients(self, is_included: np.ndarray | slice = slice(None)) -> pd.Series:
        """Return the coefficient of each predictor, from the units where `is_included` is true."""
        if not self._columns:
            return pd.Series(dtype=float)
        values = self._values[is_included] - self._values[is_included].mean(axis=0)
        return pd.Series(np.linalg.lstsq(values[:, 1:], values[:, 0])[0], self._columns)

    def fit_slope(self, is_included: np.ndarray | slice = slice(None)) -> float:
        """Return the coefficient of the baseline term among `fit_coefficients(is_included)`, or 0."""
        return float(self.fit_coefficients(is_included).get(self.grid.design.model.baseline_term, 0))

    @cached_property
    def _values(self) -> np.ndarray:
        return self._young_points[[SPREAD_OFFSET, *self._columns]].to_numpy(float)


@dataclass(frozen=True, eq=False)
class ExposureContrast:
    """The overall loss of `design` with every unit's exposure lower, and with it higher.

    An exposure with two values is set to each of them. Any other moves by half a `step` each way; `step` is in sds, for
    all units or for each. Only the linear terms move the loss.
    """

    design: Design
    step: float | np.ndarray = 1

    @cached_property
    def grid(self) -> PredictionGrid:
        return build_prediction_grid(self.design)

    @cached_property
    def spread_slope(self) -> float:
        return SpreadRegression(self.grid).fit_slope()

    @cached_property
    def _moves(self) -> tuple[Shift, Shift, float]:
        """The changes of each unit's exposure to the lower and to the higher value, and their length in steps.

        A rescaled refit moves by its own sd, since one of the full survey would extrapolate far beyond its units.
        """
        if levels := self.design.exposure_levels:
            exposures = self.grid.points["exposure"].to_numpy()[: len(self.grid.units)]
            return levels[0] - exposures, levels[1] - exposures, 1
        sd = self.design.exposure_standardization[1]
        return -self.step * sd / 2, self.step * sd / 2, sd

    def compute_losses(
        self, posterior: Posterior, predictions: Predictions, old_slope: Shift, slope: Shift
    ) -> np.ndarray:
        """Return the overall loss at the lower and at the higher exposure, with shape (draw, 2).

        Parameters
        ----------
        posterior, predictions
            Some draws, or one draw to use with every slope.
        old_slope, slope : (draw, 1)
            The change per sd of the old's logit, and that of the young's logit or of the logit of a beta's mean.
        """
        losses = (
            self.grid.compute_overall_loss(posterior, predictions, old_slope * move, slope * move)
            for move in self._moves[:2]
        )
        return np.column_stack(list(losses))

    def compute_points(self, losses: np.ndarray) -> np.ndarray:
        """Return the effect, of shape (draw,), from the result of `compute_losses`."""
        return (losses[:, 1] - losses[:, 0]) / self._moves[2]

    def compute_posterior_losses(self, posterior: Posterior) -> np.ndarray:
        """Apply `compute_losses` to every draw of `posterior` with its own slopes."""

        def compute_batch(batch: Posterior, predictions: Predictions) -> np.ndarray:
            old_slope, slope = get_baseline_slopes(batch), batch.stack_chains(self.design.model.focal_term)
            return self.compute_losses(batch, predictions, old_slope, old_slope + slope + self.spread_slope)

        return self.grid.map_draws(posterior, compute_batch)


def get_baseline_slopes(posterior: Posterior) -> np.ndarray:
    """Return the draws of the baseline term in `posterior`, with shape (draw, 1). They are 0 if it has no such term."""
    term = posterior.design.model.baseline_term
    return posterior.stack_chains(term) if term in posterior.design.predictors else np.zeros((posterior.draw_count, 1))


def compute_effect_in_points(posterior: Posterior) -> np.ndarray:
    """Return for each draw of `posterior` the effect per sd of exposure, or that of its higher value if it has two."""
    contrast = ExposureContrast(posterior.design)
    return contrast.compute_points(contrast.compute_posterior_losses(posterior))


def convert_slopes_to_points(posterior: Posterior, slopes: np.ndarray) -> np.ndarray:
    """Return the effect in points for each of `slopes` as the focal term, at the medians of `posterior`."""
    contrast, median = ExposureContrast(posterior.design), posterior.median
    old_slope = get_baseline_slopes(median)
    young_slopes = old_slope + np.reshape(slopes, (-1, 1)) + contrast.spread_slope
    losses = contrast.compute_losses(median, contrast.grid.predict(median), old_slope, young_slopes)
    return contrast.compute_points(losses).reshape(np.shape(slopes))


def compute_unit_losses(posterior: Posterior) -> pd.DataFrame:
    """Return the draws of each unit's loss, a column for each. A model of answers pools them partially."""
    grid = build_prediction_grid(posterior.design)
    losses = pd.DataFrame(grid.map_draws(posterior, grid.compute_losses), columns=grid.units)
    return losses.T.groupby("unit").mean().T


def compute_loss_curve(posterior: Posterior, exposures: np.ndarray) -> np.ndarray:
    """Return the overall loss if every unit had each of `exposures` (z-scores), with shape (draw, exposure)."""
    grid = build_prediction_grid(posterior.design)
    coefficients, predictors = SpreadRegression(grid).fit_coefficients(), []
    for exposure in exposures:
        points = posterior.design.design_info.transform(grid.points.assign(exposure=exposure))
        if len(coefficients):
            change = (points[coefficients.index] - grid.points[coefficients.index]) @ coefficients
            points["word_spread"] += points["young"] * change
        predictors.append(grid.build_predictor(points))

    def compute_curve(batch: Posterior, predictions: Predictions) -> np.ndarray:
        moved = (predictions._replace(eta=batch.flat_values @ matrix.T + offset) for matrix, offset in predictors)
        return np.column_stack([grid.compute_overall_loss(batch, at_exposure) for at_exposure in moved])

    return grid.map_draws(posterior, compute_curve)


def compute_unit_residuals(posterior: Posterior) -> pd.DataFrame:
    """Return each unit's `fitted` value without its own independent effects, and its `residual`. More loss is positive.

    They are on the scale of the loss or, for a model of answers, that of the old's logit minus the young's.
    """
    design, grid, values = posterior.design, build_prediction_grid(posterior.design), posterior.flat_values.copy()
    for group in design.groups:
        if group.factor in ("unit", "household") and not group.spatial:
            values[:, posterior.columns[f"effect_{group.name}"]] = 0
    observed, fitted = grid.compute_observed_and_fitted(Posterior(design, values[None]))
    return pd.DataFrame({"fitted": fitted, "residual": observed - fitted}, grid.units).groupby("unit").mean()

"""The losses of a model of answers: usage loss, 1 − the young's rate / the old's rate.

Each rate is standardized to one population in every unit: the generation's sampled ages, the covariates of both
generations together, and new households. docs/methods.md gives the reasons.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, override

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from dialectloss.estimands.population import Deviations, Mix, list_personal_inputs, tabulate_mix
from dialectloss.estimands.prediction_grid import LinearMap, PredictionGrid, Predictions, Shift
from dialectloss.estimands.quadrature import QuadratureRule, build_normal_rule, convolve_rules
from dialectloss.estimands.rate_calibration import calibrate_rates
from dialectloss.inference.posterior import Posterior
from dialectloss.model.design import Design

AGE_INPUTS = ("birth_in_generation", "birth_year")
# Their levels are samples of a unit's people, so their effects are integrated out and not conditioned on.
SAMPLED_FACTORS = ("household", "unit_generation")
ADJUSTMENT_INPUTS = ("word_mix", "word_spread", "blank_share", "sampling_error")


def build_prediction_grid(design: Design) -> PredictionGrid:
    """Return the kind of grid that suits the response of `design`."""
    return GenerationGrid(design) if design.model.response_spec.compares_generations else PredictionGrid(design)


@dataclass(frozen=True, eq=False)
class GenerationGrid(PredictionGrid):
    """The old of every unit that has both generations, and then its young.

    `fixed_inputs` gives everyone these values of the design's inputs, in place of the survey's mix of them.
    """

    fixed_inputs: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    @override
    def cells(self) -> pd.DataFrame:
        cells = self.design.cells.reset_index(drop=True)
        return cells[cells.groupby("unit")["young"].transform("nunique") == 2]

    @cached_property
    @override
    def units(self) -> pd.Index:
        return pd.Index(self.cells["unit"].unique(), name="unit")

    @cached_property
    def point_index(self) -> np.ndarray:
        """The point that each of `cells` belongs to."""
        return self.units.get_indexer(self.cells["unit"]) + len(self.units) * self.cells["young"].to_numpy()

    @cached_property
    def covariate_inputs(self) -> list[str]:
        """The inputs that are standardized to the same mix in both generations."""
        return list_personal_inputs(self.design, ("young", *AGE_INPUTS, *SAMPLED_FACTORS, *ADJUSTMENT_INPUTS))

    @cached_property
    @override
    def points(self) -> pd.DataFrame:
        """A person at the centre of each mix, who answers the unit's whole list and leaves as few blanks as any did."""
        points = self.cells.iloc[np.unique(self.point_index, return_index=True)[1]].reset_index(drop=True)
        old, young = (covariates.centre | ages.centre for covariates, ages in self._mixes)
        inputs: dict[str, Any] = {name: np.repeat([old[name], young[name]], len(self.units)) for name in old}
        if "word_mix" in points:
            inputs["word_mix"] = points.get("word_list_mix", 0.0)
        if "blank_share" in points:
            inputs["blank_share"] = self.cells["blank_share"].min()
        return self.design.design_info.transform(points.assign(**{**inputs, **self.fixed_inputs}))

    @override
    def build_predictor(self, rows: pd.DataFrame) -> LinearMap:
        """The rows get unseen levels of SAMPLED_FACTORS, which have no effect."""
        return super().build_predictor(rows.assign(**{factor: "" for factor in SAMPLED_FACTORS if factor in rows}))

    @override
    def predict(self, posterior: Posterior) -> Predictions:
        deviations = tuple(self._compute_deviations(posterior, young) for young in (0, 1))
        return Predictions(super().predict(posterior).eta, deviations)

    @override
    def map_draws(self, posterior: Posterior, function: Callable[[Posterior, Predictions], np.ndarray]) -> np.ndarray:
        """The draws are first calibrated to each generation's observed rate."""
        return super().map_draws(calibrate_rates(posterior), function)

    def compute_rates(self, predictions: Predictions, old_shift: Shift = 0, shift: Shift = 0) -> np.ndarray:
        """Return the mean rates of use, of shape (draw, point). The old move by `old_shift`, the young by `shift`."""
        parts = zip(np.hsplit(predictions.eta, 2), (old_shift, shift), predictions.deviations, strict=True)
        return np.hstack(np.broadcast_arrays(*(rule.average_rates(eta + move) for eta, move, rule in parts)))

    @override
    def compute_losses(self, posterior: Posterior, predictions: Predictions) -> np.ndarray:
        old, young = np.hsplit(self.compute_rates(predictions), 2)
        return 100 * (1 - young / old)

    @override
    def compute_overall_loss(
        self, posterior: Posterior, predictions: Predictions, old_shift: Shift = 0, shift: Shift = 0
    ) -> np.ndarray:
        return _compute_usage_loss(self.compute_rates(predictions, old_shift, shift))

    @override
    def compute_raw_loss(self) -> float:
        return self.compute_loss_from_uses(self.sum_by_cell("used"))

    def compute_loss_from_uses(self, uses: np.ndarray) -> float:
        """Return the overall loss if `cells` had these numbers of `uses`, or NaN if the old had none."""
        rates = np.bincount(self.point_index, uses) / np.bincount(self.point_index, self.sum_by_cell("asked"))
        return float(_compute_usage_loss(rates)) if rates[: len(self.units)].any() else np.nan

    @override
    def compute_observed_and_fitted(self, posterior: Posterior) -> tuple[np.ndarray, np.ndarray]:
        """The scale is the old's empirical logit minus the young's."""
        asked, (matrix, offset) = self.sum_by_cell("asked"), self.build_predictor(self.cells)

        def compute_logit_gap(uses: np.ndarray) -> np.ndarray:
            rates = (np.bincount(self.point_index, uses) + 0.5) / (np.bincount(self.point_index, asked) + 1)
            return np.subtract(*np.split(logit(rates), 2))

        fitted_uses = asked * expit(matrix @ posterior.flat_values.mean(axis=0) + offset)
        return compute_logit_gap(self.sum_by_cell("used")), compute_logit_gap(fitted_uses)

    def sum_by_cell(self, column: str) -> np.ndarray:
        """Sum the design's `column` over the rows of each of `cells`."""
        return np.bincount(self.design.cell_index, self.design.frame[column])[self.cells.index]

    @cached_property
    def _mixes(self) -> list[tuple[Mix, Mix]]:
        """For each generation, the mix of everyone's covariates and that of its own ages."""
        frame, free = self.design.frame, set(self.design.design_info.inputs).difference(self.fixed_inputs)
        covariates = tabulate_mix(frame, [name for name in self.covariate_inputs if name in free])
        ages = [name for name in AGE_INPUTS if name in free]
        return [(covariates, tabulate_mix(frame[frame["young"] == young], ages)) for young in (0, 1)]

    @cached_property
    def _deviations(self) -> list[list[Deviations]]:
        """Those of `_mixes` in the unit nearest the mean exposure. They are taken to be the same in every unit."""
        unit = np.abs(np.asarray(self.points.get("exposure", 0.0))).argmin()
        return [
            [
                mix.build_deviations(self.points.iloc[[unit + young * len(self.units)]], self.build_predictor)
                for mix in mixes
                if len(mix.shares) > 1
            ]
            for young, mixes in enumerate(self._mixes)
        ]

    def _compute_deviations(self, posterior: Posterior, young: int) -> QuadratureRule:
        variance = np.zeros(posterior.draw_count)
        for group in (group for group in self.design.groups if group.factor in SAMPLED_FACTORS):
            multipliers = np.split(group.get_multiplier(self.points), 2)[young]
            variance += posterior.stack_chains(f"sd_{group.name}")[:, 0] ** 2 * np.mean(multipliers**2)
        rules = (deviations.build_rule(posterior) for deviations in self._deviations[young])
        return reduce(convolve_rules, rules, build_normal_rule(np.sqrt(variance)))


def _compute_usage_loss(rates: np.ndarray) -> np.ndarray:
    """Return the loss from `rates` of shape (..., point). Units weigh alike in each generation's mean rate."""
    old, young = np.split(rates, 2, axis=-1)
    return 100 * (1 - young.mean(axis=-1) / old.mean(axis=-1))

"""The population behind a simulated survey: each person's probability of using each word, and the true losses."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit, logit

OLD_MEAN_BIRTH_YEAR = 1940
YOUNG_BIRTH_YEARS = (2000, 2003)
LOGISTIC_MIDPOINT, LOGISTIC_WIDTH = 1970, 6  # in birth years
AGE_GRADING_ORIGIN = 1997  # the birth year at which age grading has no effect
QUADRATURE_NODE_COUNT = 11

type ChangePath = Literal["step", "linear", "logistic"]


@dataclass(frozen=True)
class Population:
    """The true parameters of one survey, in logits. `SurveyScenario` describes those that have the same name there.

    Attributes
    ----------
    exposure, unit_level, unit_change : (unit,)
        The last two include their dependence on the exposure.
    word_level : (unit, word)
        With each word's regional effects.
    word_change, discrimination : (word,)
        A word's deviation from `change`, and its loading on the unit's and the person's effects.
    is_listed : (unit, word)
        Whether a unit is asked a word.
    sd_people
        The sd of all that differs between people of one unit and birth year.
    """

    exposure: np.ndarray
    unit_level: np.ndarray
    unit_change: np.ndarray
    word_level: np.ndarray
    word_change: np.ndarray
    discrimination: np.ndarray
    is_listed: np.ndarray
    change: float
    change_path: ChangePath
    first_young_year: int
    level_with_growth: float
    effect: float
    retention: float
    age_grading: float
    sd_people: float

    def compute_probabilities(
        self, units: np.ndarray, birth_years: np.ndarray, people: np.ndarray, exposure_shift: np.ndarray | float = 0
    ) -> np.ndarray:
        """Return the probability of use, of shape (person, word).

        Parameters
        ----------
        units, birth_years : (person,)
            Each person's unit index and birth year.
        people : (person, 1) or (person, word)
            Their own effects.
        exposure_shift
            Added to each person's exposure, which moves both the old's level and the change.
        """
        is_young = birth_years >= self.first_young_year
        progress = {
            "step": is_young,
            "linear": (birth_years - OLD_MEAN_BIRTH_YEAR) / (np.mean(YOUNG_BIRTH_YEARS) - OLD_MEAN_BIRTH_YEAR),
            "logistic": expit((birth_years - LOGISTIC_MIDPOINT) / LOGISTIC_WIDTH),
        }[self.change_path]
        level = self.unit_level[units] + self.level_with_growth * exposure_shift
        level = level + self.age_grading * is_young * (AGE_GRADING_ORIGIN - birth_years) / 10
        unit_change = self.unit_change[units] + self.effect * exposure_shift
        if self.retention:
            retained = np.where(is_young, expit(logit(self.retention) + unit_change), 1)
            return retained[:, None] * expit(self.word_level[units] + level[:, None] + people)
        level = (
            level + progress * self.change + (progress if self.change_path == "logistic" else is_young) * unit_change
        )
        word_logits = self.word_level[units] + np.outer(progress, self.word_change)
        return expit(word_logits + self.discrimination * (level[:, None] + people))

    def compute_rates(self, birth_years: np.ndarray, exposure_shift: np.ndarray | float = 0) -> np.ndarray:
        """Return each unit's rate of use on its list, averaged over people with the sampled `birth_years`."""
        years, counts = np.unique(birth_years, return_counts=True)
        if self.change_path == "step" and not self.age_grading:  # the year has no effect within a generation
            years, counts = years[:1], counts[:1]
        nodes, weights = hermegauss(QUADRATURE_NODE_COUNT)
        year_index, node_index, units = np.indices((len(years), len(nodes), len(self.exposure))).reshape(3, -1)
        shift = np.broadcast_to(exposure_shift, self.exposure.shape)[units]
        probabilities = self.compute_probabilities(
            units, years[year_index], self.sd_people * nodes[node_index, None], shift
        )
        rates = probabilities.mean(axis=1, where=self.is_listed[units])
        return np.bincount(units, rates * counts[year_index] * weights[node_index]) / counts.sum() / weights.sum()


@dataclass(frozen=True)
class Truth:
    """The true values, in points, for the birth years of the old and the young that a survey sampled."""

    population: Population
    old_birth_years: np.ndarray
    young_birth_years: np.ndarray

    def compute_unit_losses(self) -> np.ndarray:
        """Return the usage loss of each unit."""
        old, young = self._compute_rates(0)
        return 100 * (1 - young / old)

    def compute_overall_loss(self, exposure_shift: np.ndarray | float = 0) -> float:
        """Return the usage loss over all units, with `exposure_shift` added to each unit's exposure."""
        old, young = self._compute_rates(exposure_shift)
        return float(100 * (1 - young.mean() / old.mean()))

    def compute_effect(self) -> float:
        """Return the change in the overall loss for one sd of exposure or, if it is binary, from 0 to 1."""
        exposure = self.population.exposure
        low, high = (-exposure, 1 - exposure) if len(np.unique(exposure)) == 2 else (-0.5, 0.5)
        return self.compute_overall_loss(high) - self.compute_overall_loss(low)

    def _compute_rates(self, exposure_shift: np.ndarray | float) -> list[np.ndarray]:
        generations = (self.old_birth_years, self.young_birth_years)
        return [self.population.compute_rates(years, exposure_shift) for years in generations]

"""Weighted rates of each word in pools of speakers, with their cluster-robust (sandwich) variance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.loss import divide_or_nan, get_dialect_mask
from dialectloss.data.study import Study
from dialectloss.io.survey.generations import OLD, YOUNG
from dialectloss.model.responses.balance import compute_balance_weights
from dialectloss.model.responses.speakers import Speakers, collect_speakers, select_speakers_with_exposure

COHORTS = np.array([-1.0, 1.0])  # by band
MIN_CLUSTER_UNITS = 6  # for units to be the clusters, and for the exposure to have terms
FULL_WEIGHT_PEOPLE = 3  # in each generation; a unit with fewer is down-weighted, so that no one person decides a rate
MAX_CLUSTERS = 500  # where people are the clusters
PRIOR_DEGREES_OF_FREEDOM = 6  # with which a word's design effect is shrunk toward that of all words
MIN_DESIGN_EFFECT = 0.02


def sum_rows_by_group(values: np.ndarray, group_index: np.ndarray, group_count: int) -> np.ndarray:
    """Sum `values` of shape (row, word) into shape (`group_count`, word), by the `group_index` of each row."""
    rows = np.arange(len(group_index))
    return sparse.csr_array((np.ones(len(rows)), (group_index, rows)), (group_count, len(rows))) @ values


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.nan_to_num(divide_or_nan(numerator, denominator))


@dataclass(frozen=True, eq=False)
class Cells:
    """Totals over the people who share a pool, a unit, a cluster and a weight.

    Attributes
    ----------
    keys
        Each cell's `half`, `band`, `unit`, `cluster` and `balance`.
    respondent_count, user_count : (cell, word)
        The people asked, and those who use the word. A speaker with tokens counts as their share of uses.
    weight : (cell, word)
        The weight of each person.
    """

    keys: pd.DataFrame
    respondent_count: np.ndarray
    user_count: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True, eq=False)
class ClusterScores:
    """Each cluster's contribution to the score of one coefficient of each word: its level, or its slope on `cohort`.

    Attributes
    ----------
    values : (cluster, word)
        The scores. With independent answers, a word's squared scores would sum to its information.
    half : (cluster,)
        The half that each cluster belongs to.
    information : (half, word)
        The Fisher information of the coefficient.
    degrees_of_freedom
        Of the variance between clusters; 0 if there are too few clusters to estimate it.
    """

    values: np.ndarray
    half: np.ndarray
    information: np.ndarray
    degrees_of_freedom: int

    @cached_property
    def design_effect(self) -> np.ndarray:
        """The variance of each word's change over that with independent answers, with shape (word,).

        It excludes the error common to all words, which a smaller sample size cannot represent.
        `estimands.cohort_contrast.add_shared_error` adds that error to the estimates.
        """
        information = self.information.sum(axis=0)
        if not self.degrees_of_freedom or not information.any():
            return np.ones(len(information))
        shares = _divide_or_zero(self.information, self.information.sum(axis=1, keepdims=True))[self.half]
        squares = ((self.values - shares * self.values.sum(axis=1, keepdims=True)) ** 2).sum(axis=0)
        by_word, overall = _divide_or_zero(squares, information), squares.sum() / information.sum()
        degrees = np.minimum(self.degrees_of_freedom, information)
        shrunk = (degrees * by_word + PRIOR_DEGREES_OF_FREEDOM * overall) / (degrees + PRIOR_DEGREES_OF_FREEDOM)
        return np.maximum(shrunk, MIN_DESIGN_EFFECT)


@dataclass(frozen=True, eq=False)
class WordPools:
    """The speakers of `study` in pools: one for each generation in each half of the units, by exposure.

    `band` is 0 for the old and 1 for the young. Clusters are the groups assumed independent:
    units, or people if there are few units. Arrays have shape (half, band, word) unless stated otherwise.
    """

    study: Study

    @cached_property
    def _speakers_and_exposure(self) -> tuple[Speakers, np.ndarray | None]:
        speakers = collect_speakers(self.study)
        if self.study.words is None:
            raise NotApplicableError("no_words")  # the model would only repeat count
        speakers = speakers[speakers.rows["generation"].isin([OLD, YOUNG]).to_numpy()]
        if not {OLD, YOUNG} <= set(speakers.rows["generation"].unique()):
            raise NotApplicableError("no_generations")
        return select_speakers_with_exposure(self.study, speakers, MIN_CLUSTER_UNITS)

    @property
    def speakers(self) -> Speakers:
        return self._speakers_and_exposure[0]

    @cached_property
    def clusters_are_units(self) -> bool:
        return self.speakers.rows["unit"].nunique() >= MIN_CLUSTER_UNITS

    @cached_property
    def words(self) -> pd.Index:
        """The dialect words."""
        assert self.study.words is not None
        return self.study.words.index[get_dialect_mask(self.study)]

    @cached_property
    def mean_birth_years(self) -> tuple[float, float]:
        """The birth years at which `cohort` is −1 and +1, or NaN."""
        return self.speakers.mean_birth_years

    @cached_property
    def assignments(self) -> pd.DataFrame:
        """The speakers' rows, with `band`, `cohort`, `half`, `exposure_half`, `balance` and `cluster`."""
        rows, exposure = self.speakers.rows.copy(), self._speakers_and_exposure[1]
        rows["band"] = (rows["generation"] == YOUNG).astype(int)
        rows["cohort"], rows["balance"] = 2.0 * rows["band"] - 1, 1.0
        if self.speakers.rows_are_people and self.study.respondent_terms is not None:
            rows["balance"] = compute_balance_weights(self.study.respondent_terms.iloc[rows.index], rows)
        rows["half"], rows["exposure_half"] = _split_by_exposure(rows["unit"], exposure)
        cluster = rows["unit"] if self.clusters_are_units else np.arange(len(rows)) % MAX_CLUSTERS
        return rows.assign(cluster=pd.factorize(cluster)[0])

    @cached_property
    def half_exposures(self) -> np.ndarray:
        """The mean exposure of each half, or one NaN if the units are not split."""
        return self.assignments.groupby("half")["exposure_half"].first().to_numpy()

    @cached_property
    def cells(self) -> Cells:
        speakers, groups = self.speakers, self.assignments.groupby(["half", "band", "unit", "cluster", "balance"])
        cell_index, keys = groups.ngroup().to_numpy(), groups.size().reset_index()
        has_tokens = speakers.rows_are_people and speakers.asked.dtype != bool
        uses = speakers.used / np.maximum(speakers.asked, 1) if has_tokens else speakers.used
        respondent_count = sum_rows_by_group(speakers.respondent_count, cell_index, len(keys))
        # A unit weighs the same in both generations, so that a word's geography is not confounded with change.
        stratum = (2 * keys["unit"] + keys["band"]).to_numpy()
        people = sum_rows_by_group(respondent_count, stratum, 2 * len(self.study.units))
        smaller_generation = np.minimum(people, people[np.arange(len(people)) ^ 1])
        weight = (np.minimum(smaller_generation / FULL_WEIGHT_PEOPLE, 1) / np.maximum(people, 1))[stratum]
        weight *= keys[["balance"]].to_numpy()
        return Cells(keys, respondent_count, sum_rows_by_group(uses, cell_index, len(keys)), weight)

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The numbers of halves and of bands."""
        return self.assignments["half"].max() + 1, len(COHORTS)

    def sum_by_pool(self, values: np.ndarray, keys: pd.DataFrame) -> np.ndarray:
        """Sum `values` of shape (row, word) by the `half` and `band` of each row of `keys`."""
        pool_index = np.ravel_multi_index((keys["half"], keys["band"]), self.shape)
        return sum_rows_by_group(values, pool_index, int(np.prod(self.shape))).reshape(*self.shape, -1)

    @cached_property
    def weight(self) -> np.ndarray:
        return self.sum_by_pool(self.cells.weight * self.cells.respondent_count, self.cells.keys)

    @cached_property
    def respondent_count(self) -> np.ndarray:
        """The number of people with a positive weight."""
        return self.sum_by_pool((self.cells.weight > 0) * self.cells.respondent_count, self.cells.keys)

    @cached_property
    def rate(self) -> np.ndarray:
        weighted_users = self.sum_by_pool(self.cells.weight * self.cells.user_count, self.cells.keys)
        return _divide_or_zero(weighted_users, self.weight)

    @cached_property
    def effective_sample_size(self) -> np.ndarray:
        """Kish's effective sample size, which accounts for the unequal weights."""
        squares = self.sum_by_pool(self.cells.weight**2 * self.cells.respondent_count, self.cells.keys)
        return _divide_or_zero(self.weight**2, squares)

    @cached_property
    def _precision(self) -> np.ndarray:
        """The precision of each pool's empirical logit, were its answers independent."""
        size = self.effective_sample_size
        smoothed_rate = (self.rate * size + 0.5) / (size + 1)
        return size * smoothed_rate * (1 - smoothed_rate)

    @cached_property
    def scores(self) -> ClusterScores:
        """The cluster scores of the slope in a logistic regression of each word on `cohort`, within each half."""
        mean_cohort = _divide_or_zero(COHORTS @ self._precision, self._precision.sum(axis=1))
        return self._compute_scores(COHORTS[:, None] - mean_cohort[:, None])

    @cached_property
    def level_scores(self) -> ClusterScores:
        """The cluster scores of the intercept in the same regressions."""
        return self._compute_scores(np.ones_like(self.rate))

    def _compute_scores(self, regressor: np.ndarray) -> ClusterScores:
        cells, size, (half_count, band_count) = self.cells, self.effective_sample_size, self.shape
        pool, cluster_index = (cells.keys["half"], cells.keys["band"]), cells.keys["cluster"].to_numpy()
        leverage = _divide_or_zero(regressor * size, self.weight)[pool]
        scores = leverage * cells.weight * (cells.user_count - self.rate[pool] * cells.respondent_count)
        cluster_count = cluster_index.max() + 1
        # One mean has been estimated for the units of each half, or for the people of each band.
        degrees = cluster_count - (half_count if self.clusters_are_units else band_count)
        if degrees < 3 or not (self.clusters_are_units or self.speakers.rows_are_people):
            degrees, scores = 0, 0 * scores
        scores, clusters = (
            sum_rows_by_group(scores, cluster_index, cluster_count),
            cells.keys.groupby("cluster").first(),
        )
        if half_count > 1:
            # Regress out the exposure within each half, since that variation is not noise.
            exposure = self.study.units["exposure"].iloc[clusters["unit"]].set_axis(clusters.index)
            trend = (exposure - exposure.groupby(clusters["half"]).transform("mean")).to_numpy()[:, None]
            scores, degrees = scores - trend @ np.linalg.lstsq(trend, scores)[0], degrees - 1
        scores *= np.sqrt(cluster_count / max(degrees, 1))
        return ClusterScores(scores, clusters["half"].to_numpy(), (self._precision * regressor**2).sum(axis=1), degrees)

    def assign_ages(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return `rows` with `birth_year` and `young`, computed from `cohort`."""
        old_year, young_year = self.mean_birth_years
        birth_year = np.mean(self.mean_birth_years) + rows["cohort"] * (young_year - old_year) / 2
        return rows.assign(birth_year=birth_year, young=(rows["cohort"] > 0).astype(int))


def _split_by_exposure(unit: pd.Series, exposure: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Split the units at their median exposure. Return each speaker's half, and its mean exposure or NaN."""
    if exposure is not None:
        by_unit = pd.Series(exposure, unit).groupby(level=0).first()
        distinct, counts = np.unique(by_unit, return_counts=True)
        is_high = by_unit > distinct[np.argmin(np.abs(counts.cumsum() - len(by_unit) / 2))]
        if min(is_high.sum(), (~is_high).sum()) >= MIN_CLUSTER_UNITS // 2:
            return unit.map(is_high).to_numpy(int), unit.map(by_unit.groupby(is_high).transform("mean")).to_numpy()
    return np.zeros(len(unit), int), np.full(len(unit), np.nan)

"""Contrasts between the old and the young for each word of a `words` model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from dialectloss.data.study import Study
from dialectloss.estimands.prediction_grid import split_draws
from dialectloss.inference.posterior import Posterior
from dialectloss.model.design import Design
from dialectloss.model.responses.word_pools import ClusterScores, WordPools
from dialectloss.model.responses.words import POOLED_UNIT

AGE_COLUMNS = ("cohort", "young", "birth_year")


@dataclass(frozen=True, eq=False)
class CohortContrast:
    """Predicts the rows of `design` at `cohort` −1 (the old) and +1 (the young). Results have shape (draw, word)."""

    design: Design
    pools: WordPools

    @cached_property
    def words(self) -> pd.Index:
        return pd.Index(self.design.frame["word"].unique(), name="word").sort_values()

    @cached_property
    def rows(self) -> pd.DataFrame:
        """One row for each word in each half, unit or speaker."""
        keys = [name for name in ("word", "unit", *self.design.design_info.inputs) if name not in AGE_COLUMNS]
        return self.design.frame.drop_duplicates(list(dict.fromkeys(keys))).reset_index(drop=True)

    @cached_property
    def averaging_matrix(self) -> sparse.csr_array:
        """The weights of `rows` in each word's mean, with shape (word, row)."""
        word, weight = self.words.get_indexer(self.rows["word"]), self.rows["weight"].to_numpy()
        return sparse.csr_array((weight / np.bincount(word, weight)[word], (word, np.arange(len(word)))))

    def predict_rates(self, posterior: Posterior, cohort: int, **inputs: float) -> np.ndarray:
        """Return each word's rate of use at `cohort`, with the columns `inputs` set."""
        rows = self.encode_rows(cohort, **inputs)
        matrix, offset = self.design.build_matrix(rows), self.design.compute_offset(rows)
        batches = split_draws(posterior.flat_values, len(rows))
        return np.concatenate([expit(batch @ matrix.T + offset) @ self.averaging_matrix.T for batch in batches])

    def build_change_matrix(self, **inputs: float) -> sparse.csr_array:
        """Return the (row, parameter) matrix of the young's logit minus the old's, with the columns `inputs` set."""
        old, young = (self.design.build_matrix(self.encode_rows(cohort, **inputs)) for cohort in (-1, 1))
        return young - old

    def compute_change(self, posterior: Posterior, **inputs: float) -> np.ndarray:
        """Return each word's change in logits, with the columns `inputs` set."""
        return posterior.flat_values @ (self.averaging_matrix @ self.build_change_matrix(**inputs)).T

    def encode_rows(self, cohort: int, **inputs: float) -> pd.DataFrame:
        """Return `rows` with the design's columns at `cohort`, and with the columns `inputs` set."""
        rows = self.pools.assign_ages(self.rows.assign(cohort=float(cohort), **inputs))
        mean, sd = self.design.design_info.standardization.get("birth_year", (0, 1))
        return self.design.design_info.transform(rows.assign(birth_year=(rows["birth_year"] - mean) / sd))


def add_shared_error(study: Study, posterior: Posterior, rng: np.random.Generator) -> Posterior:
    """Return a `posterior` fitted to `study` with the error common to all words, if its rows are pooled and so lack it.

    It arises when, say, the young of one unit have dropped every word. It is drawn by `rng` from a multivariate
    Student-t with the cluster-robust (sandwich) covariance of the coefficients, and added to them.
    """
    design, pools = posterior.design, WordPools(study)
    if (design.frame["unit"] != POOLED_UNIT).any() or not (degrees := pools.scores.degrees_of_freedom):
        return posterior
    contrast, coefficient_count = CohortContrast(design, pools), len(design.coefficients)
    old, young = (
        design.build_matrix(contrast.encode_rows(cohort))[:, :coefficient_count].toarray() for cohort in (-1, 1)
    )
    influence = _compute_influence(contrast, pools.scores, (young - old) / 2)
    influence += _compute_influence(contrast, pools.level_scores, old * (young == old).all(axis=0))
    values, covariance = posterior.flat_values.copy(), influence.T @ influence
    errors = rng.multivariate_normal(np.zeros(coefficient_count), covariance, len(values), check_valid="ignore")
    values[:, :coefficient_count] += errors / np.sqrt(rng.chisquare(degrees, (len(values), 1)) / degrees)
    return Posterior(design, values.reshape(posterior.values.shape))


def _compute_influence(contrast: CohortContrast, scores: ClusterScores, x: np.ndarray) -> np.ndarray:
    """Return the (cluster, coefficient) influence on a regression, on `x`, of the quantity that `scores` belong to."""
    pools, rows = contrast.pools, contrast.rows
    word = pools.words.get_indexer(rows["word"])
    # If the formula does not distinguish the halves, one row belongs to both.
    is_in_half = rows[["exposure_half"]].to_numpy() == pools.half_exposures if "exposure_half" in rows else True
    is_in_half = np.broadcast_to(is_in_half, (len(rows), len(pools.half_exposures))).T
    information = (scores.information[:, word] * is_in_half).sum(axis=0)
    return (scores.values[:, word] * is_in_half[scores.half]) @ x @ np.linalg.pinv(x.T * information @ x)

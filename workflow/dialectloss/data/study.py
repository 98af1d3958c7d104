"""The prepared data of one survey wave. Unpickling a Study imports only numpy and pandas."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from dialectloss.core.errors import Notice

LossDefinition = Literal["repertoire", "usage", "given"]
# The mean and standard deviation of each column that is stored as z-scores.
Standardization = dict[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Counts:
    """Binomial successes (`used`) and trials (`asked`), as arrays of one shape. They count people or tokens."""

    used: np.ndarray
    asked: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """One wave's observations, in an order that does not depend on the order of the input rows.

    Derived columns and users' columns have separate namespaces. `units`, `respondents`, `cohorts` and `words` hold
    the derived ones. `covariates` and `respondent_terms` hold users' columns under term names that are never in
    `data.names.DERIVED_NAMES`, and the three `*_columns` tables hold them under their names in the files.

    Attributes
    ----------
    units
        One row per unit, indexed and sorted by id. A survey with no places has the single unit "all". Columns:

        - name, district: the name defaults to the id; the district is missing if none is given.
        - loss, diversity: NaN if undefined. A negative loss is kept.
        - n_old, n_young: numbers of respondents or speakers; for aggregated counts, the largest number asked about
          any word; NaN if unknown.
        - start, end, exposure_raw: the two populations, and the exposure before standardization.
        - exposure, log_n_old, log_n_young, old_rate: z-scores. The exposure is NaN if `exposure_kind` is None.
        - x, y: the centroid in metres, in `crs`.
        - excluded: "", or one of `data.unit_statistics.EXCLUSION_REASONS`.
    covariates
        Indexed like `units`: z-scores, and a dummy variable `name[level]` for each level of a factor but the first.
    size_terms
        The log sample sizes that the models of loss adjust for.
    standardization
        The mean and standard deviation behind each z-score. Transforms of a Study keep them.
    exposure_kind, loss_definition
        How `exposure_raw` and `loss` were computed.
    edges
        The neighbour graph, with columns unit_a and unit_b.
    geometry, crs
        Each unit's shape as WKB (None if it is not on the map), and their coordinate system.
    respondents
        One row per respondent: unit, generation, household, birth_year, age_from and age_to, with NaN for unknown
        values. Age bands include both ends, and age_to may be infinite. A birth year in no range of
        `generation_ranges` gives the generation "other".
    respondent_terms
        The covariates of `respondents`, or else of `cohorts`, encoded like `covariates`.
    reference_levels
        For each factor in `respondent_terms`, by term name, the level that has no dummy variable.
    answers
        Shape (respondents, words): 1 for used, 0 for not used, -1 for not asked.
    words
        One row per word: concept, lineage and standard. None for counts that are not per word.
    counts
        Shape (units, 3, words), for the old, middle and young generations. The last axis has length 1 if `words` is
        None.
    by_concept
        Whether respondents gave forms for concepts, so that a trial is a concept instead of a word.
    generation_ranges
        Each generation's inclusive range of birth years, if birth years define the generations.
    notices, sources
        The reader's non-fatal findings, and a description of how each file was read.
    unit_columns, respondent_columns, word_columns
        The additional columns that formulas name, as unstandardized numbers or labels.
    word_predictors
        The columns of `word_columns` that the config lists as `words.predictors`.
    cohorts, cohort_counts
        For counts with ages or covariates: one row per unit, age and values of the covariates, or per speaker if
        `has_tokens`, with the columns of `respondents` except household; and their counts, of shape (cohorts, words).
    has_tokens
        Whether the counts are of speakers' tokens instead of people.
    wave
        The name of the wave that all these observations belong to.
    unfiltered
        The survey without the config's `where` filters of units and people, if it has any and can be read without
        them. It has this study's neighbours and standardization.
    """

    units: pd.DataFrame
    covariates: pd.DataFrame
    size_terms: tuple[str, ...]
    standardization: Standardization
    exposure_kind: Literal["growth", "log_growth", "column"] | None
    loss_definition: LossDefinition
    edges: pd.DataFrame | None = None
    geometry: pd.Series | None = None
    crs: str | None = None
    respondents: pd.DataFrame | None = None
    respondent_terms: pd.DataFrame | None = None
    answers: np.ndarray | None = None
    words: pd.DataFrame | None = None
    counts: Counts | None = None
    by_concept: bool = False
    generation_ranges: dict[str, tuple[float, float]] | None = None
    notices: list[Notice] = field(default_factory=list)
    sources: tuple[str, ...] = ()
    unit_columns: pd.DataFrame | None = None
    respondent_columns: pd.DataFrame | None = None
    word_columns: pd.DataFrame | None = None
    word_predictors: tuple[str, ...] = ()
    cohorts: pd.DataFrame | None = None
    cohort_counts: Counts | None = None
    has_tokens: bool = False
    wave: str = ""
    unfiltered: Study | None = None
    reference_levels: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        tables = {"units": self.units, "respondents": self.respondents, "words": self.words}
        if self.has_tokens:
            tables["speakers"] = self.cohorts
        sizes = ", ".join(f"{len(table):,} {name}" for name, table in tables.items() if table is not None)
        return f"<Study {self.wave!r}: {sizes}, {self.loss_definition} loss, exposure {self.exposure_kind or 'none'}>"

    @property
    def is_aggregated(self) -> bool:
        """Whether the input gave counts instead of each respondent's answers."""
        return self.counts is not None and self.respondents is None

    @property
    def rows_are_people(self) -> bool:
        """Whether the input gave each respondent's answers or each speaker's tokens, and not totals over people."""
        return self.has_tokens or self.respondents is not None

    @property
    def lacks_ages(self) -> bool:
        """Whether the counts are of everyone. They are stored as those of the middle generation."""
        return self.counts is not None and not self.counts.asked[:, ::2].any()

    @property
    def respondent_covariates(self) -> tuple[str, ...]:
        """The column names of `respondent_terms`."""
        return () if self.respondent_terms is None else tuple(self.respondent_terms.columns)

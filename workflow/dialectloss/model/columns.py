"""Resolve the names in a formula to columns of a study."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.study import Study
from dialectloss.data.unit_statistics import compute_mean_and_sd
from dialectloss.model.responses.words import build_word_predictors

# For each derived name, the key of SKIP_REASONS that applies when a study lacks it.
MISSING_INPUT_REASONS = {
    "unit": "no_places",
    "word": "no_words",
    **dict.fromkeys(("speaker", "speaker_unit"), "no_speakers"),
    "word_columns": "no_word_columns",
    **dict.fromkeys(("exposure", "exposure_half"), "no_exposure"),
    "district": "no_district_column",
    "household": "no_households",
    "birth_year": "no_birth_year_column",
    "birth_in_generation": "no_birth_year_column",
    "blank_share": "no_blanks",
    "word_mix": "same_words",
    "word_spread": "no_words",
    **dict.fromkeys(("sampling_error", "unit_generation"), "no_totals"),
    "covariates": "no_covariates",
    "respondent_covariates": "no_respondent_covariates",
    "old_rate": "no_counts",
    **dict.fromkeys(("sizes", "log_n_old", "log_n_young", "n_old", "n_young", "log_size"), "no_sizes"),
}
MIN_GROUP_LEVELS = {"unit": 2, "speaker_unit": 2, "word": 2}
STANDARDIZED_UNIT_COLUMNS = ("exposure", "log_n_old", "log_n_young", "old_rate")
# Response columns and parameter names, which no formula can name.
RESERVED_NAMES = ("y", "used", "asked", "respondent", "intercept", "phi", "cut_none", "cut_all")


class _Source(NamedTuple):
    """A table of the study, the function that aligns its columns with the rows, and whether they are z-scores."""

    table: pd.DataFrame | None
    align: Callable[[pd.Series], pd.Series]
    is_standardized: bool


@dataclass(frozen=True)
class ColumnResolver:
    """Looks up columns for the `rows` of a response: in the rows, then among derived columns, then in users' tables.

    `standardization` holds the raw mean and sd of each column returned as a z-score. Entries given at construction are
    reused, and the others are added as columns are resolved.
    """

    study: Study
    rows: pd.DataFrame
    standardization: dict[str, tuple[float, float]] = field(default_factory=dict)

    def expand_set(self, name: str) -> tuple[str, ...] | None:
        """Return the columns of the set `name`, or None if it is not a set. Raise NotApplicableError if it is empty."""
        study = self.study
        match name:
            case "sizes" if study.units["n_old"].notna().any():
                return study.size_terms  # empty if the sizes are known but need no adjustment
            case "sizes":
                members: tuple[str, ...] = ()
            case "covariates":
                members = tuple(study.covariates.columns)
            case "respondent_covariates":
                members = study.respondent_covariates if {"respondent", "group_size"} & {*self.rows.columns} else ()
            case "word_columns":
                members = tuple(build_word_predictors(study)) if "word" in self.rows else ()
            case _:
                return None
        if not members:
            raise NotApplicableError(MISSING_INPUT_REASONS[name])
        return members

    def resolve_column(self, name: str) -> pd.Series:
        """Return the column `name`, aligned with `rows`. Raise NotApplicableError if the study lacks it."""
        values = None if name in RESERVED_NAMES else self.rows[name] if name in self.rows else self._look_up(name)
        min_levels = MIN_GROUP_LEVELS.get(name)
        if values is None or values.isna().all() or (min_levels and values.nunique() < min_levels):
            raise NotApplicableError(MISSING_INPUT_REASONS.get(name, "no_column"))
        if name == "birth_year" and name in self.rows:
            mean, sd = self.standardization.setdefault(name, compute_mean_and_sd(values.to_numpy(float)))
            return (values - mean) / sd
        return values

    @property
    def available_names(self) -> list[str]:
        """The candidates to suggest for a mistyped name."""
        tables = (self.rows, self.study.covariates, self.study.respondent_terms)
        columns = (name for table in tables if table is not None for name in table.columns)
        names = (*columns, *STANDARDIZED_UNIT_COLUMNS, *MISSING_INPUT_REASONS)
        return [name for name in names if name not in RESERVED_NAMES]

    def _look_up(self, name: str) -> pd.Series | None:
        if name == "log_size":
            return self._align_units(compute_log_size(self.study))
        for table, align, is_standardized in self._list_sources(name):
            if table is None or name not in table:
                continue
            values = table[name]
            if is_standardized or not pd.api.types.is_numeric_dtype(values):
                self.standardization.setdefault(name, self.study.standardization.get(name, (0, 1)))
                return align(values)
            fitted = values[self.study.units["excluded"] == ""] if align == self._align_units else align(values)
            mean, sd = self.standardization.setdefault(name, compute_mean_and_sd(fitted.to_numpy(float)))
            return align((values - mean) / sd)
        return None

    def _list_sources(self, name: str) -> list[_Source]:
        study = self.study
        sources = [
            _Source(study.units[[*STANDARDIZED_UNIT_COLUMNS, "district"]], self._align_units, True),
            _Source(study.covariates, self._align_units, True),
            _Source(study.units[["n_old", "n_young"]], self._align_units, False),
            _Source(study.unit_columns, self._align_units, False),
        ]
        if "respondent" in self.rows:
            sources.append(_Source(study.respondent_terms, self._align_respondents, True))
        if "respondent" in self.rows and study.respondents is not None:
            sources += [
                _Source(study.respondent_columns, self._align_respondents, False),
                _Source(study.respondents[["household", "birth_year"]], self._align_respondents, name == "household"),
            ]
        return sources

    def _align_units(self, values: pd.Series) -> pd.Series:
        return values.reindex(self.rows["unit"]).set_axis(self.rows.index)

    def _align_respondents(self, values: pd.Series) -> pd.Series:
        return values.iloc[self.rows["respondent"].to_numpy()].set_axis(self.rows.index)


def compute_log_size(study: Study) -> pd.Series:
    """Return -log(1 / n_old + 1 / n_young) for each unit of `study`: the log precision of a difference in rates."""
    old, young = (study.units[size].astype(float).where(study.units[size] > 0) for size in ("n_old", "n_young"))
    return -np.log(1 / old + 1 / young)

"""The observations of several waves in one table, restricted to the words and areas that make them comparable."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np
import pandas as pd

from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.ages import OPEN_BAND_YEARS
from dialectloss.data.areas import SameUnits, compute_area_exposure, map_units_to_areas
from dialectloss.data.loss import get_dialect_mask, get_group_indices, get_trial_answers, sum_by_group
from dialectloss.data.study import Counts, Study
from dialectloss.data.unit_statistics import compute_mean_and_sd

type Basis = Literal["ages", "generations", "none"]
ROW_COLUMNS = ["birth_year", "age_from", "age_to", "interview_year", "person"]


@dataclass(frozen=True, eq=False)
class DatedStudy:
    """A wave's study and its year, if that is known."""

    study: Study
    year: float | None


@dataclass(frozen=True, eq=False)
class StackedWaves:
    """One row for each person, or total over people, in each wave.

    Attributes
    ----------
    names
        The waves' names, or the first and last year of a single file that spans years.
    rows
        - unit: the id of the area.
        - period: the index into `names`. In a file that spans years, it is the half of the interviews.
        - time: from 0 in the first period to 1 in the last.
        - year, age, birth_year, person: NaN if unknown.
        - has_open_band: whether the age is that of a band with no upper end.
        - generation: an index into GENERATION_NAMES.
        - people: the number of people.
        - exposure: centred in each wave, per sd of the reference wave's; NaN if there is none.
    covariates
        The respondents' covariates that all waves have, on one scale.
    trials, word_counts : (row, trial), (row, word)
        The counts that define the rate of use, and the counts of each of `words`. They differ if a trial is a concept.
    elapsed_years
        From time 0 to time 1; NaN if unknown.
    """

    names: tuple[str, ...]
    rows: pd.DataFrame
    covariates: pd.DataFrame
    trials: Counts
    word_counts: Counts
    words: pd.Index
    elapsed_years: float
    rows_are_people: bool
    is_continuous: bool

    def has_column(self, column: str) -> bool:
        """Return whether every period has a row whose `column` is known."""
        return bool(self.rows.groupby("period")[column].count().all())

    @property
    def basis(self) -> Basis:
        """What people can be matched by."""
        if self.has_column("age") or self.has_column("birth_year"):
            return "ages"
        return "generations" if self.rows.groupby("period")["generation"].nunique().min() > 1 else "none"


def list_asked_words(study: Study) -> pd.Index:
    """Return the dialect words that anyone in `study` was asked. Counts that are not by word have the one word ""."""
    assert study.counts
    words = pd.Index([""]) if study.words is None else study.words.index
    return words[study.counts.asked.any(axis=(0, 1)) & get_dialect_mask(study)]


def stack_waves(
    waves: Sequence[DatedStudy],
    same_units: SameUnits = (),
    reference: Study | None = None,
    keep_all_units: bool = False,
) -> StackedWaves:
    """Stack `waves` on the words that all of them asked. A single wave is split by its years of interview.

    Parameters
    ----------
    same_units
        The groups of ids that are one area.
    reference
        The wave whose exposure gives the scale. The default is the first of `waves`.
    keep_all_units
        Whether to keep the areas that some waves lack.

    Raises
    ------
    NotApplicableError
        If the waves have nothing in common to compare.
    """
    studies = [wave.study for wave in waves]
    if any(study.counts is None for study in studies):
        raise NotApplicableError("no_counts")
    if len({(study.has_tokens, study.by_concept) for study in studies}) > 1:
        raise NotApplicableError("other_measure")
    words = reduce(pd.Index.intersection, map(list_asked_words, studies))
    if words.empty:
        raise NotApplicableError("no_shared_words")

    areas = map_units_to_areas(studies, same_units)
    parts = [_extract_rows(wave, words, areas) for wave in waves]
    exposures = _scale_exposures(studies, reference or studies[0], areas)
    rows = pd.concat(
        [
            part.assign(period=period, exposure=part["unit"].map(exposures[period]))
            for period, (part, _, _) in enumerate(parts)
        ],
        ignore_index=True,
    )
    rows, names, elapsed_years = _assign_time(rows, waves)
    trials, word_counts = (
        _match_words(rows, [part[index] for part in parts], require_match=len(waves) > 1) for index in (1, 2)
    )
    covariates = _stack_covariates(studies, [len(part) for part, _, _ in parts])
    rows_are_people = all(study.has_tokens or study.respondents is not None for study in studies)
    rows["people"] = np.where(rows.pop("is_person"), 1, trials.asked.max(axis=1))

    is_kept = trials.asked.any(axis=1) & rows["time"].notna() & covariates.notna().all(axis=1)
    if not keep_all_units and len(waves) > 1:
        is_kept &= rows["period"].where(is_kept).groupby(rows["unit"]).transform("nunique") == len(waves)
    if rows["period"][is_kept].nunique() < len(names):
        raise NotApplicableError("no_shared_units")
    mask = is_kept.to_numpy()
    trials, word_counts = (Counts(counts.used[mask], counts.asked[mask]) for counts in (trials, word_counts))
    rows, covariates = (table[mask].reset_index(drop=True) for table in (rows, covariates))
    return StackedWaves(
        names, rows, covariates, trials, word_counts, words, elapsed_years, rows_are_people, len(waves) == 1
    )


def _extract_rows(wave: DatedStudy, words: pd.Index, areas: pd.Series) -> tuple[pd.DataFrame, Counts, Counts]:
    """Return the rows of `wave`, their trials, and their counts of `words`."""
    study = wave.study
    assert study.counts
    columns = np.zeros(1, int) if study.words is None else study.words.index.get_indexer(words)
    people = study.cohorts if study.respondents is None else study.respondents
    if study.answers is not None:
        counts = Counts(study.answers[:, columns] > 0, study.answers[:, columns] >= 0)
    else:
        source = study.cohort_counts or study.counts
        counts = Counts(*(array.reshape(-1, array.shape[-1])[:, columns] for array in (source.used, source.asked)))
    trials = counts
    if study.by_concept and study.words is not None:
        is_shared, concepts = study.words.index.isin(words), study.words["concept"]
        order = pd.Index(concepts.unique()).get_indexer(concepts[words].unique())
        answers = get_trial_answers(study, is_shared)[:, order]
        trials = Counts(answers > 0, answers >= 0)

    if people is None:
        unit, generation = np.divmod(np.arange(len(counts.used)), study.counts.used.shape[1])
        people = pd.DataFrame(index=range(len(unit)))
    else:
        unit, generation = get_group_indices(people)
    known = people.reindex(columns=ROW_COLUMNS)
    year, has_open_band = known["interview_year"].fillna(wave.year or np.nan), known["age_to"] == np.inf
    age = (known["age_from"] + known["age_to"].mask(has_open_band, known["age_from"] + OPEN_BAND_YEARS - 1)) / 2
    rows = known[["person"]].assign(
        unit=areas[study.units.index[unit]].to_numpy(),
        generation=generation,
        year=year,
        age=(year - known["birth_year"]).fillna(age),
        birth_year=known["birth_year"].fillna(year - age),
        has_open_band=has_open_band & known["birth_year"].isna(),
        is_person=study.has_tokens or study.respondents is not None,
    )
    return rows, trials, counts


def _assign_time(rows: pd.DataFrame, waves: Sequence[DatedStudy]) -> tuple[pd.DataFrame, tuple[str, ...], float]:
    """Return `rows` with their time, the names of the periods, and the years from the first to the last."""
    if len(waves) > 1:
        years = rows.groupby("period")["year"].mean()
        names = tuple(wave.study.wave for wave in waves)
        return rows.assign(time=rows["period"] / (len(waves) - 1)), names, years.iloc[-1] - years.iloc[0]
    first, last = rows["year"].agg(["min", "max"])
    if not first < last:
        raise NotApplicableError("one_year")
    is_later = rows["year"] > min(rows["year"].median(), last - 0.5)
    rows = rows.assign(time=(rows["year"] - first) / (last - first), period=is_later.astype(int))
    return rows, (f"{first:.0f}", f"{last:.0f}"), last - first


def _match_words(rows: pd.DataFrame, parts: list[Counts], require_match: bool) -> Counts:
    """Concatenate `parts`. If `require_match`, keep in each area only the columns that all its waves asked."""
    used, asked = np.vstack([part.used for part in parts]), np.vstack([part.asked for part in parts])
    if not require_match:
        return Counts(used, asked)
    (unit, units), period_count = pd.factorize(rows["unit"]), len(parts)
    visit = unit * period_count + rows["period"].to_numpy()
    was_asked = sum_by_group(asked, visit, len(units) * period_count).reshape(len(units), period_count, -1) > 0
    is_matched = (was_asked | ~was_asked.any(axis=2, keepdims=True)).all(axis=1)[unit]
    return Counts(used * is_matched, asked * is_matched)


def _stack_covariates(studies: list[Study], row_counts: list[int]) -> pd.DataFrame:
    """Return the respondents' covariates of all `studies`, with the numeric ones standardized as in the first."""
    tables = []
    for study, row_count in zip(studies, row_counts, strict=True):
        table = pd.DataFrame(index=range(row_count)) if study.respondent_terms is None else study.respondent_terms
        for name in table.columns.intersection(study.standardization).intersection(studies[0].standardization):
            (mean, sd), (first_mean, first_sd) = study.standardization[name], studies[0].standardization[name]
            table = table.assign(**{name: (table[name] * sd + mean - first_mean) / first_sd})
        tables.append(table)
    return pd.concat(tables, join="inner", ignore_index=True)


def _scale_exposures(studies: list[Study], reference: Study, areas: pd.Series) -> list[pd.Series]:
    """Return each study's exposure by area. It is empty if the study's kind of exposure is not that of `reference`."""
    raw, is_included = reference.units["exposure_raw"], reference.units["excluded"] == ""
    _, sd = compute_mean_and_sd((raw[is_included] if is_included.any() else raw).to_numpy(float))
    exposures = [
        compute_area_exposure(study, areas)
        if study.exposure_kind == reference.exposure_kind
        else pd.Series(dtype=float)
        for study in studies
    ]
    return [(exposure - exposure.mean()) / sd for exposure in exposures]

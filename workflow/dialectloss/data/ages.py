"""Counts by birth year or age, over all generations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dialectloss.data.loss import get_dialect_mask, get_trial_answers
from dialectloss.data.study import Counts, Study

# The assumed width of an age band with no upper end, such as 85 and over.
OPEN_BAND_YEARS = 5


@dataclass(frozen=True, eq=False)
class CohortData:
    """`rows` has the columns unit, generation and born; `counts` has shape (rows, words).

    `born` is the birth year if `has_birth_years`, and otherwise the negated age, which also increases with youth.
    """

    rows: pd.DataFrame
    counts: Counts
    has_birth_years: bool


def build_cohort_data(study: Study, by_trial: bool = False) -> CohortData | None:
    """Return a row for each respondent or cohort of `study`, in its order, with NaN for an unknown `born`.

    The columns of the counts are the trials that count towards loss if `by_trial`, and otherwise all words.
    """
    words = get_dialect_mask(study) if by_trial else slice(None)
    if study.respondents is not None and study.answers is not None:
        people, answers = (
            study.respondents,
            get_trial_answers(study, get_dialect_mask(study)) if by_trial else study.answers,
        )
        counts = Counts(answers > 0, answers >= 0)
    elif study.cohorts is not None and study.cohort_counts is not None:
        people, counts = study.cohorts, Counts(study.cohort_counts.used[:, words], study.cohort_counts.asked[:, words])
    else:
        return None
    age = (
        people["age_from"] + people["age_to"].where(people["age_to"] < np.inf, people["age_from"] + OPEN_BAND_YEARS - 1)
    ) / 2
    has_birth_years = bool(people["birth_year"].count() >= age.count())
    rows = people[["unit", "generation"]].assign(born=people["birth_year"] if has_birth_years else -age)
    return CohortData(rows, counts, has_birth_years)


def select_known_ages(study: Study) -> CohortData | None:
    """Return the rows of `study` that have a known age and a trial, or None below three distinct ages."""
    if (cohort_data := build_cohort_data(study)) is None:
        return None
    rows, counts, has_birth_years = cohort_data.rows, cohort_data.counts, cohort_data.has_birth_years
    is_known = rows["born"].notna().to_numpy() & counts.asked.any(axis=1)
    if rows.loc[is_known, "born"].nunique() < 3:
        return None
    return CohortData(
        rows[is_known].reset_index(drop=True), Counts(counts.used[is_known], counts.asked[is_known]), has_birth_years
    )

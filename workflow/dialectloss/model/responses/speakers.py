"""Each speaker's uses of each dialect word, in one form for every layout of survey."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.ages import build_cohort_data
from dialectloss.data.loss import get_dialect_mask, get_group_indices
from dialectloss.data.study import Study
from dialectloss.data.unit_statistics import has_variation
from dialectloss.io.survey.generations import OLD, YOUNG


@dataclass(frozen=True, eq=False)
class Speakers:
    """Counts of uses for each person, or for each total over people.

    Attributes
    ----------
    rows
        `unit` and `generation`, as indices into the study's Counts, and `birth_year`, which is minus the age if the
        survey's year is unknown. The index is the row's index in the Study.
    used, asked : (row, word)
        The numbers of uses and of trials.
    rows_are_people
        False if the rows are totals.
    """

    rows: pd.DataFrame
    used: np.ndarray
    asked: np.ndarray
    rows_are_people: bool

    def __getitem__(self, mask: np.ndarray) -> Speakers:
        return Speakers(self.rows[mask], self.used[mask], self.asked[mask], self.rows_are_people)

    @property
    def respondent_count(self) -> np.ndarray:
        """The number of people asked, with shape (row, word)."""
        return self.asked > 0 if self.rows_are_people else self.asked

    @property
    def mean_birth_years(self) -> tuple[float, float]:
        """The mean birth years of the old and of the young, or NaN."""
        rows = self.rows.assign(people=self.respondent_count.max(axis=1)).dropna()
        totals = rows.assign(years=rows["birth_year"] * rows["people"]).groupby("generation").sum()
        old, young = (totals["years"] / totals["people"]).reindex([OLD, YOUNG])
        return old, young


def collect_speakers(study: Study, by_concept: bool = False) -> Speakers:
    """Return the speakers of `study` who gave any answer. With `by_concept`, the columns are count's trials."""
    is_dialect = get_dialect_mask(study)
    if (cohorts := build_cohort_data(study, by_concept)) is not None:
        (unit, generation), birth_year = get_group_indices(cohorts.rows), cohorts.rows["born"].to_numpy(float)
        used, asked = cohorts.counts.used, cohorts.counts.asked
        if not by_concept:
            used, asked = used[:, is_dialect], asked[:, is_dialect]
    elif (counts := study.counts) is not None:
        unit, generation = np.divmod(np.arange(3 * len(study.units)), 3)
        birth_year = np.full(len(unit), np.nan)
        used, asked = (array.reshape(len(unit), -1)[:, is_dialect] for array in (counts.used, counts.asked))
    else:
        raise NotApplicableError("no_counts")
    rows = pd.DataFrame({"unit": unit, "generation": generation, "birth_year": birth_year})
    return Speakers(rows, used, asked, study.has_tokens or study.respondents is not None)[asked.any(axis=1)]


def select_speakers_with_exposure(
    study: Study, speakers: Speakers, min_units: int
) -> tuple[Speakers, np.ndarray | None]:
    """Return the `speakers` whose unit has an exposure, and those exposures.

    If fewer than `min_units` units have one, or it is constant, return all the speakers and None.
    """
    exposure = study.units["exposure"].to_numpy(float)[speakers.rows["unit"]]
    is_known = np.isfinite(exposure)
    if speakers.rows["unit"][is_known].nunique() < min_units or not has_variation(exposure):
        return speakers, None
    return speakers[is_known], exposure[is_known]

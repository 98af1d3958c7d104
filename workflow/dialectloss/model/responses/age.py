"""The response `age`: the uses over all words of each person, or each total, that has a birth year."""

import numpy as np
import pandas as pd
from scipy.special import logit

from dialectloss.config.models import ModelSpec
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.study import Study
from dialectloss.model.families.beta_binomial import BetaBinomial
from dialectloss.model.families.binomial import Binomial
from dialectloss.model.responses.base import Response, ResponseRows
from dialectloss.model.responses.speakers import Speakers, collect_speakers, select_speakers_with_exposure

MIN_DISTINCT_AGES = 3
MIN_EXPOSURE_UNITS = 4  # below this the exposure's terms are dropped
UNIT_POOL_COUNT = 30
# A formula with any other column keeps the units apart.
POOLABLE_COLUMNS = {"birth_year", "exposure", "unit", "word_mix", "respondent_covariates"}
TARGET_CELL_COUNT, TARGET_BAND_COUNT = 150, 10  # bands of birth years are widened until either is reached
MAX_TRIALS = 1000  # larger rows are scaled down, since the variance between rows then dominates


def select_dated_speakers(study: Study) -> tuple[Speakers, np.ndarray | None]:
    """Return the speakers of `study` that the age model is fitted to, and their exposures if it uses any."""
    speakers = collect_speakers(study, by_concept=True)
    speakers = speakers[speakers.rows["birth_year"].notna().to_numpy()]
    if speakers.rows["birth_year"].nunique() < MIN_DISTINCT_AGES:
        raise NotApplicableError("no_ages")
    return select_speakers_with_exposure(study, speakers, MIN_EXPOSURE_UNITS)


def _build_rows(study: Study, model: ModelSpec) -> ResponseRows:
    speakers, exposure = select_dated_speakers(study)
    used, asked = speakers.used.sum(axis=1), speakers.asked.sum(axis=1)
    trials = np.minimum(asked, MAX_TRIALS)
    rows = pd.DataFrame(
        {
            "unit": study.units.index[speakers.rows["unit"]],
            "used": np.rint(used / asked * trials).astype(int),
            "asked": trials,
            "birth_year": speakers.rows["birth_year"].to_numpy(),
            "word_mix": _compute_word_mix(speakers),
            "exposure": np.nan if exposure is None else exposure,
        }
    )
    if speakers.rows_are_people:
        rows["respondent"] = speakers.rows.index
    elif study.respondent_terms is not None:
        terms = study.respondent_terms.iloc[speakers.rows.index].reset_index(drop=True)
        rows = rows.join(terms).assign(group_size=speakers.asked.max(axis=1))
    if set(model.columns) <= POOLABLE_COLUMNS and rows["unit"].nunique() > UNIT_POOL_COUNT:
        rows = _pool_units(rows)
    # Overdispersion is not identified with one trial in each row.
    return ResponseRows(_bin_birth_years(rows), BetaBinomial() if trials.max() > 1 else Binomial())


def _compute_word_mix(speakers: Speakers) -> np.ndarray:
    """Return the logit of the mean rate of the words that each row answered, minus the logit of the overall rate."""
    used, asked = speakers.used.sum(axis=0), speakers.asked.sum(axis=0)
    word_rates = (used + 0.5) / (asked + 1)
    row_rates = np.einsum("rw,w->r", speakers.asked, word_rates) / speakers.asked.sum(axis=1)
    return logit(row_rates) - logit(np.average(word_rates, weights=asked))


def _pool_units(rows: pd.DataFrame) -> pd.DataFrame:
    """Merge units into UNIT_POOL_COUNT pools, which bounds the cost of the fit.

    A pool's units are alike in exposure or, with none, in mean birth year, so that age is not confounded with place.
    """
    units = rows.groupby("unit").agg({"exposure": "first", "birth_year": "mean"})
    exposure = units.sort_values(["exposure", "birth_year"], kind="stable")["exposure"]
    pool = pd.Series(np.arange(len(exposure)) * UNIT_POOL_COUNT // len(exposure), exposure.index)
    means = exposure.groupby(pool).transform("mean")
    return rows.assign(unit=rows["unit"].map(pool.map("pool {:02}".format)), exposure=rows["unit"].map(means))


def _bin_birth_years(rows: pd.DataFrame) -> pd.DataFrame:
    """Replace the predictors by their means in each unit and band of birth years, so that its rows form one cell."""
    for width in (1, 2, 5, 10, 20):
        band = rows["birth_year"] // width
        cells = rows.groupby(["unit", band])
        if cells.ngroups <= TARGET_CELL_COUNT or band.nunique() <= TARGET_BAND_COUNT:
            break
    means = cells[["birth_year", "word_mix"]].transform("mean")
    # Rounding keeps a spline's knots from crowding among the nearly equal means of one school class.
    return rows.assign(**(means.round({"birth_year": 1 if width == 1 else 0, "word_mix": 9}) + 0.0))


AGE = Response(_build_rows, retained_columns=("group_size",))

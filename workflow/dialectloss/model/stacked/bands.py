"""Matching of two waves' people by age or birth year, in bands."""

import numpy as np
import pandas as pd

from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.stacked import StackedWaves
from dialectloss.io.survey.generations import GENERATION_NAMES, OTHER

MAX_MATCH_YEARS = 2.5  # half of a census's band of five years
BAND_WIDTHS = (5, 10, 20, 40)
MIN_BAND_PEOPLE = 3  # in each wave, for a band to be compared
TARGET_BAND_PEOPLE = 10  # in the median band of a wave
TARGET_CELL_COUNT, TARGET_BAND_COUNT = 350, 5  # bands are widened until either is reached


def assign_bands(stack: StackedWaves, rows: pd.DataFrame, column: str | None) -> pd.DataFrame:
    """Return `rows` with `band`, and `is_matched` if both periods have such people.

    `column` is `age`, `birth_year`, or None to compare everyone. It is copied to `location`, and rows that lack it are
    dropped. If `stack` has only labels of generations, these are the bands of age.

    Raises
    ------
    NotApplicableError
        If `column` is unknown in a wave, or if no band is matched.
    """
    if column is None:
        rows = _mark_shared_bands(rows.assign(band="all", is_matched=True))
    elif column == "age" and stack.basis == "generations":
        rows = rows[rows["generation"] != OTHER]
        rows = _mark_shared_bands(rows.assign(band=np.take(GENERATION_NAMES, rows["generation"]), is_matched=True))
    elif stack.has_column(column):
        # An open band, such as 85 and over, holds other cohorts in each wave.
        is_known = rows[column].notna() & ~(rows["has_open_band"] & (column == "birth_year"))
        rows = _bin_locations(rows[is_known].assign(location=rows[column]), stack.is_continuous)
    else:
        raise NotApplicableError({"ages": "no_year", "generations": "only_labels", "none": "no_ages"}[stack.basis])
    if not rows["is_matched"].any():
        raise NotApplicableError("no_common_cohorts" if column == "birth_year" else "no_common_ages")
    return rows


def _bin_locations(rows: pd.DataFrame, is_continuous: bool) -> pd.DataFrame:
    """A matched person of the later wave joins the band of the nearest person of the earlier one."""
    location, is_later = rows["location"].to_numpy(), rows["period"].to_numpy() > 0
    if is_later.all() or not is_later.any():
        return rows.assign(band="", is_matched=False)
    nearest = np.where(is_later, *(_find_nearest(location, location[mask]) for mask in (~is_later, is_later)))
    is_matched = is_continuous | (np.abs(nearest - location) <= MAX_MATCH_YEARS)
    anchor = np.where(is_later & is_matched & (not is_continuous), nearest, location)
    for width in BAND_WIDTHS:
        start = pd.Series(anchor // width * width, rows.index).map("{:04.0f}".format)
        banded = rows.assign(band=start + np.where(is_matched, "", " unmatched"), is_matched=is_matched)
        people = banded[is_matched].groupby(["period", "band"])["people"].sum()
        has_few_cells = banded.groupby(["unit", "period", "band"]).ngroups <= TARGET_CELL_COUNT
        if people.median() >= TARGET_BAND_PEOPLE and (has_few_cells or start.nunique() <= TARGET_BAND_COUNT):
            break
    return banded if is_continuous else _mark_shared_bands(banded)


def _find_nearest(values: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    candidates = np.unique(candidates)
    return candidates[np.searchsorted((candidates[1:] + candidates[:-1]) / 2, values)]


def _mark_shared_bands(rows: pd.DataFrame) -> pd.DataFrame:
    people = rows.pivot_table("people", "band", "period", "sum").reindex(columns=[0, 1])
    is_shared = (people >= MIN_BAND_PEOPLE).all(axis=1)
    return rows.assign(is_matched=rows["is_matched"] & rows["band"].map(is_shared))


def label_strata(period: pd.Series | int, band: pd.Series) -> pd.Series:
    """Return the level of the factor `stratum` for each `band` in its `period`."""
    return pd.Series(period, band.index).astype(str) + " " + band

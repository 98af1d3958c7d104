"""Each row's generation, and its year of birth or age where that is known."""

import datetime

import numpy as np
import pandas as pd

from dialectloss.config.questionnaire import CountsConfig, GenerationsConfig, ResponsesConfig
from dialectloss.io.survey.generations import (
    EXCLUDED,
    OLD,
    YOUNG,
    assign_generations,
    read_generations,
    require_old_and_young,
)
from dialectloss.io.survey.plausibility import MAX_AGE, read_birth_years, reject_implausible
from dialectloss.io.tabular.ages import MIN_YEAR, parse_band, parse_year, read_bands
from dialectloss.io.tabular.raw_table import RawTable

type GenerationRanges = dict[str, tuple[float, float]]
AGE_COLUMNS = ["age_from", "age_to"]
# `person` is the normalized id, which is read only to match the people of a panel.
OPTIONAL_PERSON_COLUMNS = ("interview_year", "person")
# Generations numbered 1, 2 and 3 are not ages.
MIN_AGE_SPAN = 10


def read_births(
    table: RawTable,
    config: ResponsesConfig | CountsConfig,
    generations: GenerationsConfig,
    wave_year: int | None,
    is_first_row: np.ndarray | None = None,
) -> tuple[pd.DataFrame, GenerationRanges | None]:
    """Read generation, birth_year, age_from and age_to for each row of `table`.

    Parameters
    ----------
    wave_year
        The latest possible year of birth, if known.
    is_first_row
        A mask of one row per person, if people have several rows.

    Returns
    -------
    The four columns, with interview_year if `config` names it, and each generation's years of birth if those define it.
    """
    is_counts, unknown = isinstance(config, CountsConfig), np.full(len(table), np.nan)
    years = read_birth_years(table, config.birth_year, wave_year) if config.birth_year else unknown
    ranges = None
    if config.birth_year and (generations.ranges or not config.generation):
        ranges = generations.ranges or _compute_terciles(table, years if is_first_row is None else years[is_first_row])
    if ranges is None:
        # The "generations" of counts may be the years of two censuses.
        generation = read_generations(
            table, str(config.generation), generations, is_counts, None if is_counts else wave_year
        )
    else:
        generation = assign_generations(years, ranges)
    require_old_and_young(table, str(config.generation if ranges is None else config.birth_year), generation)

    first, last = unknown, unknown
    if config.age:
        first, last = read_bands(table, config.age).T
        reject_implausible(table, config.age, np.where(first == 0, last, first), is_counts)
        remedy = "For years of birth, name the column as `birth_year`."
        table.add_row_errors(first >= MIN_YEAR, config.age, "{} is a year, not an age.", remedy)
    elif config.generation and not config.birth_year:
        first, last, years = _infer_from_labels(table, config.generation, generation, bool(generations.ranges))
    births = pd.DataFrame({"generation": generation, "birth_year": years, "age_from": first, "age_to": last})
    if config.interview_year:
        births["interview_year"] = _read_interview_years(table, config.interview_year, years)
    return births, ranges


def _read_interview_years(table: RawTable, name: str, birth_years: np.ndarray) -> np.ndarray:
    """Return the years in the column `name`, with NaN where one is missing. Report one that gives no possible age."""
    years = table.parse_column(name, lambda text: np.nan if table.is_missing(text) else parse_year(text), np.nan, float)
    is_invalid = (years < MIN_YEAR) | (years > datetime.date.today().year)
    table.add_row_errors(is_invalid, name, "{} cannot be the year of an interview.", "Write the year in four digits.")
    is_impossible = ~is_invalid & ((years < birth_years) | (years > birth_years + MAX_AGE))
    message = f"The interview in {{}} is before this person's birth, or over {MAX_AGE} years after it."
    table.add_row_errors(is_impossible, name, message, "Correct it, and check that the columns are not swapped.")
    return years


def _compute_terciles(table: RawTable, years: np.ndarray) -> GenerationRanges:
    """Return ranges in which the earliest third of `years` is old, and the latest third young."""
    ordered = np.sort(years[~np.isnan(years)]).tolist() or [0.0]
    size = max(len(ordered) // 3, 1)
    old_to = ordered[size - 1]
    young_from = next((year for year in ordered[-size:] if year > old_to), np.inf)
    if young_from < np.inf:
        text = (
            f"With no `generations` given, the old are those born by {old_to:.0f}, and the young from {young_from:.0f}."
        )
        table.report.add_notice("generations_by_thirds", text, old_to=str(int(old_to)), young_from=str(int(young_from)))
    return {"old": (-np.inf, old_to), "middle": (old_to + 1, young_from - 1), "young": (young_from, np.inf)}


def _infer_from_labels(
    table: RawTable, name: str, generation: np.ndarray, has_ranges: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the first age, last age and year of birth that the generation column `name` implies; otherwise NaN."""
    texts, codes = table.factorize_column(name)
    bands = [None if table.is_missing(text) else parse_band(text) for text in texts]
    first, last = np.array([band or (np.nan, np.nan) for band in bands], float)[codes].T
    first, unknown = np.where(generation == EXCLUDED, np.nan, first), np.full(len(table), np.nan)
    old, young = (first[(generation == index) & ~np.isnan(first)] for index in (OLD, YOUNG))
    if len(old) and len(young):
        if young.max() + MIN_AGE_SPAN <= old.max() and young.max() < old.min() and np.nanmax(first) <= MAX_AGE:
            return first, np.where(np.isnan(first), np.nan, last), unknown
        # Single years that are only labels are those of two censuses.
        if old.max() < young.min() and young.min() >= MIN_YEAR and (has_ranges or (last > first).any()):
            return unknown, unknown, np.where((first >= MIN_YEAR) & (last < np.inf), (first + last) / 2, np.nan)
    return unknown, unknown, unknown

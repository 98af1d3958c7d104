"""Plausibility checks of ages, years of birth and populations against the other values of the wave."""

import datetime
import re

import numpy as np
import pandas as pd

from dialectloss.io.tabular.ages import MIN_YEAR, parse_year
from dialectloss.io.tabular.columns import MISSING_VALUE_REMEDY
from dialectloss.io.tabular.raw_table import RawTable

MAX_AGE = 120
# A spreadsheet reads a number in a date cell as days since 1900, so an age shows as 1900 and a year as 1905.
SERIAL_DATE_YEARS = (1900, 1905)


def read_birth_years(table: RawTable, name: str, wave_year: int | None) -> np.ndarray:
    """Return the years of birth in the column `name`, with NaN where one is missing or implausible (reported)."""
    years = table.parse_column(name, lambda text: np.nan if table.is_missing(text) else parse_year(text), np.nan, float)
    return reject_implausible(table, name, years, wave_year=wave_year)


def reject_implausible(
    table: RawTable, name: str, values: np.ndarray, allow_infants: bool = False, wave_year: int | None = None
) -> np.ndarray:
    """Return the ages or years `values` of the column `name`, with NaN for each implausible one, which is reported.

    Examples are a missing code such as 999, an age of 0 unless `allow_infants`, and a birth after `wave_year`.
    """
    known = values[np.isfinite(values)]
    years = known[(known >= MIN_YEAR) & (known <= datetime.date.today().year)]
    remedy = f"Correct it. {MISSING_VALUE_REMEDY}"
    if 2 * len(years) <= len(known):
        # Generations may be numbered from 0, but a respondent is not 0 years old.
        is_zero = (values == 0) & (not allow_infants) & (known.max(initial=0) > 10)
        is_invalid = (values < 0) | (values > MAX_AGE) | is_zero
        table.add_row_errors(is_invalid, name, "{} cannot be anyone's age here.", remedy)
        others = known[(known != 99) & (known <= MAX_AGE)]
        if (count := int(np.count_nonzero(known == 99))) and others.max(initial=0) < 90:
            text = f"In {table.file}, rows whose {name} is 99, far above the rest: {count:,}."
            table.report.add_notice("age_99", f"{text} If it means no answer, list it under `missing`.", count=count)
        return np.where(is_invalid, np.nan, values)
    is_invalid = (np.abs(values - np.median(years)) > MAX_AGE) | (values > years.max())
    table.add_row_errors(is_invalid, name, "{} cannot be anyone's year of birth here.", remedy)
    is_unborn = (values > (wave_year or np.inf)) & ~is_invalid
    table.add_row_errors(is_unborn, name, f"The birth {{}} is after the year of the wave, {wave_year}.", remedy)
    is_serial = table.parse_column(name, lambda text: bool(re.search(r"\d\D+\d|\d{8}", text)), False, bool)
    is_serial &= np.isin(values, SERIAL_DATE_YEARS)
    is_serial &= not (values[~is_serial & ~is_invalid] <= max(SERIAL_DATE_YEARS) + 5).any()
    message = "{} is what a spreadsheet shows for an age (as 1900) or a year (as 1905) that was typed in a date cell."
    table.add_row_errors(is_serial, name, message, "Format the cell as a number, and write the year alone.")
    return np.where(is_invalid | is_unborn | is_serial, np.nan, values)


def check_populations(table: RawTable, populations: dict[str, np.ndarray]) -> None:
    """Report each fraction among `populations`, by column name, that fits the others better when multiplied by 1,000.

    A spreadsheet that expects a decimal point stores 1.100 as 1.1. The reference is the unit's other population if
    that is a whole number, and otherwise the median whole number.
    """
    frame = pd.DataFrame(populations)
    whole_numbers = frame.where(frame % 1 == 0)
    reference = whole_numbers.max(axis=1).fillna(pd.Series(whole_numbers.to_numpy().ravel()).median()).to_numpy()
    message = "A population of {} is a fraction, far below the others. Was its point a thousands separator?"
    remedy = "Write each population as a whole number of people, with no separator."
    for name, values in populations.items():
        table.add_row_errors((values % 1 > 0) & (values * np.sqrt(1000) < reference), name, message, remedy)

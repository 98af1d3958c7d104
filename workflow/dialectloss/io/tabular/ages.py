"""Parsers for years of birth, ages and age bands."""

import datetime
import math
import re
from contextlib import suppress

import dateutil.parser
import numpy as np

from dialectloss.io.tabular.cells import ParseError, normalize_header, parse_number
from dialectloss.io.tabular.columns import MISSING_VALUE_REMEDY
from dialectloss.io.tabular.raw_table import RawTable

MIN_YEAR, MAX_YEAR = 1500, 2200
# The year before the first year of each era.
ERA_OFFSETS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018}
ERA_OFFSETS |= {key: year for (era, year), letter in zip(ERA_OFFSETS.items(), "mtshr") for key in (era[0], letter)}  # noqa: B905
ERA_YEAR = re.compile(rf"^({'|'.join(ERA_OFFSETS)})\.? ?(\d{{1,2}}|元)(?!\d)")
# What a spreadsheet shows for an empty or zero date.
ZERO_DATES = ("1899-12-30", "1899-12-31", "1900-01-00", "1900-01-01")
AGE_UNITS = re.compile(
    r"^満|^aged?|歳|才|岁|歲|세|years?(?: old| of age)?|yrs?\.?|y\.?o?\.?$|jahren?|años|anos|anni|ans|jaar|лет|года?| "
)
AGE_COLUMN_NAMES = {"age", "年齢", "年令", "年龄", "alter", "âge", "edad", "возраст"}

# The patterns of bands apply to lower-case text without spaces and AGE_UNITS. A bound is a number or a decade.
BOUND = r"(\d+)(年?代|'?s)?年?"
CLOSED_BAND = re.compile(
    rf"(?:from|between|von|de|da|dai|entre|от)?{BOUND}(?:[-‐‑–—−~〜]|to|and|bis|tot|à|a|ai|et|до|から|以上){BOUND}(未満|以下)?"
)
# Each pattern, with whether it bounds from below, and whether the bound is excluded.
OPEN_BANDS = [
    (re.compile(rf"(?:{prefix}){BOUND}|{BOUND}(?:{suffix})"), is_lower, is_exclusive)
    for prefix, suffix, is_lower, is_exclusive in [
        (
            "≥|≧|>=|=>|from|since|ab|от",
            r"\+|[-~〜]|plus|以上|以降|이상|(?:and|or|&)(?:over|older|above|more|up|later)|(?:und|oder)(?:älter|mehr)"
            "|(?:et|ou)plus|[yo]más|eoltre|истарше",
            True,
            False,
        ),
        (">|over|above|after|olderthan|morethan|über|nach|plusde|másde|старше", "超", True, True),
        (
            "≤|≦|<=|=<|[~〜]|upto|until|bis|jusqu'à|hasta|до",
            "以下|以前|まで|이하|(?:and|or|&)(?:under|younger|below|less|earlier)|(?:und|oder)jünger|(?:et|ou)moins|[yo]menos",
            False,
            False,
        ),
        ("<|under|below|before|youngerthan|lessthan|unter|vor|moinsde|menosde|младше", "未満|미만", False, True),
    ]
]


def parse_year(text: str) -> float:
    """Return the year in `text`, which is a year or a date, Gregorian or in a Japanese era. Otherwise raise."""
    date = re.sub(r" ?\(.*\)|生まれ$|生$", "", text.casefold())
    date = ERA_YEAR.sub(lambda era: str(ERA_OFFSETS[era[1]] + int(era[2].replace("元", "1"))), date)
    date = re.sub(r"(?<=\d) ?[年月년월] ?(?=\d)", "-", date)
    date = re.sub(r"[年月日년월일]|г\.?$", " ", date).strip()
    years = [parse_number(date, mark) for mark in ".,"]
    # Only a year of four digits is accepted, so the order of day and month does not matter.
    if (not any(years) and re.search(r"\d{4}", date)) or re.fullmatch(r"\d{8}", date):
        with suppress(ValueError, OverflowError):
            # After a day, `fuzzy` skips the name of a month in any language.
            fuzzy, default = bool(re.match(r"\d\d?\D", date)), datetime.datetime(1, 1, 1)
            year = dateutil.parser.parse(date, default=default, fuzzy=fuzzy, ignoretz=True).year
            years = [float(year)] if str(year) in date and date[0].isalnum() and date[-1] != "-" else []
    valid = [year for year in years if year and year.is_integer() and MIN_YEAR <= year <= MAX_YEAR]
    if not valid or text.startswith(ZERO_DATES):
        remedy = "Write the year in full, as 1950 or 昭和25. For ages, name the column as `generation`, with ranges."
        raise ParseError(f"{text!r} is not a year of birth.", f"{remedy} {MISSING_VALUE_REMEDY}")
    return valid[0]


def parse_band(text: str) -> tuple[float, float] | None:
    """Return the first and last age or year that `text` covers (70歳, 70代, 60-69, > 60, 1950s), or None."""
    bare = AGE_UNITS.sub("", text.casefold())
    if match := CLOSED_BAND.fullmatch(bare):
        first, last = int(match[1]), int(match[3]) + (-1 if match[5] == "未満" else 9 if match[4] else 0)
        if first <= last:
            return first, last
    for pattern, is_lower, is_exclusive in OPEN_BANDS:
        if match := pattern.fullmatch(bare):
            first = int(match[1] or match[3])
            last = first + (9 if match[2] or match[4] else 0)
            if is_lower:
                return last + 1 if is_exclusive else first, math.inf
            return 0, first - 1 if is_exclusive else last
    if decade := re.fullmatch(r"(\d+0)(?:年?代|'?s|er)(前半|後半)?", bare):
        first = int(decade[1]) + 5 * (decade[2] == "後半")
        return first, first + (4 if decade[2] else 9)
    with suppress(ParseError):
        return (year := parse_year(text)), year
    value = next((value for mark in ".," if (value := parse_number(bare, mark)) is not None), None)
    return None if value is None else (value, value)


def read_bands(table: RawTable, name: str) -> np.ndarray:
    """Return each row's first and last age or year in the column `name`, of shape (rows, 2); NaN if missing."""
    bands = [(np.nan, np.nan)]

    def parse_cell(text: str) -> int:
        if table.is_missing(text):
            return 0
        if (band := parse_band(text)) is None:
            raise ParseError(
                f"{text!r} is not a number.", f"Write an age, as 70, 70歳 or 70-79. {MISSING_VALUE_REMEDY}"
            )
        bands.append(band)
        return len(bands) - 1

    indices = table.parse_column(name, parse_cell, 0, np.int32)
    return np.array(bands, float)[indices]


def is_age_column(table: RawTable, name: str) -> bool:
    """Return whether the column `name` holds single ages, judging by its name or by a cell such as 70歳."""
    texts = table.list_values(name)
    has_unit = any(AGE_UNITS.search(text.replace(" ", "")) for text in texts)
    if not (has_unit or normalize_header(name) in AGE_COLUMN_NAMES):
        return False
    return all(band and band[0] == band[1] for band in map(parse_band, texts))

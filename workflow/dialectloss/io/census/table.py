"""Reads a census table in any of e-Stat's layouts.

GIS downloads have one code column, KEY_CODE. File downloads split it into a municipality code and a local code.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dialectloss.config.geography import CensusConfig
from dialectloss.core.errors import ValidationReport
from dialectloss.io.census.areas import MUNICIPALITY_DIGITS, SUBAREA_DIGITS, TOWN_DIGITS, restore_leading_zero
from dialectloss.io.tabular.cells import normalize_header
from dialectloss.io.tabular.columns import read_whole_numbers
from dialectloss.io.tabular.source import DataSource
from dialectloss.io.tabular.table import RawTable, read_table

SPLIT_CODE_COLUMNS = ("市区町村コード", "町丁字コード")
# Each column's names in the layouts that have it. In 2000 and 2005 there is only the flag, HTKSYU.
FLAG_COLUMNS = ("HTKSYORI", "HTKSYU", "秘匿処理")
ADDED_TO_COLUMNS = ("HTKSAKI", "秘匿先情報")
ADDED_FROM_COLUMNS = ("GASSAN", "合算地域")
NAME_COLUMNS = ("NAME", "S_NAME", "MOJI", "大字・町名")
SUBAREA_NAME_COLUMNS = ("字・丁目名",)
LEVEL_COLUMNS = ("地域階層レベル", "地域識別番号")
SEX_COLUMNS = ("男女",)
SUPPRESSION_MARKS = ["X", "x", "×"]
ZERO_MARKS = ["-", "−", "―", "‐"]


@dataclass(frozen=True)
class Area:
    """One row. `raw_code` is the code as the file has it, and `population` is NaN if no value is given.

    The census suppresses a very small count and adds it to a receiving area. It flags both areas, and since 2010 each
    also names the other, in `added_to` or `added_from`.
    """

    file: str
    row: int
    raw_code: str
    code: str
    name: str
    population: float
    is_suppressed: bool
    is_flagged: bool
    added_to: tuple[str, ...] = ()
    added_from: tuple[str, ...] = ()


def read_census_table(file: str, spec: CensusConfig, source: DataSource, report: ValidationReport) -> list[Area] | None:
    """Read the areas in `file`, with `spec.column` as their population. Returns None after reporting an error."""
    table = _read_any_layout(file, spec, source, report)
    if table is None:
        return None
    codes = table.get_texts(spec.id) if table.find_columns(spec.id) else _join_codes(table)
    table = _apply_label_row(table, spec.column) if not codes[0] else table
    if not table.require_columns(spec.column):
        return None
    # Some tables give every area again for each sex.
    is_area_total = (codes != "") & ~np.isin(_get_optional_texts(table, SEX_COLUMNS), ["男", "女"])
    table, codes = table.drop_rows(~is_area_total, "no area code, or only one sex"), codes[is_area_total]
    cells, is_flagged = table.get_texts(spec.column), ~np.isin(_get_optional_texts(table, FLAG_COLUMNS), ["", "0"])
    is_suppressed, is_zero = (
        np.isin(cells, SUPPRESSION_MARKS) | (is_flagged & (cells == "")),
        np.isin(cells, ZERO_MARKS),
    )
    populations = np.where(is_zero, 0, np.nan)
    populations[~is_suppressed & ~is_zero] = read_whole_numbers(
        table.select_rows(~is_suppressed & ~is_zero), spec.column
    )
    names = _get_optional_texts(table, NAME_COLUMNS) + _get_optional_texts(table, SUBAREA_NAME_COLUMNS)
    row_numbers, full_codes = table.row_numbers.tolist(), map(restore_leading_zero, codes)
    columns = zip(row_numbers, codes, full_codes, names, populations, is_suppressed, is_flagged, strict=True)
    return list(_add_links([Area(file, *values) for values in columns], table))


def _read_any_layout(file: str, spec: CensusConfig, source: DataSource, report: ValidationReport) -> RawTable | None:
    """Try the configured code column, then split codes. If both fail, report the errors of the first."""
    failures = []
    for code_columns in ([spec.id], SPLIT_CODE_COLUMNS):
        layout_report = ValidationReport()
        table = read_table(source, file, spec, code_columns, layout_report)
        if table is not None and table.require_columns(*code_columns):
            report.problems += layout_report.problems
            report.notices += layout_report.notices
            report.sources += layout_report.sources
            return replace(table, report=report)
        failures.append(layout_report.problems)
    report.problems += failures[0]
    return None


def _get_optional_texts(table: RawTable, names: tuple[str, ...]) -> np.ndarray:
    """Return the cells of the first column among `names` that `table` has, or empty strings."""
    present = [name for name in names if len(table.find_columns(name)) == 1]
    texts = table.get_texts(present[0]) if present else np.full(len(table), "", object)
    return np.array(["" if text in ZERO_MARKS else text.removesuffix(".0") for text in texts], object)


def _apply_label_row(table: RawTable, column: str) -> RawTable:
    """Rename the column whose label in the second header row is `column`, unless a column has that name."""
    if table.find_columns(column):
        return table
    pairs = zip(table.header, table.texts[table.codes[0]], strict=True)
    return replace(
        table, header=[label if normalize_header(label) == normalize_header(column) else code for code, label in pairs]
    )


def _join_codes(table: RawTable) -> np.ndarray:
    municipality_codes, local_codes = (_get_optional_texts(table, (name,)) for name in SPLIT_CODE_COLUMNS)
    levels, town_digits = _get_optional_texts(table, LEVEL_COLUMNS), TOWN_DIGITS - MUNICIPALITY_DIGITS
    # Once a spreadsheet has dropped the zeros, only the level distinguishes the subarea 001001 from the town 1001.
    has_leading_zeros = any(code.startswith("0") for code in local_codes)
    subarea_mask = (levels == ("4" if "4" in levels else "3")) & (not has_leading_zeros)
    codes = []
    for municipality, code, part in zip(municipality_codes, local_codes, subarea_mask, strict=True):
        digits = SUBAREA_DIGITS - MUNICIPALITY_DIGITS if part or len(code) > town_digits else town_digits
        codes.append(
            restore_leading_zero(municipality) + (code and code.zfill(digits)) if municipality.isdecimal() else ""
        )
    return np.array(codes, object)


def _add_links(areas: list[Area], table: RawTable) -> Iterator[Area]:
    """Yield `areas` with the full codes of their receiving and source areas."""
    links = list(
        zip(
            areas,
            _get_optional_texts(table, ADDED_TO_COLUMNS),
            _get_optional_texts(table, ADDED_FROM_COLUMNS),
            strict=True,
        )
    )
    involved = {area.code for area, *cells in links if area.is_flagged or area.is_suppressed or any(cells)}
    widths = [digits - MUNICIPALITY_DIGITS for digits in (TOWN_DIGITS, SUBAREA_DIGITS)]

    def expand_codes(area: Area, cell: str) -> Iterator[str]:
        """A link omits the municipality's digits, and may have lost its leading zeros."""
        for link in filter(None, (part.strip() for part in cell.split(";"))):
            candidates = [area.code[:MUNICIPALITY_DIGITS] + link.zfill(width) for width in widths if len(link) <= width]
            candidates = candidates or [restore_leading_zero(link)]
            yield next((code for code in candidates if code in involved and code != area.code), candidates[0])

    for area, added_to, added_from in links:
        yield replace(area, added_to=(*expand_codes(area, added_to),), added_from=(*expand_codes(area, added_from),))

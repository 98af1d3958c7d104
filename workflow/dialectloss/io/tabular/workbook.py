"""Reader for the sheets of a workbook."""

import io
import shutil
import zipfile
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum, ZipError

from dialectloss.config.values import TableFormat
from dialectloss.core.errors import format_list
from dialectloss.io.tabular.cells import ParseError
from dialectloss.io.tabular.sheet import PREVIEW_ROW_COUNT, Row, Sheet, format_cell
from dialectloss.io.tabular.workbook_xml import (
    CellOverrides,
    MergedRanges,
    find_outermost_cells,
    find_uncomputed_formulas,
    scan_ods_sheet,
)


def read_workbook_sheets(
    path: Path, file_format: TableFormat, select_names: Callable[[dict[str, bool]], list[str]]
) -> list[Sheet]:
    """Read the sheets of the workbook `path` that `select_names` picks from a mapping of name to "is hidden"."""
    try:
        with _open_workbook(path) as workbook:
            is_hidden = {sheet.name: sheet.visible != SheetVisibleEnum.Visible for sheet in workbook.sheets_metadata}
            return [_read_sheet(workbook, path, name, is_hidden[name], file_format) for name in select_names(is_hidden)]
    except (CalamineError, zipfile.BadZipFile) as error:
        remedy = "Open it in a spreadsheet and save it again as .xlsx, with no password."
        raise ParseError(f"This workbook cannot be opened ({error}).", remedy) from error


def _open_workbook(path: Path) -> CalamineWorkbook:
    try:
        return CalamineWorkbook.from_path(path)
    except ZipError:
        # calamine rejects an archive whose local and central headers differ, which spreadsheets accept.
        buffer = io.BytesIO()
        with zipfile.ZipFile(path) as original, zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as copy:
            for name in original.namelist():
                with original.open(name) as source, copy.open(name, "w") as target:
                    shutil.copyfileobj(source, target)
        return CalamineWorkbook.from_filelike(io.BytesIO(buffer.getvalue()))


def _read_sheet(workbook: CalamineWorkbook, path: Path, name: str, is_hidden: bool, file_format: TableFormat) -> Sheet:
    is_ods, is_xlsx = path.suffix.lower() == ".ods", path.suffix.lower() in (".xlsx", ".xlsm")
    try:
        cells = workbook.get_sheet_by_name(name, load_merged_cells=not is_ods)
    except CalamineError as error:
        if "Cell limit" not in str(error) or not is_xlsx:
            raise
        message = f"The sheet {name} reaches as far as the cell {format_list(find_outermost_cells(path, name))}."
        raise ParseError(message, "Delete any stray cell that lies far outside the table.") from error
    overrides, merged_ranges = scan_ods_sheet(path, name) if is_ods else ({}, cells.merged_cell_ranges)

    def iter_all_rows() -> Iterator[Row]:
        # A generator, so that only the sheets that are used get scanned for formulas.
        all_overrides = find_uncomputed_formulas(path, name) if is_xlsx else overrides
        yield from _iter_rows(cells, file_format, all_overrides, merged_ranges)

    preview = list(islice(_iter_rows(cells, file_format, overrides, merged_ranges), PREVIEW_ROW_COUNT))
    return Sheet(preview, iter_all_rows(), f"sheet {name}", name, is_hidden, column_offset=(cells.start or (0, 0))[1])


def _iter_rows(
    sheet: CalamineSheet, file_format: TableFormat, overrides: CellOverrides, merged_ranges: MergedRanges
) -> Iterator[Row]:
    if sheet.start is None:
        return
    column_offset = sheet.start[1]
    # The cache is typed, because True and 1.0 would otherwise share an entry.
    format_value = lru_cache(maxsize=4096, typed=True)(partial(format_cell, decimal=file_format.decimal))
    # A vertically merged cell, such as a district's, applies to each of its rows.
    merged_columns: dict[int, list[int]] = {}
    for (top, left), (bottom, _) in merged_ranges:
        for row_index in range(top + 1, min(bottom, sheet.total_height) + 1):
            merged_columns.setdefault(row_index, []).append(left - column_offset)
    previous_row: Row = []
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for row_index, values in enumerate(rows):
        try:
            row = list(map(format_value, values))
        except TypeError:  # a CellError, such as #REF!, is not hashable
            row = [value.value if isinstance(value, CellError) else format_value(value) for value in values]
        for column, text in overrides.get(row_index, {}).items():
            if 0 <= column - column_offset < len(row):
                row[column - column_offset] = text
        for column in merged_columns.get(row_index, ()):
            if 0 <= column < len(previous_row):
                row[column] = previous_row[column]
        yield row
        previous_row = row

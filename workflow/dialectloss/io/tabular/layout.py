"""Conversion of one sheet to a RawTable, in either orientation."""

import csv
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice, zip_longest

import numpy as np
import pandas as pd

from dialectloss.config.values import TableFile, TableFormat
from dialectloss.core.errors import ValidationReport
from dialectloss.io import limits
from dialectloss.io.tabular.cells import ParseError, clean_text, normalize_header, parse_boolean
from dialectloss.io.tabular.delimited import STRAY_QUOTE_REMEDY, spans_rows
from dialectloss.io.tabular.header import ColumnProfiles, Header, count_key_matches, find_header
from dialectloss.io.tabular.raw_table import MAX_REPORTED_ERRORS, RawTable
from dialectloss.io.tabular.read_log import ReadLog
from dialectloss.io.tabular.sheet import PREVIEW_ROW_COUNT, Row, Sheet, count_filled_cells, format_column_letters

# The header of a transposed table is within this many columns.
MAX_HEADER_COLUMNS = 3


@dataclass(frozen=True)
class Layout:
    """A sheet with its header and orientation.

    Attributes
    ----------
    origin
        The file's name in messages, with the sheet's name if several are read.
    preview
        The first rows, after any transposition. If `is_transposed`, they and `header` cover only the first columns.
    title_row_count
        The number of rows above a transposed table.
    """

    origin: str
    sheet: Sheet
    keys: set[str]
    header: Header
    preview: list[Row]
    is_transposed: bool = False
    title_row_count: int = 0

    @cached_property
    def profiles(self) -> ColumnProfiles:
        names = zip(self.header.titles, self.header.aliases, strict=True)
        is_key = [not self.keys.isdisjoint(map(normalize_header, (title, *aliases))) for title, aliases in names]
        return ColumnProfiles(self.preview[self.header.end :], np.flatnonzero(is_key).tolist())


def detect_layout(origin: str, sheet: Sheet, file_format: TableFormat, keys: set[str]) -> Layout:
    """Find the orientation and header of `sheet` from the normalized column names `keys`."""
    # Census tables and claims have fixed layouts.
    is_transposed = file_format.transposed if isinstance(file_format, TableFile) else False
    if is_transposed is None:
        column_key_count = count_key_matches(islice(_transpose(sheet.preview), MAX_HEADER_COLUMNS), keys)
        is_transposed = column_key_count > max(count_key_matches(sheet.preview, keys), 1)
    if is_transposed:
        title_row_count = _count_title_rows(sheet.preview, keys)
        rows = [row for row in sheet.preview[title_row_count:] if any(row)]
        preview = list(islice(_transpose(rows), PREVIEW_ROW_COUNT))
        return Layout(origin, sheet, keys, _find_header(preview, keys, file_format), preview, True, title_row_count)
    preview, header = sheet.preview, _find_header(sheet.preview, keys, file_format, sheet)
    widths = {len(row) for row in preview[header.end :] if row and row[-1]}
    if sheet.delimiter in (" ", "\t") and widths and widths == {len(preview[header.start]) + 1}:
        # R's write.table gives the column of row names no cell in the header.
        header = replace(header, titles=["", *header.titles], aliases=[(), *header.aliases])
    return Layout(origin, sheet, keys, header, preview)


def create_headerless_layout(origin: str, sheet: Sheet) -> Layout:
    """Treat every row of `sheet` as data, padded to the longest, under the titles A, B and so on."""
    rows = list(_iter_checked_rows(sheet.rows))
    width = max(map(len, rows), default=0)
    _check_cell_count(len(rows) * width, limits.MAX_LONG_CELLS)
    titles = [format_column_letters(sheet.column_offset + index) for index in range(width)]
    padded = replace(sheet, rows=(row + [""] * (width - len(row)) for row in rows))
    return Layout(origin, padded, set(), Header(0, 0, titles, [()] * width), sheet.preview)


def parse_sheet(
    layout: Layout, file_format: TableFormat, report: ValidationReport, log: ReadLog, max_rows: int, max_cells: int
) -> RawTable:
    """Read all rows of `layout.sheet`, up to `max_rows` and `max_cells`. Skipped rows are recorded in `log`."""
    sheet, header, origin, rows = layout.sheet, layout.header, layout.origin, _iter_checked_rows(layout.sheet.rows)
    offset = sheet.column_offset if layout.is_transposed else 0
    if layout.is_transposed:
        title_rows = enumerate(islice(rows, layout.title_row_count), 1)
        log.add_skipped_rows(origin, (number for number, row in title_rows if any(row)), "above the table")
        all_rows = _collect_rows(rows, layout, max_cells)
        header = _find_header(list(islice(_transpose(all_rows), PREVIEW_ROW_COUNT)), layout.keys, file_format)
        rows = _transpose(all_rows)
    if not header.titles:
        raise ParseError("The file is empty.", "It needs a header row, and the data below it.")
    for number, row in enumerate(islice(rows, header.start), offset + 1):
        if layout.profiles.resembles_data(row):
            message = f"Row {number} looks like data, but it is above the header in row {header.start + 1}."
            raise ParseError(message, "Move it below the header, or remove it.")
        log.add_skipped_rows(origin, [number] * any(row), "above the header", layout.is_transposed)

    width, header_rows = len(header.titles), list(islice(rows, header.end - header.start))
    text_codes: dict[str, int] = defaultdict(count().__next__)
    codes, row_numbers, ragged_count = array("i"), array("i"), 0
    for number, row in enumerate(rows, offset + header.end + 1):
        if not any(row):
            continue
        if row in header_rows:
            log.add_skipped_rows(origin, [number], "a repeat of the header", layout.is_transposed)
        elif len(row) != width and (len(row) < width or clean_text("".join(row[width:]))):
            if clean_text("".join(row)) and (ragged_count := ragged_count + 1) <= MAX_REPORTED_ERRORS:
                report.add_error(origin, *_explain_ragged_row(row, number, width, len(header_rows[0]), layout), number)
        else:
            codes.fromlist([text_codes[cell] for cell in (row if len(row) == width else row[:width])])
            row_numbers.append(number)
            if len(row_numbers) > max_rows:
                raise limits.RowLimitError
            _check_cell_count(len(codes), max_cells)
    for cell, code in text_codes.items() if sheet.delimiter and not layout.is_transposed else ():
        if ("\n" in cell or "\r" in cell) and spans_rows(cell, str(sheet.delimiter), width):
            message = (
                "A quotation mark opens here and closes in a later line, which joins the rows between in one cell."
            )
            report.add_error(origin, message, STRAY_QUOTE_REMEDY, row_numbers[codes.index(code) // width])
            break

    cleaned_codes, texts = pd.factorize(np.array([clean_text(text) for text in text_codes], object))
    grid = cleaned_codes.astype(np.int32)[np.frombuffer(codes, np.intc)].reshape(-1, width)
    table = RawTable(
        origin,
        file_format,
        header.titles,
        header.aliases,
        texts,
        grid,
        np.frombuffer(row_numbers, np.intc),
        report,
        log,
        sheet_name=sheet.name,
        delimiter=sheet.delimiter,
        detected_encoding=sheet.detected_encoding,
        is_transposed=layout.is_transposed,
        possible_label_row=offset + header.end + 1 if header.may_continue else None,
    ).select_rows((texts != "")[grid].any(axis=1))
    position = f"header in row {header.start + 1}" + f" to {header.end}" * (header.end > header.start + 1)
    position = position if header.end else "no column names needed"
    log.parts.append(
        f"{origin}: {len(table):,} rows ({sheet.description}, {'transposed' if layout.is_transposed else position})"
    )
    return table


def _find_header(rows: list[Row], keys: set[str], file_format: TableFormat, sheet: Sheet | None = None) -> Header:
    has_two_rows = file_format.second_header if isinstance(file_format, TableFile) else False
    return find_header(rows, keys, has_two_rows, sheet.column_labels if sheet else ())


def _check_cell_count(cell_count: int, max_cells: int) -> None:
    if cell_count > max_cells:
        raise ParseError(f"The table is past the limit of {limits.MAX_ANSWERS:,} answers.", limits.REMEDY)


def _iter_checked_rows(rows: Iterator[Row]) -> Iterator[Row]:
    number = 0
    try:
        for number, row in enumerate(rows, 1):  # noqa: B007
            yield row
    except csv.Error as error:
        raise ParseError(f"From row {number + 1} on, the file cannot be read ({error}).", STRAY_QUOTE_REMEDY) from error


def _transpose(rows: list[Row]) -> Iterator[Row]:
    return map(list, zip_longest(*rows, fillvalue=""))


def _count_title_rows(rows: list[Row], keys: set[str]) -> int:
    """Return the number of leading `rows` that are mostly empty, and hold no key, answer or repeated value."""
    max_width = max(map(count_filled_cells, rows), default=0)
    for index, row in enumerate(rows):
        cells = list(filter(None, row))
        has_answers = len(set(cells)) < len(cells) or any(parse_boolean(cell) is not None for cell in cells)
        if len(cells) > 1 and (2 * len(cells) > max_width or has_answers or count_key_matches([row], keys)):
            return index
    return 0


def _collect_rows(rows: Iterator[Row], layout: Layout, max_cells: int) -> list[Row]:
    """Return the non-empty `rows` of a transposed table, which must have equal lengths."""
    collected: list[Row] = []
    delimiter = layout.sheet.delimiter
    for number, row in enumerate(rows, layout.title_row_count + 1):
        if not any(row):
            continue
        collected.append(list(map(sys.intern, row)))
        if delimiter and any(spans_rows(cell, delimiter, len(row)) for cell in set(row) if len(cell) > 2):
            raise ParseError(f"A quotation mark in row {number} closes only in a later line.", STRAY_QUOTE_REMEDY)
        if len(row) != len(collected[0]):
            message = f"Row {number} has {len(row)} cells, but the table's first row has {len(collected[0])}."
            raise ParseError(message, "Give each row a cell for each column.")
        _check_cell_count(len(collected) * len(row), max_cells)
    return collected


def _explain_ragged_row(row: Row, number: int, width: int, header_length: int, layout: Layout) -> tuple[str, str]:
    """Return the message and remedy for a `row` that does not fit `width` names in `header_length` header cells."""
    sheet = layout.sheet
    if layout.is_transposed:
        return "A row at the foot of the table has values but no name.", "Name it, or remove it."
    if width < len(row) <= header_length:
        letters = format_column_letters(sheet.column_offset + max(i for i, cell in enumerate(row) if clean_text(cell)))
        cell = f"The cell {letters}{number}" + (f" of the sheet {sheet.name}" if sheet.name else "")
        remedy = "Name the column, or empty the cell. If the header has two rows, set `second_header: true`."
        return f"{cell} is filled, but its column has no name.", remedy
    message = f"The header has {width} cells, but this row has {len(row)}."
    if any("\n" in cell or "\r" in cell for cell in row):
        return f"{message} A quotation mark in it closes only in a later line.", STRAY_QUOTE_REMEDY
    if sheet.delimiter == " ":
        return message, "Where spaces separate the cells, write NA for an empty one, and quote one with a space."
    return message, "Give each row a cell per column, put quotes around a value such as 1,234, and remove any note."

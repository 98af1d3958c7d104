"""The entry point for reading a table from one or more files or sheets."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from dialectloss.config.values import TableFile, TableFormat, split_key_columns
from dialectloss.core.errors import ValidationReport
from dialectloss.io import limits
from dialectloss.io.tabular.cells import ABSENT_CELL, ParseError, clean_text, normalize_header
from dialectloss.io.tabular.concatenation import concatenate_tables, get_part_name, report_copies
from dialectloss.io.tabular.encoding import ENCODING_REMEDY
from dialectloss.io.tabular.filters import filter_rows
from dialectloss.io.tabular.layout import create_headerless_layout, detect_layout, parse_sheet
from dialectloss.io.tabular.raw_table import RawTable
from dialectloss.io.tabular.read_log import ReadLog
from dialectloss.io.tabular.sheet_selection import (
    create_ambiguity_error,
    has_one_unit_each,
    open_sheets,
    select_layouts,
)
from dialectloss.io.tabular.source import DataSource, expand_pattern, resolve_file


def read_table(
    source: DataSource,
    file: str,
    file_format: TableFormat,
    required_columns: Sequence[str | None],
    report: ValidationReport,
    max_rows: int = limits.MAX_ANSWERS,
    max_cells: int = limits.MAX_FILE_BYTES,
    *,
    unit_column: str | None = None,
    id_column: str | None = None,
    apply_where: bool = True,
    has_header: bool = True,
) -> RawTable | None:
    """Read the table `file`, which may be a pattern, and add its ReadLog to `report.sources`.

    Parameters
    ----------
    required_columns
        The columns that the config names. They locate the header, and each absent one is reported. None is skipped.
    max_rows, max_cells
        Limits over all parts of the table.
    unit_column
        A required column that may be absent if each file or sheet is named after its unit.
    id_column
        A required column that, like `unit_column`, may be an unnamed first column.
    apply_where
        Whether to drop the rows that do not pass `file_format.where`.
    has_header
        If false, every row is data, and the columns are titled A, B and so on.

    Returns
    -------
    The table, or None if it cannot be read. The cause is then in `report`.
    """
    names = [name for name in required_columns if name]
    keys = {normalize_header(column) for name in names for column in (name, *split_key_columns(name))}
    log, files = ReadLog(file), []
    tables: list[RawTable] = []
    remaining_rows, remaining_cells = max_rows, max_cells
    with _report_errors(file, report, max_rows):
        files = expand_pattern(source, file)
    for name in files:
        with _report_errors(name, report, max_rows):
            sheets = open_sheets(name, resolve_file(source, name), file_format, keys, log)
            layouts = [
                detect_layout(name, sheet, file_format, keys) if has_header else create_headerless_layout(name, sheet)
                for sheet in sheets
            ]
            layouts, parts = select_layouts(name, layouts, file_format, id_column, log), []
            for layout in layouts:
                layout = replace(layout, origin=f"{name}, sheet {layout.sheet.name}") if len(layouts) > 1 else layout
                part = parse_sheet(layout, file_format, report, log, remaining_rows, remaining_cells)
                remaining_rows, remaining_cells = remaining_rows - len(part), remaining_cells - part.codes.size
                parts += [part] if len(part) else []
            if len(parts) > 1 and not file_format.sheet and not has_one_unit_each(parts, unit_column):
                raise create_ambiguity_error(layouts)
            tables += parts
            continue
        return None
    if not tables:
        if files:
            remedy = "Check that it is the right file and sheet."
            report.add_error(file, "The table has no usable row below its header.", remedy)
        return None

    if len(tables) > 1:
        report_copies(tables)
    is_named_part = len(tables) > 1 or "*" in file
    tables = [_add_implicit_columns(table, names, unit_column, id_column, is_named_part) for table in tables]
    if not all([table.require_columns(*names) for table in tables]) and len(tables) > 1:
        return None
    table = tables[0] if len(tables) == 1 else concatenate_tables(file, tables)
    _register_columns(table)
    report.sources.append(log)
    if apply_where and file_format.where:
        table = filter_rows(table, file_format.where, "where", getattr(file_format, "birth_year", None))
    return table if len(table) else None


def inspect_tables(
    source: DataSource, file: str, report: ValidationReport, column_hints: Sequence[str] = ()
) -> list[RawTable]:
    """Read each visible, non-empty sheet of `file` as a table of its own, with no config.

    `column_hints` are likely column names, which help to find the header and orientation. Errors go to `report`.
    """
    file_format, keys = TableFile(file=file), set(map(normalize_header, column_hints))
    tables, sheets = [], []
    with _report_errors(file, report, limits.MAX_ANSWERS):
        sheets = open_sheets(file, resolve_file(source, file), file_format, keys, ReadLog(file))
    for sheet in sheets:
        if any(map(any, sheet.preview)) and not sheet.is_hidden:
            with _report_errors(file, report, limits.MAX_ANSWERS):
                layout = detect_layout(file, sheet, file_format, keys)
                table = parse_sheet(
                    layout, file_format, report, ReadLog(file), limits.MAX_ANSWERS, limits.MAX_LONG_CELLS
                )
                tables += [table] if len(table) else []
    return tables


@contextmanager
def _report_errors(file: str, report: ValidationReport, max_rows: int) -> Iterator[None]:
    """Convert an exception from reading `file` to a problem in `report`."""
    try:
        yield
    except limits.RowLimitError:
        report.add_error(file, f"The table is past the limit of {max_rows:,} rows.", limits.REMEDY)
    except ParseError as error:
        report.add_error(file, str(error), error.remedy)
    except UnicodeError as error:
        report.add_error(file, f"The text cannot be decoded ({error}).", ENCODING_REMEDY)
    except (OSError, zipfile.BadZipFile) as error:
        report.add_error(file, f"The file cannot be read ({error}).", "Open it in a spreadsheet and save it again.")


def _add_implicit_columns(
    table: RawTable, names: list[str], unit_column: str | None, id_column: str | None, is_named_part: bool
) -> RawTable:
    """Add those of `names` that the header leaves implicit: the part's name, an unnamed column, composite keys."""
    if any(table.find_columns(name) for name in names if not clean_text(name).isascii()):
        table = replace(table, detected_encoding=None)  # the config's own spelling confirms the encoding
    if is_named_part and unit_column and not table.find_columns(unit_column) and " + " not in unit_column:
        table = table.append_column(unit_column, [clean_text(get_part_name(table))], np.zeros(len(table), int))
    absent = [name for name in (unit_column, id_column) if name and not table.find_columns(split_key_columns(name)[0])]
    if len(absent) == 1 and not table.header[0]:
        cells = table.texts[table.codes[:, 0]].tolist()
        is_row_number = any(cells == [str(start + index) for index in range(len(cells))] for start in (0, 1))
        if any(cells) and not (is_row_number and absent[0] == unit_column):
            table = replace(table, header=[absent[0], *table.header[1:]])
    for name in names:
        if len(parts := split_key_columns(name)) > 1 and not table.find_columns(name) and table.require_columns(*parts):
            table = table.append_composite_key(name)
    return table


def _register_columns(table: RawTable) -> None:
    """Start tracking which columns of the assembled `table` are read."""
    log, is_filled = table.log, ~np.isin(table.texts, ["", ABSENT_CELL])
    log.used_columns.clear()
    for index, title in enumerate(table.header):
        if title:
            log.columns[index] = title
        elif is_filled[table.codes[:, index]].any():
            log.columns[index], log.column_reasons[index] = f"number {index + 1}", "no name"

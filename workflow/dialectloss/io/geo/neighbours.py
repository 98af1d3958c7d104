"""Reads a table of neighbours: a list of pairs, an adjacency list, or an adjacency matrix."""

import re

import numpy as np

from dialectloss.config.geography import NeighboursConfig
from dialectloss.core.errors import ValidationReport, format_list
from dialectloss.io.tabular.cells import ParseError, parse_boolean, parse_number
from dialectloss.io.tabular.columns import IdIndex
from dialectloss.io.tabular.raw_table import RawTable
from dialectloss.io.tabular.source import DataSource
from dialectloss.io.tabular.table import read_table

LIST_SEPARATORS = (r"[,;、/|\n]", r"\s")


def read_neighbour_pairs(
    spec: NeighboursConfig, source: DataSource, units: IdIndex, report: ValidationReport
) -> np.ndarray | None:
    """Read the table `spec` as pairs of indices into `units`, with shape (pairs, 2), or None if it is unreadable.

    Unless `spec` names columns, a header is optional: leading rows that name no unit are skipped.
    """
    has_header = bool(spec.unit_a or spec.unit_b or spec.where or spec.transposed)
    table = read_table(source, spec.file, spec, [spec.unit_a, spec.unit_b], report, has_header=has_header)
    if table is None:
        return None
    is_unit = np.array([bool(_split_ids(text, units)) for text in table.texts])[table.codes]
    if not has_header:
        if (matrix_pairs := _read_matrix(table, is_unit, units)) is not None:
            return matrix_pairs
        is_heading = _find_heading_rows(table, is_unit)
        table, is_unit = table.drop_rows(is_heading, "a header or title"), is_unit[~is_heading]
    columns = _select_columns(table, spec, is_unit)
    if len(columns) < 2:
        table.add_error("The table has only one column.", "Give two columns of unit ids, with a pair in each row.")
        return None
    origins = units.read_indices(table, columns[0])
    pairs = np.vstack([_read_column_pairs(table, name, origins, units) for name in columns[1:]])
    if len(columns) > 2 and not _is_adjacency_list(table, columns, origins, pairs):
        message = f"It is unclear whether the ids in the columns {format_list(columns[2:])} are further neighbours."
        remedy = "Give one pair in each row, or name the two columns of a pair as `neighbours.unit_a` and `unit_b`."
        table.add_error(message, remedy)
    return pairs


def _split_ids(text: str, units: IdIndex) -> list[str]:
    """Return the unit ids in the cell `text`: itself, or the items of a list. Empty if any is unknown."""
    for items in ([text], *(re.split(separator, text) for separator in LIST_SEPARATORS)):
        ids = [item.strip() for item in items if item.strip()]
        if ids and all(units.find_index(item) >= 0 or units.is_excluded(item) for item in ids):
            return ids
    return []


def _find_heading_rows(table: RawTable, is_unit: np.ndarray) -> np.ndarray:
    """Mask the rows of each file or sheet that come before its first unit id. None do if it has no id."""
    origins = np.zeros(len(table)) if table.origins is None else table.origins
    is_heading = np.zeros(len(table), bool)
    for origin in set(origins):
        rows = np.flatnonzero(origins == origin)
        is_heading[rows[: is_unit[rows].any(axis=1).argmax()]] = True
    return is_heading


def _select_columns(table: RawTable, spec: NeighboursConfig, is_unit: np.ndarray) -> list[str]:
    """Return the column of units, and the columns of their neighbours."""
    others = table.list_other_columns(filter(None, [spec.unit_a, spec.unit_b]))
    if spec.unit_a and spec.unit_b:
        return [spec.unit_a, spec.unit_b]
    is_filled = ~np.array([table.is_missing(text) for text in table.texts])[table.codes]
    id_columns = [
        title
        for index, title in enumerate(table.header)
        if title in others and 2 * is_unit[:, index].sum() > is_filled[:, index].sum()
    ]
    named = [name for name in (spec.unit_a, spec.unit_b) if name]
    columns = [*named, *id_columns] if len(named) + len(id_columns) > 1 else [*named, *others][:2]
    if len(columns) > 2 and len(set(table.codes[:, table.find_columns(columns[0])[0]])) < len(table):
        # A unit has several rows, so these are pairs. Further numbers are weights or distances that resemble ids.
        columns = columns[:2] + [name for name in columns[2:] if not _is_numeric(table, name)]
    table.log_skipped_columns(others, "no ids of neighbours")
    return columns


def _is_numeric(table: RawTable, name: str) -> bool:
    texts = table.texts[np.unique(table.codes[:, table.find_columns(name)[0]])]
    return all(table.is_missing(text) or parse_number(text) is not None for text in texts)


def _read_column_pairs(table: RawTable, name: str, origins: np.ndarray, units: IdIndex) -> np.ndarray:
    """Pair each row's unit in `origins` with the ids in its cell of the column `name`. An empty cell gives none."""
    neighbour_lists: list[list[int]] = [[]]

    def parse(text: str) -> int:
        if not (ids := _split_ids(text, units)) and table.is_missing(text):
            return 0
        neighbour_lists.append([units.require_index(item) for item in ids or [text]])
        return len(neighbour_lists) - 1

    row_lists = [neighbour_lists[index] for index in table.parse_column(name, parse, 0, np.int32)]
    rows = list(zip(origins.tolist(), row_lists, strict=True))
    is_loop = np.array([origin >= 0 and origin in neighbours for origin, neighbours in rows], bool)
    table.add_row_errors(is_loop, name, "{} is paired with itself.", "Remove the row.")
    pairs = np.array([(origin, neighbour) for origin, neighbours in rows for neighbour in neighbours], int).reshape(
        -1, 2
    )
    return pairs[(pairs >= 0).all(axis=1)]


def _is_adjacency_list(table: RawTable, columns: list[str], origins: np.ndarray, pairs: np.ndarray) -> bool:
    """Return whether each unit has one row, and `pairs` are symmetric or the rows have different lengths."""
    known = origins[origins >= 0]
    is_symmetric = set(map(tuple, pairs)) == set(map(tuple, pairs[:, ::-1]))
    is_ragged = any(map(table.is_missing, table.get_texts(columns[-1])))
    return len(set(known)) == len(known) and (is_symmetric or is_ragged)


def _read_matrix(table: RawTable, is_unit: np.ndarray, units: IdIndex) -> np.ndarray | None:
    """Read `table` as a matrix if a row has at least three ids and it is square below that row; else return None."""
    header_index = int(is_unit.any(axis=1).argmax())
    column_ids = [text for text in table.texts[table.codes[header_index]] if text]
    row_count = len(table) - header_index - 1
    if row_count < 3 or not {len(column_ids) - row_count, len(table.header) - row_count} <= {0, 1}:
        return None
    body = np.s_[header_index + 1 :, -row_count:]
    is_entry = np.array([_parse_entry(text, table) is not None for text in table.texts])[table.codes[body]]
    if is_entry.mean() <= 0.5 or (is_unit[body] & ~is_entry).any():
        return None
    if 2 * is_unit[header_index].sum() <= row_count or len(set(column_ids[-row_count:])) < row_count:
        return None
    try:
        targets = np.array([units.require_index(text) for text in column_ids[-row_count:]])
    except ParseError as error:
        table.add_error(str(error), error.remedy, int(table.row_numbers[header_index]))
        return np.empty((0, 2), int)
    table = table.drop_rows(np.arange(len(table)) < header_index, "a title").take_rows(np.arange(1, row_count + 1))
    origins = units.read_indices(table, table.header[0]) if len(table.header) > row_count else targets

    def parse(text: str) -> bool:
        if (is_adjacent := _parse_entry(text, table)) is None:
            raise ParseError(f"{text!r} is not 1 or 0.", "In a matrix, write 1 for each pair of neighbours.")
        return is_adjacent

    matrix = np.column_stack([table.parse_column(name, parse, False, bool) for name in table.header[-row_count:]])
    rows, columns = np.nonzero(matrix)
    pairs = np.column_stack([origins[rows], targets[columns]])
    return pairs[(pairs >= 0).all(axis=1)]


def _parse_entry(text: str, table: RawTable) -> bool | None:
    return False if table.is_missing(text) or text == "-" else parse_boolean(text)

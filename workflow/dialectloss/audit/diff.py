"""Differences between two tables, or between two JSON values, as lines for the reviewer."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dialectloss.results.schemas import TABLE_SCHEMAS

# Tables keep ten significant digits, and a z-score that is recomputed from them loses a few.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 2e-9, 1e-6


def get_key_columns(name: str, table: pd.DataFrame) -> list[str]:
    """Return the columns of `table` that identify a row of the results table `name`."""
    return [key for key in TABLE_SCHEMAS[name].keys if key in table]


def index_by_keys(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Index `table` by a unique label for each row: its values in the columns `keys`, or else its line number."""
    if not keys:
        return table.set_axis([f"row {line}" for line in range(2, len(table) + 2)])
    key_values = zip(*(table[key].fillna("").astype(str) for key in keys), strict=True)
    labels = pd.Series([" ".join(filter(None, values)) for values in key_values], dtype=str)
    occurrence = labels.groupby(labels).cumcount()
    return table.set_axis(pd.Index(labels.where(occurrence == 0, labels + " #" + (occurrence + 1).astype(str))))


def diff_tables(actual: pd.DataFrame, expected: pd.DataFrame, source: str, keys: Sequence[str]) -> Iterator[str]:
    """Describe each row and cell in which `actual` differs from `expected`. Extra columns of `actual` are ignored.

    Parameters
    ----------
    source
        Where `expected` came from, as the subject of "gives".
    keys
        The columns by which rows are matched. With none, they are matched by position.
    """
    actual, expected = index_by_keys(actual, keys), index_by_keys(expected, keys)
    yield from (f"{row} is missing, which {source} gives" for row in expected.index.difference(actual.index))
    yield from (f"{row} is there, which {source} does not give" for row in actual.index.difference(expected.index))
    rows = expected.index.intersection(actual.index)
    for column in expected:
        if column not in actual:
            yield f"the column {column} is missing"
            continue
        actual_cells, expected_cells = actual.loc[rows, column], expected.loc[rows, column]
        for row in rows[~_are_equal(actual_cells, expected_cells)]:
            actual_text, expected_text = _format_cell(actual_cells[row]), _format_cell(expected_cells[row])
            yield f"{row}, {column} is {actual_text}, but {source} gives {expected_text}"


def _are_equal(actual: pd.Series, expected: pd.Series) -> np.ndarray:
    is_equal = (actual.astype(object).fillna("") == expected.astype(object).fillna("")).to_numpy(bool)
    if pd.api.types.is_numeric_dtype(expected):
        numbers = pd.to_numeric(actual, errors="coerce").to_numpy(float)
        return is_equal | np.isclose(numbers, expected.to_numpy(float), RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE)
    return is_equal


def _format_cell(value: object) -> str:
    return "empty" if pd.isna(value) or value == "" else f"{value:.10g}" if isinstance(value, float) else str(value)


def diff_json(actual: Any, expected: Any, source: str) -> Iterator[str]:
    """Describe each leaf in which `actual` differs from `expected`, which `source` gives. A null counts as absent."""
    actual_leaves, expected_leaves = dict(_iter_leaves(actual, ())), dict(_iter_leaves(expected, ()))
    for key in expected_leaves | actual_leaves:
        actual_value, expected_value = actual_leaves.get(key, "missing"), expected_leaves.get(key, "nothing")
        if isinstance(actual_value, int | float) and isinstance(expected_value, int | float):
            is_equal = bool(np.isclose(actual_value, expected_value, 1e-8, ABSOLUTE_TOLERANCE))
        else:
            is_equal = actual_value == expected_value
        if not is_equal:
            yield f"{key} is {actual_value}, but {source} gives {expected_value}"


def _iter_leaves(tree: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, dict | list):
        for key, subtree in tree.items() if isinstance(tree, dict) else enumerate(tree, 1):
            yield from _iter_leaves(subtree, (*path, str(key)))
    elif not pd.isna(tree) and tree != "":  # a CSV file does not tell an empty text from a null
        yield ".".join(path), tree

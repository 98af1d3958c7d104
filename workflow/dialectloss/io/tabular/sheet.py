"""The common representation of every file format: rows of text."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

PREVIEW_ROW_COUNT = 50
type Row = list[str]


@dataclass(frozen=True)
class Sheet:
    """A text file, a data frame or one sheet of a workbook.

    Attributes
    ----------
    preview
        The first PREVIEW_ROW_COUNT rows, from which the layout is inferred.
    rows
        All rows. It can be iterated once.
    description
        How the sheet is read, such as "UTF-8, commas".
    name
        The name of a workbook's sheet or of an R object.
    column_offset
        The number of empty columns before the first cell of each row.
    detected_encoding
        The encoding, if it was inferred statistically and may be wrong.
    column_labels
        A second name for each column.
    """

    preview: list[Row]
    rows: Iterator[Row]
    description: str
    name: str | None = None
    is_hidden: bool = False
    column_offset: int = 0
    delimiter: str | None = None
    detected_encoding: str | None = None
    column_labels: Sequence[str] = ()


def count_filled_cells(row: Row) -> int:
    """Return the number of non-empty cells in `row`."""
    return len(row) - row.count("")


def format_cell(value: Any, decimal: str | None) -> str:
    """Return the text that a user would type for the typed `value`, with the decimal mark `decimal`."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else str(value).replace(".", decimal or ".")
    return value.date().isoformat() if isinstance(value, datetime.datetime) else str(value)


def format_column_letters(index: int) -> str:
    """Return the spreadsheet name (A, B, ..., Z, AA) of the 0-based column `index`."""
    return (format_column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)

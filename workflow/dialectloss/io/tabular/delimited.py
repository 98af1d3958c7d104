"""Reader for text files delimited by commas, tabs, semicolons, bars or spaces."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dialectloss.config.values import TableFormat
from dialectloss.io.tabular.cells import ParseError
from dialectloss.io.tabular.encoding import detect_encoding
from dialectloss.io.tabular.header import count_key_matches
from dialectloss.io.tabular.sheet import PREVIEW_ROW_COUNT, Row, Sheet, count_filled_cells

DELIMITERS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
STRAY_QUOTE_REMEDY = "Close or remove the stray quotation mark, or save the file again from a spreadsheet."
# Zip, gzip, 7-Zip, RAR, xz, Parquet, Arrow, PDF, OLE and SQLite.
BINARY_SIGNATURES: tuple[bytes, ...] = (b"PK\3\4", b"\x1f\x8b", b"7z\xbc", b"Rar!", b"\xfd7zXZ", b"PAR1", b"ARROW1")
BINARY_SIGNATURES += (b"%PDF", b"\xd0\xcf\x11\xe0", b"SQLite format")
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')


def read_delimited_sheet(path: Path, file_format: TableFormat, keys: set[str]) -> Sheet:
    """Open the text file `path`, with the delimiter under which one row has the most of the column `keys`."""
    data = path.read_bytes()
    if data.startswith(BINARY_SIGNATURES):
        remedy = (
            "If it is an archive, unpack it. If it is a workbook or a file of SPSS, Stata or R, restore its extension. "
            "Otherwise export the table as CSV."
        )
        raise ParseError("This is a compressed or binary file, not a text table.", remedy)
    encoding, has_quotes = detect_encoding(data, file_format.encoding), b'"' in data

    def iter_lines() -> Iterator[str]:
        with path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding, newline="") as file:
            yield from file

    is_unquoted_tsv = has_quotes and b"\t" in data and _has_literal_quotes(iter_lines())

    def iter_rows(delimiter: str, strict: bool) -> Iterator[Row]:
        lines = (" ".join(line.split()) for line in iter_lines()) if delimiter == " " else iter_lines()
        quotechar = None if delimiter == "\t" and is_unquoted_tsv else '"'
        return csv.reader(lines, delimiter=delimiter, quotechar=quotechar, skipinitialspace=True, strict=strict)

    previews: dict[str, list[Row]] = {delimiter: [] for delimiter in DELIMITERS}
    for delimiter, preview in previews.items():
        with suppress(csv.Error):  # reported with its row number when the whole file is read
            preview.extend(islice(iter_rows(delimiter, strict=False), PREVIEW_ROW_COUNT))

    def score_delimiter(delimiter: str) -> tuple[int, float, int]:
        # Any sentence has spaces, so they never beat another delimiter by the number of cells.
        max_cells = 1.5 if delimiter == " " else float("inf")
        scores = (
            (count_key_matches([row], keys), min(count_filled_cells(row), max_cells), -index)
            for index, row in enumerate(previews[delimiter])
        )
        return max(scores, default=(0, 0, 0))

    delimiter = max(DELIMITERS, key=score_delimiter)
    name = encoding.upper().replace("_", "-").replace("JIS-2004", "JP").removesuffix("-SIG")
    return Sheet(
        previews[delimiter],
        iter_rows(delimiter, strict=True),
        f"{name}, {DELIMITERS[delimiter]}",
        delimiter=delimiter,
        detected_encoding=None if file_format.encoding or name.startswith("UTF") else name,
    )


def _has_literal_quotes(lines: Iterable[str]) -> bool:
    """Return whether the tab-separated `lines` use quotation marks as text, as X-SAMPA does for stress.

    They do if all lines below the titles have the same number of tabs, and some cell has an unclosed quote.
    """
    tab_count, has_open_quote = 0, False
    for line in filter(str.strip, lines):
        if line.count("\t") > tab_count:
            tab_count, has_open_quote = line.count("\t"), False
        elif line.count("\t") < tab_count:
            return False
        cells = map(str.strip, line.split("\t")) if '"' in line else ()
        has_open_quote |= any(cell.startswith('"') and not QUOTED_CELL.fullmatch(cell) for cell in cells)
    return has_open_quote


def spans_rows(cell: str, delimiter: str, width: int) -> bool:
    """Return whether `cell` is the text between two stray quotes: a row's `width` - 1 delimiters per line break."""
    line_break_count = len(re.findall(r"[\r\n]+", cell))
    return line_break_count > 0 and cell.count(delimiter) == line_break_count * (width - 1)

"""Column widths for formats that have no automatic table layout.

The algorithm is the automatic layout of CSS 2.1, section 17.5.2.2, on estimated text widths. All widths are in ems.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from dialectloss.report.catalog import CODE_SPAN

# Computer Modern's widths, rounded up. Few text fonts are wider.
CHARACTER_WIDTHS = {
    character: width
    for width, characters in {
        0.28: "il.,:;'’[]!|",
        0.34: " fj-",
        0.4: "rst()I",
        0.45: "cez",
        0.5: "ago0123456789/",
        0.56: "bdhknpquvxyJS",
        0.7: "EFLPZ",
        0.78: "w+−<>=_",
        0.84: "m%#",
        1.03: "MW∞",
    }.items()
    for character in characters
}
DEFAULT_WIDTH, CODE_WIDTH, FULL_WIDTH = 0.79, 0.53, 1.0
MAX_UNBROKEN_WIDTH = 7.0  # a wider word in a text cell may be broken
MIN_FULL_WIDTH_RUN = 3  # the number of Japanese characters that a column holds on one line at least
JAPANESE_RANGES = r"\u3000-\u9fff\uff00-\uffef"
# A run of text with no line break opportunity. Japanese can be broken nearly anywhere.
UNBREAKABLE_RUN = re.compile(rf"[{JAPANESE_RANGES}]{{1,{MIN_FULL_WIDTH_RUN}}}|[^\s{JAPANESE_RANGES}]+")


@dataclass(frozen=True)
class ColumnExtent:
    """A column's width with every possible line break (`minimum`), and with none in its body (`maximum`)."""

    minimum: float
    maximum: float


def measure_text(text: str) -> float:
    """Estimate the width of `text`, which may have inline code, on one line."""
    parts = CODE_SPAN.split(text)
    return sum(measure_character(character, index % 2 == 1) for index, part in enumerate(parts) for character in part)


def measure_character(character: str, is_code: bool = False) -> float:
    """Estimate the width of `character`, in a typewriter font if `is_code`."""
    if unicodedata.east_asian_width(character) in "WF":
        return FULL_WIDTH
    return CODE_WIDTH if is_code else CHARACTER_WIDTHS.get(character, DEFAULT_WIDTH)


def measure_columns(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[ColumnExtent]:
    """Return the extent of each column of a table with `headings` and the cells in `rows`."""
    extents = []
    for heading, *cells in zip(headings, *rows, strict=True):
        distinct_cells = set(cells)
        body_minimum = min(max(map(_measure_longest_run, distinct_cells), default=0), MAX_UNBROKEN_WIDTH)
        minimum = max(_measure_longest_run(heading.replace("-", "- ")), body_minimum, FULL_WIDTH)
        # A heading is given enough width to take about two lines.
        extents.append(ColumnExtent(minimum, max(minimum, measure_text(heading) / 2, *map(measure_text, cells))))
    return extents


def distribute_width(extents: Sequence[ColumnExtent], available_width: float) -> list[float]:
    """Return column widths that add up to at most `available_width`, and are within their `extents` if that fits."""
    minimum, maximum = sum(extent.minimum for extent in extents), sum(extent.maximum for extent in extents)
    if minimum >= available_width:
        return [extent.minimum * available_width / minimum for extent in extents]
    if maximum <= available_width:
        return [extent.maximum for extent in extents]
    share = (available_width - minimum) / (maximum - minimum)
    return [extent.minimum + share * (extent.maximum - extent.minimum) for extent in extents]


def _measure_longest_run(text: str) -> float:
    if CODE_SPAN.search(text):  # a run inside a span has lost its markers
        return max(len(run) for run in UNBREAKABLE_RUN.findall(CODE_SPAN.sub(r"\1", text)) or [""]) * CODE_WIDTH
    return max(map(measure_text, UNBREAKABLE_RUN.findall(text)), default=0)

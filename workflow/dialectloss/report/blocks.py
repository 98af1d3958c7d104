"""The document model: format-independent blocks, which sections build and writers render.

A block's `name` is its id, its file name and the prefix of its message keys. Its `kind` selects the template macro.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Protocol

import pandas as pd

from dialectloss.report.catalog import MessageCatalog, convert_to_plain_text, mark_as_code
from dialectloss.report.formatting import get_column_formatter
from dialectloss.report.macros import Macro
from dialectloss.report.references import Reference, find_cited_references

if TYPE_CHECKING:
    import matplotlib.figure

# A string is a paragraph. Writers omit empty ones.
type Block = str | Note | BulletList | Table | Figure | Gallery | Section

# Columns whose values are translated with the messages `code.<column>.<value>`.
TRANSLATED_COLUMNS = (
    *("model", "status", "method", "pooling", "source", "statistic", "diagnosis", "generation"),
    *("response", "reason", "likelihood", "parameter", "movement", "kind", "trend"),
)
INLINE_CODE_COLUMNS = ("term", "formula", "file", "checksum")


@dataclass(frozen=True)
class Note:
    """A paragraph in small type."""

    kind: ClassVar[str] = "note"
    text: str


@dataclass(frozen=True)
class BulletList:
    kind: ClassVar[str] = "bullet_list"
    items: list[str]


@dataclass(frozen=True)
class Table:
    """A captioned table.

    Attributes
    ----------
    frame
        The data. Each column's heading is the message `column.<name>`.
    caption
        Defaults to the message `<name>.table`.
    collapsed
        Whether the page shows it collapsed. By default it is collapsed if it is long.
    on_page
        If False, it is only exported for the paper.
    anchors
        An element id for each row, or "". With anchors, a row's first cell may have a second line that explains it.
    links
        For each row, the id that its last cell links to, or "".
    """

    kind: ClassVar[str] = "table"
    name: str
    frame: pd.DataFrame
    caption: str = ""
    collapsed: bool | None = None
    on_page: bool = True
    anchors: Sequence[str] = ()
    links: Sequence[str] = ()

    @property
    def caption_key(self) -> str:
        return f"{self.name}.table"

    @property
    def is_numeric(self) -> list[bool]:
        """One flag per column."""
        return [dtype.kind in "fiu" for dtype in self.frame.dtypes]

    def format_headings(self, messages: MessageCatalog) -> list[str]:
        return [messages(f"column.{column}") for column in self.frame]

    def translate_values(self, messages: MessageCatalog) -> pd.DataFrame:
        """Return the frame with codes and booleans translated by `messages`, and numbers unchanged."""

        def translate_column(name: str, column: pd.Series) -> pd.Series:
            if column.dtype.kind == "b":
                return column.map({True: messages("page.yes"), False: ""})
            if name in TRANSLATED_COLUMNS:
                return column.map({code: messages.translate_code(name, code) for code in column.dropna().unique()})
            return column.map(mark_as_code, na_action="ignore") if name in INLINE_CODE_COLUMNS else column

        return pd.DataFrame({name: translate_column(str(name), column) for name, column in self.frame.items()})

    def format_rows(self, messages: MessageCatalog) -> list[tuple[str, ...]]:
        """Return the text of each cell, row by row. A missing value is an empty string."""
        columns = []
        for (name, column), is_numeric in zip(self.translate_values(messages).items(), self.is_numeric, strict=True):
            formatter = get_column_formatter(str(name)) if is_numeric else str
            columns.append(["" if pd.isna(value) else formatter(value) for value in column])
        return list(zip(*columns, strict=True))

    def format_print_rows(self, messages: MessageCatalog) -> list[tuple[str, ...]]:
        """Return `format_rows` without the explanations in the first column, which are for the page only."""
        rows = self.format_rows(messages)
        return [(first.partition("\n")[0], *rest) for first, *rest in rows] if self.anchors else rows


class Plot(Protocol):
    """The content of a Figure, drawn on demand."""

    @property
    def height(self) -> float:
        """In inches."""

    def draw(self, figure: matplotlib.figure.Figure) -> None:
        """Draw on the empty `figure`."""


@dataclass(frozen=True)
class Figure:
    """A captioned plot.

    Attributes
    ----------
    alt_text
        The plot's finding, for a reader who cannot see it.
    caption
        Defaults to the message `<name>.figure`.
    on_page
        If False, it is only exported for the paper.
    """

    kind: ClassVar[str] = "figure"
    name: str
    plot: Plot
    alt_text: str
    caption: str = ""
    on_page: bool = True

    @property
    def caption_key(self) -> str:
        return f"{self.name}.figure"


@dataclass(frozen=True)
class Gallery:
    """Figures side by side."""

    kind: ClassVar[str] = "gallery"
    blocks: list[Figure]


@dataclass(frozen=True)
class Section:
    """Rendered as the message `<name>.title`, then `answer`, the optional message `<name>.about`, and `blocks`."""

    kind: ClassVar[str] = "section"
    name: str
    answer: str
    blocks: Sequence[Block] = ()


def find_blocks[T](block_type: type[T], blocks: Iterable[Block]) -> Iterator[T]:
    """Yield every instance of `block_type` in `blocks`, recursively and in document order."""
    for block in blocks:
        if isinstance(block, block_type):
            yield block
        if isinstance(block, Section | Gallery):
            yield from find_blocks(block_type, block.blocks)


@dataclass(frozen=True)
class FirstScreen:
    """The summary at the top of a report. `lines` is keyed by role (amount, verdict...); empty lines are omitted."""

    lines: dict[str, str]
    figure: Figure | None
    verdict: str | None = None

    def to_plain_text(self) -> str:
        return "\n".join(convert_to_plain_text(line) for line in self.lines.values() if line)


@dataclass(frozen=True)
class Manuscript:
    """The text and macros for a paper.

    Attributes
    ----------
    scope
        The name of the wave, or of the comparison's directory. It keeps labels and macros apart from another wave's.
    methods
        The paragraphs of the methods.
    results
        The parts of the results paragraph, by name and in order.
    macros
        By name, without a prefix.
    table_names, figure_names
        The main tables and figures, in order. Those that the document lacks are left out.
    """

    scope: str
    methods: list[str]
    results: Mapping[str, str]
    macros: Mapping[str, Macro]
    table_names: Sequence[str]
    figure_names: Sequence[str]

    @property
    def references(self) -> list[Reference]:
        """The works that `methods` cites."""
        return find_cited_references("".join(self.methods))


@dataclass(frozen=True)
class Document:
    """A whole report."""

    title: str
    subtitle: str
    messages: MessageCatalog
    is_simulated: bool
    first_screen: FirstScreen
    manuscript: Manuscript
    sections: list[Section]
    appendix: list[Section] = field(default_factory=list)

    @property
    def blocks(self) -> list[Block]:
        return [*filter(None, [self.first_screen.figure]), *self.sections, *self.appendix]

    @property
    def figures(self) -> dict[str, Figure]:
        return {figure.name: figure for figure in find_blocks(Figure, self.blocks)}

    @property
    def tables(self) -> dict[str, Table]:
        return {table.name: table for table in find_blocks(Table, self.blocks)}

    @property
    def watermark(self) -> str:
        """The text in the corner of every figure."""
        return self.messages("page.simulated_mark") if self.is_simulated else ""

    def format_caption(self, block: Table | Figure) -> str:
        """Return the caption of `block`, with a notice if the data are simulated."""
        caption = block.caption or self.messages(block.caption_key)
        return self.messages.join_sentences([caption, self.messages("page.simulated_caption") * self.is_simulated])

"""Readers of a submission's tables and documents, which are untrusted. Malformed content raises ValueError."""

import io
import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any
from xml.etree import ElementTree

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from dialectloss.core.paths import WavePaths
from dialectloss.io.limits import MAX_FILE_BYTES
from dialectloss.storage.tables import read_table

type Rows = list[list[str]]

# The elements that matplotlib writes. Any other could show or hide text outside its figure.
SVG_TAGS = {"svg", "g", "defs", "path", "use", "clipPath", "pattern", "rect", "image", "text", "tspan", "style"}
SVG_STYLE = r"\*\{(stroke-[a-z]+: [a-z]+;? ?)*\}"
LATEX_SYMBOLS = {
    **{r"\ensuremath{-}": "−", r"\ensuremath{\infty}": "∞", r"\textless{}": "<", r"\textgreater{}": ">"},
    **{r"\%": "%", r"\_": "_", "{[}": "[", "{]}": "]"},
}


class TableSet(dict[str, pd.DataFrame]):
    """Tables by name. Looking up one that is absent raises the error of reading its file."""

    def __init__(self, paths: WavePaths, tables: Mapping[str, pd.DataFrame]) -> None:
        super().__init__(tables)
        self._paths = paths

    def __missing__(self, name: str) -> pd.DataFrame:
        return read_table(self._paths, name)


def list_table_names(paths: WavePaths) -> list[str]:
    """Return the names of the CSV files in the tables directory of `paths`."""
    return sorted(path.stem for path in (paths.root / "tables").glob("*.csv"))


def read_tables(paths: WavePaths) -> TableSet:
    """Read the tables of `paths`. One that cannot be parsed raises its error only when it is looked up."""
    tables = {}
    for name in list_table_names(paths):
        with suppress(ValueError, IsADirectoryError):
            tables[name] = read_table(paths, name)
    return TableSet(paths, tables)


def strip_svg_figures(html: str) -> str:
    """Remove each inline SVG figure from `html`, after checking that it has only drawing elements."""
    text, *parts = html.split("<svg")
    for part in parts:
        svg, end_tag, following = part.partition("</svg>")
        try:
            elements = list(ElementTree.fromstring(f"<svg{svg}{end_tag}").iter())
        except ElementTree.ParseError as error:
            raise ValueError("a figure is not valid SVG") from error
        for element in elements:
            tag = element.tag.rpartition("}")[2]
            if tag not in SVG_TAGS or (tag == "style" and not re.fullmatch(SVG_STYLE, "".join(element.itertext()))):
                raise ValueError(f"a figure has the unexpected element <{tag}>")
        text += following
    return text


def read_workbook(content: bytes) -> dict[str, list[list[Any]]]:
    """Return each sheet's rows from the xlsx `content`: its caption, its headings, and then its values."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise ValueError("the workbook is too large")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}
    except (zipfile.BadZipFile, CalamineError) as error:
        raise ValueError("it is not a workbook") from error


def read_latex_lines(latex: str) -> list[str]:
    """Return the lines of `latex` that are not blank or comments, with the symbols in numbers unescaped."""
    symbol = re.compile("|".join(map(re.escape, LATEX_SYMBOLS)))
    lines = (line for line in latex.splitlines() if line and not line.startswith("%"))
    return [symbol.sub(lambda match: LATEX_SYMBOLS[match[0]], line) for line in lines]


def read_latex_rows(latex: str) -> Rows:
    """Return the cells of the body rows of the table in `latex`."""
    body = re.findall(r"(?s)(?:.*\\endhead)?(.*)", "\n".join(read_latex_lines(latex)))[0]
    return [[cell.strip() for cell in re.split(r"(?<!\\)&", row)] for row in body.split(r"\\")[:-1]]


class HtmlContent(HTMLParser):
    """The `tables` of a page, each with its id and the cells of its body, and the `paragraphs` of all other text."""

    INLINE_TAGS = frozenset({"a", "b", "code", "em", "i", "small", "span", "strong"})

    def __init__(self, html: str) -> None:
        super().__init__()
        self.tables: list[tuple[str, Rows]] = []
        self.paragraphs = [""]
        self._is_in_cell = False
        self.feed(strip_svg_figures(html))
        self.close()
        self.tables = [(name, [row for row in rows if row]) for name, rows in self.tables]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self.tables.append((dict(attrs).get("id") or "", []))
        elif tag == "tr":
            self.tables[-1][1].append([])
        elif tag == "td":
            self.tables[-1][1][-1].append("")
        if tag not in self.INLINE_TAGS:
            self._is_in_cell = tag == "td"
            self.paragraphs.append("")

    def handle_endtag(self, tag: str) -> None:
        self._is_in_cell &= tag != "td"

    def handle_data(self, data: str) -> None:
        if self._is_in_cell:
            self.tables[-1][1][-1][-1] += data
        else:
            self.paragraphs[-1] += data

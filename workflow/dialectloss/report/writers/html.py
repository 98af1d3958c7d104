"""HTML writer: one self-contained page with no scripts."""

from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.report.blocks import Document, Figure, Section, Table, find_blocks
from dialectloss.report.catalog import CODE_SPAN, strip_markup
from dialectloss.report.figures.drawing import RenderedFigure

TEMPLATES_DIRECTORY = Path(__file__).with_name("templates")
MAX_EXPANDED_ROWS = 16  # a longer table is collapsed by default
MAX_PRINTED_ROWS = 30  # a longer collapsed table is printed only if the reader has expanded it
MAX_PAGE_ROWS = 500  # the other writers output every row


def render_files(document: Document, figures: Mapping[str, RenderedFigure]) -> dict[str, bytes]:
    """Return report.html."""
    return {"report.html": render_page(document, {name: figure.svg for name, figure in figures.items()}).encode()}


def render_page(document: Document, svgs: Mapping[str, str]) -> str:
    """Render `document` with `svgs` inlined by figure name. A figure with no SVG keeps its caption and alt text."""
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"inline": _render_inline, "strip_markup": strip_markup}
    return environment.get_template("page.html").render(
        document=document,
        messages=document.messages,
        svgs=svgs,
        figure_numbers=_number_blocks(document.figures),
        table_numbers=_number_blocks(document.tables),
        list_subsections=lambda section: list(find_blocks(Section, section.blocks)),
        max_expanded_rows=MAX_EXPANDED_ROWS,
        max_printed_rows=MAX_PRINTED_ROWS,
        max_page_rows=MAX_PAGE_ROWS,
        format_version=FORMAT_VERSION,
    )


def _render_inline(text: str) -> Markup:
    return Markup(CODE_SPAN.sub(r"<code>\1</code>", str(escape(text))))


def _number_blocks(blocks: Mapping[str, Figure | Table]) -> dict[str, int]:
    names = [name for name, block in blocks.items() if block.on_page]
    return {name: number for number, name in enumerate(names, 1)}

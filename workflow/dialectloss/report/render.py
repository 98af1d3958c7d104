"""Render a Document in every output format."""

from collections.abc import Callable, Mapping

from dialectloss.report.blocks import Document
from dialectloss.report.figures.drawing import RenderedFigure, render_figure
from dialectloss.report.writers import excel, html, images, latex, plain_text, word

type Writer = Callable[[Document, Mapping[str, RenderedFigure]], dict[str, bytes]]

# Files are saved in this order. HTML is last, so that report.html exists only when the other files do.
WRITERS: tuple[Writer, ...] = tuple(module.render_files for module in (images, latex, plain_text, excel, word, html))


def render_document(document: Document, draw_figures: bool = True) -> dict[str, bytes]:
    """Return the content of each file of `document`, by path relative to the results directory.

    With `draw_figures=False`, no figure is drawn or embedded, and all else is the same.
    """
    blocks = document.figures if draw_figures else {}
    figures = {name: render_figure(block, document.watermark) for name, block in blocks.items()}
    return {path: content for writer in WRITERS for path, content in writer(document, figures).items()}

"""Plain text writer: the methods and their references."""

from collections.abc import Mapping

from dialectloss.report.blocks import Document
from dialectloss.report.catalog import strip_markup
from dialectloss.report.figures.drawing import RenderedFigure


def render_files(document: Document, figures: Mapping[str, RenderedFigure]) -> dict[str, bytes]:
    """Return paper/methods.txt."""
    manuscript = document.manuscript
    references = (reference.to_plain_text() for reference in manuscript.references)
    return {"paper/methods.txt": ("\n\n".join([*map(strip_markup, manuscript.methods), *references]) + "\n").encode()}

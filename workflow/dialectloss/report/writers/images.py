"""Image writer: each figure as PDF and PNG."""

from collections.abc import Mapping

from dialectloss.report.blocks import Document
from dialectloss.report.figures.drawing import RenderedFigure


def render_files(document: Document, figures: Mapping[str, RenderedFigure]) -> dict[str, bytes]:
    """Return the files under figures/."""
    return {
        f"figures/{name}.{suffix}": content
        for name, figure in figures.items()
        for suffix, content in (("pdf", figure.pdf), ("png", figure.png))
    }

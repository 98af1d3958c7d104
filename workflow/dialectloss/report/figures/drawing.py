"""Draw a Figure block with matplotlib, and export it."""

import io
import re
from dataclasses import dataclass

import matplotlib.figure
import matplotlib.style
from matplotlib.text import Text

from dialectloss.report.blocks import Figure
from dialectloss.report.figures.labels import replace_missing_glyphs
from dialectloss.report.figures.style import FIGURE_WIDTH, RC_PARAMS, VERMILION


@dataclass(frozen=True)
class RenderedFigure:
    """A figure in each format. `svg` is empty if the figure is not on the page."""

    pdf: bytes
    png: bytes
    svg: str


class DisplayableFigure(matplotlib.figure.Figure):
    """A figure that a notebook displays. An ordinary one needs pyplot's inline backend for that."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        with matplotlib.style.context(["default", RC_PARAMS]):
            self.savefig(buffer, format="png", dpi=150)
        return buffer.getvalue()


def draw_figure(block: Figure, watermark: str) -> matplotlib.figure.Figure:
    """Draw `block` in the shared style, with `watermark` in its top right corner."""
    with matplotlib.style.context(["default", RC_PARAMS]):
        figure = DisplayableFigure((FIGURE_WIDTH, block.plot.height))
        block.plot.draw(figure)
        figure.text(0.99, 1 - 0.03 / block.plot.height, watermark, ha="right", va="top", color=VERMILION)
        for text in figure.findobj(Text):
            text.set_text(replace_missing_glyphs(text.get_text()))
    return figure


def render_figure(block: Figure, watermark: str) -> RenderedFigure:
    """Draw `block` with `watermark`, and export it without timestamps."""
    figure, pdf, png = draw_figure(block, watermark), io.BytesIO(), io.BytesIO()
    with matplotlib.style.context(["default", RC_PARAMS]):
        figure.savefig(pdf, format="pdf", dpi=300, metadata={"CreationDate": None})
        figure.savefig(png, format="png", dpi=300, pil_kwargs={"compress_level": 2})
    return RenderedFigure(pdf.getvalue(), png.getvalue(), export_svg(figure, block.name) if block.on_page else "")


def export_svg(figure: matplotlib.figure.Figure, name: str) -> str:
    """Export `figure` as an inline <svg> element. `name` salts its ids, so that they are unique in the page."""
    buffer = io.StringIO()
    with matplotlib.style.context(["default", RC_PARAMS | {"svg.hashsalt": name}]):
        figure.savefig(buffer, format="svg", dpi=200, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = buffer.getvalue()
    # Group ids are not salted, and would repeat across figures.
    return re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :].strip())

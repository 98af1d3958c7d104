"""The palette, fonts and layout that all figures share."""

from collections.abc import Sequence

import matplotlib.figure
import matplotlib_fontja  # noqa: F401 (importing it registers its font)
from matplotlib.axes import Axes

# The Okabe-Ito palette, which is safe for colour blindness. Series also differ in marker.
BLUE, ORANGE, VERMILION, GREEN, SKY_BLUE, PURPLE = "#0072B2", "#E69F00", "#D55E00", "#009E73", "#56B4E9", "#CC79A7"
BLACK, GREY, LIGHT_GREY = "#222222", "#666666", "#e8e8e8"
SERIES_STYLES = list(zip((BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY_BLUE, BLACK), "os^DvPX", strict=True))

# With this width and font size, text is over 9 px high on a phone.
FIGURE_WIDTH = 4.8  # inches
FONT_SIZE = 9  # points
LINE_HEIGHT = 0.2  # inches
CHARACTER_WIDTH = 0.072  # inches per Latin character
FONTS = ["DejaVu Sans", "IPAexGothic"]
MAX_VECTOR_MARKS = 500  # more marks are rasterized, to keep the page small
RC_PARAMS = {
    "font.family": FONTS,
    "font.size": FONT_SIZE,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.titlesize": FONT_SIZE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.2,
    "legend.borderaxespad": 0,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
}


def create_axes(
    figure: matplotlib.figure.Figure,
    grid_shape: tuple[int, int] = (1, 1),
    left: float = 0.68,
    bottom: float = 0.5,
    top: float = 0.24,
    **spacing: float,
) -> list[Axes]:
    """Add a grid of axes with fixed margins, since automatic layout would double the drawing time.

    Parameters
    ----------
    figure
        The figure to add them to.
    grid_shape
        Rows and columns. The axes are returned in row-major order.
    left, bottom, top
        Margins in inches.
    **spacing
        `wspace` and `hspace`, as for GridSpec.
    """
    height = figure.get_figheight()
    margins = {"left": left / FIGURE_WIDTH, "right": 0.97, "bottom": bottom / height, "top": 1 - top / height}
    return list(figure.subplots(*grid_shape, squeeze=False, gridspec_kw=margins | spacing).flat)


def add_legend_below(figure: matplotlib.figure.Figure, handles: Sequence[object], column_count: int = 2) -> None:
    """Add a legend of `handles`. Each of its rows needs LINE_HEIGHT of the bottom margin."""
    if handles:
        figure.legend(handles=handles, loc="lower center", ncols=min(column_count, len(handles)))

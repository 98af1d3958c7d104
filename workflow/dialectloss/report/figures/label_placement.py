"""Place the names of points on a map, so that they overlap neither one another nor any marker."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
import shapely
from matplotlib.axes import Axes

from dialectloss.report.figures.labels import measure_inches, wrap_label
from dialectloss.report.figures.style import FIGURE_WIDTH, GREY

type Placement = Literal["inside", "beside", "leader"]

LABEL_LINE_HEIGHT = 0.135  # inches, like the other lengths here
PADDING = 0.025
LEADER_LENGTHS = (0.12, 0.25, 0.4)
DIRECTIONS = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1))


def draw_labels(
    axes: Axes, positions: Mapping[str, np.ndarray], markers: np.ndarray, marker_radius: float, placement: Placement
) -> None:
    """Draw each label at its first free position, greedily. One with no free position is omitted.

    Parameters
    ----------
    axes
        Its limits and position must be final.
    positions
        The data coordinates of each label's point, in order of priority.
    markers
        The data coordinates of the markers that no label may cover, of shape (marker, 2).
    marker_radius
        In inches.
    placement
        The preferred position: "inside" a polygon, "beside" a marker, or at the end of a "leader" line.
    """
    inches = axes.figure.dpi_scale_trans
    to_inches = axes.transData - inches
    _, bottom, _, top = axes.bbox.transformed(inches.inverted()).extents
    frame = shapely.box(0, bottom + LABEL_LINE_HEIGHT, FIGURE_WIDTH, top + LABEL_LINE_HEIGHT / 2)  # above the scale bar
    discs = list(shapely.buffer(shapely.points(to_inches.transform(markers)), marker_radius, quad_segs=2))
    occupied: list[shapely.Geometry] = []
    for label, position in positions.items():
        lines, point = wrap_label(label), to_inches.transform(position)
        half_size = np.array([max(map(measure_inches, lines)) + 2 * PADDING, LABEL_LINE_HEIGHT * len(lines)]) / 2
        for centre, leader in _list_candidates(point, half_size, marker_radius, placement):
            box = shapely.box(*centre - half_size, *centre + half_size)
            shapes = [box] if leader is None else [box, shapely.LineString(leader)]
            is_covering = shapely.intersects(box, discs).any() or shapely.intersects(np.c_[shapes], occupied).any()
            if frame.contains(box) and not is_covering:
                occupied += shapes
                _draw_label(axes, "\n".join(lines), centre, leader, has_background=placement == "leader")
                break


def _draw_label(axes: Axes, text: str, centre: np.ndarray, leader: np.ndarray | None, has_background: bool) -> None:
    """Draw `text` at `centre`, and the line `leader` with a dot at its start. Both are in inches."""
    inches, (x, y) = axes.figure.dpi_scale_trans, centre
    background = {"fc": "white", "alpha": 0.8, "lw": 0, "pad": 1} if has_background else None
    axes.text(x, y, text, transform=inches, ha="center", va="center", zorder=5, bbox=background, linespacing=1)
    if leader is not None:
        style: dict[str, Any] = {"marker": "o", "markevery": [0], "ms": 1.5, "lw": 0.5, "color": GREY, "clip_on": False}
        axes.plot(*leader.T, transform=inches, scalex=False, scaley=False, zorder=3.5, **style)


def _list_candidates(
    point: np.ndarray, half_size: np.ndarray, marker_radius: float, placement: Placement
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Yield a label's possible centres, nearest first, each with the ends of its leader line if it needs one."""
    if placement == "inside":
        for shift in ((0, 0), (0, 0.5), (0, -0.5), (0.4, 0), (-0.4, 0), (0, 1), (0, -1)):
            yield point + half_size * shift, None
    for length in (0, *LEADER_LENGTHS) if placement == "beside" else LEADER_LENGTHS:
        for direction in np.array(DIRECTIONS):
            end = point + (marker_radius + 0.01 + length) * direction / np.hypot(*direction)
            yield end + half_size * direction, np.array([point, end]) if length else None

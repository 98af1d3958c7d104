"""Choropleth maps of values by unit. A unit with a missing or suppressed value is grey and unlabelled."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import matplotlib.figure
import numpy as np
import pandas as pd
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import blended_transform_factory

from dialectloss.data.edges import get_edge_indices
from dialectloss.data.study import Study
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.figures.label_placement import Placement, draw_labels
from dialectloss.report.figures.labels import wrap_label
from dialectloss.report.figures.plots import compute_inlier_range
from dialectloss.report.figures.style import (
    BLACK,
    FIGURE_WIDTH,
    LINE_HEIGHT,
    MAX_VECTOR_MARKS,
    VERMILION,
    add_legend_below,
    create_axes,
)
from dialectloss.report.formatting import NumberFormatter

MISSING_COLOUR = (0.87, 0.87, 0.87, 1)
RESOLUTION = 1000  # polygons are simplified with a tolerance of the map's extent over this
MAX_LABELLED_UNITS = 60  # a map with more units gets only CROWDED_LABEL_COUNT labels
CROWDED_LABEL_COUNT = 8
MAX_CLASS_COUNT = 5
STAR_RADIUS = 0.06  # inches


@dataclass(frozen=True)
class MapGeometry:
    """The units' shapes, sorted from south to north so that a vector file does not reveal the order of their ids.

    Attributes
    ----------
    centres
        Columns `x` and `y`, indexed by unit label.
    paths
        One outline per row of `centres`, or None if the units are points.
    edges
        Segments between neighbours' centres, of shape (edge, 2 endpoints, 2 coordinates).
    bounds
        West, south, east and north, in metres.
    """

    centres: pd.DataFrame
    paths: list[Path] | None
    edges: np.ndarray
    bounds: np.ndarray

    @property
    def aspect_ratio(self) -> float:
        width, height = self.bounds[2:] - self.bounds[:2]
        return float(np.clip(height / max(width, 1), 0.4, 0.8 if len(self.centres) <= MAX_LABELLED_UNITS else 1.1))


def build_map_geometry(study: Study, labels: pd.Series) -> MapGeometry:
    """Build the geometry of the units of `study` that have a shape. `labels` is indexed by unit id."""
    assert study.geometry is not None
    all_centres = study.units[["x", "y"]]
    centres = all_centres[study.geometry.notna().to_numpy()].sort_values("y")
    shapes = shapely.from_wkb(study.geometry[centres.index].to_numpy())
    bounds, paths = shapely.total_bounds(shapes), None
    if (shapely.get_dimensions(shapes) == 2).all():
        simplified = shapely.simplify(shapes, (bounds[2:] - bounds[:2]).max() / RESOLUTION)
        paths = [_convert_to_path(shape) for shape in shapely.orient_polygons(simplified)]
    edges = np.empty((0, 2, 2))
    if study.edges is not None:
        edges = all_centres.to_numpy()[get_edge_indices(study.edges, all_centres.index)]
    return MapGeometry(centres.rename(index=labels), paths, edges[np.argsort(edges[:, :, 1].sum(axis=1))], bounds)


@dataclass(frozen=True)
class ChoroplethMap:
    """One map with unit labels and a scale bar, or small multiples without them.

    Attributes
    ----------
    geometry
        May be None if the map is never drawn.
    layers
        By panel title, the values indexed by unit label.
    formatter
        Formats the class breaks in the legend.
    scale_values
        The values that determine the class breaks. Defaults to those of all layers.
    highlighted_unit
        The label of a unit to mark with a star.
    show_edges
        Whether to draw the neighbour graph.
    reverse_palette
        Whether the lowest values are the darkest.
    """

    geometry: MapGeometry | None
    layers: Mapping[str, pd.Series]
    formatter: NumberFormatter
    messages: MessageCatalog
    scale_values: pd.Series | None = None
    highlighted_unit: str | None = None
    show_edges: bool = False
    reverse_palette: bool = False

    @property
    def grid_shape(self) -> tuple[int, int]:
        return math.ceil(len(self.layers) / 3), min(len(self.layers), 3)

    @property
    def height(self) -> float:
        row_count, column_count = self.grid_shape
        panel_height = (self.geometry.aspect_ratio if self.geometry else 1) * 0.94 * FIGURE_WIDTH / column_count
        return 0.3 + 2 * LINE_HEIGHT + row_count * (self._title_height + panel_height)

    @property
    def _title_height(self) -> float:
        return LINE_HEIGHT * max(len(self._wrap_title(title)) for title in self.layers)

    def _wrap_title(self, title: str) -> list[str]:
        max_width = 60 / self.grid_shape[1]
        return wrap_label(title, max_width, max_width)

    def draw(self, figure: matplotlib.figure.Figure) -> None:
        geometry = self.geometry
        assert geometry
        bottom, top = 0.12 + 2 * LINE_HEIGHT, 0.22 + self._title_height
        panel_height = (self.height - bottom - 0.22) / self.grid_shape[0] - self._title_height
        spacing = {"wspace": 0.05, "hspace": self._title_height / panel_height}
        panels = create_axes(figure, self.grid_shape, 0.14, bottom, top, **spacing)
        breaks, classes = self._classify()
        darkest = 0.56 if geometry.paths else 0.7  # labels are drawn over polygons, which must stay light
        palette = colormaps["YlGnBu"](np.linspace(0.04, darkest, len(breaks) + 1))[:: -1 if self.reverse_palette else 1]
        for axes in panels:
            axes.set_axis_off()
        has_missing = False
        for axes, (title, layer) in zip(panels, self.layers.items(), strict=False):
            values = layer.reindex(geometry.centres.index)
            has_missing |= bool(values.isna().any())
            class_colours = palette[np.searchsorted(breaks, values, "right")]
            title_padding = 3 if geometry.paths or len(self.layers) > 1 else 10
            axes.set_title("\n".join(self._wrap_title(title)), pad=title_padding)
            self._draw_units(
                axes, geometry, np.where(values.notna().to_numpy()[:, None], class_colours, MISSING_COLOUR)
            )
            if len(self.layers) == 1:
                _draw_scale_bar(axes)
                self._draw_labels(axes, geometry, values.dropna())
        legend = list(zip(palette, classes, strict=True))
        if has_missing:
            legend.append((MISSING_COLOUR, self.messages("maps.no_value")))
        add_legend_below(figure, [Patch(fc=colour, ec="#888888", lw=0.4, label=label) for colour, label in legend], 3)

    def _classify(self) -> tuple[np.ndarray, list[str]]:
        """Return the class breaks and each class's label. If there are few distinct values, each is a class."""
        messages, layer_values = self.messages, pd.concat(self.layers.values())
        scale_values = layer_values if self.scale_values is None else self.scale_values
        levels = np.unique(pd.concat([scale_values, layer_values]).dropna().to_numpy(float).round(10))
        if len(levels) <= MAX_CLASS_COUNT:
            return (levels[:-1] + levels[1:]) / 2, [self.formatter(level) for level in levels]
        low, high = compute_inlier_range(scale_values)
        breaks = _compute_class_breaks(*((low, high) if low < high else levels[[0, -1]]))
        limits = [self.formatter(value) for value in breaks]
        if not limits:
            return breaks, [messages("page.range", low=self.formatter(levels[0]), high=self.formatter(levels[-1]))]
        ranges = (messages("page.range", low=lower, high=upper) for lower, upper in pairwise(limits))
        return breaks, [messages("maps.under", value=limits[0]), *ranges, messages("maps.over", value=limits[-1])]

    def _draw_units(self, axes: Axes, geometry: MapGeometry, colours: np.ndarray) -> None:
        is_crowded = len(colours) * len(self.layers) > MAX_VECTOR_MARKS
        if geometry.paths is None:
            area = self._get_marker_area(geometry)
            x, y = geometry.centres["x"], geometry.centres["y"]
            axes.scatter(x, y, area, colours, ec=BLACK, lw=0.25, zorder=3, rasterized=is_crowded)
        else:
            vertex_count = sum(map(len, geometry.paths)) * len(self.layers)
            rasterized = is_crowded or vertex_count > 30 * MAX_VECTOR_MARKS
            width = 0.1 if is_crowded else 0.3
            polygons = PathCollection(geometry.paths, fc=colours, ec="#777777", lw=width, rasterized=rasterized)
            axes.add_collection(polygons, autolim=False)
        if self.show_edges:
            width = min(0.5, 3 / np.sqrt(len(colours)))
            edges = LineCollection(list(geometry.edges), color=VERMILION, lw=width, rasterized=is_crowded)
            axes.add_collection(edges, autolim=False)
        margin = 0.04 * max((geometry.bounds[2:] - geometry.bounds[:2]).max(), 1)
        west, south, east, north = geometry.bounds + margin * np.array([-1, -2, 1, 1])
        axes.set(xlim=(west, east), ylim=(south, north), aspect="equal")
        axes.apply_aspect()

    def _get_marker_area(self, geometry: MapGeometry) -> float:
        """Return the area of a point's marker, in square points."""
        return float(np.clip(8000 / len(geometry.centres), 6, 70)) / self.grid_shape[1] ** 2

    def _draw_labels(self, axes: Axes, geometry: MapGeometry, values: pd.Series) -> None:
        """Star the highlighted unit, and name it and then the others, by distance from the median value."""
        by_deviation = (values - values.median()).abs().sort_values(ascending=False, kind="stable").index
        units = sorted(by_deviation, key=lambda unit: unit != self.highlighted_unit)
        is_crowded = len(geometry.centres) > MAX_LABELLED_UNITS
        positions = {
            unit: geometry.centres.loc[unit].to_numpy() for unit in units[: CROWDED_LABEL_COUNT if is_crowded else None]
        }
        starred = geometry.centres[geometry.centres.index == self.highlighted_unit]
        axes.plot(starred["x"], starred["y"], "*", color=VERMILION, mec="white", mew=0.5, ms=12, zorder=4)
        has_markers = geometry.paths is None and not is_crowded
        markers = (geometry.centres if has_markers else starred).to_numpy(float)
        radius = math.sqrt(self._get_marker_area(geometry)) / 144 if has_markers else STAR_RADIUS
        placement: Placement = "leader" if is_crowded else "beside" if has_markers else "inside"
        draw_labels(axes, positions, markers, radius, placement)


def _convert_to_path(shape: shapely.Geometry) -> Path:
    rings = shapely.get_rings(shapely.get_parts(shape))
    return Path.make_compound_path(*(Path(shapely.get_coordinates(ring), closed=True) for ring in rings))


def _compute_class_breaks(low: float, high: float) -> np.ndarray:
    """Return up to four round numbers strictly between `low` and `high`."""
    candidates = (MaxNLocator(bins, steps=[1, 1.5, 2, 3, 5, 10]).tick_values(low, high) for bins in range(8, 0, -1))
    return next(
        breaks
        for ticks in candidates
        if len(breaks := np.array([t for t in ticks if low < t < high])) < MAX_CLASS_COUNT
    )


def _draw_scale_bar(axes: Axes) -> None:
    left, right = axes.get_xlim()
    magnitude = 10 ** np.floor(np.log10((right - left) / 4))
    metres = max(step * magnitude for step in (1, 2, 5) if step * magnitude <= (right - left) / 4)
    transform = blended_transform_factory(axes.transData, axes.transAxes)
    axes.plot([left, left + metres], [0.02, 0.02], color=BLACK, lw=1.2, transform=transform)
    axes.text(left + metres + (right - left) / 60, 0.02, f"{metres / 1000:g} km", va="center", transform=transform)

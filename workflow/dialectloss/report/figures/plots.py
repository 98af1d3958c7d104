"""Forest, scatter, line and rank plots."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain, cycle, islice
from typing import Any

import matplotlib.figure
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from dialectloss.report.figures.labels import measure_text_width, truncate_label
from dialectloss.report.figures.style import (
    BLACK,
    BLUE,
    CHARACTER_WIDTH,
    GREEN,
    GREY,
    LIGHT_GREY,
    LINE_HEIGHT,
    MAX_VECTOR_MARKS,
    SERIES_STYLES,
    VERMILION,
    add_legend_below,
    create_axes,
)
from dialectloss.report.formatting import ESTIMATE_COLUMNS, format_general

# Colour and marker of a forest plot's row, by its `style`: the main result, a result against it, or any other.
ROW_STYLES = {"main": (BLACK, "D"), "against": (VERMILION, "s"), "": (BLUE, "o")}
MAX_SIDE_LABEL_WIDTH = 22  # characters; wider labels go above their rows


def compute_inlier_range(values: ArrayLike) -> tuple[float, float]:
    """Return the range of the finite `values` within three 20%-80% quantile ranges of that range's midpoint."""
    flat = np.asarray(values, float).ravel()
    finite = flat[np.isfinite(flat)] if np.isfinite(flat).any() else np.zeros(1)
    low, high = np.quantile(finite, [0.2, 0.8])
    inliers = finite[np.abs(finite - (low + high) / 2) <= 3 * (high - low)] if high > low else finite
    return float(inliers.min()), float(inliers.max())


@dataclass(frozen=True)
class ForestPlot:
    """One interval per row. An estimate beyond the axis limits is drawn as an arrow.

    Attributes
    ----------
    rows
        Columns `label`, `mean`, `lower` and `upper`; optionally `style` (see ROW_STYLES) and a right-aligned `note`.
    reference
        Position of a dotted line, in addition to the solid one at 0.
    include_outliers
        Whether the axis limits cover every row. They always cover those with a `style`.
    """

    rows: pd.DataFrame
    axis_label: str
    reference: float | None = None
    include_outliers: bool = False

    @property
    def has_labels_above(self) -> bool:
        has_notes = any(self.rows.dropna(subset="mean").get("note", ()))
        return has_notes or max(map(measure_text_width, self.rows["label"])) > MAX_SIDE_LABEL_WIDTH

    @property
    def height(self) -> float:
        return 0.85 + len(self.rows) * (0.42 if self.has_labels_above else 0.18)

    def draw(self, figure: matplotlib.figure.Figure) -> None:
        rows = self.rows.reset_index(drop=True)
        rows[["style", "note"]] = rows.reindex(columns=["style", "note"]).astype(object).fillna("")
        labels = [
            truncate_label(row.label, 62 - measure_text_width(row.note) - 2 * bool(row.note))
            for row in rows.itertuples()
        ]
        margin = 0.1 if self.has_labels_above else 0.2 + CHARACTER_WIDTH * max(map(measure_text_width, labels))
        (axes,) = create_axes(figure, left=margin)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        extents = (
            rows[name] if self.include_outliers else compute_inlier_range(rows[name]) for name in ESTIMATE_COLUMNS
        )
        styled_rows = rows.loc[rows["style"] != "", list(ESTIMATE_COLUMNS)].to_numpy(float).ravel()
        low, high = _pad_range(0, *chain.from_iterable(extents), *styled_rows)
        axes.set(xlim=(low, high), ylim=(len(rows) - 0.55, -0.8), yticks=[])
        axes.spines["left"].set_visible(False)
        figure.supxlabel(truncate_label(self.axis_label), y=0.06 / self.height, size="medium")
        axes.axvline(0, color=GREY, lw=0.8)
        if self.reference is not None:
            axes.axvline(self.reference, color=BLACK, lw=0.7, ls=":")
        if not self.has_labels_above:
            axes.hlines(rows.index, low, high, color=LIGHT_GREY, lw=0.5, zorder=0)
        for style, group in rows.dropna(subset="mean").groupby("style"):
            colour, marker = ROW_STYLES[str(style)]
            axes.hlines(group.index, group["lower"], group["upper"], color=colour, lw=1.6)
            is_inside = group["mean"].between(low, high)
            axes.plot(group["mean"][is_inside], group.index[is_inside], marker, color=colour)
            for y, mean in group["mean"][~is_inside].items():
                axes.plot(np.clip(mean, low, high), y, "<" if mean < low else ">", color=colour, clip_on=False)
        self._draw_labels(axes, labels, rows["note"])

    def _draw_labels(self, axes: Axes, labels: list[str], notes: pd.Series) -> None:
        placement: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center"}
        background = {"fc": "white", "lw": 0, "pad": 0.6}
        for y, (label, note) in enumerate(zip(labels, notes, strict=True)):
            if self.has_labels_above:
                axes.text(0, y - 0.38, label, bbox=background, **placement)
                axes.text(1, y - 0.38, note, ha="right", color=GREY, bbox=background, **placement)
            else:
                axes.text(-0.02, y, label, ha="right", **placement)
                axes.text(1, y, note, ha="right", color=GREY, bbox=background, **placement)


@dataclass(frozen=True)
class ScatterPlot:
    """Points with fitted curves. A point beyond the axis limits is drawn as a cross at the edge.

    Attributes
    ----------
    points
        Columns `x` and `y`; optionally `people`, which scales the marker, and `label`.
    curves
        By legend label, each with columns `x`, `mean`, `lower` and `upper`.
    percent_axes
        Whether x and y are proportions, shown as percentages.
    include_full_curves
        Whether the x axis covers the curves as well as the points.
    """

    points: pd.DataFrame
    axis_labels: tuple[str, str]
    curves: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    percent_axes: tuple[bool, bool] = (False, True)
    show_diagonal: bool = False
    include_full_curves: bool = True

    @property
    def height(self) -> float:
        return 3 + self._legend_height

    @property
    def _legend_height(self) -> float:
        return LINE_HEIGHT * len(self.curves)

    @property
    def has_clipped_points(self) -> bool:
        points = self.points.dropna(subset=["x", "y"])
        return not all(points[name].between(*_pad_range(*compute_inlier_range(points[name]))).all() for name in "xy")

    def draw(self, figure: matplotlib.figure.Figure) -> None:
        (axes,) = create_axes(figure, bottom=0.52 + self._legend_height)
        points = self.points.dropna(subset=["x", "y"])
        curve_limits = [limit for curve in self.curves.values() for limit in curve["x"].agg(["min", "max"])]
        point_limits = compute_inlier_range(points["x"] if len(points) else curve_limits)
        x_limits = _pad_range(*point_limits, *(curve_limits if self.include_full_curves else ()))
        y_values, handles = [*compute_inlier_range(points["y"])] if len(points) else [], []
        styles = zip(cycle((VERMILION, GREEN, BLACK)), cycle(("-", "--", ":")))
        for (label, full_curve), (colour, line_style) in zip(self.curves.items(), styles, strict=False):
            curve = _resample_curve(full_curve, *x_limits)
            axes.fill_between(curve["x"], curve["lower"], curve["upper"], color=colour, alpha=0.2, lw=0, zorder=3)
            handles += axes.plot(
                curve["x"], curve["mean"], line_style, color=colour, label=truncate_label(label, 56), zorder=4
            )
            y_values += [*curve["mean"], *compute_inlier_range(curve[["lower", "upper"]])]
        y_limits = _pad_range(*y_values or [0])
        _draw_points(axes, points, x_limits, y_limits)
        if self.show_diagonal:
            axes.axline((0, 0), slope=1, color=GREY, lw=0.8)
        axes.set(xlim=x_limits, ylim=y_limits)
        _format_axes(axes, self.axis_labels, self.percent_axes)
        add_legend_below(figure, handles, 1)


@dataclass(frozen=True)
class LinePlot:
    """Lines with markers.

    Attributes
    ----------
    lines
        The x and y values by legend label. Strings in x make a categorical axis.
    reference
        Height of a dashed horizontal line.
    percent_axes
        Whether x and y are proportions, shown as percentages.
    x_reference
        Position of a dotted vertical line.
    """

    lines: Mapping[str, tuple[ArrayLike, ArrayLike]]
    axis_labels: tuple[str, str]
    reference: float = 0
    percent_axes: tuple[bool, bool] = (False, True)
    x_reference: float | None = None

    @property
    def height(self) -> float:
        return 2.4 + self._legend_height

    @property
    def _legend_height(self) -> float:
        return LINE_HEIGHT * math.ceil(len(self.lines) / 2)

    def draw(self, figure: matplotlib.figure.Figure) -> None:
        (axes,), handles = create_axes(figure, bottom=0.52 + self._legend_height), []
        _format_axes(axes, self.axis_labels, self.percent_axes)
        axes.axhline(self.reference, color=GREY, lw=0.8, ls="--")
        if self.x_reference is not None:
            axes.axvline(self.x_reference, color=GREY, lw=0.8, ls=":")
        for (colour, marker), (label, (x, y)) in zip(cycle(SERIES_STYLES), self.lines.items()):
            handles += axes.plot(x, y, color=colour, marker=marker, label=truncate_label(label, 28))
        add_legend_below(figure, handles)


@dataclass(frozen=True)
class RankPlot:
    """Rank histograms of MCMC chains, in two columns. `histograms` maps a title to counts of shape (chain, bin)."""

    histograms: Mapping[str, np.ndarray]

    @property
    def _row_count(self) -> int:
        return math.ceil(len(self.histograms) / 2)

    @property
    def height(self) -> float:
        return 0.35 + 0.8 * self._row_count

    def draw(self, figure: matplotlib.figure.Figure) -> None:
        # All panels share one Axes, which draws many times faster than an Axes for each.
        (axes,) = create_axes(figure, left=0.1, bottom=0.05)
        axes.set(xlim=(0, 2), ylim=(self._row_count, 0))
        axes.set_axis_off()
        segments, colours = [], []
        for index, (title, counts) in enumerate(self.histograms.items()):
            row, column = divmod(index, 2)
            deviations = counts / max(counts.mean(), 1e-9) - 1
            x = column + np.linspace(0, 0.92, counts.shape[1] + 1).repeat(2)[1:-1]
            scale = 0.33 / max(0.6, np.abs(deviations).max())
            baseline = np.zeros(counts.shape[1])
            segments += [np.column_stack([x, row + 0.62 - scale * line.repeat(2)]) for line in (baseline, *deviations)]
            colours += [GREY, *(colour for colour, _ in islice(cycle(SERIES_STYLES), len(counts)))]
            axes.text(column, row + 0.22, truncate_label(title, 30))
        axes.add_collection(LineCollection(segments, colors=colours, lw=0.7), autolim=False)


def _pad_range(*values: float) -> tuple[float, float]:
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.05 * (high - low) or 0.5
    return low - margin, high + margin


def _resample_curve(curve: pd.DataFrame, left: float, right: float) -> pd.DataFrame:
    """Interpolate `curve` between `left` and `right`, so that a vector file holds no data outside the axes."""
    curve = curve.sort_values("x")
    x = np.linspace(max(left, curve["x"].min()), min(right, curve["x"].max()), 100)
    return pd.DataFrame({"x": x} | {name: np.interp(x, curve["x"], curve[name]) for name in ESTIMATE_COLUMNS})


def _draw_points(
    axes: Axes, points: pd.DataFrame, x_limits: tuple[float, float], y_limits: tuple[float, float]
) -> None:
    x, y = points["x"].clip(*x_limits), points["y"].clip(*y_limits)
    is_clipped = (x != points["x"]) | (y != points["y"])
    people = points["people"] if "people" in points else pd.Series(np.nan, points.index)
    areas = np.sqrt(people / people.median()).clip(0.5, 3).fillna(1) * np.clip(900 / max(len(x), 1), 5, 30)
    rasterized = len(x) > MAX_VECTOR_MARKS
    axes.scatter(x[~is_clipped], y[~is_clipped], areas[~is_clipped], BLUE, alpha=0.5, lw=0, rasterized=rasterized)
    axes.plot(x[is_clipped], y[is_clipped], "x", color=BLUE, clip_on=False)
    for index, label in points.get("label", pd.Series()).dropna().items():
        position, is_on_right = (x[index], y[index]), x[index] > sum(x_limits) / 2
        axes.plot(*position, "o", ms=9, mfc="none", color=BLACK, clip_on=False)
        offset, alignment = ((-7, 0), "right") if is_on_right else ((7, 0), "left")
        text = truncate_label(label, 30)
        axes.annotate(text, position, offset, textcoords="offset points", ha=alignment, va="center", zorder=5)


def _format_axes(axes: Axes, labels: tuple[str, str], percent_axes: tuple[bool, bool]) -> None:
    axes.set(xlabel=truncate_label(labels[0], 54), ylabel=truncate_label(labels[1], 32))
    for axis, is_percent in zip((axes.xaxis, axes.yaxis), percent_axes, strict=True):
        axis.get_major_locator().set_params(nbins=6, steps=[1, 2, 5, 10])  # type: ignore[call-arg]
        if is_percent:
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{format_general(round(100 * value, 6))}%"))

import numpy as np
import pandas as pd

from dialectloss.report.blocks import Figure
from dialectloss.report.figures.drawing import draw_figure
from dialectloss.report.figures.plots import ForestPlot, ScatterPlot


def draw_axes(plot):
    return draw_figure(Figure("plot", plot, ""), "").axes[0]


def test_scatter_plot_clips_outlier_and_draws_band_over_points():
    x = np.linspace(0, 1, 400)
    points = pd.DataFrame({"x": [*x, 40], "y": [*x, -9]})
    line = pd.DataFrame({"x": [0, 40], "mean": [0, 40], "lower": [-0.1, 39.9], "upper": [0.1, 40.1]})
    plot = ScatterPlot(points, ("x", "y"), {"line": line}, include_full_curves=False)
    axes = draw_axes(plot)
    assert plot.has_clipped_points and axes.get_xlim()[1] < 1.1 and axes.get_ylim()[0] > -0.3
    (cross,) = (line for line in axes.lines if line.get_marker() == "x")
    assert cross.get_xydata().tolist() == [[axes.get_xlim()[1], axes.get_ylim()[0]]]
    band, dots = axes.collections
    assert band.zorder > dots.zorder and len(dots.get_offsets()) == 400


def test_forest_plot_limits_exclude_outlier():
    means = np.array([*np.linspace(1, 3, 9), 90])
    rows = pd.DataFrame({"label": list("abcdefghij"), "mean": means, "lower": means - 2, "upper": means + 2})
    axes = draw_axes(ForestPlot(rows, "points"))
    assert axes.get_xlim()[1] < 6 and ">" in [line.get_marker() for line in axes.lines]
    assert draw_axes(ForestPlot(rows, "points", include_outliers=True)).get_xlim()[1] > 92

"""The plot of use against age or birth year, with a curve for each wave."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

import matplotlib.figure
import pandas as pd
from matplotlib.ticker import MaxNLocator

from dialectloss.report.figures.labels import truncate_label
from dialectloss.report.figures.style import LINE_HEIGHT, SERIES_STYLES, add_legend_below, create_axes
from dialectloss.report.formatting import format_general

LEGEND_COLUMN_COUNT = 3


@dataclass(frozen=True)
class WaveCurvePlot:
    """`curves` has, by legend label, a row for each band: its `location` and the rates `mean`, `lower` and `upper`."""

    curves: Mapping[str, pd.DataFrame]
    axis_labels: tuple[str, str]

    @property
    def height(self) -> float:
        return 2.9 + self._legend_height

    @property
    def _legend_height(self) -> float:
        return LINE_HEIGHT * math.ceil(len(self.curves) / LEGEND_COLUMN_COUNT)

    def draw(self, figure: matplotlib.figure.Figure) -> None:
        (axes,), handles = create_axes(figure, bottom=0.52 + self._legend_height), []
        for (colour, marker), (label, curve) in zip(cycle(SERIES_STYLES), self.curves.items()):
            x = curve["location"]
            axes.vlines(x, curve["lower"], curve["upper"], color=colour, lw=1.2, alpha=0.6)
            handles += axes.plot(x, curve["mean"], color=colour, marker=marker, lw=1, label=truncate_label(label, 16))
        axes.set(xlabel=truncate_label(self.axis_labels[0], 54), ylabel=truncate_label(self.axis_labels[1], 32))
        axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(lambda value, _: f"{format_general(round(100 * value, 6))}%")
        add_legend_below(figure, handles, LEGEND_COLUMN_COUNT)

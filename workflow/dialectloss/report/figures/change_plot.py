"""A dumbbell plot of rates of use in two generations."""

from dataclasses import dataclass

import matplotlib.figure
import pandas as pd
from matplotlib.ticker import PercentFormatter

from dialectloss.report.figures.labels import measure_inches, truncate_label
from dialectloss.report.figures.style import (
    BLACK,
    BLUE,
    FIGURE_WIDTH,
    GREY,
    LIGHT_GREY,
    LINE_HEIGHT,
    add_legend_below,
    create_axes,
)

MAX_LABEL_WIDTH = 28  # characters
UNCLEAR_COLOUR = "#a8a8a8"


@dataclass(frozen=True)
class ChangePlot:
    """One line per row, from the old's rate to the young's.

    Attributes
    ----------
    rows
        Columns `label`, the proportions `old` and `young`, `is_clear`, and a `note` for the right margin.
    legend_labels
        For the old, the young, and the young in a row whose change is not clear.
    """

    rows: pd.DataFrame
    axis_label: str
    legend_labels: tuple[str, str, str]

    @property
    def height(self) -> float:
        return 0.85 + LINE_HEIGHT + 0.18 * len(self.rows)

    def draw(self, figure: matplotlib.figure.Figure) -> None:
        rows = self.rows.reset_index(drop=True)
        labels = [truncate_label(label, MAX_LABEL_WIDTH) for label in rows["label"]]
        left, right = (0.15 + max(map(measure_inches, texts)) for texts in (labels, rows["note"]))
        (axes,) = create_axes(figure, left=left, bottom=0.5 + LINE_HEIGHT, right=1 - right / FIGURE_WIDTH)
        axes.set(xlim=(-0.04, 1.04), ylim=(len(rows) - 0.5, -0.6), yticks=[], xlabel=self.axis_label)
        axes.set_xticks([0, 0.5, 1])
        axes.set_xticks([0.25, 0.75], minor=True)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", which="both", color=LIGHT_GREY, lw=0.6)
        axes.set_axisbelow(True)
        axes.spines["left"].set_visible(False)
        transform = axes.get_yaxis_transform()
        for y, (label, note) in enumerate(zip(labels, rows["note"], strict=True)):
            axes.text(-0.02, y, label, ha="right", va="center", transform=transform)
            axes.annotate(note, (0.99, y), xycoords=(figure.transFigure, "data"), ha="right", va="center", color=GREY)
        rows = rows.dropna(subset="old")
        axes.hlines(rows.index, -0.04, 1.04, color=LIGHT_GREY, lw=0.5, zorder=0)
        old_label, *young_labels = self.legend_labels
        handles = axes.plot(rows["old"], rows.index, "o", color=BLACK, mfc="white", zorder=3, label=old_label)
        for is_clear, colour, label in zip((True, False), (BLUE, UNCLEAR_COLOUR), young_labels, strict=True):
            if len(group := rows[rows["is_clear"] == is_clear]):
                axes.hlines(group.index, group["old"], group["young"], color=colour, lw=1.6)
                handles += axes.plot(group["young"], group.index, "o", color=colour, zorder=4, label=label)
        add_legend_below(figure, handles, 3)

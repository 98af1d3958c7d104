"""Figures of the shares of a concept's forms among the old and the young."""

from dataclasses import dataclass
from typing import override

import matplotlib.figure
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.figures.labels import measure_text_width, truncate_label
from dialectloss.report.figures.maps import ChoroplethMap
from dialectloss.report.figures.style import (
    BLUE,
    CHARACTER_WIDTH,
    GREY,
    LIGHT_GREY,
    LINE_HEIGHT,
    VERMILION,
    add_legend_below,
    create_axes,
)

ROW_HEIGHT = 0.17  # inches
MAX_LABEL_WIDTH = 24  # characters


@dataclass(frozen=True)
class ShareChangePlot:
    """A dumbbell plot from the old's share to the young's. `rows` has concept, form, standard, old and young."""

    rows: pd.DataFrame
    messages: MessageCatalog

    @property
    def height(self) -> float:
        return 0.6 + LINE_HEIGHT + ROW_HEIGHT * (len(self.rows) + self.rows["concept"].nunique())

    def draw(self, figure: matplotlib.figure.Figure) -> None:
        rows, messages = self.rows, self.messages
        labels = [truncate_label(form, MAX_LABEL_WIDTH) for form in rows["form"]]
        margin = 0.3 + CHARACTER_WIDTH * max(map(measure_text_width, labels))
        (axes,) = create_axes(figure, left=margin, bottom=0.5 + LINE_HEIGHT, top=0.1)
        positions = pd.factorize(rows["concept"])[0] + range(1, len(rows) + 1)
        colours = [VERMILION if is_standard else BLUE for is_standard in rows["standard"]]
        axes.hlines(positions, 0, 1, color=LIGHT_GREY, lw=0.5, zorder=0)
        axes.hlines(positions, rows["old"], rows["young"], color=colours, lw=1.4, zorder=1)
        axes.scatter(rows["old"], positions, 30, "white", edgecolors=colours, clip_on=False)
        axes.scatter(rows["young"], positions, 22, colours, marker="D", lw=0, clip_on=False)
        heading_transform = axes.get_yaxis_transform()
        heading_x = (0.08 - margin) / (0.97 * figure.get_figwidth() - margin)
        for concept, y in pd.Series(positions, rows["concept"]).groupby(level=0).min().items():
            axes.text(
                heading_x, y - 1, truncate_label(concept, 50), transform=heading_transform, va="center", color=GREY
            )
        axes.set(xlim=(-0.03, 1.02), ylim=(positions[-1] + 0.7, -0.5), xlabel=messages("variant_shares.axis"))
        axes.set_yticks(positions, labels)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        handles = [
            Line2D([], [], ls="", marker="o", color=GREY, mfc="white", label=messages("column.rate_old")),
            Line2D([], [], ls="", marker="D", color=GREY, label=messages("column.rate_young")),
        ]
        if rows["standard"].any():
            handles.append(Line2D([], [], color=VERMILION, label=messages("column.standard")))
        add_legend_below(figure, handles, 3)


@dataclass(frozen=True)
class GenerationMaps(ChoroplethMap):
    """Small multiples with the old's layers in the first row, and the young's in the second."""

    @property
    @override
    def grid_shape(self) -> tuple[int, int]:
        return (2, len(self.layers) // 2) if len(self.layers) > 2 else (1, 2)

import numpy as np
import pandas as pd
import pytest

from dialectloss.report.blocks import Figure
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.figures.drawing import draw_figure
from dialectloss.report.figures.maps import ChoroplethMap, MapGeometry


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0] * 19 + [1], ["0", "1"]),
        ([0, 25, 75, 75] + [50] * 16, ["0", "25", "50", "75"]),
        (range(1, 100, 5), ["below 20", "20 to 40", "40 to 60", "60 to 80", "80 or above"]),
    ],
)
def test_map_legend_has_class_for_each_of_few_values_and_otherwise_ranges(values, expected):
    centres = pd.DataFrame({"x": range(20), "y": range(20)}, list("abcdefghijklmnopqrst")) * 1000.0
    geometry = MapGeometry(centres, None, np.empty((0, 2, 2)), np.array([0, 0, 19000, 19000]))
    plot = ChoroplethMap(geometry, {"Loss": pd.Series(values, centres.index)}, "{:g}".format, MessageCatalog("en"))
    figure = draw_figure(Figure("map", plot, ""), "")
    assert [text.get_text() for text in figure.legends[0].texts] == expected
    assert len(np.unique(figure.axes[0].collections[0].get_facecolors(), axis=0)) == len(expected)

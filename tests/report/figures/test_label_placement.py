from itertools import combinations

import matplotlib.figure
import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from dialectloss.report.figures.label_placement import draw_labels
from dialectloss.report.figures.style import FIGURE_WIDTH, RC_PARAMS

NAMES = ("Mondorf-les-Bains", "Grevenmacher", "WWW Wormeldange", "上丹生", "滋賀県米原市大字上丹生字醒井")


@pytest.mark.parametrize("placement", ["inside", "beside", "leader"])
def test_draw_labels_keeps_labels_apart_and_within_figure(placement):
    points = np.random.default_rng(0).uniform(size=(30, 2))
    positions = {f"{NAMES[index % len(NAMES)]} {index}": point for index, point in enumerate(points)}
    with matplotlib.style.context(["default", RC_PARAMS]):
        figure = matplotlib.figure.Figure((FIGURE_WIDTH, 4), dpi=300)
        axes = figure.add_axes((0, 0.05, 1, 0.9))
        draw_labels(axes, positions, points if placement == "beside" else points[:0], 0.05, placement)
        boxes = [text.get_window_extent(FigureCanvasAgg(figure).get_renderer()) for text in axes.texts]
    assert len(boxes) >= 15 and all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 for box in boxes)
    assert not any(first.padded(-1).overlaps(second.padded(-1)) for first, second in combinations(boxes, 2))

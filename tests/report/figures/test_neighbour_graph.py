import io
from dataclasses import replace

import matplotlib.image
import numpy as np

from dialectloss.data.simulator import Scenario, simulate_study
from dialectloss.report.figures.neighbour_graph import draw_neighbour_graph


def test_neighbour_graph_draws_edges():
    def count_blue_pixels(study):
        pixels = matplotlib.image.imread(io.BytesIO(draw_neighbour_graph(study)))
        return np.count_nonzero(pixels[..., 2] - pixels[..., 0] > 0.3)

    study = simulate_study(Scenario(concepts=3), 1)
    renamed_units = study.units.rename(index={"U01": r"$\frac{$柏原"})
    assert count_blue_pixels(study) > 1000
    assert count_blue_pixels(replace(study, geometry=None)) > 1000
    assert count_blue_pixels(replace(study, units=renamed_units, edges=study.edges[:0])) == 0

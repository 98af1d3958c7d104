"""A plot of the neighbour graph, for the user to check before fitting."""

import io
import warnings

import matplotlib.figure
import numpy as np
import shapely
from matplotlib.collections import LineCollection

from dialectloss.data.edges import get_edge_indices
from dialectloss.data.study import Study
from dialectloss.report.figures.style import BLUE, FONTS, VERMILION

MAX_LABELS = 150


def draw_neighbour_graph(study: Study) -> bytes:
    """Return a PNG of the edges of `study`, labelled with real ids. Without geometry, the units form a circle."""
    assert study.edges is not None
    figure = matplotlib.figure.Figure(figsize=(8, 8))
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.92), aspect="equal")
    centres = study.units[["x", "y"]].to_numpy()
    if study.geometry is None:
        angles = np.linspace(0, 2 * np.pi, len(centres), endpoint=False)
        centres = np.column_stack([np.sin(angles), np.cos(angles)])
    else:
        rings = shapely.get_rings(shapely.get_parts(shapely.from_wkb(study.geometry.dropna().to_numpy())))
        axes.add_collection(LineCollection([shapely.get_coordinates(ring) for ring in rings], colors="0.75", lw=0.5))
    edges = get_edge_indices(study.edges, study.units.index)
    axes.add_collection(LineCollection(list(centres[edges]), colors=BLUE, lw=0.8))
    is_island = ~np.isin(np.arange(len(centres)), edges)
    colours = np.where(is_island, VERMILION, BLUE)
    axes.scatter(centres[:, 0], centres[:, 1], c=colours, s=np.where(is_island, 40, 6), zorder=3)
    for unit, (x, y) in zip(study.units.index, centres, strict=True):
        if len(centres) <= MAX_LABELS and np.isfinite(x):
            axes.text(x, y, f" {unit}", size=8, family=FONTS, parse_math=False)
    axes.set_axis_off()
    figure.suptitle(f"{len(edges):,} pairs of neighbours; {is_island.sum():,} islands (orange)")
    png = io.BytesIO()
    with warnings.catch_warnings():
        # An id with glyphs that neither font has is drawn as boxes, which is harmless here.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(png, format="png", dpi=120)
    return png.getvalue()

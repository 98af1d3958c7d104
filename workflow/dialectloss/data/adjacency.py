"""Adjacency of polygons and of points. Coordinates are in metres, and a pair is two ascending indices."""

import warnings
from itertools import product

import numpy as np
import shapely

# Joining all the units with one geometry takes quadratically many edges, so a larger group is joined through hubs.
MAX_CLIQUE_SIZE = 10
HUB_COUNT = 3


def find_pairs_within(shapes: np.ndarray, distance: float) -> np.ndarray:
    """Return the pairs of `shapes` that are at most `distance` apart, with shape (pairs, 2).

    Contiguity by shared vertices would miss borders that have no vertex in common, and sliver gaps.
    """
    _, first_indices, site_indices = np.unique(shapely.to_wkb(shapes), return_index=True, return_inverse=True)
    shapes = shapes[first_indices]
    boxes = shapely.box(*(shapely.bounds(shapes) + np.array([-1, -1, 1, 1]) * distance).T)
    pairs = shapely.STRtree(shapes).query(boxes).T
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    shapely.prepare(shapes)
    return _expand_sites(site_indices, pairs[shapely.dwithin(shapes[pairs[:, 0]], shapes[pairs[:, 1]], distance)])


def find_gabriel_pairs(points: np.ndarray) -> np.ndarray:
    """Return the edges of the Gabriel graph of `points`, which has shape (points, 2), with shape (pairs, 2).

    Two points are adjacent if no third lies in the circle that has them as its diameter.
    """
    sites, site_indices = np.unique(points, axis=0, return_inverse=True)
    return _expand_sites(site_indices, _find_site_pairs(sites))


def _expand_sites(site_indices: np.ndarray, site_pairs: np.ndarray) -> np.ndarray:
    """Convert `site_pairs` of distinct geometries to pairs of the units whose geometries `site_indices` gives.

    Units with the same geometry are adjacent, and share its neighbours. If there are more than MAX_CLIQUE_SIZE, only
    the first HUB_COUNT have these edges, and the rest are adjacent to those hubs.
    """
    members = np.split(np.argsort(site_indices, kind="stable"), np.cumsum(np.bincount(site_indices))[:-1])
    hubs = [group if len(group) <= MAX_CLIQUE_SIZE else group[:HUB_COUNT] for group in members]
    joined_groups = [*zip(hubs, members, strict=True), *((hubs[a], hubs[b]) for a, b in site_pairs)]
    pairs = {(min(a, b), max(a, b)) for groups in joined_groups for a, b in product(*groups) if a != b}
    return np.array(sorted(pairs), int).reshape(-1, 2)


def _find_site_pairs(sites: np.ndarray) -> np.ndarray:
    """Return the edges of the Gabriel graph of the distinct points `sites`."""
    centred = sites - sites.mean(axis=0)
    _, singular_values, axes = np.linalg.svd(centred, full_matrices=False)
    if len(sites) < 3 or singular_values[1] <= 1e-9 * singular_values[0]:
        # Collinear points have no Delaunay triangulation.
        order = np.argsort(centred @ axes[0])
        return np.column_stack([order[:-1], order[1:]])
    # Imported lazily: it takes over a second, and a map of polygons does not need it.
    from libpysal.graph import Graph

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The numba package")
        graph = Graph.build_triangulation(centred, method="gabriel", kernel="boxcar")
    return graph.adjacency.index.to_frame().to_numpy()

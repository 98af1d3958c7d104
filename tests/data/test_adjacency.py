from itertools import combinations

import numpy as np
import pytest
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dialectloss.data.adjacency import find_gabriel_pairs, find_pairs_within


def label_pairs(pairs, names):
    return {frozenset(names[pair]) for pair in np.array(pairs, int).reshape(-1, 2)}


@pytest.mark.parametrize("seed", range(12))
def test_gabriel_pairs_match_definition_in_any_order(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 1e4, (3 + 3 * seed, 2))
    names, order = np.arange(len(points)), rng.permutation(len(points))
    expected = [
        (a, b)
        for a, b in combinations(names, 2)
        if (((points - points[a]) * (points - points[b])).sum(axis=1) >= 0).all()
    ]
    assert label_pairs(find_gabriel_pairs(points), names) == label_pairs(expected, names)
    assert label_pairs(find_gabriel_pairs(points[order]), order) == label_pairs(expected, names)


@pytest.mark.filterwarnings("error::UserWarning")
def test_gabriel_pairs_on_grid_are_order_invariant():
    points = np.argwhere(np.ones((4, 4))) * 100.0
    order = np.random.default_rng(1).permutation(16)
    graph = label_pairs(find_gabriel_pairs(points), np.arange(16))
    assert label_pairs(find_gabriel_pairs(points[order]), order) == graph
    assert graph >= {frozenset((a, a + 4)) for a in range(12)}


def test_gabriel_pairs_handle_collinear_and_coincident_points():
    assert find_gabriel_pairs(np.array([[0.0, 0], [2, 2], [1, 1], [2, 2]])).tolist() == [[0, 2], [1, 2], [1, 3], [2, 3]]
    assert find_gabriel_pairs(np.array([[5.0, 5]])).tolist() == []


@pytest.mark.parametrize("seed", range(12))
def test_pairs_within_match_brute_force_in_any_order(seed):
    rng = np.random.default_rng(seed)
    shapes = shapely.convex_hull(shapely.multipoints(rng.uniform(0, 30, (25, 1, 2)) + rng.uniform(0, 8, (25, 4, 2))))
    names, order = np.arange(25), rng.permutation(25)
    expected = [(a, b) for a, b in combinations(names, 2) if shapes[a].distance(shapes[b]) <= 1]
    assert expected
    assert label_pairs(find_pairs_within(shapes[order], 1), order) == label_pairs(expected, names)


@pytest.mark.parametrize("is_polygon", [False, True])
def test_pairs_stay_sparse_and_connected_on_shared_geometries(is_polygon):
    points = np.random.default_rng(1).uniform(0, 1e4, (5, 2)).repeat(500, axis=0)
    pairs = find_pairs_within(shapely.box(*points.T, 1e4, 1e4), 1) if is_polygon else find_gabriel_pairs(points)
    assert len(pairs) < 4 * len(points)
    assert connected_components(coo_array((np.ones(len(pairs)), pairs.T), (2500, 2500)), directed=False)[0] == 1

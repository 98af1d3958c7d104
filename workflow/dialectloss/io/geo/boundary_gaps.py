"""Adjacency across gaps between separately drawn maps. Coordinates are in metres."""

import numpy as np
import shapely

# Distances within this tolerance are ties, so that facing corners are adjacent, as they are within one map.
DISTANCE_TOLERANCE = 0.1
SAMPLES_PER_GAP_WIDTH = 20


def find_gap_pairs(
    shapes: np.ndarray, map_indices: np.ndarray, is_unit: np.ndarray, max_gap: float
) -> list[tuple[int, int]]:
    """Find shapes on different maps that do not touch but face each other across a gap.

    Two shapes face each other if, at some point of an outline, they are mutual nearest neighbours across the gap. This
    excludes diagonal pairs, and pairs with any third shape between them.

    Parameters
    ----------
    shapes, map_indices
        All polygons, and the map that each comes from.
    is_unit
        Which shapes may be in a pair. The others only block pairs.
    max_gap
        The widest gap to close.

    Returns
    -------
    list
        Pairs of indices into `shapes`.
    """
    tree = shapely.STRtree(shapes)

    def is_nearest(points: np.ndarray, target: int, source: int) -> np.ndarray:
        """Mask the `points` on the shape `source` where no shape on another map is nearer than `target`."""
        distance = shapely.distance(points, shapes[target])
        point, candidate = tree.query(points, "dwithin", np.maximum(distance - DISTANCE_TOLERANCE, 0))
        occluded = point[(map_indices[candidate] != map_indices[source]) & (candidate != target)]
        return (distance <= max_gap) & ~np.isin(np.arange(len(points)), occluded)

    def faces(a: int, b: int) -> bool:
        search_box = shapely.bounds(shapes[b]) + np.array([-1, -1, 1, 1]) * max_gap
        outline = shapely.clip_by_rect(shapely.boundary(shapes[a]), *search_box)
        samples = shapely.points(shapely.get_coordinates(shapely.segmentize(outline, max_gap / SAMPLES_PER_GAP_WIDTH)))
        samples = samples[shapely.dwithin(shapes[b], samples, max_gap)]
        samples = samples[is_nearest(samples, b, a)]
        projections = shapely.get_point(shapely.shortest_line(samples, shapes[b]), 1)
        return bool(is_nearest(projections, a, b).any())

    shapely.prepare(shapes[is_unit])
    boxes = shapely.box(*(shapely.bounds(shapes) + np.array([-1, -1, 1, 1]) * max_gap).T)
    first, second = tree.query(boxes)
    pairs = np.column_stack([first, second])[
        (map_indices[first] < map_indices[second]) & is_unit[first] & is_unit[second]
    ]
    first_shapes, second_shapes = shapes[pairs.T]
    pairs = pairs[
        shapely.dwithin(first_shapes, second_shapes, max_gap) & ~shapely.intersects(first_shapes, second_shapes)
    ]
    return [(a, b) for a, b in pairs.tolist() if faces(a, b) or faces(b, a)]

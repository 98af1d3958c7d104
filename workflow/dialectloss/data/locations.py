"""The units' centroids and adjacency, derived from a map."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from dialectloss.config.geography import BoundariesConfig
from dialectloss.config.survey import SurveyConfig
from dialectloss.core.errors import ValidationReport, format_list
from dialectloss.data.adjacency import MAX_CLIQUE_SIZE, find_gabriel_pairs, find_pairs_within
from dialectloss.io.geo.maps import UnitMap
from dialectloss.io.geo.outliers import check_positions
from dialectloss.io.geo.projection import WGS84, reproject


@dataclass(frozen=True)
class Locations:
    """`geometry` (WKB or None) and `centres` have a row for every unit; `pairs` are indices of adjacent rows."""

    geometry: pd.Series
    crs: str
    centres: np.ndarray
    pairs: np.ndarray


def locate_units(survey: SurveyConfig, unit_map: UnitMap, ids: pd.Index, report: ValidationReport) -> Locations:
    """Align `unit_map` with `ids`, and find adjacent units unless `survey` lists the neighbours."""
    spec, unit_shapes = survey.boundaries, unit_map.shapes
    indices, shapes = ids.get_indexer(unit_shapes.index), unit_shapes.to_numpy()
    if len(indices) < len(ids):
        text = "The map has no shape or point for {units}."
        report.add_notice("no_geometry", text, ids.difference(unit_shapes.index))
    centres = np.full((len(ids), 2), np.nan)
    centres[indices] = shapely.get_coordinates(shapely.centroid(shapes))
    geometry = pd.Series([None] * len(ids), index=ids, dtype=object)
    geometry.iloc[indices] = shapely.to_wkb(shapes)
    positions = reproject(unit_shapes.centroid, WGS84).get_coordinates().set_axis(["longitude", "latitude"], axis=1)
    check_positions(positions, format_list(spec.files) if spec else survey.units.file if survey.units else "", report)

    if survey.neighbours:
        pairs = np.empty((0, 2), int)
    elif spec and shapely.get_dimensions(shapes).any():
        pairs = _find_adjacent_polygons(unit_map, spec, report)
    else:
        pairs = find_gabriel_pairs(centres[indices])
    is_crowded = positions.groupby(list(positions)).transform("size") > MAX_CLIQUE_SIZE
    if is_crowded.any() and not survey.neighbours:
        text = f"More than {MAX_CLIQUE_SIZE} units share a position, so their neighbours are arbitrary: {{units}}."
        report.add_notice("shared_points", text, positions.index[is_crowded], count=MAX_CLIQUE_SIZE)
    return Locations(geometry, unit_shapes.crs.to_string(), centres, indices[pairs])


def _find_adjacent_polygons(unit_map: UnitMap, spec: BoundariesConfig, report: ValidationReport) -> np.ndarray:
    """Return the adjacent pairs as indices into `unit_map.shapes`, and report gaps that were or were not closed."""
    ids, shapes = unit_map.shapes.index, unit_map.shapes.to_numpy()
    touching = set(map(tuple, find_pairs_within(shapes, spec.tolerance)))
    across_gaps = {(ids.get_loc(a), ids.get_loc(b)) for a, b in unit_map.gap_pairs} - touching
    if across_gaps:
        max_gap = max(float(shapely.distance(shapes[a], shapes[b])) for a, b in across_gaps)
        text = (
            f"Neighbours over a gap of up to {max_gap:.0f} m between two maps: {{units}} (`boundaries.between_maps`)."
        )
        report.add_notice("joined_across_maps", text, ids[np.unique(list(across_gaps))], metres=round(max_gap, 1))
    for a, b in sorted(set(map(tuple, find_pairs_within(shapes, spec.near))) - touching - across_gaps):
        gap = float(shapely.distance(shapes[a], shapes[b]))
        text = f"Nearly touching, {gap:.1f} m apart, and so not neighbours: {{units}} (see `boundaries.tolerance`)."
        report.add_notice("nearly_touching", text, ids[[a, b]], metres=round(gap, 1))
    return np.array(sorted(touching | across_gaps), int).reshape(-1, 2)

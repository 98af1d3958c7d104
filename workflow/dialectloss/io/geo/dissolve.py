"""Dissolves a map's features into one valid geometry for each unit."""

import geopandas as gpd
import numpy as np
import shapely

from dialectloss.core.errors import ValidationReport, format_list
from dialectloss.io.census.areas import is_small_area, restore_leading_zero
from dialectloss.io.geo.coordinates import ZERO_ISOLATION_DEGREES
from dialectloss.io.geo.projection import project_to_metres
from dialectloss.io.tabular.cells import ParseError, normalize_label

POINT, POLYGON = 0, 2  # topological dimensions


def dissolve_units(features: gpd.GeoDataFrame, max_separation: float, report: ValidationReport) -> gpd.GeoSeries:
    """Return the union of each unit's features, in metres, indexed and sorted by unit id. Raises ParseError.

    Parameters
    ----------
    features
        In degrees, with the columns unit, code and layer.
    max_separation
        The distance in metres beyond which two features with one code are taken for different places.
    """
    features = _select_dimension(features)
    _check_origin(features)
    if not (is_valid := features.is_valid).all():
        text = "Invalid rings, such as an outline that crosses itself, were mended in {units}."
        report.add_notice("mended_rings", text, sorted(set(features["unit"][~is_valid])), count=int((~is_valid).sum()))
    # Sorted by content, so that rounding errors do not depend on the order of the rows.
    sort_keys = list(zip(features["unit"], features.geometry.to_wkb(), strict=True))
    features = features.iloc[sorted(range(len(features)), key=sort_keys.__getitem__)]
    features = features.set_geometry(repair_shapes(project_to_metres(features.geometry)))
    if (features := features[~features.is_empty]).empty:
        raise ParseError("No unit's outline encloses any land.", "Export the map again.")
    _check_shared_codes(features, max_separation)
    shapes = features.geometry.to_numpy()
    unions = {
        unit: shapely.union_all(shapes[rows]) if len(rows) > 1 else shapes[rows[0]]
        for unit, rows in sorted(features.groupby("unit").indices.items())
    }
    return gpd.GeoSeries(unions, crs=features.crs)


def repair_shapes(shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    """Make `shapes` valid. Parts that collapse to a lower dimension are dropped."""
    return shapes.make_valid(method="structure", keep_collapsed=False)


def _select_dimension(features: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Keep polygons if every unit has one. Otherwise keep points, with centroids for a minority that has none."""
    shapes = features.geometry.to_numpy()
    parts = [shapely.get_parts(shape) if shape.geom_type == "GeometryCollection" else [shape] for shape in shapes]
    features = features.iloc[np.arange(len(parts)).repeat([len(group) for group in parts])].reset_index(drop=True)
    features = features.set_geometry([part for group in parts for part in group], crs=features.crs)
    dimension, units = shapely.get_dimensions(features.geometry.to_numpy()), features["unit"]
    all_units, with_polygon, with_point = set(units), set(units[dimension == POLYGON]), set(units[dimension == POINT])
    if with_polygon == all_units:
        return features[dimension == POLYGON]
    uses_points = with_point == all_units or len(with_point - with_polygon) >= len(with_polygon)
    if unusable := all_units - with_polygon - (with_point if uses_points else set()):
        message = (
            f"The map has only a line, or a point where others have polygons, for {format_list(sorted(unusable))}."
        )
        raise ParseError(message, "Give every unit a polygon, or every unit a point.")
    features = features[(dimension == POINT) | ((dimension == POLYGON) & ~units.isin(with_point))]
    shapes = features.geometry.to_numpy()
    is_polygon = shapely.get_dimensions(shapes) == POLYGON
    return features.set_geometry(np.where(is_polygon, shapely.centroid(shapes), shapes), crs=features.crs)


def _check_origin(features: gpd.GeoDataFrame) -> None:
    """Reject features at 0, 0, a geocoder's placeholder, unless others are nearby."""
    offset = np.abs(features.bounds.to_numpy()).max(axis=1)
    is_at_origin = offset < 1e-6
    if is_at_origin.any() and not (offset[~is_at_origin] < ZERO_ISOLATION_DEGREES).any():
        message = f"The map puts {format_list(sorted(set(features['unit'][is_at_origin])))} at 0, 0, far from the rest."
        raise ParseError(message, "That usually stands for an unknown place. Correct the point, or remove it.")


def _check_shared_codes(features: gpd.GeoDataFrame, max_separation: float) -> None:
    """Reject features that share a code but are different places: far apart, or nested in different layers."""
    all_shapes, all_layers = features.geometry.to_numpy(), features["layer"].to_numpy()
    namesakes = []
    for rows in features.groupby(["unit", features["code"].map(normalize_label)]).indices.values():
        code, shapes, layers = features["code"].iloc[rows[0]], all_shapes[rows], all_layers[rows]
        # Census codes are unique by design, so their distant features are islands or exclaves.
        if len(rows) == 1 or is_small_area(restore_leading_zero(code)):
            continue
        largest = shapes[shapely.area(shapes).argmax()]
        limit = max(max_separation, 2 * shapely.minimum_bounding_radius(largest))
        clusters = shapely.union_all(shapely.buffer(shapely.convex_hull(shapes), limit / 2))
        if shapely.get_num_geometries(clusters) > 1:
            namesakes.append(f"{code} ({shapely.distance(largest, shapes).max() / 1000:,.0f} km apart)")
        by_layer = {layer: shapely.union_all(shapes[layers == layer]) for layer in dict.fromkeys(layers)}
        outer = max(by_layer, key=lambda layer: by_layer[layer].area)
        for layer, shape in by_layer.items():
            if shape.area / 2 < shape.intersection(by_layer[outer]).area < 0.9 * by_layer[outer].area:
                message = f"{code} is drawn in {layer}, and again as a larger area in {outer}."
                raise ParseError(message, "Give only the map of your units, or name it as `boundaries.layer`.")
    if namesakes:
        remedy = (
            "If they are namesakes, select your region, as in `boundaries.where: {county: Mayo}`, or use a field of "
            "unique codes as `boundaries.id`. If they are parts of one place, raise `boundaries.parts_within`."
        )
        raise ParseError(f"Distant shapes have the same id: {format_list(namesakes)}.", remedy)

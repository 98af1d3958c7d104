"""Matches a map's features to units, and gives each unit's shape or point in metres."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from dialectloss.config.geography import BoundariesConfig
from dialectloss.core.errors import ValidationReport, format_list, suggest_closest_match
from dialectloss.io.census.areas import PREFECTURE_DIGITS, AreaTable, is_small_area, read_areas, restore_leading_zero
from dialectloss.io.geo.boundary_gaps import find_gap_pairs
from dialectloss.io.geo.dissolve import dissolve_units, repair_shapes
from dialectloss.io.geo.map_files import read_layers
from dialectloss.io.geo.projection import WGS84, project_to_degrees, project_to_metres, reproject, resolve_crs
from dialectloss.io.tabular.cells import ParseError, clean_text, normalize_header, normalize_label
from dialectloss.io.tabular.columns import IdIndex
from dialectloss.io.tabular.source import DataSource, resolve_file


@dataclass(frozen=True)
class UnitMap:
    """`shapes` is in metres, indexed and sorted by unit id, and omits units that are not on the map.

    `gap_pairs` has the pairs of unit ids that face each other across a gap between two maps.
    """

    shapes: gpd.GeoSeries
    gap_pairs: frozenset[tuple[str, str]] = frozenset()


def build_point_map(units: pd.DataFrame) -> UnitMap | None:
    """Build a map from the columns longitude and latitude of `units`, or return None if no row has both."""
    located = units.dropna(subset=["longitude", "latitude"])
    points = gpd.GeoSeries.from_xy(located["longitude"], located["latitude"], index=located.index, crs=WGS84)
    return UnitMap(project_to_metres(points)) if len(points) else None


def read_boundaries(
    spec: BoundariesConfig, source: DataSource, units: IdIndex, report: ValidationReport
) -> UnitMap | None:
    """Read the map files of `spec` from `source`, and match them to `units`. Returns None after reporting an error."""
    areas = read_areas(spec.areas, source, units, report)
    layers, error_count = [], len(report.problems)
    for file in spec.files:
        try:
            selected = _select_layers(read_layers(resolve_file(source, file), spec), file, spec, areas, report)
            layers += [_extract_features(frame, name, spec, report) for name, frame in selected.items()]
        except ParseError as error:
            report.add_error(file, str(error), error.remedy)
    if areas is None or len(report.problems) > error_count:
        return None
    features = pd.concat(layers, ignore_index=True)
    features["unit"] = _match_units(features, areas, spec, report)
    if (matched := features[features["unit"] != ""]).empty:
        return None
    try:
        shapes = dissolve_units(matched, spec.parts_within, report)
    except ParseError as error:
        report.add_error(format_list(spec.files), str(error), error.remedy)
        return None
    return UnitMap(shapes, _find_unit_gap_pairs(features, shapes, spec.between_maps))


def get_field_texts(frame: gpd.GeoDataFrame, name: str) -> pd.Series | None:
    """Return the field `name` of `frame` as cleaned text, or None. An exact match takes precedence over a loose one."""
    fields = frame.columns.drop(frame.geometry.name)
    matches = [name] if name in fields else [f for f in fields if normalize_header(str(f)) == normalize_header(name)]
    if not matches:
        return None
    return pd.Series(["" if pd.isna(value) else clean_text(str(value)) for value in frame[matches[0]]], dtype=object)


def _require_field_texts(frame: gpd.GeoDataFrame, name: str) -> pd.Series:
    if (texts := get_field_texts(frame, name)) is None:
        fields = map(str, frame.columns.drop(frame.geometry.name))
        raise ParseError(f"The map has no field {name!r}.", suggest_closest_match(name, fields))
    return texts


def _match_labels(texts: pd.Series, labels: list[str]) -> np.ndarray:
    return texts.map(normalize_label).isin([normalize_label(label) for label in labels]).to_numpy()


def _select_layers(
    layers: dict[str, gpd.GeoDataFrame],
    file: str,
    spec: BoundariesConfig,
    areas: AreaTable | None,
    report: ValidationReport,
) -> dict[str, gpd.GeoDataFrame]:
    """Keep the `layers` of one file that have the code of a unit, or all if none does, under names for messages."""
    if len(layers) == 1:
        return {file: layers.popitem()[1]}

    def has_units(frame: gpd.GeoDataFrame) -> bool:
        codes = get_field_texts(frame, spec.id)
        return codes is not None and (areas is None or bool((areas.find_containing_indices(list(codes)) >= 0).any()))

    names = [name for name, frame in layers.items() if has_units(frame)] or list(layers)
    if skipped := [name for name in layers if name not in names]:
        report.sources.append(f"{file} without {format_list(skipped)}, where {spec.id} names no unit")
    return {f"{file}, {name}": layers[name] for name in names}


def _extract_features(
    frame: gpd.GeoDataFrame, layer: str, spec: BoundariesConfig, report: ValidationReport
) -> gpd.GeoDataFrame:
    """Return the shapes of `frame` in degrees, with the columns layer, code, prefecture (or "") and is_dropped."""
    frame = frame[~shapely.is_missing(frame.geometry.to_numpy()) & ~frame.geometry.is_empty].reset_index(drop=True)
    codes = _require_field_texts(frame, spec.id)
    is_water, is_filtered = np.zeros((2, len(frame)), bool)
    for name, labels in spec.water.items():
        if (texts := get_field_texts(frame, name)) is not None:
            is_water |= _match_labels(texts, labels)
    if is_water.all():
        raise ParseError("The file has no readable shape on land.", "Export the map again.")
    for name, labels in spec.where.items():
        is_filtered |= ~_match_labels(texts := _require_field_texts(frame, name), labels) & ~is_water
        if (is_filtered | is_water).all():
            remedy = suggest_closest_match(format_list(labels), sorted(set(texts)))
            raise ParseError(f"No shape passes `boundaries.where.{name}`.", remedy)
    shapes = resolve_crs(frame.geometry.force_2d(), spec.crs)
    dropped = f", {is_water.sum():,} of them water and dropped" if is_water.any() else ""
    dropped += f", {is_filtered.sum():,} of them dropped by `boundaries.where`" if is_filtered.any() else ""
    report.sources.append(f"{layer}: {len(frame):,} shapes{dropped} ({shapes.crs.name})")
    columns = {"code": codes, "prefecture": _get_prefectures(frame, codes), "is_dropped": is_water | is_filtered}
    return gpd.GeoDataFrame(columns, geometry=project_to_degrees(shapes).to_numpy(), crs=WGS84).assign(layer=layer)


def _get_prefectures(frame: gpd.GeoDataFrame, codes: pd.Series) -> list[str]:
    """e-Stat draws each prefecture separately, so each counts as a map of its own even within one file."""
    for name in ("PREF", "PREF_NAME"):
        if (texts := get_field_texts(frame, name)) is not None:
            return texts.tolist()
    key_codes = get_field_texts(frame, "KEY_CODE")
    full_codes = map(restore_leading_zero, codes if key_codes is None else key_codes)
    return [code[:PREFECTURE_DIGITS] if is_small_area(code) else "" for code in full_codes]


def _match_units(
    features: gpd.GeoDataFrame, areas: AreaTable, spec: BoundariesConfig, report: ValidationReport
) -> np.ndarray:
    """Return the unit id of each of `features`, or an empty string."""
    codes = features["code"].where(~features["is_dropped"], "")
    indices = areas.find_containing_indices(codes.tolist())
    if not (indices >= 0).any():
        examples = format_list(codes[~features["is_dropped"]], 3)
        message = f"No code in the map ({examples}) is in {areas.code_index.source}."
        remedy = "Name the field that holds the same codes as `boundaries.id`, or add a table of `boundaries.areas`."
        hint = "" if "".join(codes).isascii() else " If the codes look garbled here, set `boundaries.encoding`."
        report.add_error(format_list(spec.files), message, remedy + hint, column=spec.id)
    elif spec.areas and (absent := sorted(set(range(len(areas.units))) - set(indices))):
        absent_codes = format_list(areas.code_index.ids[index] for index in absent)
        text = f"Areas of {{units}} are not on the map, or are water: {absent_codes}."
        report.add_notice("areas_not_on_map", text, sorted(set(areas.units[absent])), count=len(absent))
    return np.append(areas.units, [""])[indices]


def _find_unit_gap_pairs(
    features: gpd.GeoDataFrame, shapes: gpd.GeoSeries, max_gap: float
) -> frozenset[tuple[str, str]]:
    features = features[features.geom_type.isin(["Polygon", "MultiPolygon", "GeometryCollection"])]
    map_indices = features.groupby(["layer", "prefecture"], sort=False).ngroup().to_numpy()
    units = features["unit"].to_numpy()
    if not max_gap or len(set(map_indices[units != ""])) < 2:
        return frozenset()
    polygons = repair_shapes(reproject(features.geometry, shapes.crs)).to_numpy()
    # A zero buffer keeps only the polygons of a collection.
    polygons = np.array([shape.buffer(0) if shape.geom_type == "GeometryCollection" else shape for shape in polygons])
    pairs = [sorted(units[[a, b]]) for a, b in find_gap_pairs(polygons, map_indices, units != "", max_gap)]
    return frozenset((first, second) for first, second in pairs if first != second)

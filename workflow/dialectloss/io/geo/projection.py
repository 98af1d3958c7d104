"""Coordinate reference systems: validating a map's own, and reprojecting to degrees and to metres."""

import geopandas as gpd
import numpy as np
import pyproj
import shapely
from pyproj.exceptions import ProjError

from dialectloss.io.tabular.cells import ParseError

WGS84 = "EPSG:4326"
# Projected systems are often used somewhat outside their official area, but not by this many degrees.
AREA_OF_USE_MARGIN = 30


def reproject(shapes: gpd.GeoSeries, crs: str | pyproj.CRS) -> gpd.GeoSeries:
    """Transform `shapes` to `crs`, like `to_crs` but without the datum grid downloads that conda enables."""
    was_network_enabled = pyproj.network.is_network_enabled()
    pyproj.network.set_network_enabled(False)
    try:
        transform = pyproj.Transformer.from_crs(shapes.crs, crs, always_xy=True).transform
        transformed = shapely.transform(shapes.to_numpy(), transform, interleaved=False)
    finally:
        pyproj.network.set_network_enabled(was_network_enabled)
    return gpd.GeoSeries(transformed, index=shapes.index, crs=crs)


def project_to_metres(shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    """Transform `shapes` from degrees to an azimuthal equidistant projection centred on them."""
    longitude, latitude = np.radians(shapes.bounds[["minx", "miny"]].to_numpy()).T
    # The circular mean is also right across the date line.
    centre = np.degrees([np.angle(np.exp(1j * longitude).sum()), latitude.mean()]).round(1)
    return reproject(shapes, f"+proj=aeqd +lon_0={centre[0]} +lat_0={centre[1]} +datum=WGS84 +units=m")


def project_to_degrees(shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    """Transform `shapes` to WGS 84. Raises ParseError if their coordinates are impossible in their own CRS."""
    # Without added vertices, a long straight side would bend away from a neighbour's vertex that lies on it.
    step, is_valid = 0.01 if shapes.crs.is_geographic else 1000, shapes.is_valid.to_numpy()
    densified = shapely.segmentize(np.where(is_valid, shapes.to_numpy(), None), step)
    source = gpd.GeoSeries(np.where(is_valid, densified, shapes.to_numpy()), index=shapes.index, crs=shapes.crs)
    mismatch = ParseError(
        f"The coordinates do not fit the coordinate system, {shapes.crs.name}.", "Check the .prj or `boundaries.crs`."
    )
    try:
        result = reproject(source, WGS84)
    except ProjError as error:
        raise mismatch from error
    if not np.isfinite(bounds := result.bounds.to_numpy()).all():
        raise mismatch
    if shapes.crs.is_projected and not _is_near_area_of_use(shapes.crs, *bounds[:, :2].T).any():
        raise mismatch
    return result


def _is_near_area_of_use(crs: pyproj.CRS, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    if (area := crs.area_of_use) is None:
        return np.ones(len(longitude), bool)
    width = (area.east - area.west) % 360 or 360
    fits_longitude = (longitude - area.west + AREA_OF_USE_MARGIN) % 360 <= width + 2 * AREA_OF_USE_MARGIN
    return (
        fits_longitude & (area.south - AREA_OF_USE_MARGIN <= latitude) & (latitude <= area.north + AREA_OF_USE_MARGIN)
    )


def resolve_crs(shapes: gpd.GeoSeries, configured_crs: str | None) -> gpd.GeoSeries:
    """Return `shapes` with a CRS that fits their coordinates: their own, or else `configured_crs`.

    A file's own CRS may be missing or wrong: GeoJSON claims degrees by default, and a .prj may be another map's.
    Raises ParseError, with the likely cause, if neither fits.
    """
    extent = np.abs(shapes.total_bounds).reshape(2, 2).max(axis=0)
    is_degrees, is_swapped = (extent <= [360, 90]).all(), extent[0] <= 90 < extent[1] <= 360

    def fits(crs: pyproj.CRS | None) -> bool:
        if crs is None:
            return False
        return is_degrees if crs.is_geographic else crs.is_projected and not (is_degrees or is_swapped)

    try:
        if configured_crs and not fits(shapes.crs):
            shapes = shapes.set_crs(configured_crs, allow_override=True)
    except ProjError as error:
        remedy = "Give a code such as EPSG:6668."
        raise ParseError(f"`boundaries.crs` is unknown: {configured_crs!r}.", remedy) from error
    if fits(shapes.crs):
        return shapes
    if is_swapped:
        message = f"The map has a latitude of {extent[1]:g}, so longitude and latitude look swapped."
        raise ParseError(message, "Export it again with the longitude (x) first.")
    if is_degrees and shapes.crs is not None and shapes.crs.is_projected:
        message = f"The coordinates look like degrees, but the coordinate system, {shapes.crs.name}, is a projection."
        raise ParseError(message, "If they are degrees, set `boundaries.crs: EPSG:4326`.")
    remedy = "Add the .prj file, or set `boundaries.crs` (e-Stat's degrees: EPSG:4612 for 2015, EPSG:6668 for 2020)."
    raise ParseError("The map names no coordinate system (CRS) that fits its coordinates.", remedy)

"""Reads the layers of a map file.

GDAL selects its driver by a file's content, and some drivers fetch URLs or open other files. So each file's content is
checked against its suffix, and GDAL sees only a copy or a symbolic link in a temporary directory.
"""

import json
import re
import sqlite3
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import geopandas as gpd
import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from shapely.errors import GEOSException

from dialectloss.config.geography import BoundariesConfig
from dialectloss.core.errors import format_list
from dialectloss.io import limits
from dialectloss.io.geo.shapefile_encoding import decode_fields, parse_code_page
from dialectloss.io.tabular.cells import ParseError, normalize_header
from dialectloss.io.tabular.encoding import detect_encoding

ARCHIVE_SUFFIXES = (".zip", ".kmz")
SHAPEFILE_SIGNATURE, GEOPACKAGE_SIGNATURE = b"\0\0\x27\x0a", b"SQLite format 3\0"
FORMATS_REMEDY = "Give a shapefile with its .shx, .dbf and .prj, a zip of one, a GeoPackage, GeoJSON, KML or KMZ."
READ_ERRORS = (
    *(DataSourceError, DataLayerError, GEOSException, ElementTree.ParseError, sqlite3.Error, OSError, ValueError),
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
)


class NoMapError(ParseError):
    """The file is readable, but holds no geometry."""


def read_layers(source: Path | pd.DataFrame, spec: BoundariesConfig) -> dict[str, gpd.GeoDataFrame]:
    """Read the map `source`, by layer name. Only an archive gives several layers. Raises ParseError."""
    if not isinstance(source, Path):
        if not isinstance(source, gpd.GeoDataFrame) or source.active_geometry_name is None:
            raise ParseError("This data frame has no shapes.", "Give a GeoDataFrame.")
        index_names = [name for name in source.index.names if name is not None and name not in source.columns]
        return {"": source.reset_index(index_names) if index_names else source}
    try:
        if source.suffix.lower() in ARCHIVE_SUFFIXES:
            return _read_archive(source, spec)
        return {source.name: _read_file(source, spec)}
    except ParseError:
        raise
    except READ_ERRORS as error:
        cause = re.sub(r"[^\s']*dialectloss-\w+/", "", str(error))
        raise ParseError(f"The map cannot be read ({cause}).", FORMATS_REMEDY) from error


def _read_archive(path: Path, spec: BoundariesConfig) -> dict[str, gpd.GeoDataFrame]:
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory(prefix="dialectloss-") as directory:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_FILE_BYTES:
            message = f"Unpacked, this is past the limit of {limits.MAX_FILE_BYTES // 10**6:,} MB."
            raise ParseError(message, limits.REMEDY)
        archive.extractall(directory)
        files = sorted(file for file in Path(directory).rglob("[!.]*") if file.is_file())
        members = [file for file in files if file.suffix.lower() in READERS]
        # Next to another format, KML is a copy for viewing.
        members = [member for member in members if member.suffix.lower() != ".kml"] or members
        if named := [member for member in members if spec.layer in (member.stem, member.name)]:
            members, spec = named, spec.model_copy(update={"layer": None})
        elif spec.layer and len(members) > 1 and all(member.suffix.lower() == ".shp" for member in members):
            _require_layer([member.stem for member in members], spec)
        layers = {}
        for member in members:
            with suppress(NoMapError):
                layers[member.relative_to(directory).as_posix()] = _read_file(member, spec)
    if not layers:
        raise NoMapError("The archive holds no map.", "Zip the .shp together with its .shx, .dbf and .prj.")
    return layers


def _read_file(path: Path, spec: BoundariesConfig) -> gpd.GeoDataFrame:
    if path.suffix.lower() not in READERS:
        raise ParseError("This kind of file is not read as a map.", FORMATS_REMEDY)
    with tempfile.TemporaryDirectory(prefix="dialectloss-") as directory:
        frame = READERS[path.suffix.lower()](path, Path(directory, "map"), spec)
    if not isinstance(frame, gpd.GeoDataFrame):
        raise NoMapError("The file has no shapes.", "Export the map again.")
    return frame


def _read_with_gdal(name: Path | str, **options: Any) -> gpd.GeoDataFrame:
    with warnings.catch_warnings():
        # GDAL warns of invalid rings, which are repaired and reported later.
        warnings.simplefilter("ignore", RuntimeWarning)
        return pyogrio.read_dataframe(name, on_invalid="fix", force_2d=True, **options)


def _check_signature(path: Path, signature: bytes, format_name: str) -> None:
    with path.open("rb") as file:
        if file.read(len(signature)) != signature:
            raise ParseError(f"This is not a {format_name}, whatever its name says.", FORMATS_REMEDY)


def _read_text(path: Path, spec: BoundariesConfig) -> str:
    content = path.read_bytes()
    return content.decode(detect_encoding(content, spec.encoding)).lstrip("\ufeff \r\n")


def _require_layer(layers: list[str], spec: BoundariesConfig) -> str:
    if spec.layer not in layers:
        raise ParseError(f"The file's layers are: {format_list(layers) or 'none'}.", "Name one as `boundaries.layer`.")
    return str(spec.layer)


def _read_shapefile(path: Path, copy: Path, spec: BoundariesConfig) -> gpd.GeoDataFrame:
    _check_signature(path, SHAPEFILE_SIGNATURE, "shapefile")
    files = {sibling.suffix.lower(): sibling for sibling in path.parent.iterdir() if sibling.stem == path.stem}
    if missing := [suffix for suffix in (".shx", ".dbf") if suffix not in files]:
        raise ParseError(f"The shapefile lacks its {' and '.join(missing)}.", "Copy all its files into the folder.")
    # The .cpg is not passed on: GDAL fails or drops characters with several common spellings of an encoding.
    for suffix in files.keys() & {".shp", ".shx", ".dbf", ".prj"}:
        copy.with_suffix(suffix).symlink_to(files[suffix].resolve())
    declared = parse_code_page(files[".cpg"].read_text("utf-8", "replace")) if ".cpg" in files else None
    encoding = spec.encoding or declared
    return decode_fields(_read_with_gdal(copy.with_suffix(".shp"), encoding=encoding and "ISO-8859-1"), encoding)


def _read_geopackage(path: Path, copy: Path, spec: BoundariesConfig) -> gpd.GeoDataFrame:
    _check_signature(path, GEOPACKAGE_SIGNATURE, "GeoPackage")
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        definitions = [sql for (sql,) in database.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")]
    if any(re.search(r"\bUSING\W+Virtual", sql, re.IGNORECASE) for sql in definitions):
        raise ParseError("A table in this GeoPackage only refers to another file.", "Export the layer to a new file.")
    (link := copy.with_suffix(".gpkg")).symlink_to(path.resolve())
    layers = [name for name, geometry_type in pyogrio.list_layers(link) if geometry_type]
    layer = layers[0] if len(layers) == 1 else _require_layer(layers, spec)
    # GDAL hides the primary key, which a GIS shows as an ordinary field.
    frame, key = _read_with_gdal(link, layer=layer, fid_as_index=True), pyogrio.read_info(link, layer)["fid_column"]
    return frame.rename_axis(key).reset_index(drop=not key or key in frame.columns)


def _read_json(path: Path, copy: Path, spec: BoundariesConfig) -> gpd.GeoDataFrame:
    content = json.loads(_read_text(path, spec), object_hook=_normalize_json_object, strict=False)
    if not isinstance(content, dict) or not content.keys() & {"features", "geometry", "arcs"}:
        raise NoMapError("This JSON holds no map.", FORMATS_REMEDY)
    copy.write_text(json.dumps(content), "ascii")
    if "arcs" not in content:
        return _read_with_gdal(f"{'GeoJSON' if 'type' in content else 'ESRIJSON'}:{copy}")
    layers = [name for name, _ in pyogrio.list_layers(f"TopoJSON:{copy}")]
    return _read_with_gdal(f"TopoJSON:{copy}", layer=layers[0] if len(layers) == 1 else _require_layer(layers, spec))


def _normalize_json_object(members: dict[str, Any]) -> dict[str, Any]:
    # GeoJSON from before 2016 may give its CRS as a URL, which GDAL would fetch.
    for key in [key for key, value in members.items() if isinstance(value, dict) and key.lower() == "crs"]:
        if str(members[key].get("type")).lower() not in ("name", "epsg", "ogc"):
            del members[key]
    # GDAL exposes a feature's id as a field only if it is a string.
    if members.get("type") == "Feature" and isinstance(members.get("id"), int | float):
        properties = members.get("properties")
        if not (isinstance(properties, dict) and "id" in map(normalize_header, properties)):
            members["id"] = str(members["id"])
    return members


def _read_kml(path: Path, copy: Path, spec: BoundariesConfig) -> gpd.GeoDataFrame:
    """Each KML folder is a layer. Users group their places in folders, so all are read unless one is named."""
    root = ElementTree.fromstring(text := re.sub(r"^<\?xml.*?\?>", "", _read_text(path, spec)))
    if root.tag.rpartition("}")[2] != "kml":
        raise ParseError("This is not KML, whatever its name says.", FORMATS_REMEDY)
    if root.find(".//{*}Placemark") is None:
        is_link = root.find(".//{*}NetworkLink") is not None
        message = "The file only links to a map elsewhere." if is_link else "The file has no places."
        raise ParseError(message, "Export the map again with its places in it, and not as a network link.")
    (copy := copy.with_suffix(".kml")).write_text(text, "utf-8")
    layers = [name for name, _ in pyogrio.list_layers(copy)]
    indices = [layers.index(_require_layer(layers, spec))] if spec.layer and len(layers) > 1 else range(len(layers))
    return pd.concat([_read_with_gdal(copy, layer=index) for index in indices], ignore_index=True)


# Each takes the file, a suffixless path for GDAL's copy of it, and the config section.
READERS: dict[str, Callable[[Path, Path, BoundariesConfig], gpd.GeoDataFrame]] = {
    ".shp": _read_shapefile,
    ".gpkg": _read_geopackage,
    ".geojson": _read_json,
    ".topojson": _read_json,
    ".json": _read_json,
    ".kml": _read_kml,
}

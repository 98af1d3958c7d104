"""Every format that a map may have, and that none of them reaches the network."""

import json
import os
import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import geopandas as gpd
import pandas as pd
import pytest
from shapely import Point, box

from dialectloss.config.geography import BoundariesConfig
from dialectloss.core.errors import ValidationReport
from dialectloss.io.geo.maps import read_boundaries
from dialectloss.io.tabular.columns import IdIndex

NAMES = ["髙番", "柏原", "長久寺"]


def build_squares(names=NAMES, west=136.3, south=35.3, crs=4326):
    shapes = [box(west + i / 100, south, west + (i + 1) / 100, south + 0.01) for i in range(len(names))]
    return gpd.GeoDataFrame({"name": names}, geometry=shapes, crs=crs)


def read_shapes(source, file, names=NAMES, **keys):
    """Return the units' shapes, or the error messages."""
    report = ValidationReport()
    spec = BoundariesConfig(files=file, **{"id": "name"} | keys)
    unit_map = read_boundaries(spec, source, IdIndex(sorted(names), "unit", "units.csv"), report)
    return "\n".join(map(str, report.problems)) if unit_map is None else unit_map.shapes


def assert_squares(shapes, names=NAMES):
    assert not isinstance(shapes, str), shapes
    assert shapes.area[names].tolist() == pytest.approx([909.6 * 1109.5] * len(names), rel=1e-3)
    assert shapes.centroid.x[names].diff()[1:].tolist() == pytest.approx([909.6] * (len(names) - 1), rel=1e-3)


def write_zip(path, *members):
    with zipfile.ZipFile(path, "w") as archive:
        for member in members:
            archive.write(member, f"地図/{member.name}")


def format_polygon(index):
    ring = " ".join(f"{x},{y},120" for x, y in build_squares().geometry[index].exterior.coords)
    boundary = f"<LinearRing><coordinates>{ring}</coordinates></LinearRing>"
    return f"<Polygon><outerBoundaryIs>{boundary}</outerBoundaryIs></Polygon>"


PIN = "<Point><coordinates>136.305,35.305,0</coordinates></Point>"


def format_placemark(index, shape=None):
    data = f'<ExtendedData><Data name="code"><value>0{index}</value></Data></ExtendedData>'
    return f"<Placemark><name>{NAMES[index]}</name>{data}{shape or format_polygon(index)}</Placemark>"


def format_kml(content, encoding="UTF-8"):
    start = f'<?xml version="1.0" encoding="{encoding}"?>\n<kml xmlns="http://www.opengis.net/kml/2.2">'
    return f"{start}<Document>{content}</Document></kml>"


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize("suffix", [".shp", ".gpkg", ".geojson", ".json", ".kml"])
def test_boundaries_read_every_format(tmp_path, suffix, archived):
    directory = tmp_path / "調査! (2015) #1?"
    directory.mkdir()
    build_squares().to_file(tmp_path / f"map{suffix}", driver={".json": "GeoJSON", ".kml": "LIBKML"}.get(suffix))
    files = [file.rename(directory / file.name.upper()) for file in tmp_path.glob("map.*")]
    name = f"MAP{suffix.upper()}"
    if archived:
        write_zip(directory / (name := "map.kmz" if suffix == ".kml" else "map.zip"), *files)
    before = sorted(directory.iterdir())
    assert_squares(read_shapes(directory, name))
    assert sorted(directory.iterdir()) == before


def test_boundaries_read_topojson_and_esri_json(tmp_path):
    rings = [list(shape.exterior.coords)[::-1] for shape in build_squares().geometry]
    shapes = [{"type": "Polygon", "arcs": [[i]], "properties": {"name": name}} for i, name in enumerate(NAMES)]
    topology = {"type": "Topology", "objects": {"a": {"type": "GeometryCollection", "geometries": shapes}}}
    features = [{"attributes": {"name": name}, "geometry": {"rings": [rings[i]]}} for i, name in enumerate(NAMES)]
    esri = {"geometryType": "esriGeometryPolygon", "fields": [{"name": "name", "type": "esriFieldTypeString"}]}
    for content in (topology | {"arcs": rings}, esri | {"features": features}):
        for file in ("map.json", "map.topojson"):
            (tmp_path / file).write_text(json.dumps(content))
            assert_squares(read_shapes(tmp_path, file, crs="EPSG:4326"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp932", "utf-16"])
def test_text_formats_accept_common_encodings(tmp_path, encoding):
    (tmp_path / "map.geojson").write_text(build_squares().to_json(ensure_ascii=False), encoding)
    (tmp_path / "map.kml").write_text(
        format_kml(format_placemark(0) + format_placemark(1) + format_placemark(2), encoding), encoding
    )
    assert_squares(read_shapes(tmp_path, "map.geojson"))
    assert_squares(read_shapes(tmp_path, "map.kml"))


def test_kml_reads_folders_and_ignores_labels_and_routes(tmp_path):
    route = "<Placemark><name>route</name><LineString><coordinates>136,35 137,36</coordinates></LineString></Placemark>"
    labelled = format_placemark(1, f"<MultiGeometry>{PIN}{format_polygon(1)}</MultiGeometry>")
    inner = f"<Folder><name>east</name>{format_placemark(2)}</Folder>"
    folders = f"<Folder><name>west</name>{labelled}{inner}</Folder>"
    folders += f"<Folder><name>west</name>{format_placemark(0, PIN)}</Folder>"
    content = format_placemark(0) + route + folders + "<Folder><name>empty</name></Folder>"
    (tmp_path / "map.kml").write_text(format_kml(content), "utf-8")
    assert_squares(read_shapes(tmp_path, "map.kml"))
    assert_squares(read_shapes(tmp_path, "map.kml", ["00", "01", "02"], id="code"), ["00", "01", "02"])
    assert read_shapes(tmp_path, "map.kml", layer="east").index.tolist() == [NAMES[2]]
    assert "layers are" in read_shapes(tmp_path, "map.kml", layer="north")


def test_single_pin_among_polygons_is_reported(tmp_path):
    (tmp_path / "map.kml").write_text(
        format_kml(format_placemark(0, PIN) + format_placemark(1) + format_placemark(2)), "utf-8"
    )
    assert f"a point where others have polygons, for {NAMES[0]}." in read_shapes(tmp_path, "map.kml")


@pytest.mark.parametrize(
    ("encoding", "names", "code_page"),
    [
        ("gbk", ["东河村", "西山村"], 0x4D),
        ("cp949", ["가리", "나리"], 0x4E),
        ("cp1251", ["Анди", "Ботлих"], 0xC9),
        ("cp866", ["Анди", "Ботлих"], 0x65),
        ("cp1250", ["Łódź", "Třebíč"], 0xC8),
        ("cp932", NAMES, 0x13),
        ("cp932", NAMES, 0x57),
        ("cp932", NAMES, 0),
        ("utf-8", NAMES, 0x57),
        ("cp1252", ["Mérida", "Peñón"], 0x57),
    ],
)
def test_shapefile_encoding_is_configured_declared_or_detected(tmp_path, encoding, names, code_page):
    build_squares(names).to_file(tmp_path / "map.shp", encoding=encoding.upper())
    assert_squares(read_shapes(tmp_path, "map.shp", names), names)
    (tmp_path / "map.cpg").write_text("ISO-8859-5")
    assert "set `boundaries.encoding`" in read_shapes(tmp_path, "map.shp", names)
    assert_squares(read_shapes(tmp_path, "map.shp", names, encoding=encoding), names)
    (tmp_path / "map.cpg").unlink()
    table = bytearray((tmp_path / "map.dbf").read_bytes())
    table[29] = code_page
    (tmp_path / "map.dbf").write_bytes(table)
    assert_squares(read_shapes(tmp_path, "map.shp", names), names)


@pytest.mark.parametrize(
    ("declaration", "encoding"),
    [
        *((text, "cp1251") for text in ("1251", "ANSI 1251", "Windows-1251\r\n", "cp_1251", "System", "", "hex")),
        *((text, "utf-8") for text in ("UTF8", "65001", "\ufeffutf-8")),
        ("88595", "iso8859-5"),
        ("OEM 866", "cp866"),
    ],
)
def test_shapefile_accepts_any_code_page_spelling(tmp_path, declaration, encoding):
    names = ["Верхнее Гаквари", "Нижнее Инхело", "Ботлих"]
    raw_names = [name.encode(encoding).decode("latin-1") for name in names]
    build_squares(raw_names).to_file(tmp_path / "map.shp", encoding="ISO-8859-1")
    (tmp_path / "map.cpg").write_text(declaration, "utf-8")
    assert_squares(read_shapes(tmp_path, "map.shp", names), names)


def test_numeric_feature_ids_are_fields(tmp_path):
    content = build_squares().to_geo_dict()
    for number, feature in enumerate(content["features"], 101):
        feature["id"] = number
    (tmp_path / "map.geojson").write_text(json.dumps(content))
    assert_squares(read_shapes(tmp_path, "map.geojson", ["101", "102", "103"], id="id"), ["101", "102", "103"])
    build_squares().to_file(tmp_path / "map.gpkg")
    assert_squares(read_shapes(tmp_path, "map.gpkg", list("123"), id="fid"), list("123"))


def test_archive_layers_without_units_are_skipped(tmp_path):
    build_squares().to_file(tmp_path / "villages.shp")
    build_squares().rename(columns={"name": "lanes"}).to_file(tmp_path / "roads.shp")
    build_squares(["lake"]).to_file(tmp_path / "lakes.shp")
    (tmp_path / "lakes.prj").unlink()
    (tmp_path / "metadata.json").write_text("{}")
    write_zip(tmp_path / "map.zip", *tmp_path.iterdir())
    assert_squares(read_shapes(tmp_path, "map.zip"))


def test_archive_with_nested_namesake_requires_layer(tmp_path):
    build_squares().to_file(tmp_path / "villages.shp")
    gpd.GeoDataFrame({"name": NAMES[:1]}, geometry=[box(136.2, 35.2, 136.4, 35.4)], crs=4326).to_file(
        tmp_path / "towns.shp"
    )
    write_zip(tmp_path / "map.zip", *tmp_path.iterdir())
    assert "again as a larger area in map.zip, 地図/towns.shp" in read_shapes(tmp_path, "map.zip")
    assert_squares(read_shapes(tmp_path, "map.zip", layer="villages"))
    assert "layers are: towns, villages" in read_shapes(tmp_path, "map.zip", layer="hamlets")


@pytest.mark.parametrize("island_has_pin", [False, True])
def test_single_outline_among_pins_becomes_point(tmp_path, island_has_pin):
    pins = [format_placemark(index, PIN.replace("136.30", f"136.3{index}")) for index in range(2 + island_has_pin)]
    (tmp_path / "map.kml").write_text(format_kml("".join(pins) + format_placemark(2)), "utf-8")
    assert read_shapes(tmp_path, "map.kml").x[NAMES].diff()[1:].tolist() == pytest.approx([909.6] * 2, rel=1e-3)


def test_boundaries_read_geodataframes():
    frame = build_squares().to_crs(6674).rename_geometry("outline")
    before = frame.copy()
    for given in (frame, frame.set_index("name"), frame.set_index("name", drop=False), frame.set_axis([7, 7, 7])):
        assert_squares(read_shapes({"map": given}, "map"))
    pd.testing.assert_frame_equal(frame, before)
    assert "Give a GeoDataFrame" in read_shapes({"map": pd.DataFrame(frame)}, "map")
    assert "names no coordinate system" in read_shapes({"map": frame.set_crs(None, allow_override=True)}, "map")


def test_null_code_does_not_match_unit_named_nan():
    assert read_shapes({"map": build_squares([None, "Nan", "Phrae"])}, "map", ["Nan", "Phrae"]).area.max() < 1.1e6


def test_point_at_origin_is_rejected_only_if_isolated():
    def build_points(x):
        return {"map": gpd.GeoDataFrame({"name": NAMES}, geometry=[Point(0, 0), Point(x, 1), Point(x, 2)], crs=4326)}

    assert f"puts {NAMES[0]} at 0, 0" in read_shapes(build_points(136), "map")
    assert len(read_shapes(build_points(1), "map")) == 3


@pytest.mark.parametrize("suffix", [".shp", ".gpkg", ".geojson", ".kml", ".kmz", ".zip", ".pdf"])
@pytest.mark.parametrize("content", [b"", b"[" * 100_000, b"\xff\xfe\x00", b"SQLite format 3\0 cut short"], ids=len)
def test_damaged_file_is_reported(tmp_path, suffix, content):
    (tmp_path / f"map{suffix}").write_bytes(content)
    assert read_shapes(tmp_path, f"map{suffix}").startswith(f"map{suffix}: ")


@pytest.fixture
def server():
    """A loopback HTTP server that answers 404, and records the requested paths in `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            http_server.asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        http_server.asked, http_server.url = [], f"http://127.0.0.1:{http_server.server_port}"
        threading.Thread(target=http_server.serve_forever, args=[0.01], daemon=True).start()
        yield http_server
        http_server.shutdown()


# GDAL holds the GIL during a request, so a reader in the server's process would deadlock instead of failing.
READ_ALL = """
import json, pathlib, sys
import geopandas, pyogrio, pyproj
from dialectloss.config.geography import BoundariesConfig
from dialectloss.core.errors import ValidationReport
from dialectloss.io.tabular.columns import IdIndex
from dialectloss.io.geo.maps import read_boundaries

results = {}
for path in pathlib.Path().glob("*.*"):
    report, spec = ValidationReport(), BoundariesConfig(files=path.name, id="name")
    unit_map = read_boundaries(spec, path.parent, IdIndex("abc", "unit", ""), report)
    results[path.name] = len(unit_map.shapes) if unit_map else report.problems[0].message
print(json.dumps(results), flush=True)
input()
geopandas.read_file("nad27.gpkg").to_crs(4326)
pyogrio.read_info("linked.geojson")
"""


def test_reading_accesses_no_network_or_other_file(tmp_path, server):
    for name, crs in {"nad83": 4269, "nad27": 4267}.items():
        build_squares(list("abc"), -97, 35, crs).to_file(tmp_path / f"{name}.gpkg")
    features = json.loads(build_squares(list("abc")).to_json())
    link = {"type": "link", "properties": {"href": f"{server.url}/crs", "type": "proj4"}}
    named = {"type": "name", "properties": {"name": f"{server.url}/name"}}
    pipeline = {"type": "gdal_streamed_alg", "command_line": f"gdal vector pipeline read /vsicurl/{server.url}/a.gpkg"}
    for name, content in {"linked": features | {"crs": link}, "named": features | {"crs": named}}.items():
        (tmp_path / f"{name}.geojson").write_text(json.dumps(content))
    (tmp_path / "pipeline.gdalg.json").write_text(json.dumps(pipeline))
    (tmp_path / "link.kml").write_text(
        format_kml(f"<NetworkLink><Link><href>{server.url}/a.kml</href></Link></NetworkLink>")
    )
    schema = f'<ExtendedData><SchemaData schemaUrl="{server.url}/s.kml#t"/></ExtendedData>'
    styled = f"<Placemark><name>a</name><styleUrl>{server.url}/s.kml#s</styleUrl>{schema}{PIN}</Placemark>"
    (tmp_path / "styled.kml").write_text(format_kml(styled))
    disguised = []
    for name, target in {"remote": f"/vsicurl/{server.url}/a.gpkg", "local": tmp_path / "nad83.gpkg"}.items():
        layer = f'<OGRVRTLayer name="nad83"><SrcDataSource>{target}</SrcDataSource></OGRVRTLayer>'
        for suffix in (".shp", ".gpkg", ".geojson", ".kml"):
            disguised.append(tmp_path / f"{name}{suffix}")
            disguised[-1].write_text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
    write_zip(tmp_path / "remote.zip", tmp_path / "remote.gpkg")
    build_squares(list("abc")).to_file(tmp_path / "virtual.gpkg")
    with closing(sqlite3.connect(tmp_path / "virtual.gpkg")) as database, database:
        database.execute("PRAGMA writable_schema = ON")
        table = "CREATE VIRTUAL TABLE other USING VirtualShape(elsewhere, UTF8, 4326)"
        database.execute("INSERT INTO sqlite_master VALUES ('table', 'other', 'other', 0, ?)", [table])

    online = {"PROJ_NETWORK": "ON", "PROJ_NETWORK_ENDPOINT": server.url, "no_proxy": "127.0.0.1"}
    environment = os.environ | online | {"PROJ_USER_WRITABLE_DIRECTORY": str(tmp_path / "grids")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", READ_ALL], cwd=tmp_path, env=environment, **pipes) as reader:
        results, asked = json.loads(reader.stdout.readline()), list(server.asked)
        reader.communicate("\n")
    assert asked == []
    expected = {"nad83.gpkg": 3, "nad27.gpkg": 3, "linked.geojson": 3, "named.geojson": 3, "styled.kml": 1}
    assert {name: result for name, result in results.items() if isinstance(result, int)} == expected
    assert "only links to a map elsewhere" in results["link.kml"]
    assert "only refers to another file" in results["virtual.gpkg"]
    # Positive control: unguarded library calls do reach the server, and the caller's network setting was restored.
    assert "/crs" in server.asked
    assert any(path.endswith(".tif") for path in server.asked)

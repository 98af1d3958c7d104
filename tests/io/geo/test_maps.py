import zipfile
from itertools import pairwise

import geopandas as gpd
import pandas as pd
import pytest
from shapely import Polygon, box

IDS = ["01", "02", "03", "04", "05", "06"]
CHAIN = list(pairwise(IDS))


def build_strip(codes=IDS):
    """Squares of 1 km in a row, in Japan's sixth plane zone."""
    return gpd.GeoDataFrame(
        {"code": codes}, geometry=[box(i * 1000, 0, i * 1000 + 1000, 1000) for i in range(6)], crs=6674
    )


def read_edges(wave, files, **keys):
    wave.settings["boundaries"] = {"files": files, "id": "code", **keys}
    return list(wave.read_study().edges.itertuples(index=False, name=None))


def test_boundaries_read_zipped_cp932_shapefile_without_cpg(wave):
    names = wave.units["name"].tolist()
    build_strip(names).rename(columns={"code": "町名"}).to_file(wave.directory / "map.shp", encoding="cp932")
    with zipfile.ZipFile(wave.directory / "map.zip", "w") as archive:
        for suffix in ("shp", "shx", "dbf", "prj"):
            archive.write(wave.directory / f"map.{suffix}", f"滋賀/map.{suffix}")
        archive.writestr("__MACOSX/._map.shp", "")
    wave.save_file("areas.csv", pd.DataFrame({"area": names, "unit": IDS}))
    keys = {"id": "町名", "areas": {"file": "areas.csv", "id": "area"}}
    assert read_edges(wave, "map.zip", **keys) == CHAIN
    wave.save_file("map.cpg", "Shift_JIS")
    assert read_edges(wave, "map.shp", **keys) == CHAIN


def test_boundaries_combine_files_with_different_crs(wave):
    build_strip()[:3].to_file(wave.directory / "west.shp")
    build_strip()[3:].to_crs(4612).to_file(wave.directory / "east.gpkg")
    assert read_edges(wave, ["west.shp", "east.gpkg"]) == CHAIN


def build_two_rows(gap, shift=0):
    """Three squares of 1 km south of a border and three north of it, with e-Stat's codes of two prefectures."""
    south = [box(i * 1000, 0, i * 1000 + 1000, 1000) for i in range(3)]
    north = [box(i * 1000 + shift, 1000 + gap, i * 1000 + 1000 + shift, 2000) for i in range(3)]
    codes = [f"{city}00{town}0" for city in ("25214", "09362") for town in "123"]
    return gpd.GeoDataFrame({"code": IDS, "KEY_CODE": codes}, geometry=south + north, crs=6674)


@pytest.mark.parametrize("shift", [0, 40, 500])
@pytest.mark.parametrize("gap", [-30, 8, 60, 190])
def test_gap_closing_matches_seamless_map(wave, gap, shift):
    build_two_rows(0, shift).drop(columns="KEY_CODE").to_file(wave.directory / "whole.gpkg")
    expected = read_edges(wave, "whole.gpkg")
    assert len(expected) == (9 if shift else 11)
    build_two_rows(gap, shift).to_file(wave.directory / "merged.gpkg")
    build_two_rows(gap, shift).drop(columns="KEY_CODE")[:3].to_file(wave.directory / "south.shp")
    build_two_rows(gap, shift).drop(columns="KEY_CODE")[3:].to_crs(4612).to_file(wave.directory / "north.shp")
    assert read_edges(wave, "merged.gpkg") == read_edges(wave, ["south.shp", "north.shp"]) == expected
    if gap > 0:
        assert wave.get_notices()["joined_across_maps"].values == {"metres": pytest.approx(gap, abs=0.1)}
        assert len(read_edges(wave, ["south.shp", "north.shp"], between_maps=0)) == 4


@pytest.mark.parametrize("field", ["PREF", "PREF_NAME"])
def test_gap_closing_separates_prefectures_by_field(wave, field):
    build_two_rows(60).drop(columns="KEY_CODE").assign(**{field: list("aaabbb")}).to_file(wave.directory / "map.gpkg")
    assert len(read_edges(wave, "map.gpkg")) == 11


def test_gap_closing_handles_tapering_gap(wave):
    squares = build_two_rows(0, 500)
    squares.loc[3:, "geometry"] = squares[3:].skew(ys=2.5, origin=(0, 1000))
    squares.to_file(wave.directory / "map.gpkg")
    across = [pair for pair in read_edges(wave, "map.gpkg") if pair[0] < "04" <= pair[1]]
    assert across == [("01", "04"), ("02", "04"), ("02", "05"), ("03", "05"), ("03", "06")]


@pytest.mark.parametrize("kind", [8101, 8154])
def test_gap_closing_is_blocked_by_other_shapes_and_width(wave, kind):
    between = gpd.GeoDataFrame(
        {"KEY_CODE": ["252140090"], "HCODE": kind}, geometry=[box(-99, 1000, 3099, 1050)], crs=6674
    )
    pd.concat([build_two_rows(80), between]).to_file(wave.directory / "between.gpkg")
    build_two_rows(210).to_file(wave.directory / "wide.gpkg")
    assert read_edges(wave, "between.gpkg") == read_edges(wave, "wide.gpkg") == [*CHAIN[:2], *CHAIN[3:]]


def test_listed_town_matches_subareas_or_padded_code(wave):
    parts = ["01214001001", "01214001002", "01214002000", "012140030", "012140040", "012140050"]
    build_strip(parts).to_file(wave.directory / "map.gpkg")
    listed = ["12140010", "012140020", "01214003000", "012140040", "012140050"]
    wave.save_file("areas.csv", pd.DataFrame({"KEY_CODE": listed, "unit": IDS[:5]}))
    assert read_edges(wave, "map.gpkg", areas={"file": "areas.csv"}) == CHAIN[:4]
    assert wave.read_study().units["x"].diff()[1:3].tolist() == pytest.approx([1500, 1000], rel=1e-3)


def test_boundaries_dissolve_shared_codes_and_drop_water(wave):
    extra = gpd.GeoDataFrame(
        {"code": ["01", "03"], "HCODE": [8101, 8154]},
        geometry=[box(6000, 0, 7000, 1000), box(0, 1000, 6000, 2000)],
        crs=6674,
    )
    pd.concat([build_strip().assign(HCODE=8101), extra]).to_file(wave.directory / "map.gpkg")
    assert read_edges(wave, "map.gpkg") == sorted([*CHAIN, ("01", "06")])
    assert ("03", "06") in read_edges(wave, "map.gpkg", water={})


def test_invalid_ring_is_repaired_and_reported(wave):
    shapes = build_strip()
    shapes.loc[1, "geometry"] = Polygon([(1000, 0), (2000, 1000), (2000, 0), (1000, 1000)])
    shapes.to_file(wave.directory / "map.gpkg")
    assert read_edges(wave, "map.gpkg") == CHAIN
    assert wave.get_notices()["mended_rings"].units == ("02",)


def test_tolerance_joins_slivers_and_reports_wider_gaps(wave):
    shapes = build_strip()
    shapes.loc[1, "geometry"], shapes.loc[5, "geometry"] = box(1000.5, 200, 2000, 700), box(5020, 0, 6000, 1000)
    shapes.to_file(wave.directory / "map.gpkg")
    assert read_edges(wave, "map.gpkg") == CHAIN[:-1]
    notices = wave.get_notices()
    assert (notices["nearly_touching"].units, notices["nearly_touching"].values) == (("05", "06"), {"metres": 20})
    assert notices["islands"].units == ("06",)
    assert read_edges(wave, "map.gpkg", tolerance=25) == CHAIN


def test_reprojection_keeps_neighbours_along_long_side(wave):
    shapes = [box(130, 50, 135, 51)] + [box(130.2 + i, 49, 130.8 + i, 50) for i in range(5)]
    gpd.GeoDataFrame({"code": IDS}, geometry=shapes, crs=4326).to_file(wave.directory / "map.geojson")
    assert read_edges(wave, "map.geojson") == [("01", other) for other in IDS[1:]]


def test_unit_without_shape_is_island(wave):
    build_strip([1, 2, 3, 4, 5, 99]).to_file(wave.directory / "map.gpkg")
    assert read_edges(wave, "map.gpkg") == CHAIN[:-1]
    assert wave.get_notices()["no_geometry"].units == ("06",)
    assert wave.read_study().geometry["06"] is None


def test_configured_crs_replaces_missing_crs(wave):
    build_strip().to_file(wave.directory / "map.shp")
    (wave.directory / "map.prj").unlink()
    assert read_edges(wave, "map.shp", crs="EPSG:6674") == CHAIN
    wave.settings["boundaries"]["crs"] = "nonsense"
    assert "`boundaries.crs` is unknown" in wave.get_error_text()
    del wave.settings["boundaries"]["crs"]
    assert "set `boundaries.crs`" in wave.get_error_text()


def test_invalid_map_files_are_all_reported(wave):
    build_strip().to_file(wave.directory / "lone.shp")
    (wave.directory / "lone.dbf").unlink()
    build_strip().rename(columns={"code": "codes"}).to_file(wave.directory / "field.gpkg")
    for layer in ("a", "b"):
        build_strip().to_file(wave.directory / "layers.gpkg", layer=layer)
    for name in ("broken.zip", "broken.geojson"):
        wave.save_file(name, "{")
    wave.settings["boundaries"] = {
        "files": ["lone.shp", "field.gpkg", "layers.gpkg", "broken.zip", "broken.geojson"],
        "id": "code",
    }
    expected_message = [
        "lacks its .dbf",
        "Did you mean 'codes'",
        "`boundaries.layer`",
        "cannot be read",
        "cannot be read",
    ]
    assert all(part in str(problem) for part, problem in zip(expected_message, wave.get_problems(), strict=True))
    assert read_edges(wave, "layers.gpkg", layer="b") == CHAIN


def test_map_without_matching_codes_is_rejected(wave):
    build_strip(list("uvwxyz")).to_file(wave.directory / "map.gpkg")
    wave.settings["boundaries"] = {"files": "map.gpkg", "id": "code"}
    assert "No code in the map (u, v, w and 3 more) is in units.csv" in wave.get_error_text()


def test_points_connect_across_date_line(wave):
    wave.units = wave.units.assign(lon=[179.7, 179.8, 179.9, -180, -179.9, -179.8], lat=-17)
    wave.settings["units"] |= {"longitude": "lon", "latitude": "lat"}
    assert list(wave.read_study().edges.itertuples(index=False, name=None)) == CHAIN
    wave.settings["units"] |= {"longitude": "lat", "latitude": "lon"}
    assert "not swapped" in wave.get_error_text()


@pytest.mark.parametrize("is_point", [False, True])
def test_distant_features_with_one_code_are_rejected(wave, is_point):
    namesake = build_strip()[2:3].assign(county="Far", geometry=lambda frame: frame.translate(50_000))
    shapes = pd.concat([build_strip().assign(county="Near"), namesake])
    (shapes.set_geometry(shapes.centroid) if is_point else shapes).to_file(wave.directory / "map.gpkg")
    wave.settings["boundaries"] = {"files": "map.gpkg", "id": "code"}
    assert f"Distant shapes have the same id: 03 ({49 + is_point} km apart)" in wave.get_error_text()
    assert read_edges(wave, "map.gpkg", where={"county": "near"}) == CHAIN
    assert read_edges(wave, "map.gpkg", parts_within=60_000)
    wave.settings["boundaries"]["where"] = {"county": "Neer"}
    assert "Did you mean 'Near'" in wave.get_error_text()


def test_degrees_under_projected_crs_are_rejected(wave):
    build_strip().to_crs(4326).set_crs(6674, allow_override=True).to_file(wave.directory / "map.shp")
    wave.settings["boundaries"] = {"files": "map.shp", "id": "code"}
    assert "look like degrees" in wave.get_error_text()
    assert read_edges(wave, "map.shp", crs="EPSG:4326") == CHAIN


def test_coordinates_far_outside_projection_are_rejected(wave):
    build_strip().to_crs(32653).set_crs(6674, allow_override=True).to_file(wave.directory / "map.gpkg")
    wave.settings["boundaries"] = {"files": "map.gpkg", "id": "code"}
    assert "do not fit the coordinate system" in wave.get_error_text()


def test_map_with_swapped_axes_is_rejected(wave):
    shapes = build_strip().to_crs(4326)
    shapes.set_geometry(shapes.affine_transform([0, 1, 1, 0, 0, 0])).to_file(wave.directory / "map.geojson")
    wave.settings["boundaries"] = {"files": "map.geojson", "id": "code"}
    assert "look swapped" in wave.get_error_text()


def test_single_swapped_point_is_rejected(wave):
    wave.units = wave.units.assign(lon=[8.3, 47.31, 8.32, 8.3, 8.31, 8.32], lat=[47.3, 8.31, 47.3, 47.4, 47.4, 47.4])
    wave.settings["units"] |= {"longitude": "lon", "latitude": "lat"}
    assert "units.csv: Longitude and latitude look swapped for 02," in wave.get_error_text()

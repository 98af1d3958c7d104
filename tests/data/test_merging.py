import numpy as np
import pandas as pd
import pytest

from dialectloss.data.merging import merge_small_units
from dialectloss.data.trials import build_trial_table


def build_village_tables(old_counts, districts="NNNNNNN"):
    ids, rng = list("ABCDEFG"), np.random.default_rng(1)
    people = [(unit, age) for unit, n in zip(ids, old_counts, strict=True) for age in ["old"] * n + ["young"] * 2]
    responses = pd.DataFrame(people, columns=["unit", "generation"]).assign(
        a=1, **{w: rng.integers(0, 2, len(people)) for w in "bcd"}
    )
    units = pd.DataFrame(
        {"unit": ids, "district": list(districts), "start": 100 + 10 * np.arange(7), "end": rng.integers(80, 200, 7)}
    )
    return {"units": units, "responses": responses}


@pytest.mark.parametrize(
    ("old_counts", "districts", "pairs", "groups"),
    [
        pytest.param([1, 9, 6, 5, 9, 9, 9], "NNNSSSS", "AB AC AD", {"A+C": "N"}, id="fewest in the same district"),
        pytest.param([1, 9, 6, 5, 9, 9, 9], "NSSSSSN", "AB AD", {"A+D": "S"}, id="else any neighbour"),
        pytest.param([9, 6, 6, 1, 9, 9, 9], "NNNNSSS", "BD CD", {"B+D": "N"}, id="ties to the lowest id"),
        pytest.param([1, 2, 9, 6, 9, 9, 9], "NNNNSSS", "AB BC BD", {"A+B+D": "N"}, id="a joined unit joins again"),
        pytest.param([1, 9, 7, 5, 9, 9, 9], "NNNSSSS", "", {"A+C": "N"}, id="no map"),
    ],
)
def test_merge_follows_partner_preferences(prepare_tables, old_counts, districts, pairs, groups):
    tables = build_village_tables(old_counts, districts)
    if pairs:
        tables["neighbours"] = pd.DataFrame(map(list, pairs.split()), columns=["one", "other"])
    units = merge_small_units(prepare_tables(tables, units={"district": "district"}), 5).units
    assert units["district"][units["members"].map(len) > 1].to_dict() == groups


def test_merge_joins_island_to_nearest_unit(prepare_tables):
    tables = build_village_tables([1, 5, 9, 9, 9, 9, 9])
    tables["units"] = tables["units"].assign(lon=[0, 5, 4, 1, 2, 3, 6], lat=0)
    tables["neighbours"] = pd.DataFrame({"one": ["B"], "other": ["C"]})
    assert (
        "A+D" in merge_small_units(prepare_tables(tables, units={"longitude": "lon", "latitude": "lat"}), 5).units.index
    )


def test_merge_equals_pooled_input(prepare_tables):
    tables = build_village_tables([1, 9, 6, 5, 9, 9, 9])
    study = prepare_tables(tables | {"neighbours": pd.DataFrame({"one": list("ABCC"), "other": list("CABD")})})
    merged, names = merge_small_units(study, 5), {"A": "A+C", "C": "A+C"}
    units = tables["units"].replace(names).groupby("unit", as_index=False)[["start", "end"]].sum()
    pooled = prepare_tables({"units": units, "responses": tables["responses"].replace(names)})
    columns = ["loss", "n_old", "n_young", "exposure_raw"]
    pd.testing.assert_frame_equal(merged.units[columns], pooled.units[columns])
    assert sorted(build_trial_table(merged).to_numpy().tolist()) == sorted(
        build_trial_table(pooled).to_numpy().tolist()
    )
    assert merged.edges.to_numpy().tolist() == [["A+C", "B"], ["A+C", "D"]]
    assert merged.standardization == study.standardization
    assert merge_small_units(study, 1) is None


def test_merge_weights_given_exposure_by_sample_size(prepare_tables):
    tables = build_village_tables([1, 9, 9, 5, 9, 9, 9])
    merged, end = merge_small_units(prepare_tables(tables, exposure={"column": "end"}), 5), tables["units"]["end"]
    assert merged.units["exposure_raw"]["A+D"] == pytest.approx((3 * end[0] + 7 * end[3]) / 10)

import numpy as np
import pytest

from dialectloss.data.merging import merge_small_units
from dialectloss.data.trials import build_trial_table, compute_no_change_loss

LOSS = [0.35, 0.2, -0.1, 1 - 1e-12, 0.003, 0.5]


@pytest.fixture
def given(wave):
    del wave.settings["responses"]
    wave.settings["loss"] = {"column": "lost"}
    wave.units["lost"] = LOSS
    return wave


def test_read_units_keeps_negative_loss_and_snaps_to_one(given):
    study = given.read_study()
    assert study.units["loss"].tolist() == [0.35, 0.2, -0.1, 1, 0.003, 0.5]
    assert (
        study.loss_definition,
        build_trial_table(study),
        compute_no_change_loss(study),
        merge_small_units(study, 5),
    ) == ("given", None, None, None)
    notices = given.get_notices()
    assert [notices[kind].units for kind in ("no_loss", "all_lost", "near_end")] == [("03",), ("04",), ("05",)]


def test_read_units_refuses_loss_above_one(given):
    given.units["lost"] = [35, 20, -10, 100, 0.3, 50]
    assert (
        "row 2, column lost: A loss of '35.0' is above 1, the loss of everything. Is it per cent?"
        in given.get_error_text()
    )
    given.settings["loss"]["percent"] = True
    np.testing.assert_allclose(given.read_study().units["loss"], LOSS)


@pytest.mark.parametrize("percent", [False, True])
def test_read_units_divides_percentages_once(given, percent):
    given.units["lost"] = ["35%", "20%", "▲10%", "100%", "0.3%", "50%"]
    given.settings["loss"]["percent"] = percent
    np.testing.assert_allclose(given.read_study().units["loss"], LOSS)


def test_read_units_reads_sample_sizes_and_exposure(given):
    given.units = given.units.assign(old=[1, 2, 3, 5, 8, 13], young=[4, 4, 9, 2, 7, 5])
    given.settings |= {"adjust_for_sample_size": True, "exposure": {"column": "slope"}, "covariates": []}
    assert given.read_study().size_terms == ()
    given.settings["units"] |= {"n_old": "old", "n_young": "young"}
    study, logs = given.read_study(), np.log(given.units["old"])
    assert study.size_terms == ("log_n_young", "log_n_old")
    np.testing.assert_allclose(study.units["log_n_old"], (logs - logs.mean()) / logs.std())
    np.testing.assert_allclose(study.units["exposure_raw"], given.units["slope"])


def test_zero_population_excludes_unit(wave):
    wave.units.loc[0, "end"] = 0
    wave.settings["exposure"] = {"log_growth": ["start", "end"]}
    units = wave.read_study().units
    assert units["excluded"].tolist() == ["a population is zero", "", "", "", "", ""]
    assert units["exposure_raw"]["02"] == pytest.approx(np.log(380 / 430))
    assert (units["exposure"].mean(), units["exposure"].std()) == pytest.approx((0, 1))


def test_read_predictor_encodes_factors(wave):
    wave.units = wave.units.assign(land=["hill", "Hill", "hill", "plain", "shore", "plain"], zone=[1, 2, 1, 2, 2, 1])
    wave.settings["covariates"] = ["land"]
    assert wave.read_study().covariates.to_dict("list") == {
        "land[plain]": [0, 0, 0, 1, 0, 1],
        "land[shore]": [0, 0, 0, 0, 1, 0],
    }
    wave.settings |= {"covariates": ["zone"], "factors": ["zone"]}
    assert list(wave.read_study().covariates) == ["zone[2]"]


def test_covariate_avoids_reserved_name(wave):
    wave.units = wave.units.rename(columns={"slope": "exposure"})
    wave.settings["covariates"] = ["exposure"]
    assert list(wave.read_study().covariates) == ["exposure_covariate"]


def test_too_few_units_lists_exclusions(wave):
    wave.responses = wave.responses[wave.responses["unit"] < "05"]
    assert "Too few units: 4" in wave.get_error_text()
    assert "no respondents: 05, 06" in wave.get_error_text()


def test_constant_exposure_is_refused(wave):
    wave.units["end"] = wave.units["start"] * 1.1
    assert "The exposure is constant" in wave.get_error_text()


def test_rank_deficient_design_names_columns(wave):
    wave.units["twice"] = 2 * wave.units["slope"] + 1
    wave.settings["covariates"] = ["slope", "twice"]
    assert "rank-deficient: slope, twice are" in wave.get_error_text()
    wave.units.loc[0, "twice"] += 1
    assert wave.get_notices()["collinear"].values["columns"] == ["slope", "twice"]


def test_extreme_leverage_is_reported(wave):
    assert "leverage" not in wave.get_notices()
    wave.units.loc[2, "end"] *= 20
    assert wave.get_notices()["leverage"].units == ("03",)
    assert "of 須川 (03) are extreme" in wave.get_notices()["leverage"].text


def test_equal_sample_sizes_drop_term(wave):
    wave.settings["adjust_for_sample_size"] = True
    wave.responses = wave.responses.drop(index=0)
    assert wave.read_study().size_terms == ("log_n_old",)
    assert wave.get_notices()["equal_sample_sizes"].values == {"columns": ["n_young"]}


def test_read_units_refuses_percent_for_shares(given):
    given.settings["loss"]["percent"] = True
    assert "these are shares and not per cent" in given.get_error_text()


def test_read_units_normalizes_district_padding(wave):
    wave.units["district"] = ["東部", "東　部", "東部", "south", "South.", "south"]
    assert wave.read_study().units["district"].value_counts().to_dict() == {"東部": 3, "south": 3}


@pytest.mark.parametrize(
    ("below", "expected_message"), [("〃", "row 3, column district: '〃' is a ditto"), ("", "in every row")]
)
def test_read_units_refuses_district_written_once(wave, below, expected_message):
    wave.units["district"] = ["north", below, below, "south", below, below]
    assert expected_message in wave.get_error_text()


def test_read_units_normalizes_glyph_variants(wave):
    wave.units["district"] = ["葛山", "葛\U000e0100山", "葛山", "桜ケ丘", "桜ヶ丘", "桜ケ丘"]
    wave.units.loc[0, "unit"], wave.responses["unit"] = "松ケ崎", wave.responses["unit"].replace("01", "松ヶ崎")
    assert wave.read_study().units["district"].value_counts().to_dict() == {"葛山": 3, "桜ケ丘": 3}
    wave.units.loc[1, "unit"] = "松ヶ崎"
    assert "Duplicate unit" in wave.get_error_text()


def test_read_units_refuses_district_in_first_of_two_rows(wave):
    wave.units["district"] = ["north", "", "middle", "", "south", ""]
    assert "in every row" in wave.get_error_text()

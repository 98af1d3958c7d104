import pytest

from dialectloss.config import Config
from dialectloss.data.prepare import prepare_study
from dialectloss.data.simulator import Scenario, build_settings, write_wave
from dialectloss.results.departures import build_departures_table
from dialectloss.results.pseudonyms import Pseudonyms
from dialectloss.storage.study import read_study, serialize_study

TABLE_OF_LOSSES = {"waves": ["a"], "units": {"file": "u.csv"}, "loss": {"column": "y"}, "exposure": {"column": "x"}}
SCENARIO = Scenario(units=10, concepts=4)


def list_departures(**changes):
    return build_departures_table(Config.model_validate(TABLE_OF_LOSSES | changes)).to_numpy().tolist()


def test_departures_ignore_defaults_and_settings_that_cannot_change_the_verdict():
    assert list_departures(title="Mine", robustness={"moran": False}, models={"lineage": False}) == []


def test_departures_list_exclusions_then_disabled_checks_then_the_rest():
    assert list_departures(
        negligible_points=9, robustness={"leave_one_out": False}, models={"base": {"without_units": ["a"]}}
    ) == [
        ["models.base.without_units", '["a"]', "[]", "excludes_data"],
        ["robustness.leave_one_out.enabled", "false", "true", "disables_check"],
        ["negligible_points", "9.0", "2.0", "changes_analysis"],
    ]


def test_config_substitution_hides_small_units_and_respondents():
    settings = build_settings(SCENARIO) | {"models": {"count": {"without_units": ["U1", "U2"]}}}
    settings["responses"]["where"] = {"respondent": ["R1"], "native": ["U1"]}
    pseudonyms = Pseudonyms({"U1": "small unit A"}, {}, [], {}, ["U1", "U2"])
    config = pseudonyms.substitute_in_config(Config.model_validate(settings))
    assert config.models["count"].without_units == ["U2", "small unit A"]
    assert config.responses.where == {"respondent": ["withheld"], "native": ["U1"]}


def test_prepare_study_keeps_filtered_people_on_the_same_exposure_scale(tmp_path):
    write_wave(SCENARIO, 1, tmp_path)
    settings = build_settings(SCENARIO) | {"robustness": False}
    everyone = prepare_study(Config.model_validate(settings), tmp_path)
    settings["responses"]["where"] = {"native": "yes"}
    (path := tmp_path / "study.zip").write_bytes(
        serialize_study(prepare_study(Config.model_validate(settings), tmp_path))
    )
    natives = read_study(path)
    assert everyone.unfiltered is None
    assert len(natives.respondents) < len(natives.unfiltered.respondents) == len(everyone.respondents)
    assert list(natives.unfiltered.units["exposure"]) == pytest.approx(list(natives.units["exposure"]))

"""The stacked models on small simulated waves, by the Laplace approximation unless a test says otherwise."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dialectloss.config.load import build_config
from dialectloss.core.errors import InputError
from dialectloss.results.comparability import build_comparability_table
from dialectloss.results.disclosure import suppress_small_cells
from dialectloss.results.real_time import PATTERNS, classify_contrast
from dialectloss.results.stacked_fits import list_stacked_cases
from validation.wave_worlds import WaveWorld, simulate_waves
from validation.waves import estimate_tables, prepare_waves

WORLD = WaveWorld(unit_count=8, word_count=20, cohort=-1.5, period=-1)
RESPONSES = {"file": "responses.csv", "id": "id", "unit": "unit"}


def simulate(**changes):
    return simulate_waves(replace(WORLD, **changes), np.random.default_rng(1))


def edit_responses(survey, edit):
    """Return `survey` with each wave's responses replaced by `edit(responses, year)`."""
    files = {
        wave: tables | {"responses.csv": edit(tables["responses.csv"], int(wave))}
        for wave, tables in survey.files.items()
    }
    return survey._replace(files=files)


def list_cases(survey, **settings):
    config = build_config(survey.settings | settings)
    return {case.name: case for case in list_stacked_cases(prepare_waves(survey, config), config)}, config


def estimate(survey, names, **settings):
    cases, config = list_cases(survey, **settings)
    return estimate_tables([cases[name] for name in names], config)


def assert_near(row, expected):
    assert abs(row["mean"] - expected) < 3 * row["sd"] < 6


def test_contrasts_recover_true_changes_despite_swapped_words():
    survey = simulate(swapped_word_count=5)
    tables = estimate(survey, ["same_age_1", "same_cohort_1", "panel_1", "word_trends_1"], panel=True)
    contrasts = tables["real_time"].set_index("contrast")
    for name, change in (survey.true_changes | {"panel": survey.true_changes["same_cohort"]}).items():
        assert_near(contrasts.loc[name], change)
    assert sorted(tables["word_trends"]["word"]) == [f"w{index:03}" for index in range(5, 20)]


def test_counts_give_the_change_that_respondents_give():
    def count_answers(responses, year):
        groups = responses.drop(columns="id").groupby(["unit", "born"])
        return groups.sum().assign(asked=groups.size()).reset_index()

    survey = simulate()
    counts = {"file": "responses.csv", "unit": "unit", "birth_year": "born", "asked": "asked"}
    tables = estimate(edit_responses(survey, count_answers), ["same_age_1"], responses=None, counts=counts)
    assert_near(tables["real_time"].iloc[0], survey.true_changes["same_age"])


def test_waves_with_no_places_get_contrasts_and_words_but_no_link():
    survey = edit_responses(simulate(), lambda responses, _: responses.drop(columns="unit"))
    responses = {"file": "responses.csv", "id": "id", "birth_year": "born"}
    cases, config = list_cases(survey, responses=responses, units=None, exposure=None)
    assert {name: case.reason for name, case in cases.items() if case.reason} == dict.fromkeys(
        ["link_change_1", "pooled_link"], "no_exposure"
    )
    assert_near(estimate_tables([cases["same_age_1"]], config)["real_time"].iloc[0], survey.true_changes["same_age"])


def test_labels_of_generations_give_no_cohort_contrast():
    def label_generations(responses, year):
        labels = pd.cut(year - responses["born"], [0, 20, 60, 120], labels=["young", "middle", "old"]).astype(str)
        return responses.assign(born=labels)

    survey = edit_responses(simulate(), label_generations)
    cases, _ = list_cases(survey, waves=[2015, 2025], responses=RESPONSES | {"generation": "born"})
    assert cases["same_age_1"].stacked.stack.basis == "generations"
    assert cases["same_cohort_1"].reason == "only_labels"


def test_pure_panel_has_no_common_ages():
    def keep_narrow_ages(responses, year):
        return responses[responses["id"].str.startswith("P0") & ~responses["born"].between(1940, 1999)]

    survey = edit_responses(simulate(returning_share=1), keep_narrow_ages)
    generations = {"old": {"to": 1960}, "young": {"from": 1990}}
    cases, _ = list_cases(survey, waves=[2015, 2025], generations=generations, units=None, exposure=None)
    assert cases["same_age_1"].reason == "no_common_ages" and cases["same_cohort_1"].stacked


def test_censuses_with_no_ages_give_overall_change():
    def count_everyone(responses, year):
        return (
            responses.groupby("unit")
            .size()
            .rename("asked")
            .mul(10)
            .reset_index()
            .eval(f"used = asked * {2030 - year} // 20")
        )

    counts = {"file": "responses.csv", "unit": "unit", "used": "used", "asked": "asked"}
    cases, config = list_cases(edit_responses(simulate(), count_everyone), responses=None, counts=counts)
    assert [name for name, case in cases.items() if case.stacked] == ["overall_1", "pooled_link"]
    assert estimate_tables([cases["overall_1"]], config)["real_time"]["mean"].item() == pytest.approx(-50, abs=2)


def test_third_wave_changes_no_earlier_pair():
    survey = simulate(wave_count=3)
    three, _ = list_cases(survey)
    two, _ = list_cases(survey._replace(files=dict([*survey.files.items()][:2])), waves=survey.settings["waves"][:2])
    for name in two.keys() - {"pooled_link"}:
        pd.testing.assert_frame_equal(three[name].stacked.design.frame, two[name].stacked.design.frame)
    assert (three["same_age_2"].earlier, three["same_age_2"].later) == ("2025", "2035")
    assert three["pooled_link"].stacked.design.frame["period"].nunique() == 3


@pytest.mark.parametrize(
    ("same_units", "expected"),
    [
        ([], {("unit_left_out", "U01"), ("unit_left_out", "U07"), ("population_jump", "U00")}),
        ({"U00": "U01"}, {("merged", "U00"), ("merged", "U01"), ("unit_left_out", "U07")}),
    ],
)
def test_comparability_points_out_absorbed_unit_until_it_is_declared(same_units, expected):
    survey = simulate(merges_units=True)
    config = build_config(survey.settings | {"same_units": same_units})
    table = build_comparability_table(prepare_waves(survey, config), config)
    assert set(zip(table["issue"], table["unit"], strict=True)) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"same_units": [["U00", "U0l"]]}, "No wave has the unit 'U0l'"),
        ({"same_units": [["U00", "U01"], ["U01", "U02"]]}, "'U01' is listed twice"),
        ({"year": 2015}, "Each wave has its own year"),
        ({"waves": [2025, 2015], "generations": {"old": {"to": 1953}, "young": {"from": 1996}}}, "after a later one"),
        ({"panel": True, "responses": {"file": "responses.csv", "unit": "unit", "birth_year": "born"}}, "has no ids"),
    ],
)
def test_wave_settings_report_errors(settings, message):
    with pytest.raises(InputError, match=message):
        list_cases(simulate(), **settings)


@pytest.mark.parametrize(
    ("same_age", "same_cohort", "expected"),
    [
        ((-1.9, -0.1), (-1, 1), "stable"),
        ((-1, 1), (1, 3), "age_grading"),
        ((-5, -1), (-2, 2), "generational_change"),
        ((-5, -1), (-3, -1), "communal_change"),
        ((-5, -1), (1, 3), "mixed"),
        ((-5, -1), (-3, 1), None),
    ],
)
def test_pattern_follows_both_intervals(same_age, same_cohort, expected):
    assert PATTERNS.get((classify_contrast(*same_age, 2), classify_contrast(*same_cohort, 2))) == expected


def test_disclosure_control_masks_small_units_and_small_bands():
    tables = {
        "wave_link_units": pd.DataFrame({"unit": ["small", "large"], "mean": [0.1, 0.2]}),
        "comparability": pd.DataFrame({"unit": ["small", "large"], "value": [2.0, 3.0]}),
        "real_time_curves": pd.DataFrame({"people": [2, 3], "location": [97.0, 40.0], "mean": [0.9, 0.5]}),
    }
    for name, table in suppress_small_cells(tables, ["small"]).items():
        values = table.drop(columns=["unit", "people"], errors="ignore")
        assert values.iloc[0].isna().all() and values.iloc[1].notna().all(), name

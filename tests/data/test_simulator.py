from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dialectloss.config import load_config
from dialectloss.data.prepare import prepare_study
from dialectloss.data.simulator import EXAMPLE_SCENARIO, EXAMPLE_SEED, Scenario, simulate_study, write_wave
from dialectloss.data.transforms import filter_respondents
from dialectloss.data.trials import build_trial_table

CHECKOUT = Path(__file__).resolve().parents[2]


def test_simulator_reproduces_example(tmp_path):
    write_wave(EXAMPLE_SCENARIO, EXAMPLE_SEED, tmp_path)
    directory = CHECKOUT / "data_raw" / "example"
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        path.name: path.read_text() for path in directory.iterdir()
    }
    config = load_config(CHECKOUT)
    assert config.simulated
    study, expected = prepare_study(config, directory), simulate_study(EXAMPLE_SCENARIO, EXAMPLE_SEED)
    for table in ("units", "words", "respondent_terms"):
        pd.testing.assert_frame_equal(getattr(study, table), getattr(expected, table))


def test_simulator_options_keep_units_and_people_of_plain_survey(simulated_study):
    study, columns = simulate_study(EXAMPLE_SCENARIO, EXAMPLE_SEED), ["n_old", "n_young", "exposure", "x", "y"]
    pd.testing.assert_frame_equal(study.units[columns], simulated_study.units[columns])
    assert study.words.groupby("concept")["standard"].agg(["sum", "size"]).drop_duplicates().values.tolist() == [[1, 4]]
    assert all(name.isalpha() for name in (*study.words.index, *study.words["concept"], *study.units["name"]))


def test_simulator_produces_stated_sex_difference():
    rows = build_trial_table(simulate_study(Scenario(units=100, male_shift=0.5), 1))
    totals = rows.groupby(["young", "sex[male]"])[["used", "asked"]].sum()
    logits = np.log(totals["used"] / (totals["asked"] - totals["used"])).unstack()
    assert (logits[1] - logits[0]).mean() == pytest.approx(0.5, abs=0.1)


def test_plain_scenario_has_dimensions_of_original_study(simulated_study):
    units = simulated_study.units
    assert (len(units), units["district"].nunique(), (units["n_old"] == 1).sum()) == (25, 5, 1)
    assert simulated_study.words[["concept", "lineage"]].nunique().tolist() == [30, 3]


def estimate_interaction(study):
    """The slope on exposure of the gap between young and old logits, with its standard error."""
    totals = build_trial_table(study).groupby(["unit", "young"]).sum()
    gap = np.log(totals["used"] / (totals["asked"] - totals["used"])).unstack().diff(axis=1)[1].dropna()
    (slope, _), covariance = np.polyfit(study.units["exposure"][gap.index], gap, 1, cov=True)
    return slope, covariance[0, 0] ** 0.5


@pytest.mark.parametrize("effect", [0, -0.5])
def test_simulator_produces_stated_effect(effect):
    slope, error = estimate_interaction(simulate_study(Scenario(units=400, effect=effect), 1))
    assert error < 0.03
    assert slope == pytest.approx(effect, abs=3 * error)


def test_simulator_newcomer_effect_vanishes_among_natives():
    study = simulate_study(Scenario(units=400, newcomer_share=0.3, newcomers_follow_growth=1, newcomer_shift=-3), 1)
    (everyone, error), (natives, native_error) = (
        estimate_interaction(study),
        estimate_interaction(filter_respondents(study, {"native": "yes"})),
    )
    assert everyone < -5 * error
    assert abs(natives) < 3 * native_error


def test_simulator_correlates_sample_size_with_growth():
    units = simulate_study(Scenario(units=100, districts=0, size_follows_growth=0.5), 1).units
    assert units["exposure"].corr(units["log_n_young"]) > 0.5

"""Users' formulas, from the config through the gate to the tables."""

import numpy as np
import pytest

from dialectloss.config import Config
from dialectloss.data.prepare import prepare_study
from dialectloss.estimands.main_fit import fit_model
from validation.scenarios import SurveyScenario, build_scenario_settings, simulate_scenario_tables

SCENARIO = SurveyScenario(-0.7, unit_count=16, district_count=1, word_count=30)


def _fit_formula(response, formula):
    files = simulate_scenario_tables(SCENARIO, np.random.default_rng(2))
    files["units.csv"]["kind"] = np.where(files["units.csv"]["after"] > 1000, "grew", "declined")
    overrides = {
        "models": {"own": {"response": response, "formula": formula}},
        "sampler": {"warmup": 300, "draws": 600},
    }
    config = Config.model_validate(build_scenario_settings(SCENARIO) | overrides)
    result = fit_model(prepare_study(config, files, config.formula_columns), config, "own")
    assert result.status == "pass"
    return result.tables


@pytest.mark.slow
def test_fit_model_gives_spline_a_slope_in_points_and_a_curve():
    tables = _fit_formula("answers", "young * ns(exposure, 2) + (1 + young | unit)")
    slope, line = tables["estimates"].set_index("term").loc["young:exposure"], tables["fitted_line"]
    assert slope["upper"] < 0 < slope["points_lower"]
    points_per_sd = 100 * np.polyfit(line["exposure"], line["mean"], 1)[0]
    assert points_per_sd == pytest.approx(slope["points"], rel=0.3)
    assert (
        tables["unit_losses"]["mean"].min()
        < tables["overall_loss"]["mean"].item()
        < tables["unit_losses"]["mean"].max()
    )


def test_fit_model_gives_categorical_exposure_no_slope():
    tables = _fit_formula("loss", "kind")
    assert tables["estimates"].set_index("term").loc["kind[grew]", "lower"] > 0
    assert tables["formulas"][["term", "formula"]].to_numpy().tolist() == [["", "loss ~ kind"]]
    assert not {"plain_effects", "fitted_line"} & set(tables)

from dataclasses import replace

import numpy as np
import pytest

from validation.scenarios import SCENARIOS, simulate_scenario_study


@pytest.mark.slow
def test_adjusted_removes_a_confounded_effect(approximate_check):
    scenario, rng = replace(SCENARIOS["strong"], sd_change=0.1), np.random.default_rng(1)
    study = simulate_scenario_study(scenario, rng)
    cause = study.units["exposure"]
    study = replace(
        study,
        covariates=cause.to_frame("cause"),
        units=study.units.assign(exposure=0.8 * cause + rng.normal(0, 0.6, 25)),
    )
    lead, adjusted = approximate_check(study, scenario, "adjusted")
    assert abs(adjusted["points"]) < 3 * adjusted["points_sd"] < lead["points"]

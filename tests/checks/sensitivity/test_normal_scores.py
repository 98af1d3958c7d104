import numpy as np
import pytest

from validation.scenarios import SCENARIOS, simulate_scenario_study


@pytest.mark.slow
def test_normal_scores_reveals_an_effect_masked_by_an_outlier(approximate_check):
    scenario = SCENARIOS["new_town"]
    lead, ranks = approximate_check(
        simulate_scenario_study(scenario, np.random.default_rng(1)), scenario, "normal_scores"
    )
    assert lead["points_lower"] < 0 < ranks["points_lower"]

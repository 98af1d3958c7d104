import numpy as np
import pytest

from validation.scenarios import SCENARIOS, simulate_scenario_study


@pytest.mark.slow
def test_blanks_as_no_counts_unanswered_words_as_loss(approximate_check):
    scenario = SCENARIOS["stop_early"]
    lead, recoded = approximate_check(
        simulate_scenario_study(scenario, np.random.default_rng(1)), scenario, "blanks_as_no"
    )
    assert recoded["points"] > lead["points"] + lead["points_sd"]

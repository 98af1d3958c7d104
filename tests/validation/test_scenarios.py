from dataclasses import replace

import numpy as np
import pytest

from validation.scenarios import SCENARIOS, simulate_scenario


@pytest.mark.parametrize(
    "name", ["households", "local_lists", "continuous", "proportional", "discrimination", "age_grading"]
)
def test_true_unit_losses_match_a_very_large_sample(name):
    scenario = replace(SCENARIOS[name], unit_count=4, word_count=20, respondent_counts=(5000, 5000))
    scenario = replace(scenario, age_grading=scenario.age_grading / 20)  # the truth has one mix of ages in all units
    tables, truth = simulate_scenario(scenario, np.random.default_rng(1))
    people = tables["responses.csv"]
    is_young = people["born"] >= truth.population.first_young_year
    rates = people.filter(like="word").mean(axis=1).groupby([people["unit"], is_young]).mean().unstack()
    assert truth.compute_unit_losses() == pytest.approx(100 * (1 - rates[True] / rates[False]), abs=2)


@pytest.mark.parametrize(("name", "lower", "upper"), [("proportional", -1e-9, 1e-9), ("baseline", 3, 5)])
def test_true_effect_moves_both_generations(name, lower, upper):
    _, truth = simulate_scenario(replace(SCENARIOS[name], sd_change=0), np.random.default_rng(1))
    assert lower < truth.compute_effect() < upper

from dataclasses import replace

import numpy as np
import pytest

from dialectloss import make_config, make_study
from dialectloss.data.straightlining import find_straightliners
from dialectloss.pipeline.schedule import list_checks_to_run
from validation.scenarios import SurveyScenario, build_scenario_settings, simulate_scenario, simulate_scenario_study


def test_find_straightliners_needs_ten_answers_that_are_all_alike():
    study = simulate_scenario_study(SurveyScenario(unit_count=6, word_count=12), np.random.default_rng(1))
    answers = np.resize(np.int8([0, 1]), study.answers.shape)
    answers[:4] = [[1] * 12, [0] * 10 + [-1] * 2, [1] * 9 + [-1] * 3, [1] * 11 + [0]]
    is_all_yes, is_all_no = find_straightliners(replace(study, answers=answers))
    assert (np.flatnonzero(is_all_yes).tolist(), np.flatnonzero(is_all_no).tolist()) == ([0], [1])


def test_straightlining_corrects_the_loss_of_a_survey_with_no_exposure(summarize_checks):
    scenario = SurveyScenario(unit_count=9, district_count=1, word_count=40, sd_word=0.5, careless_share=0.15)
    tables, truth = simulate_scenario(scenario, np.random.default_rng(1))
    settings = build_scenario_settings(scenario) | {"models": {"age": False, "words": False}}
    settings |= {"sampler": {"chains": 2, "warmup": 300, "draws": 500}, "refit_method": "approximation"}
    settings |= {"gates": {"max_rhat": 1.1, "min_ess": 50, "max_divergence_share": 0.02}}
    del settings["exposure"]
    config = make_config(settings)
    assert list_checks_to_run(config) == ["straightlining"]
    _, summary = summarize_checks(make_study(config, tables), config, "straightlining")
    refit, word_counts = summary["straightlining"], tables["responses.csv"].filter(like="word").sum(axis=1)
    assert refit["respondents"] == word_counts.isin([0, 40]).sum()
    assert refit["differs"] and summary["overall_loss"]["mean"] < refit["lower"]
    assert refit["mean"] == pytest.approx(truth.compute_overall_loss(), abs=refit["upper"] - refit["lower"])
    assert any("one answer throughout" in notice for notice in summary["notices"])

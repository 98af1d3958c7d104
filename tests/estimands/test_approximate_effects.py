"""The approximate effect in points and the priors of refits, compared with draws, refits and a change of scale."""

import numpy as np
import pytest

from dialectloss.data.transforms import drop_units
from dialectloss.estimands.approximate_effects import approximate_deletion_refits, approximate_slope
from dialectloss.estimands.marginal_effects import compute_effect_in_points
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.stan.data import build_stan_data
from dialectloss.model.build import build_design


def _approximate(design):
    return LaplaceApproximation(design).posterior


def _build_refit(survey, unit):
    study, config = survey.prepare()
    main = survey.build_design("count")
    return main, build_design(drop_units(study, [unit]), main.model, config.priors, main)


def test_approximate_effect_in_points_matches_draws(survey):
    laplace = _approximate(survey.build_design("count"))
    actual, draws = approximate_slope(laplace), compute_effect_in_points(laplace.sample(4000, np.random.default_rng(0)))
    assert actual["points"] == pytest.approx(draws.mean(), abs=0.1 * draws.std())
    assert actual["points_sd"] == pytest.approx(draws.std(), rel=0.1)


def test_case_deletion_matches_a_refit_in_points(survey):
    del survey.settings["units"]["longitude"], survey.settings["units"]["latitude"]
    rows = approximate_deletion_refits(_approximate(survey.build_design("count")), "unit")
    unit = (rows["points"] - rows["points"].median()).abs().idxmax()
    expected = approximate_slope(_approximate(_build_refit(survey, unit)[1]))
    assert rows.loc[unit, "points"] == pytest.approx(expected["points"], abs=0.15 * expected["points_sd"])


def test_refit_without_an_extreme_unit_equals_the_survey_without_it_on_the_full_scale(survey):
    survey.units.loc[11, "growth"] = 30
    main, refit = _build_refit(survey, "U11")
    assert approximate_deletion_refits(_approximate(main), "unit").loc["U11", "doubt"]
    ratio = survey.units["growth"].std() / survey.units["growth"][:11].std()
    survey.units, survey.responses = survey.units[:11], survey.responses[:88]
    reduced = survey.build_design("count")
    assert build_stan_data(refit)["X"] == pytest.approx(build_stan_data(reduced)["X"])
    actual, expected = (approximate_slope(_approximate(design)) for design in (refit, reduced))
    for key in ("mean", "sd", "points", "points_sd"):
        assert actual[key] == pytest.approx(ratio * expected[key], rel=0.01)

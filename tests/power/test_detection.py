import numpy as np
import pytest

from dialectloss.config.models import COUNT
from dialectloss.config.priors import Priors
from dialectloss.estimands.approximate_effects import approximate_slope
from dialectloss.inference.criteria import get_clear_direction
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.model.build import build_design
from dialectloss.power.detection import DetectionRule
from validation.scenarios import SCENARIOS, simulate_scenario_study


@pytest.mark.parametrize(("name", "expected"), [("proportional", 0), ("strong", 1)])
def test_detection_rule_agrees_with_the_verdict(name, expected):
    study, rng = simulate_scenario_study(SCENARIOS[name], np.random.default_rng(1)), np.random.default_rng(2)
    laplace = LaplaceApproximation(build_design(study, COUNT, Priors())).posterior
    slope, draws = approximate_slope(laplace), laplace.sample(1000, rng)
    assert slope["lower"] * slope["upper"] > 0
    assert get_clear_direction(slope, COUNT.loss_sign) == expected
    rule = DetectionRule.from_posterior(draws)
    for interval in (rule.summarize_approximation(laplace), rule.summarize_draws(draws)):
        assert (interval["lower"] * interval["upper"] > 0) == expected

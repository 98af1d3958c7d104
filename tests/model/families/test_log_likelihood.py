import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from dialectloss.inference import predictive
from dialectloss.inference.posterior import Posterior


def _make_posterior(design):
    size = len(design.parameter_names) + sum(map(len, design.levels.values()))
    return Posterior(design, np.random.default_rng(0).normal(0, 0.5, (2, 50, size)))


@pytest.mark.parametrize("model", ["base", "count"])
def test_log_likelihood_matches_scipy(survey, model):
    draws = _make_posterior(design := survey.build_design(model))
    draws["phi"][:] = 17
    eta, frame = predictive.compute_linear_predictor(draws, design.frame), design.frame
    shapes = 17 * expit(eta), 17 * expit(-eta)
    count = model == "count"
    expected = stats.betabinom.logpmf(frame["used"], 20, *shapes) if count else stats.beta.logpdf(frame["y"], *shapes)
    assert predictive.compute_log_likelihood(draws, frame, eta) == pytest.approx(expected)

import numpy as np
import pytest

from dialectloss.inference import predictive


def test_icar_prior_draws_have_the_laplacian_pseudoinverse_as_covariance(survey):
    prior = predictive.sample_prior(survey.build_design("spatial"), 20_000, np.random.default_rng(0))
    path = np.diff(np.eye(12), axis=0)
    covariance = np.cov((prior.stack_chains("effect_spatial") / prior.stack_chains("sd_spatial")).T)
    assert covariance == pytest.approx(np.linalg.pinv(path.T @ path), abs=0.12)

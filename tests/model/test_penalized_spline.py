import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dialectloss.config.formula import Variable
from dialectloss.model.encoders import fit_encoder
from dialectloss.model.penalized_spline import build_spline_basis

VALUES = np.r_[np.linspace(-1.5, 0, 150), np.linspace(1.2, 1.5, 150)]


def test_spline_basis_has_brownian_covariance_apart_from_a_line():
    knots, columns = build_spline_basis(VALUES, 8)
    assert {0, 1.2} <= set(knots)  # the edges of the gap
    slope_changes = np.diff(np.diff(np.eye(9), axis=0) / np.diff(knots)[:, None], axis=0)
    brownian = np.minimum.outer(knots, knots) - knots[0]
    actual = slope_changes @ columns
    assert actual @ actual.T == pytest.approx(slope_changes @ brownian @ slope_changes.T, abs=1e-9)


def test_spline_scale_follows_the_roughness_of_the_response():
    def estimate_scale(logits):
        used = np.random.default_rng(0).binomial(40, expit(logits))
        frame = pd.DataFrame({"unit": "all", "x": VALUES, "used": used, "asked": 40})
        return fit_encoder(Variable("x", "ps", 12), frame, (0, 1)).scale

    assert estimate_scale(-0.3 * VALUES) < 0.2 < 0.6 < estimate_scale(np.sin(4 * VALUES))

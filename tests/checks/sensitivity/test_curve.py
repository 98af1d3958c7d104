import numpy as np
import pytest


@pytest.mark.parametrize(("curvature", "verdict"), [(0, "negligible"), (0.12, "inconclusive")])
def test_curve_prevents_negligible_for_a_nonlinear_effect(summarize_checks, make_loss_study, curvature, verdict):
    x = np.linspace(-1, 1, 70)
    noise = np.random.default_rng(1).normal(0, 0.02, 35)
    tables, summary = summarize_checks(*make_loss_study(x, 0.5 - curvature * x**2 + np.r_[noise, noise[::-1]]), "curve")
    assert summary["lead"]["points_bound"] < 2
    assert summary["verdict"] == verdict
    assert summary["curve"]["swing"] == pytest.approx(200 * curvature, abs=6)
    assert len(tables["curve_line"]) == 41

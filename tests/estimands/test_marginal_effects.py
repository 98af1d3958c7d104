"""Effects of arbitrary draws, compared with their definitions."""

import numpy as np
import pytest
from scipy.special import expit, logit

from dialectloss.estimands import marginal_effects, prediction_grid
from dialectloss.estimands.overall_loss import compute_overall_loss
from dialectloss.estimands.rate_calibration import calibrate_rates
from dialectloss.inference.posterior import Posterior

SIMPLE_FORMULA = "young * exposure + (1 + young | unit)"


def _make_posterior(design):
    size = len(design.parameter_names) + sum(map(len, design.levels.values()))
    posterior = Posterior(design, np.random.default_rng(0).normal(0, 0.5, (2, 50, size)))
    posterior["phi"][:] = 20
    return calibrate_rates(posterior)


def _compute_old_and_change(draws):
    exposure = draws.design.frame.groupby("unit")["exposure"].first().to_numpy()
    old = (
        draws.stack_chains("intercept") + draws.stack_chains("exposure") * exposure + draws.stack_chains("effect_unit")
    )
    change = (
        draws.stack_chains("young")
        + draws.stack_chains("young:exposure") * exposure
        + draws.stack_chains("effect_unit_young")
    )
    return exposure, old, change


def _compute_usage_loss(old, change):
    return 100 * (1 - expit(old + change).mean(axis=1) / expit(old).mean(axis=1))


def test_usage_loss_effects_move_both_generations(survey, monkeypatch):
    monkeypatch.setattr(prediction_grid, "BATCH_SIZE", 500)
    draws = _make_posterior(survey.build_design(response="answers", formula=f"{SIMPLE_FORMULA} + offset(word_spread)"))
    exposure, old, change = _compute_old_and_change(draws)
    spread = draws.design.frame.query("young == 1").groupby("unit")["word_spread"].first().to_numpy()
    change, slope = change + spread, draws.stack_chains("young:exposure") + np.polyfit(exposure, spread, 1)[0]

    def compute_loss(move):
        return _compute_usage_loss(old + draws.stack_chains("exposure") * move, change + slope * move)

    assert compute_overall_loss(draws) == pytest.approx(compute_loss(0))
    assert marginal_effects.compute_effect_in_points(draws) == pytest.approx(compute_loss(0.5) - compute_loss(-0.5))
    assert marginal_effects.compute_unit_losses(draws).to_numpy() == pytest.approx(
        100 * (1 - expit(old + change) / expit(old))
    )
    curve = marginal_effects.compute_loss_curve(draws, np.array([-1.0, 2]))
    assert curve[:, 1] == pytest.approx(compute_loss(2 - exposure))


def test_effect_of_two_valued_exposure_compares_the_two_values(survey):
    survey.units["growth"] = [1, 0, 0, 0, 0, 0] * 2
    draws = _make_posterior(survey.build_design(response="answers", formula=SIMPLE_FORMULA))
    exposure, old, change = _compute_old_and_change(draws)
    low, high = (
        _compute_usage_loss(
            old + draws.stack_chains("exposure") * move, change + draws.stack_chains("young:exposure") * move
        )
        for move in (exposure.min() - exposure, exposure.max() - exposure)
    )
    assert marginal_effects.compute_effect_in_points(draws) == pytest.approx(high - low)


def test_beta_effects_match_their_definitions(survey):
    draws = _make_posterior(survey.build_design(response="loss", formula="poly(exposure, 2)"))
    frame, slope = draws.design.frame, draws.stack_chains("exposure")
    eta = draws.stack_chains("intercept") + slope * frame["exposure"].to_numpy()
    eta += draws.stack_chains("poly(exposure, 2)[2]") * frame["poly(exposure, 2)[2]"].to_numpy()
    assert marginal_effects.compute_effect_in_points(draws) == pytest.approx(
        100 * (expit(eta + slope / 2) - expit(eta - slope / 2)).mean(axis=1)
    )
    assert marginal_effects.compute_loss_curve(draws, frame["exposure"].to_numpy()) == pytest.approx(100 * expit(eta))
    assert marginal_effects.compute_unit_residuals(draws)["residual"].to_numpy() == pytest.approx(
        frame["y"] - expit(eta).mean(axis=0)
    )


def test_convert_slopes_to_points_matches_a_draw_with_that_slope(survey):
    draws = _make_posterior(survey.build_design("count"))
    draws["young:exposure"][:] = -0.3
    typical = calibrate_rates(draws.median)
    actual = marginal_effects.convert_slopes_to_points(typical, np.array([0, -0.3]))
    assert actual[1] == pytest.approx(marginal_effects.compute_effect_in_points(typical).item())
    assert actual[0] < actual[1]


def test_unit_residuals_exclude_unit_effects(survey):
    design = survey.build_design(response="answers", formula=SIMPLE_FORMULA)
    draws = _make_posterior(design)
    draws.values[:, :, : len(design.parameter_names)] = 0
    totals = design.frame.groupby(["young", "unit"])[["used", "asked"]].sum()
    observed = logit((totals["used"] + 0.5) / (totals["asked"] + 1))
    assert marginal_effects.compute_unit_residuals(draws)["residual"].to_numpy() == pytest.approx(
        (observed[0] - observed[1]).to_numpy()
    )

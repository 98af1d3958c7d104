"""The standardized overall loss, compared with direct averages over people."""

import numpy as np
import pytest
from scipy.special import expit

from dialectloss.estimands.overall_loss import compute_overall_loss, summarize_overall_loss
from dialectloss.estimands.rate_calibration import calibrate_rates
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.posterior import Posterior


def _sample_posterior(design):
    return LaplaceApproximation(design).posterior.sample(400, np.random.default_rng(0))


def test_overall_loss_averages_over_ages_covariates_and_new_households(survey):
    rng = np.random.default_rng(1)
    survey.responses = survey.responses.assign(home=np.arange(96) // 2, income=rng.exponential(size=96))
    survey.settings["responses"] |= {"household": "home", "covariates": ["income"]}
    design = survey.build_design(response="answers", formula="young * income + birth_in_generation + (1 | household)")
    values = {"income": 0.6, "young:income": -0.3, "birth_in_generation": -0.8}
    draw = Posterior(design, rng.normal(size=(1, 1, len(design.parameter_names) + 48)))
    for name, value in (values | {"sd_household": 0.7, "phi": 20}).items():
        draw[name][:] = value
    draw = calibrate_rates(draw)
    level, change = draw["intercept"].item(), draw["young"].item()

    def compute_rate(young):
        ages = design.frame.query("young == @young")["birth_in_generation"].to_numpy()
        nodes, weights = np.polynomial.hermite_e.hermegauss(30)
        eta = level + change * young + (0.6 - 0.3 * young) * design.frame[["income"]].to_numpy() - 0.8 * ages
        return np.average(expit(eta[..., None] + 0.7 * nodes).mean(axis=(0, 1)), weights=weights)

    assert compute_overall_loss(draw).item() == pytest.approx(100 * (1 - compute_rate(1) / compute_rate(0)), abs=0.1)


def test_summarize_overall_loss_names_the_covariates_that_explain_the_raw_loss(survey):
    rng, is_young = np.random.default_rng(2), survey.responses["born"].to_numpy() > 1990
    is_male = np.tile([1, 1, 1, 0, 1, 0, 0, 0], 12)
    answers = rng.random((96, 20)) < np.where(is_male, 0.8, 0.2)[:, None]
    survey.responses[[f"w{number}" for number in range(20)]] = answers * 1.0
    survey.responses["sex"] = np.where(is_male, "m", "f")
    survey.settings["responses"]["covariates"] = ["sex"]
    del survey.settings["exposure"]
    design = survey.build_design("count")
    summary = summarize_overall_loss(_sample_posterior(design))
    assert design.model.focal_term == ""
    assert summary["raw"] == pytest.approx(100 * (1 - answers[is_young].mean() / answers[~is_young].mean()))
    assert summary["lower"] < 0 < summary["upper"] < summary["raw"] and summary["moved_by"] == "covariates"


def test_overall_loss_is_unbiased_where_one_dispersion_does_not_suit_both_generations(survey):
    """The old differ widely and the young not at all. With equal samples, the raw loss is an unbiased reference."""
    rng, is_young = np.random.default_rng(3), survey.responses["born"].to_numpy() > 1990
    rates = np.where(is_young, 0.1, rng.beta(0.6, 0.4, 96))
    survey.responses[[f"w{number}" for number in range(20)]] = (rng.random((96, 20)) < rates[:, None]) * 1.0
    summary = summarize_overall_loss(_sample_posterior(survey.build_design(response="answers", formula="young")))
    assert summary["mean"] == pytest.approx(summary["raw"], abs=0.3 * summary["sd"])


def test_overall_loss_is_that_of_each_units_own_word_list(survey):
    survey.responses.loc[:47, [f"w{number}" for number in range(12)]] = np.nan
    design = survey.build_design("count")
    draw = Posterior(design, np.zeros_like(_sample_posterior(design).median.values))
    draw = calibrate_rates(draw)
    eta = draw["intercept"].item() + draw["young"].item() * design.frame["young"]
    offsets = (eta + design.frame["word_mix"] + design.frame["word_spread"]).groupby(design.frame["young"])
    old, young = (expit(values).mean() for _, values in offsets)
    assert compute_overall_loss(draw).item() == pytest.approx(100 * (1 - young / old), abs=1e-4)

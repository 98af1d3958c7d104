import numpy as np
import pytest

from dialectloss.config.analysis import InferenceSettings
from dialectloss.config.models import BASE, COUNT, SPATIAL
from dialectloss.config.priors import Normal, Priors
from dialectloss.estimands.approximate_effects import approximate_deletion_refits, approximate_slope
from dialectloss.estimands.overall_loss import compute_overall_loss
from dialectloss.estimands.slope import summarize_fit_slope
from dialectloss.inference.fit import refit_design
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.laplace.fit import approximate_design
from dialectloss.inference.stan.sampler import SamplingJob
from dialectloss.model.build import build_design
from validation.scenarios import SurveyScenario, simulate_scenario_study


def _build_design_with_zeros(study):
    design = build_design(study, BASE, Priors())
    return design.replace_response(design.frame["y"].mask(design.frame["y"].rank() <= 4, 0))


DESIGN_BUILDERS = {
    "base": lambda study: build_design(study, BASE, Priors()),
    "a firm prior": lambda study: build_design(study, BASE, Priors(coefficients=Normal(mean=-0.2, sd=0.1))),
    "ends": _build_design_with_zeros,
    "spatial": lambda study: build_design(study, SPATIAL, Priors()),
    "count": lambda study: build_design(study, COUNT, Priors()),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name == "count")) for name in DESIGN_BUILDERS]
)
def test_approximation_is_within_a_fifth_of_an_sd_of_nuts(example_study, name):
    job = SamplingJob(DESIGN_BUILDERS[name](example_study), name, 1)
    approximate, exact = approximate_design(job), refit_design(job, InferenceSettings(), None)
    assert not approximate.fallback_reason
    actual, expected = summarize_fit_slope(approximate), summarize_fit_slope(exact)
    for key in ("mean", "lower", "upper"):
        assert actual[key] == pytest.approx(expected[key], abs=0.2 * expected["sd"] + 2 * expected[f"mcse_{key}"])
    assert actual["points"] == pytest.approx(expected["points"], abs=0.25 * expected["points_sd"])
    draws, expected_loss = (
        approximate.laplace.sample(1000, np.random.default_rng(0)),
        compute_overall_loss(exact.posterior),
    )
    assert draws[job.design.model.focal_term].std() == pytest.approx(actual["sd"], rel=0.1)
    assert compute_overall_loss(draws).mean() == pytest.approx(expected_loss.mean(), abs=0.5 * expected_loss.std())


def test_laplace_fit_separates_approximation_error_from_monte_carlo_error(example_study):
    fit = approximate_design(SamplingJob(build_design(example_study, BASE, Priors()), "base", 1))
    sd = fit.slope_summary["sd"]
    assert (fit.status, fit.method, fit.diagnostics) == ("pass", "approximation", ())
    assert fit.slope_summary["mcse_mean"] == 0
    assert fit.approximation_error == {"mean": 0.03 * sd, "lower": 0.04 * sd, "upper": 0.04 * sd}
    row = summarize_fit_slope(fit)
    assert (row["mcse_mean"], row["mcse_lower"], row["mcse_upper"]) == (0.03 * sd, 0.04 * sd, 0.04 * sd)
    assert row == approximate_slope(fit.laplace)


def test_laplace_fit_fails_with_reason_outside_its_limits(example_study):
    base = build_design(example_study, BASE, Priors())
    scenario = SurveyScenario(word_count=3, respondent_counts=(2, 2), loss_definition="usage")
    designs = {
        "few_units": base.replace_rows(base.frame[:6]),
        "losses_at_ends": base.replace_response(base.frame["y"].mask(base.frame.index < 9, 0)),
        "small_samples": build_design(simulate_scenario_study(scenario, np.random.default_rng(0)), COUNT, Priors()),
    }
    for reason, design in designs.items():
        fit = approximate_design(SamplingJob(design, reason, 1))
        assert (fit.fallback_reason, fit.status, fit.posterior, fit.slope_summary) == (reason, "fail", None, {})


def test_sparse_algebra_matches_dense(example_study, monkeypatch):
    design, results = build_design(example_study, COUNT, Priors()), []
    for max_dimension in (1000, 0):
        monkeypatch.setattr("dialectloss.inference.laplace.approximation.MAX_DENSE_DIMENSION", max_dimension)
        laplace = LaplaceApproximation(design).posterior
        results.append(approximate_deletion_refits(laplace, "unit")[["mean", "sd", "points"]].to_numpy())
        sampled_sd = laplace.sample(2000, np.random.default_rng(0))["young:exposure"].std()
        assert sampled_sd == pytest.approx(laplace.slope_quantiles.std(), rel=0.08)
    assert results[0] == pytest.approx(results[1], rel=1e-4)


def test_refit_to_response_matches_new_approximation(example_study):
    other = _build_design_with_zeros(example_study)
    approximation = LaplaceApproximation(build_design(example_study, BASE, Priors()))
    actual = approximate_slope(approximation.refit_to_response(other.frame["y"].to_numpy()))
    assert actual == pytest.approx(approximate_slope(LaplaceApproximation(other).posterior), rel=0.02, abs=0.01)

from dataclasses import replace

import pandas as pd
import pytest

from dialectloss.config.analysis import Gates, InferenceSettings, Sampler
from dialectloss.config.models import ModelSpec
from dialectloss.config.priors import Gamma, Normal, Priors
from dialectloss.inference.fit import fit_design, refit_design
from dialectloss.inference.stan.sampler import SamplingJob, load_program
from dialectloss.inference.summaries import summarize_with_mcse
from dialectloss.model.build import build_design_from_rows
from dialectloss.model.families.beta import Beta

WIDE_PRIORS = Priors(coefficients=Normal(sd=100), intercept=Normal(sd=100), phi=Gamma(shape=0.001, rate=0.001))


def test_fit_design_retries_twice_then_gives_no_estimate(base_job):
    fit = fit_design(base_job, InferenceSettings(sampler=Sampler(warmup=100, draws=10)))
    assert [attempt.draws for attempt in fit.diagnostics] == [10, 20, 40]
    assert [attempt.adapt_delta for attempt in fit.diagnostics] == pytest.approx([0.97, 0.994, 0.9988])
    assert (fit.status, fit.posterior, fit.slope_summary) == ("fail", None, {})


def test_fit_design_can_pass_on_retry(base_job):
    fit = fit_design(base_job, InferenceSettings(sampler=Sampler(warmup=200, draws=400), gates=Gates(min_ess=1500)))
    assert not fit.diagnostics[0].passed
    assert (fit.status, fit.method) == ("pass", "nuts")
    assert fit.slope_summary["mcse_mean"] > 0 == fit.approximation_error["mean"]


def test_refit_design_falls_back_to_full_fit(base_job, converged_run):
    fit = refit_design(base_job, InferenceSettings(), replace(converged_run.adaptation, step_size=1e3))
    assert [attempt.passed for attempt in fit.diagnostics] == [False, False, True]
    assert fit.slope_summary["mean"] == pytest.approx(converged_run.posterior["exposure"].mean(), abs=0.02)


@pytest.mark.parametrize(
    ("unit_threshold", "settings", "expected_iterations"),
    [
        (16, {}, [(2000, 2000)]),
        (15, {}, [(400, 1000)]),
        (15, {"sampler": {"draws": 2000}}, [(2000, 2000)]),
        (15, {"gates": {"min_refit_ess": 50_000}}, [(400, 1000), (2000, 2000)]),
    ],
)
def test_fit_design_stops_early_only_for_large_survey_with_default_length(
    base_job, monkeypatch, unit_threshold, settings, expected_iterations
):
    monkeypatch.setattr("dialectloss.inference.fit.LARGE_SURVEY_UNIT_COUNT", unit_threshold)
    config = InferenceSettings.model_validate(InferenceSettings.model_validate(settings).model_dump())
    diagnostics = fit_design(base_job, config).diagnostics
    assert [(attempt.warmup, attempt.draws) for attempt in diagnostics] == expected_iterations


def _build_gasoline_rows(table):
    batches = {f"batch {number}": (table["batch"] == number).astype(float) for number in range(1, 10)}
    return pd.DataFrame({"y": table["yield"], "temp": table["temp"], **batches})


def _build_food_rows(table):
    return table[["income", "persons"]].assign(y=table["food"] / table["income"])


@pytest.mark.parametrize(
    ("name", "build_rows"), [("GasolineYield", _build_gasoline_rows), ("FoodExpenditure", _build_food_rows)]
)
def test_fit_design_matches_published_beta_regression(studies_directory, name, build_rows):
    """The reference is Tables 1 and 2 of Ferrari and Cribari-Neto (2004)."""
    renames = {"temp": "exposure", "income": "exposure"}
    frame = build_rows(pd.read_csv(studies_directory / "betareg" / f"{name}.csv")).rename(columns=renames)
    expected = pd.read_csv(studies_directory / "betareg" / "expected.csv").query("data == @name").set_index("term")
    expected = expected.rename(index=renames)
    model = ModelSpec(name, "loss", " + ".join(f"`{column}`" for column in frame.columns.drop("y")))
    job = SamplingJob(build_design_from_rows(model, Beta(), frame.assign(unit=frame.index), WIDE_PRIORS), name, 1)

    posterior = fit_design(job, InferenceSettings()).posterior
    for term, row in expected.drop("phi").iterrows():
        actual = summarize_with_mcse(posterior[term])
        tolerance = 0.1 * row["standard_error"] + 3 * actual["mcse_mean"]
        assert actual["mean"] == pytest.approx(row["estimate"], abs=tolerance)

    # The reference is maximum likelihood. Gamma(0.001, 0.001) is about 1 / φ, which lowers the mode by 5 to 9% at these
    # sample sizes, so the optimization uses a flat prior on φ.
    mode = load_program("beta").optimize(job.data | {"prior_phi": [3, 1, 1e-9, 0]}, seed=1, jacobian=False)
    assert mode.optimized_params_dict["phi[1]"] == pytest.approx(expected.loc["phi", "estimate"], rel=0.01)

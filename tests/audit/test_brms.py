import re
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dialectloss.audit.brms import render_r_script
from dialectloss.config.analysis import Analysis
from dialectloss.config.models import BUILT_IN_MODELS, ModelSettings, ModelSpec
from dialectloss.config.priors import Priors, StudentT
from dialectloss.data.simulator import Scenario, simulate_study
from dialectloss.estimands.main_fit import build_main_design, fit_model
from dialectloss.inference.datatree import load_posterior
from dialectloss.inference.summaries import summarize_with_mcse
from dialectloss.model.build import build_design

REFERENCE = pd.read_csv(Path(__file__).with_name("brms_example.csv"))
# The formulas that brms fitted, where they differ from the built-in ones. Delete one when its rows are made again.
REFERENCE_FORMULAS = {
    "count": "young * exposure + birth_in_generation + offset(word_spread) + (1 + young | district)"
    " + (1 + young | unit) + young:icar(unit)",
    "age": "birth_year + ns(birth_year, 6) + exposure + birth_year:exposure + (1 + birth_year | unit)",
}


@pytest.fixture(scope="module")
def study():
    return simulate_study(Scenario(units=12, districts=3), 1)


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).with_name("brms_reference.py")))["load_example"]()


def render_script(study, model, priors=None):
    return render_r_script({model.name: build_design(study, model, priors or Priors())}, Analysis())


@pytest.mark.slow
@pytest.mark.parametrize("model", REFERENCE["model"].unique())
def test_example_estimates_match_brms(example, model):
    study, config = example
    models = config.models | {name: ModelSettings(formula=formula) for name, formula in REFERENCE_FORMULAS.items()}
    config = config.model_copy(update={"models": models})
    fit = fit_model(study, config, model, 2)
    # The draws are compared, since the estimates of words also have an error that is added after sampling.
    draws = load_posterior(build_main_design(study, config, model), fit)
    actual = pd.DataFrame({term: summarize_with_mcse(draws[term]) for term in draws.design.parameter_names}).T
    brms = REFERENCE[REFERENCE["model"] == model].set_index("term")
    assert list(actual.index) == list(brms.index)
    errors = (actual["mean"] - brms["brms_mean"]) / np.hypot(actual["mcse_mean"], brms["brms_mcse"])
    assert (errors.abs() < 4).all(), errors

    tolerance = pd.Series(0.1, actual.index)
    if model == "count":
        # `young` is the mean of five districts' slopes, whose sd is poorly known. Its posterior has heavy tails, and
        # brms gave it an ESS of only 630, so its sd is allowed 4 Monte Carlo errors, each sqrt((kurtosis - 1) / 4 ESS).
        kurtosis = stats.kurtosis(fit.draws()["posterior"]["young"].to_numpy(), axis=None, fisher=False)
        brms_ess = (brms.at["young", "brms_sd"] / brms.at["young", "brms_mcse"]) ** 2
        tolerance["young"] = 4 * np.sqrt((kurtosis - 1) / (4 * brms_ess))
    relative_errors = (actual["sd"] / brms["brms_sd"] - 1).abs()
    assert (relative_errors < tolerance).all(), relative_errors


@pytest.mark.parametrize(
    ("model", "formula"),
    [
        ("base", "y ~ exposure + log_n_young + log_n_old + (1 | district),"),
        ("spatial", "(1 | district) + (1 | gr(place, cov = icar)),"),
        ("lineage", "(1 | lineage) + (0 + exposure | lineage) + (1 | district) + (1 | unit),"),
        ("count", "used | trials(asked) ~ young + exposure + young_exposure + birth_in_generation + x"),
        ("count", "(0 + young | unit) + (0 + young | gr(place, cov = icar)),"),
    ],
)
def test_r_script_has_each_models_formula(study, model, formula):
    assert formula in render_script(study, BUILT_IN_MODELS[model])


def test_r_script_has_the_configured_priors_and_active_cutpoints(study):
    study = replace(study, units=study.units.assign(loss=[1.0, *study.units["loss"][1:].clip(0.1, 0.9)]))
    text = render_script(study, BUILT_IN_MODELS["base"], Priors(coefficients=StudentT(df=4, scale=0.5)))
    assert 'set_prior("student_t(4, 0, 0.5)", class = "b")' in text
    assert 'family = ordered_beta(c("cutall"))' in text
    assert 'set_prior("normal(3, 2)", class = "cutall")' in text


def test_r_script_has_no_user_supplied_name_or_label(study):
    number, label = '面積"); print(1); c("', "print(2)"
    columns = pd.DataFrame({number: range(1, 13), label: ["print(3)", "print(4)"] * 6}, study.units.index)
    formula = f"ns(`{number}`, 2) * `{label}` + offset(log(`{number}`)) + (1 + `{number}` | `{label}`:district)"
    text = render_script(replace(study, unit_columns=columns), ModelSpec("mine", "loss", formula))
    assert text.isascii() and not re.search(r"print\(\d", text)
    assert re.search(r"y ~ x\d+( \+ x\d+){4} \+ offset\(x\d+\) \+ \(1 \| x\d+\) \+ \(0 \+ x\d+ \| x\d+\),", text)

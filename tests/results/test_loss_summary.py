"""Surveys with no places, one place or no exposure, from their tables to the summary."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dialectloss.checks.runner import run_check
from dialectloss.config import Config
from dialectloss.data.prepare import prepare_study
from dialectloss.estimands.main_fit import fit_model
from dialectloss.pipeline.schedule import list_checks_to_run, list_models_to_fit
from dialectloss.results.check_tables import build_check_tables
from dialectloss.results.model_tables import build_model_tables

RNG = np.random.default_rng(4)
BIRTH_YEARS = RNG.integers(1930, 2000, 240)
ANSWERS = pd.DataFrame(RNG.binomial(1, expit((1965 - BIRTH_YEARS[:, None]) / 30 + np.linspace(-1, 1, 6)))).add_prefix(
    "w"
)
BY_YEAR, CUTS = {"file": "r", "birth_year": "born"}, {"old": {"to": 1950}, "young": {"from": 1980}}
LABELLED = ANSWERS.assign(generation=np.select([BIRTH_YEARS <= 1950, BIRTH_YEARS >= 1980], ["old", "young"], "middle"))
TOTALS = pd.DataFrame({"unit": list("ABCDEFG") * 2, "generation": np.repeat(["old", "young"], 7), "n": 40})
SURVEYS = {
    "no places": ({"responses": BY_YEAR}, {"r": ANSWERS.assign(born=BIRTH_YEARS)}),
    "no ages": ({"responses": {"file": "r", "generation": "generation"}}, {"r": LABELLED}),
    "one place": (
        {"responses": BY_YEAR | {"unit": "unit"}, "generations": CUTS, "units": {"file": "u"}}
        | {"exposure": {"column": "x"}},
        {"r": ANSWERS.assign(born=BIRTH_YEARS, unit="P"), "u": pd.DataFrame({"unit": ["P"], "x": [2]})},
    ),
    "no exposure": (
        {"responses": BY_YEAR | {"unit": "unit"}, "generations": CUTS},
        {"r": ANSWERS.assign(born=BIRTH_YEARS, unit=list("ABCDEFGH") * 30)},
    ),
    "totals alone": (
        {"counts": {"file": "t", "unit": "unit", "generation": "generation", "used": "k", "asked": "n"}},
        {"t": TOTALS.assign(k=RNG.binomial(40, np.repeat([0.68, 0.32], 7)))},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SURVEYS)
def test_summary_gives_loss_without_verdict(name):
    settings, frames = SURVEYS[name]
    config = Config(waves="one", **settings)
    study = prepare_study(config, frames)
    if name != "one place":  # which the config alone does not show
        assert list_models_to_fit(config) == ["count", "age", "words"]
        assert list_checks_to_run(config) == ["straightlining"]
    fits, checks = {model: fit_model(study, config, model) for model in config.declared_models}, {}
    for check in list_checks_to_run(config):
        checks[check] = run_check(study, config, check, fits, checks)
    tables, summary = build_check_tables(study, config, fits, checks)
    json.dumps(summary, allow_nan=False)
    assert (summary["verdict"], summary["lead"], summary["failed_models"]) == (None, None, [])
    assert tables["skipped"].set_index("name").loc["base", "reason"] == "no_exposure"
    overall = summary["overall_loss"]
    assert overall["model"] == "count" and (overall["old_born"] is None) == (name in ("no ages", "totals alone"))
    assert overall["lower"] < 53 < overall["upper"] < overall["lower"] + 30
    if name == "no exposure":
        losses = build_model_tables(fits, config)["unit_losses"]
        assert len(losses) == 8 and losses["mean"].std() < losses["raw"].std()

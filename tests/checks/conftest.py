import pandas as pd
import pytest

import dialectloss
from dialectloss.checks.registry import CHECKS
from dialectloss.checks.runner import run_check
from dialectloss.config import Config
from dialectloss.data.simulator import Scenario, build_settings
from dialectloss.estimands.main_fit import fit_model
from dialectloss.results.check_tables import build_check_tables
from validation.scenarios import build_scenario_settings


@pytest.fixture(scope="session")
def read_example_table(example_run):
    """Return a function that reads one of the example's tables by name."""
    return lambda name: pd.read_csv(example_run / "results" / "example" / "tables" / f"{name}.csv")


@pytest.fixture
def fit_and_check():
    """Return a function that fits a check's models and runs it. It returns the tables, and the estimates by model."""

    def run(study, check, **changes):
        config = Config.model_validate(build_settings(Scenario()) | changes)
        fits = {model: fit_model(study, config, model, 2) for model in CHECKS[check].resolve_model_names(config)}
        tables = {model: fit.tables.get("estimates") for model, fit in fits.items()}
        return tables | run_check(study, config, check, fits, {}, 2).tables

    return run


@pytest.fixture
def summarize_checks():
    """Return a function that fits all models, runs the named checks, and returns the tables and the summary."""

    def run(study, config, *names):
        fits = {model: fit_model(study, config, model, 2) for model in config.declared_models}
        return build_check_tables(
            study, config, fits, {name: run_check(study, config, name, fits, {}, 2) for name in names}
        )

    return run


@pytest.fixture
def make_loss_study():
    """Return a function that makes a study and its config from each unit's exposure and loss."""

    def run(exposure, loss):
        units = pd.DataFrame({"unit": [f"U{index:02}" for index in range(len(loss))], "x": exposure, "y": loss})
        survey = {"units": {"file": "units.csv"}, "loss": {"column": "y"}, "exposure": {"column": "x"}}
        config = dialectloss.make_config(survey)
        return dialectloss.make_study(config, {"units.csv": units}), config

    return run


@pytest.fixture
def approximate_check():
    """Return a function that gives the count model's slope and a check's first refit, by the approximation."""

    def run(study, scenario, check):
        overrides = {
            "sampler": {"chains": 2, "warmup": 300, "draws": 500},
            "gates": {"max_rhat": 1.1, "min_ess": 50, "max_divergence_share": 0.02},
        }
        config = dialectloss.make_config(
            build_scenario_settings(scenario) | overrides | {"refit_method": "approximation"}
        )
        lead = dialectloss.fit(study, config, "count", 2)
        return lead.estimates.loc["young:exposure"], dialectloss.check(study, config, check, [lead])[check].iloc[0]

    return run

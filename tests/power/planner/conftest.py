from dataclasses import replace

import pytest

from dialectloss.config.models import BASE, COUNT
from dialectloss.config.priors import Priors
from dialectloss.data.simulator import Scenario, simulate_study
from dialectloss.model.build import build_design
from dialectloss.power.planner.candidates import FittedSurvey


@pytest.fixture(scope="session")
def study():
    return simulate_study(Scenario(units=12, districts=3), 1)


@pytest.fixture
def make_survey():
    """Return a function that makes a `FittedSurvey` of the kind "respondents", "aggregated" or "given" (losses)."""

    def make(study, kind):
        study = replace(study, respondents=None, answers=None) if kind == "aggregated" else study
        # The priors are flat in effect, as in the least-squares references.
        priors = Priors(coefficients={"family": "normal", "sd": 100}, intercept={"family": "normal", "sd": 100})
        design = build_design(study, BASE if kind == "given" else COUNT, priors)
        return FittedSurvey(design, study.units[["n_old", "n_young"]])

    return make

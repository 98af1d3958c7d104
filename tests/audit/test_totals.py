"""The rows of a reviewer's bundle, built without any fit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dialectloss.audit.model_data import ModelDataPaths
from dialectloss.audit.totals import read_totals, write_totals
from dialectloss.config import Config
from dialectloss.data.simulator import Scenario, build_settings, simulate_study
from dialectloss.estimands.main_fit import build_main_design
from dialectloss.inference.laplace.approximation import LaplaceApproximation

SCENARIO = Scenario(units=12, concepts=12, single_elder=True, effect=-0.3)
CONFIG = Config.model_validate(build_settings(SCENARIO) | {"refit_method": "approximation"})
ESTIMATES = pd.DataFrame({"model": ["count"], "term": "young:exposure", "status": "pass"})


@pytest.fixture(scope="module")
def study():
    return simulate_study(SCENARIO, 1)


def write_files(study, directory):
    write_totals(study, CONFIG, ESTIMATES, ModelDataPaths(directory))
    return {path.name: path.read_bytes() for path in (directory / "models").iterdir()}


def test_totals_do_not_depend_on_birth_years_within_a_band(study, tmp_path):
    years = study.respondents["birth_year"]
    shuffled = years // 5 * 5 + np.random.default_rng(1).integers(0, 5, len(years))
    assert (shuffled != years).mean() > 0.5
    files = write_files(study, tmp_path / "true")
    assert {"count.csv", "totals-index.json"} < set(files) and any("merged" in name for name in files)
    assert write_files(replace(study, respondents=study.respondents.assign(birth_year=shuffled)), tmp_path) == files


def test_totals_have_no_label_of_a_household_and_no_column_of_a_word(study, tmp_path):
    households = [f"family-{index // 2}" for index in range(len(study.respondents))]
    files = write_files(replace(study, respondents=study.respondents.assign(household=households)), tmp_path)
    rows = pd.read_csv(tmp_path / "models/count.csv", encoding="utf-8-sig")
    assert rows["household"].nunique() > 20 and not any(b"family-" in content for content in files.values())
    assert not {"respondent", "birth_year", *study.words.index} & set(rows)


def test_totals_give_the_slope_of_the_exact_rows(study, tmp_path):
    write_files(study, tmp_path)
    designs = (
        build_main_design(study, CONFIG, "count"),
        read_totals(ModelDataPaths(tmp_path), CONFIG, {})["model", "count", ""],
    )
    exact, banded = (LaplaceApproximation(design).posterior.slope_quantiles for design in designs)
    assert designs[0].group_names == designs[1].group_names
    assert np.abs(exact - banded).max() < 0.1 * exact.std()

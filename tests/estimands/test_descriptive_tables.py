"""The tables of `words` and `age`, from real fits to a small simulated survey."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dialectloss.config import Config
from dialectloss.data.prepare import prepare_study
from dialectloss.estimands.age_curve import estimate_half_year
from dialectloss.estimands.main_fit import fit_model

WORDS = [f"w{number:02}" for number in range(12)]
YEARS = np.arange(1900, 2001)


@pytest.fixture(scope="module")
def study_and_config():
    """Use falls by 0.3 logits a decade, and faster for rare words. w00 is gone, w01 gains, and w02 follows growth."""
    rng = np.random.default_rng(3)
    units = pd.DataFrame({"unit": [f"u{number:02}" for number in range(13)], "x": np.linspace(-1.5, 1.5, 13)})
    unit = np.r_[np.arange(12).repeat(60), 12, 12]
    born = np.r_[rng.integers(1930, 2001, 720), 1921, 2000]
    frequency = np.array([0, 0, 0, *np.linspace(-1.5, 1.5, 9)])
    slopes = -0.3 + 0.15 * frequency + 0.6 * (np.arange(12) == 1) - 0.4 * np.outer(units["x"][unit], np.arange(12) == 2)
    answers = pd.DataFrame(rng.binomial(1, expit(slopes * (born[:, None] - 1960) / 10)), columns=WORDS)
    answers.loc[born > 1979, "w00"] = 0
    config = Config(
        waves="one",
        units={"file": "u"},
        responses={"file": "r", "unit": "unit", "birth_year": "born"},
        words={"file": "w", "predictors": ["frequency"]},
        generations={"old": {"to": 1950}, "young": {"from": 1980}},
        exposure={"column": "x"},
    )
    answers = answers.assign(unit=units["unit"].to_numpy()[unit], born=born)
    return prepare_study(
        config, {"u": units, "r": answers, "w": pd.DataFrame({"word": WORDS, "frequency": frequency})}
    ), config


@pytest.fixture(scope="module")
def words(study_and_config):
    return fit_model(*study_and_config, "words").tables


@pytest.fixture(scope="module")
def age(study_and_config):
    return fit_model(*study_and_config, "age").tables


def test_word_change_ranks_words_and_bounds_an_extinct_word(words):
    change = words["word_change"].set_index("word")
    assert change.drop(columns=["trend", "relative"]).notna().all(axis=None)
    gone, gaining = change.loc["w00"], change.loc["w01"]
    assert gone["rank"] <= 2 and gone["lower"] < gone["change"] < gone["upper"] < 0 < gone["young"] < 0.1
    assert gaining[["rank", "trend", "relative"]].tolist() == [12, "gained", "slower"]
    assert gaining["per_decade_lower"] < 0.3 < gaining["per_decade_upper"]
    np.testing.assert_allclose(change["change"], 100 * (change["young"] - change["old"]))


def test_word_slopes_identify_the_exposure_dependent_word(words):
    slopes = words["word_slopes"].set_index("word")
    assert slopes["mean"].idxmin() == slopes["points"].idxmax() == "w02"
    assert slopes.loc["w02", "upper"] < 0 < slopes.loc["w02", "points_lower"]


def test_word_predictors_recover_the_true_effect(words):
    (row,) = words["word_predictors"].to_dict("records")
    assert (row["column"], row["level"], row["words"]) == ("frequency", "", 12)
    assert row["lower"] < 0.15 * 0.87 * 5 < row["upper"]  # per decade, times the column's sd and the decades between


def test_descriptive_tables_omit_small_units_and_individuals(words, age):
    assert set(words["word_units"]["unit"]) == {f"u{number:02}" for number in range(12)}
    bands = age["age_bands"]
    assert bands["people"].min() >= 5 and bands["people"].sum() == 722
    assert bands["last"].iloc[0] > 1921


def test_age_curve_covers_every_year_and_recovers_the_half_year(age):
    curve = age["age_curve"]
    assert curve.groupby("level")["birth_year"].agg(list).tolist() == [list(range(1930, 2001))] * 3  # not 1921
    half = age["half_year"].set_index("level").loc["all"]
    assert half["direction"] == "falls" and half["lower"] < 1960 < half["upper"] < half["lower"] + 15


def test_estimate_half_year_matches_known_curves():
    crossing = np.linspace(1940.5, 1960.5, 401)
    falling = expit((crossing[:, None] - YEARS) / 10)
    for rates, direction in ((falling, "falls"), (1 - falling, "rises")):
        (actual,) = estimate_half_year(YEARS, rates)
        assert [actual[key] for key in ("year", "lower", "upper")] == pytest.approx([1950.5, 1941, 1960], abs=0.06)
        assert actual["direction"] == direction
    assert estimate_half_year(YEARS, falling / 3) == []


def test_estimate_half_year_omits_a_bound_outside_the_observed_years():
    (actual,) = estimate_half_year(YEARS, expit((np.linspace(1885, 1925, 401)[:, None] - YEARS) / 10))
    assert np.isnan(actual["lower"]) and actual["upper"] == pytest.approx(1924, abs=0.1)

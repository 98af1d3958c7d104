"""The pooled rows of `words` and `age`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from dialectloss.config import Config
from dialectloss.config.models import AGE, WORDS, ModelSpec
from dialectloss.config.priors import Priors
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.prepare import prepare_study
from dialectloss.model.build import build_design
from dialectloss.model.responses.word_pools import WordPools
from validation.scenarios import (
    SurveyScenario,
    build_scenario_settings,
    simulate_scenario_study,
    simulate_scenario_tables,
)


def build_default_design(study, model=WORDS):
    return build_design(study, model, Priors())


def simulate_study(**parameters):
    return simulate_scenario_study(SurveyScenario(**parameters), np.random.default_rng(0))


def prepare_totals(rows, **settings):
    keys = {"file": "t", "unit": "unit", "generation": "g", "word": "word", "used": "k", "asked": "n"}
    table = pd.DataFrame(rows, columns=["unit", "g", "word", "k", "n"])
    return prepare_study(Config(waves="one", counts=keys, **settings), {"t": table})


@pytest.mark.parametrize("units", [25, 400])
def test_pooled_row_count_is_bounded(units):
    study = simulate_study(unit_count=units, word_count=12, respondent_counts=(4, 4))
    assert len(build_default_design(study).frame) == 12 * 2 * 2
    assert build_default_design(study, AGE).frame["unit"].nunique() == min(units, 30)


def test_word_rows_do_not_confound_geography_with_change():
    """Nothing changes in either place, but most of the young live where the word is rare."""
    sizes = {("P", "old"): 90, ("P", "young"): 10, ("Q", "old"): 10, ("Q", "young"): 90}
    rows = [(u, g, word, n * {"P": 9, "Q": 1}[u] // 10, n) for (u, g), n in sizes.items() for word in "ab"]
    frame = build_default_design(prepare_totals(rows)).frame
    assert (frame["used"] / frame["asked"]).tolist() == [0.5] * 4
    assert frame["asked"].tolist() == [36] * 4  # 1 / (0.5² / 90 + 0.5² / 10)


def test_cluster_scores_match_statsmodels_robust_error():
    rng = np.random.default_rng(1)
    young = rng.binomial(200, rng.beta(4, 8, 12))
    rows = [(f"u{u:02}", "young", "a", k, 200) for u, k in enumerate(young)]
    rows += [(f"u{u:02}", "old", "a", k, 200) for u, k in enumerate(rng.binomial(200, 0.6, 12))]
    scores = WordPools(prepare_totals(rows)).scores
    table = pd.DataFrame(rows, columns=["unit", "g", "word", "k", "n"])
    people = table.loc[table.index.repeat(200)]
    used = np.tile(np.arange(200), 24) < people["k"].to_numpy()
    model = sm.GLM(used * 1.0, sm.add_constant(np.where(people["g"] == "young", 1.0, -1)), sm.families.Binomial())
    reference = model.fit(cov_type="cluster", cov_kwds={"groups": pd.factorize(people["unit"])[0]}).bse[1]
    assert np.linalg.norm(scores.values) / scores.information.sum() == pytest.approx(reference, rel=0.01)


def test_effective_sample_size_ignores_duplicated_respondents():
    scenario = SurveyScenario(word_count=30, respondent_counts=(10, 10))
    tables, config = (
        simulate_scenario_tables(scenario, np.random.default_rng(2)),
        Config.model_validate(build_scenario_settings(scenario)),
    )
    copied = tables | {"responses.csv": pd.concat([tables["responses.csv"]] * 5, ignore_index=True)}
    once, five_times = (
        build_default_design(prepare_study(config, variant)).frame["asked"].median() for variant in (tables, copied)
    )
    assert five_times / once == pytest.approx(1, abs=0.15)


def test_word_rows_are_unpooled_if_the_formula_names_units():
    study = simulate_study(unit_count=8, word_count=5)
    frame = build_default_design(study, ModelSpec("mine", "words", "young * exposure + (1 | word) + (1 | unit)")).frame
    assert len(frame) == 8 * 5 * 2
    assert frame["used"].sum() == study.counts.used.sum()


@pytest.mark.parametrize("model", [AGE, WORDS])
def test_pooled_rows_omit_excluded_units(model):
    study = simulate_study(unit_count=9, word_count=5)
    changed = study.answers.copy()
    changed[(study.respondents["unit"] == "U0003").to_numpy()] = 1
    model = replace(model, without_units=("U0003",))
    pd.testing.assert_frame_equal(
        build_default_design(study, model).frame, build_default_design(replace(study, answers=changed), model).frame
    )


def test_age_rows_require_ages():
    with pytest.raises(NotApplicableError, match="no_ages"):
        build_default_design(prepare_totals([("P", g, word, 1, 5) for g in ("old", "young") for word in "ab"]), AGE)

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.study import Counts
from dialectloss.data.trials import build_answer_rows


def test_word_spread_equalizes_change_across_unit_levels(survey):
    level, word = np.linspace(-1, 1, 12)[:, None, None], np.linspace(-3, 3, 20)
    used = np.round(10**6 * expit(level + word - np.array([0, 1, 2])[:, None])).astype(int)
    study = replace(survey.prepare()[0], respondents=None, counts=Counts(used, np.full_like(used, 10**6)))
    rows = build_answer_rows(study, with_adjustments=True)
    total = logit(rows["used"] / rows["asked"]).to_numpy()
    before, after = (np.diff(values.reshape(12, 2)) for values in (total, total - rows["word_spread"].to_numpy()))
    assert np.ptp(before) > 0.15
    assert np.ptp(after) < np.ptp(before) / 5


def test_answer_rows_adjust_for_an_incomplete_questionnaire(survey):
    survey.responses.loc[7, "w10":] = np.nan
    young = survey.responses.query("born == 2001").loc[:, "w0":]
    rates = (young.sum() + 0.5) / (young.count() + 1)
    frame = survey.build_design("count").frame
    incomplete = frame.query("asked == 10")
    assert incomplete["blank_share"].item() == 0.5
    assert incomplete["offset(word_mix)"].item() == pytest.approx(logit(rates[:10].mean()) - logit(rates.mean()))
    assert not frame.query("asked == 20")[["blank_share", "word_mix"]].any(axis=None)


def test_answer_rows_bands_preserve_mean_birth_years_and_bound_cell_count(survey):
    survey.responses = pd.concat([survey.responses.assign(born=survey.responses["born"] - k) for k in range(5)])
    design, old = survey.build_design("count"), survey.responses.query("born < 1960")
    expected = (old.groupby("unit")["born"].mean() - old["born"].mean()) / 10
    actual = design.frame.query("young == 0").groupby("unit")["birth_in_generation"].mean()
    assert actual.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-8)
    assert len(design.cells) <= 12 * (4 + 2)


def test_answer_rows_keep_respondents_without_a_birth_year(survey):
    survey.responses["age"] = np.where(survey.responses["born"] > 1990, "young", "old")
    survey.responses.loc[[0, 8, 9, 10, 11], "born"] = np.nan
    survey.settings["responses"] |= {"generation": "age"}
    del survey.settings["generations"]
    assert len(survey.build_design("count").frame) == 96


@pytest.mark.parametrize("answer", [0.0, 1.0])
def test_answer_rows_require_variation_among_the_young(survey, answer):
    survey.responses.loc[survey.responses["born"] > 1990, "w0":] = answer
    with pytest.raises(NotApplicableError, match="young_all_alike"):
        survey.build_design("count")


def _build_count_design(survey, counts, **keys):
    del survey.settings["responses"]
    survey.settings["counts"] = {"file": "responses.csv", "unit": "unit", "used": "used", "asked": "asked"} | keys
    survey.responses = counts
    return survey.build_design("count")


def test_tokens_get_a_beta_binomial_row_for_each_speaker(survey):
    counts = survey.responses[["unit", "born"]].assign(speaker=range(96), used=np.arange(96) % 7, asked=30)
    design = _build_count_design(survey, counts, id="speaker", birth_year="born")
    assert design.family.name == "beta_binomial"
    assert sorted(design.frame["used"]) == sorted(counts["used"])


@pytest.mark.parametrize(("word_count", "expected"), [(1, None), (5, 0.25 * (0.8 / 10) ** 0.5)])
def test_totals_get_a_sampling_error_unless_each_person_gave_one_answer(survey, word_count, expected):
    keys = [survey.units["unit"], ["old", "young"], [f"w{number}" for number in range(word_count)]]
    counts = pd.MultiIndex.from_product(keys, names=["unit", "generation", "word"]).to_frame(index=False)
    del survey.settings["generations"]
    counts = counts.assign(used=1 + counts.index % 7, asked=10)
    frame = _build_count_design(survey, counts, generation="generation", word="word").frame
    assert (frame["sampling_error"].unique().item() if "sampling_error" in frame else None) == pytest.approx(expected)

import numpy as np
import pytest

from dialectloss.data.trials import build_trial_table

WORDS = list("abcd")


def test_read_responses_covariates_and_households(wave):
    wave.responses = wave.responses.assign(
        sex=list("fmfmfm") * 6, away=np.arange(36) % 7, home=["1", "1", "", "2", "1", ""] * 6
    )
    wave.settings["responses"] |= {"covariates": ["sex", "away"], "household": "home"}
    study = wave.read_study()
    rows = build_trial_table(study)
    assert study.respondent_covariates == ("sex[m]", "away")
    assert (rows["sex[m]"].sum(), rows["away"].mean(), rows["away"].std()) == pytest.approx((12, 0, 1))
    assert sorted(rows["household"].value_counts()) == [1] * 12 + [3] * 6
    wave.responses["away"] = wave.responses["generation"] == "young"
    assert "rank-deficient: young, away[True]" in wave.get_error_text()


def test_read_responses_reports_age_collinear_with_generation(wave):
    wave.responses = wave.responses.assign(age=[80, 70, 65, 44, 19, 13] * 6, away=np.arange(36) % 7)
    wave.settings["responses"] |= {"covariates": ["away"], "ignore": "age"}
    assert "collinear" not in wave.get_notices()
    wave.settings["responses"]["covariates"] = ["age", "away"]
    assert wave.get_notices()["collinear"].values["columns"] == ["young", "age"]


def test_read_responses_suggests_usage_loss(wave):
    assert "try_usage" not in wave.get_notices()
    wave.responses.loc[5:29:6, WORDS] = 1
    assert "`loss: {definition: usage}`" in wave.get_notices()["try_usage"].text
    wave.settings["loss"] = {"definition": "repertoire"}
    assert "try_usage" not in wave.get_notices()

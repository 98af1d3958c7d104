"""Real surveys that ask how much was lost, when, and which words, through the command line as they are."""

import json
import shutil

import pandas as pd
import pytest

from dialectloss.core.paths import WavePaths
from dialectloss.storage.resolved_config import read_resolved_config
from dialectloss.storage.tables import read_table

pytestmark = pytest.mark.slow


@pytest.fixture
def run_survey(require_resource, request, tmp_path, run_cli):
    def run_survey(name):
        directory = request.config.rootpath.parent / "shared" / "surveys" / name
        require_resource(directory.is_dir(), f"the survey is not at {directory}")
        shutil.copytree(directory, tmp_path / name, copy_function=shutil.copyfile)
        run_cli("run", tmp_path / name, "--cores", 2)
        results = WavePaths(max((tmp_path / name).glob("results/*/")))  # `comparison` sorts after any year
        assert results.report.is_file()
        return results, json.loads(results.summary.read_bytes())

    return run_survey


def test_gaeltacht_shows_gain_and_covers_every_age(run_survey):
    results, summary = run_survey("gaeltacht")
    assert summary["overall_loss"]["upper"] < 0
    assert "base" not in summary["slopes"]
    curve = read_table(results, "age_curve").query("level == 'all'").set_index("age")
    assert set(curve.index) == set(range(7, 88))
    assert len(read_table(results, "age_bands")) == 17
    assert curve.loc[37, "upper"] < curve.loc[[12, 82], "lower"].min()


def test_german_towns_curve_is_not_negligible(run_survey):
    _, summary = run_survey("german-towns")
    assert summary["verdict"] not in ("negligible", "withheld", None)
    assert summary["curve"]["swing"] > summary["curve"]["allowed"]
    assert summary["half_year"] is None and summary["words"] is None


@pytest.mark.parametrize("name", ["covariates-ignored", "loss-read-at-one-year", "words-confounded-by-place"])
def test_simulated_survey_without_change_shows_no_clear_loss(run_survey, name):
    results, summary = run_survey(f"simulated-{name}")
    loss = summary["overall_loss"]
    assert loss["model"] == "count" and loss["lower"] < 0 < loss["upper"]
    assert loss["moved_by"] == ("covariates" if name == "covariates-ignored" else None)
    assert summary["words"]["unclear"] == 6
    assert set(read_resolved_config(results.config).generations.ranges) == {"old", "middle", "young"}
    if name != "loss-read-at-one-year":  # whose use does rise and fall within the generations
        assert not read_table(results, "age_curve")["trend"].isin(["rises", "falls"]).any()


def test_ustja_has_curve_and_ranking_without_verdict(run_survey):
    results, summary = run_survey("ustja")
    assert (summary["verdict"], summary["lead"], summary["failed_models"]) == (None, None, [])
    assert summary["overall_loss"]["lower"] > 0 and summary["overall_loss"]["old_born"] < 1940
    assert 1935 < summary["half_year"]["year"] < summary["half_year"]["upper"] < 1965
    expected = pd.read_csv(results.root.parents[1] / "expected" / "lme4.csv", index_col="variable")
    actual = read_table(results, "word_change").set_index("word")
    assert actual["rank"].tolist() == list(range(1, 12))
    assert (
        (actual["per_decade"] - expected["per_decade"]).abs() < 2 * expected["se"].reindex(sorted(actual.index))
    ).all()


def test_luxembourg_shows_replacements_and_levelling(run_survey):
    results, _ = run_survey("luxembourg")
    expected = pd.read_csv(results.root.parents[1] / "expected" / "variant_shares.csv", index_col="word")
    shares = read_table(results, "variant_shares").set_index("word")
    pd.testing.assert_frame_equal(shares[expected.columns].sort_index(), expected.sort_index(), atol=0.00051)
    assert shares.loc[["Verständnis", "Schaukel"], "replaces"].tolist() == ["Versteesdemech", "Klunsch"]
    excess = read_table(results, "levelling").set_index("generation")["mean"]
    assert excess[["old", "young"]].round(3).tolist() == [0.032, 0.023]
    assert "“Verständnis” is replacing “Versteesdemech”" in results.report.read_text(encoding="utf-8")


def test_philadelphia_shows_that_men_use_more(run_survey):
    results, _ = run_survey("philadelphia")
    expected = pd.read_csv(results.root.parents[1] / "expected" / "beta_binomial.csv").query("term == 'male'").iloc[0]
    estimates = read_table(results, "estimates").set_index(["model", "term"])
    assert estimates.loc[("age", "sex[m]"), "mean"] == pytest.approx(expected["estimate"], abs=2 * expected["se"])
    men = read_table(results, "group_effects").set_index("level").loc["m"]
    assert men["reference"] == "f" and men["lower"] > 0
    curves = read_table(results, "group_curves").pivot(index="birth_year", columns="level", values="mean").dropna()
    assert len(curves) > 80 and (curves["m"] > curves["f"]).all()


def test_gaeltacht_two_censuses_show_fall_at_same_age_and_within_cohorts(run_survey):
    results, summary = run_survey("gaeltacht-two-censuses")
    expected = pd.read_csv(results.root.parents[1] / "expected" / "real_time.csv", index_col="contrast")
    for contrast, change in expected["mean_over_areas"].items():
        assert summary["real_time"][contrast]["mean"] == pytest.approx(change, abs=0.7)
        assert summary["real_time"][contrast]["upper"] < 0
    assert summary["pooled_link"]["reading"] == summary["link_change"]["reading"] == "unclear"
    assert "use of Irish fell by" in results.answer.read_text(encoding="utf-8")


def test_philadelphia_falls_at_same_age_and_not_within_cohorts(run_survey):
    results, summary = run_survey("philadelphia")
    expected = pd.read_csv(results.root.parents[1] / "expected" / "beta_binomial.csv", index_col="term")
    real_time = summary["real_time"]
    assert (real_time["earlier"], real_time["later"]) == ("1973", "2013")
    for contrast, reading in (("same_age", "fell"), ("same_cohort", "unclear")):
        estimate, se = expected.loc[f"{contrast}_decade", ["estimate", "se"]]
        assert real_time[contrast]["per_decade"] == pytest.approx(estimate, abs=2 * se)
        assert real_time[contrast]["reading"] == reading

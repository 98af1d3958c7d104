"""Forgeries whose derived files and checksums were all written again. `small_run` leaves U7 out of count."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

from dialectloss.audit.documents import build_report_context
from dialectloss.audit.headline import verify_headline
from dialectloss.audit.rebuild import SubmittedWave, rebuild_wave
from dialectloss.audit.releases import RELEASES
from dialectloss.audit.scope import Audience, RefitScope
from dialectloss.audit.verification import Verification
from dialectloss.core.paths import WavePaths
from dialectloss.report.wave_report import render_wave_report
from dialectloss.results.check_tables import derive_verdict_tables
from dialectloss.storage.tables import serialize_summary, write_table

pytestmark = pytest.mark.slow  # they need a finished run

LEAD_SLOPE = {"model": "count", "term": "young:exposure"}


def load_wave(forgery):
    return SubmittedWave.load(WavePaths(forgery.wave), RELEASES[-1])


def rewrite_derived_files(forgery, **summary_changes):
    """Write the readings, summary.json and the documents again from the forged tables."""
    wave = load_wave(forgery)
    tables, summary = derive_verdict_tables(wave.config, wave.tables)
    summary["overall_loss"]["kind"] = wave.summary["overall_loss"]["kind"]
    for name, table in tables.items():
        write_table(table.assign(simulated=True), wave.paths, name)
    wave.paths.summary.write_bytes(serialize_summary(wave.summary | summary | summary_changes))
    for name, content in render_wave_report(build_report_context(load_wave(forgery)), draw_figures=False).items():
        if not name.endswith(".docx"):  # it would lose its pictures
            (forgery.wave / name).write_bytes(content)


def raise_effect(forgery):
    for column in ("points", "points_lower", "points_upper"):
        forgery.set_cell("tables/estimates.csv", column, lambda cell: repr(float(cell) + 20), **LEAD_SLOPE)
    rewrite_derived_files(forgery)


def mark_base_as_failed(forgery):
    wave = load_wave(forgery)
    estimates = wave.tables["estimates"]
    estimates.loc[estimates["model"] == "base", estimates.select_dtypes("number").columns] = np.nan
    estimates.loc[estimates["model"] == "base", "status"] = "fail"
    write_table(estimates, wave.paths, "estimates")
    forgery.set_cell("tables/gates.csv", "status", "fail", model="base")
    last_attempt = str(wave.tables["gates"].set_index("model").at["base", "attempts"])
    forgery.set_cell("tables/attempts.csv", "status", "fail", check="model", model="base", attempt=last_attempt)


def test_reviewers_bundle_gives_the_verdict_again(get_bundle, small_run, run_cli, tmp_path):
    verdict = yaml.safe_load((small_run / "results/example/summary.json").read_bytes())["verdict"]
    output = run_cli("verify", get_bundle("small"), "--seed", 2).stdout
    assert re.match(f"Headline confirmed. The effect by count is .* the same verdict: {verdict}.\n", output)
    assert re.search("Refitted with seed 2: .*count.* numbers agree .*merged", output)
    assert re.search("agrees +The PNG files", output)
    assert re.search("note +These settings leave out data: models.count.without_units", output)


def test_public_bundle_ends_with_status_5_unless_no_refit_is_asked_for(get_bundle, run_cli, run_verify):
    output = run_cli("verify", get_bundle("public"), status=5).stdout
    assert re.match("Headline NOT fully checked. The lead model, count, cannot be refitted.*--for reviewer", output)
    findings = run_verify(get_bundle("public"))
    assert findings["differences"] == "" and not findings["lacks_lead_rows"]


def test_raised_effect_differs_from_a_refit_of_the_totals(unpack_bundle, run_verify):
    raise_effect(forgery := unpack_bundle("small"))
    differences = run_verify(forgery.pack(), RefitScope.MODELS)["differences"]
    assert re.search("estimates.csv: count young:exposure, points is .* but the refit gives", differences)


def test_raised_effect_is_unchecked_in_a_public_bundle(unpack_bundle, run_verify):
    raise_effect(forgery := unpack_bundle("public"))
    assert run_verify(forgery.pack(), RefitScope.ALL)["lacks_lead_rows"]


@pytest.mark.parametrize("kind", ["small", "public"])
def test_model_marked_as_failed_contradicts_its_diagnostics(unpack_bundle, find_differences, kind):
    mark_base_as_failed(forgery := unpack_bundle(kind))
    assert "base is marked as failed, but its diagnostics meet the gate" in find_differences(forgery.pack())


def test_failed_model_that_passes_here_must_not_change_the_verdict(unpack_bundle, tmp_path):
    """The diagnostics may be forged too. Here every estimate shows more loss, but for a refit of base."""
    mark_base_as_failed(forgery := unpack_bundle("small"))
    submitted = load_wave(forgery)
    more_loss = {"sd": 0.1, "points": 10.0, "points_sd": 1.0, "points_lower": 8.0, "points_upper": 12.0}
    more_loss |= {"points_bound": 12.0, "mcse_lower": 0.0, "mcse_upper": 0.0}
    for table in (table for table in submitted.tables.values() if "points_bound" in table):
        rows = table["points"].notna()
        mean = np.where(table["model"][rows] == "count", -1.0, 1.0)
        values = more_loss | {"mean": mean, "lower": mean - 0.2, "upper": mean + 0.2, "p_positive": (mean + 1) / 2}
        for column, value in values.items():
            table.loc[rows, column] = value
    summary = submitted.summary | derive_verdict_tables(submitted.config, submitted.tables)[1]
    submitted = replace(submitted, summary=summary | {"failed_models": ["base"]})
    slopes = submitted.tables["estimates"].query("term == 'young:exposure'")
    reversed_base = slopes.assign(model="base", term="exposure", points=-10.0, points_lower=-12.0, points_upper=-8.0)

    wave = rebuild_wave(submitted, WavePaths(tmp_path / "recomputed"), Audience.REVIEWER)
    verify_headline(wave, {"estimates": pd.concat([slopes, reversed_base])}, verification := Verification(""))
    assert verification.differences == [
        "tables/gates.csv: base failed in the run, but passes here, and makes the verdict fragile and not supported"
    ]


@pytest.mark.parametrize("kind", ["small", "public"])
def test_number_written_into_the_first_figure_differs(unpack_bundle, run_cli, run_verify, tmp_path, kind):
    forgery = unpack_bundle(kind)
    page = (forgery.wave / "report.html").read_text(encoding="utf-8")
    number = re.compile(r"(<text[^>]*>[^<]*?)[+−]?\d+(\.\d)?").search(page)
    forgery.replace_text("report.html", number[0], f"{number[1]}+125.0")
    if kind == "public":
        assert "shows +125.0" in run_verify(forgery.pack(), draws_figures=True)["differences"]
        return
    output = run_cli("verify", forgery.pack(), "--refit", "none", "--report", tmp_path / "fresh", status=4).stdout
    assert output.startswith("Headline NOT confirmed: 1 line marked DIFFERS")
    assert re.search(r"DIFFERS +report.html: the figure \w+ shows \+125.0", output)
    fresh_page = (tmp_path / "fresh/example/report.html").read_text(encoding="utf-8")
    assert number[0] in fresh_page and "+125.0" not in fresh_page
    assert (tmp_path / "fresh/example/figures/map_loss.png").exists()


def test_excluded_unit_is_on_the_first_screen_and_restored_by_a_counted_check(unpack_bundle):
    wave = load_wave(unpack_bundle("small"))
    first_screen = wave.paths.report.read_text(encoding="utf-8").partition("<figure")[0]
    restored = wave.tables["checks"].set_index("check").loc["restored"]
    assert "leave out one place from the count model" in first_screen
    assert f"put back, the difference is {restored['points']:+.1f} points".replace("-", "−") in first_screen
    assert restored["in_verdict"] and wave.tables["restored"]["fitted_units"].item() == 7
    assert r"\dlUnits}{6}" in (wave.paths.paper / "numbers.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", ["small", "public"])
def test_hidden_departure_differs_from_the_config(unpack_bundle, find_differences, kind):
    wave = load_wave(forgery := unpack_bundle(kind))
    write_table(wave.tables["departures"].query("effect != 'excludes_data'"), wave.paths, "departures")
    assert "departures.csv: models.count.without_units is missing" in find_differences(forgery.pack())


def test_exclusion_removed_from_the_config_differs_from_the_totals(unpack_bundle, find_differences):
    forgery = unpack_bundle("small")
    settings = yaml.safe_load((path := forgery.wave / "config.yaml").read_bytes())
    settings["models"]["count"]["without_units"] = []
    path.write_text(yaml.safe_dump(settings))
    assert "models/count.csv: it lacks U7" in find_differences(forgery.pack())


def test_totals_must_have_the_exposures_and_terms_of_the_config(unpack_bundle, find_differences):
    forgery = unpack_bundle("small")
    forgery.set_cell("models/count.csv", "exposure", "3")
    forgery.replace_text("models/totals-index.json", "(1 + young | unit)", "(1 | unit)")
    differences = find_differences(forgery.pack())
    assert "its column exposure is not that of tables/units.csv" in differences
    assert "it lacks the term (0 + young | unit)" in differences


def test_reviewers_bundle_without_the_leads_rows_differs(unpack_bundle, find_differences):
    forgery = unpack_bundle("small")
    (forgery.wave / "models/totals-index.json").write_text("[]")
    assert "it lacks the rows of count" in find_differences(forgery.pack())

"""The first screen and the terminal summary, for each kind of result."""

import re
import subprocess
import sys
from dataclasses import replace

import pytest

from dialectloss.cli import summary
from dialectloss.cli.progress import ProgressDisplay
from dialectloss.core.paths import Stage
from dialectloss.pipeline.directory import AnalysisDirectory
from dialectloss.report.sections.answer import build_first_screen
from dialectloss.report.terminal import format_terminal_summary


def format_first_screen(context):
    return build_first_screen(context).to_plain_text()


@pytest.mark.parametrize(
    ("values", "verdict", "answer"),
    [
        ((8.0, 4.0), "supported", "Yes, clearly."),
        ((-8.0, 4.0), "supported", "No. They clearly show less loss."),
        ((3.0, 5.0), "inconclusive", "The data lean toward more loss, but not firmly."),
        ((-3.0, 5.0), "inconclusive", "The data lean toward less loss, but not firmly."),
        ((0.5, 5.0), "inconclusive", "These data cannot tell."),
        ((0.2, 1.0), "negligible", "Hardly, if at all: the difference is very probably under 2 percentage points."),
    ],
)
def test_first_screen_answer_follows_interval(make_scenario, values, verdict, answer):
    lines = build_first_screen(make_scenario(*values)).lines
    assert (lines["verdict"], lines["answer"]) == (f"Verdict: {verdict}", answer)
    assert lines["doubts"].startswith("The answer is the same in all ")


def test_first_screen_effect_is_centred_on_overall_loss(make_scenario):
    context = make_scenario(8.0, 4.0)
    lines, loss = build_first_screen(context).lines, context.summary["overall_loss"]["mean"]
    growth = 100 * context.tables["units"]["exposure_raw"]
    low, high = (f"{growth.mean() + side * growth.std():+.1f}%".replace("-", "−") for side in (-0.5, 0.5))
    assert lines["amount"].startswith(f"Loss is {loss:.0f}% overall")
    assert lines["effect"] == (
        f"Loss is about {loss - 4:.0f}% where population growth is {low}, and {loss + 4:.0f}% where it is {high}: "
        "a difference of +8.0 percentage points (95% interval +4.0 to +12.0)."
    )


@pytest.mark.parametrize(
    ("lead", "case", "case_points", "sentence"),
    [
        (8.0, ("leave_one_out", "count", "U08"), 3.0, "The link is no longer clear without Yaxcabá."),
        (8.0, ("leave_one_out", "count", "U04"), 1.0, "The link is no longer clear without Small place A."),
        (8.0, ("merged", "count", "5"), -1.0, "The link changes direction when places with few elders are merged."),
        (8.0, ("estimates", "base", ""), -9.0, "The link changes direction in the base model."),
        (1.0, ("leave_one_out", "count", "U08"), 9.0, "A link with more loss becomes clear without Yaxcabá."),
        (1.0, ("normal_scores", "count", ""), -9.0, "A link with less loss becomes clear when only the rank order"),
        (1.0, ("estimates", "base", ""), 9.0, "The base model gives a different estimate from the count model."),
    ],
)
def test_first_screen_names_contradicting_case(make_scenario, lead, case, case_points, sentence):
    assert sentence in build_first_screen(make_scenario(lead, 4.0, {case: (case_points, 4.0)})).lines["doubts"]


def test_first_screen_is_unchanged_by_user_defined_model(make_scenario, read_page):
    context = make_scenario(8.0, 4.0, {("estimates", "mine2", ""): (-9.0, 4.0)})
    assert format_first_screen(context) == format_first_screen(make_scenario(8.0, 4.0))
    row = read_page(context).get_table("models").iloc[-1]
    assert "mine2" in row["Model"] and "exposure + sizes" in row["Model"] and row["Points"] == "−9.0"


def test_first_screen_describes_curve_instead_of_line(make_scenario):
    lines = build_first_screen(make_scenario(0.2, 1.0, bends=True)).lines
    assert lines["answer"] == "Not steadily: loss rises and falls along population growth."
    assert "is highest" in lines["effect"] and "Loss is about" not in lines["effect"]


def test_first_screen_reports_negative_loss_as_gain(scenarios, read_page):
    lines, page = build_first_screen(scenarios["gain"]).lines, read_page(scenarios["gain"])
    assert lines["amount"].startswith("This is a gain, not a loss") and "−" not in lines["amount"]
    assert lines["answer"] == "No. They clearly show a larger gain."
    displayed = page.get_table("units")["Gain, raw"]
    assert displayed.tolist() == read_page(scenarios["supported"]).get_table("units")["Loss, raw"].tolist()


def test_first_screen_withholds_estimates_of_failed_lead(scenarios, read_page):
    text, page = format_first_screen(scenarios["withheld"]), read_page(scenarios["withheld"])
    assert "Verdict: withheld" in text and "the main model's computation failed" in text and "points" not in text
    assert page.get_table("slopes").set_index("Model").loc["count", ["Estimate", "Status"]].tolist() == [
        "",
        "failed: withheld",
    ]
    assert "No estimate is reported from the count model" in page.text["methods"]


def test_first_screen_without_places_has_curve_and_no_verdict(no_places_context, read_page):
    text, page = format_first_screen(no_places_context), read_page(no_places_context)
    assert 1950 <= int(re.search(r"below half with those born in (\d+)", text)[1]) <= 1960
    assert "Verdict" not in text and "The words that lost the largest share" in text
    assert {"figure-age_curve", "figure-word_change"} <= set(page.ids)
    prose = page.text["outside code"].replace("lasting public place", "")
    assert not re.findall(r".{0,40}(?:\bplaces?\b|growth|base model)", prose, re.IGNORECASE)


def test_first_screen_with_given_loss_omits_ages_and_words(given_loss_context, read_page):
    text, page = format_first_screen(given_loss_context), read_page(given_loss_context)
    assert "Did places lose more where “$rail$” is higher?" in text
    assert "has tested this answer." in text and "switch on the checks" in text
    prose = page.text["outside code"]
    assert not re.findall(
        r"\b(?:young|old|elders|ages?|generation|words?|dialect|count model|growth|simulated data)\b",
        prose,
        re.IGNORECASE,
    )
    assert page.get_table("left_out").to_numpy().tolist() == [["g", "every model", "no loss is given"]]
    assert "shows no loss in a." in page.text["data"] and "shows total loss in i." in page.text["data"]


def test_terminal_summary_gives_notices_in_language_of_report(context, override_config):
    notes = [
        line for line in format_terminal_summary(override_config(context, language="ja")).splitlines() if "注：" in line
    ]
    assert any("空欄の回答" in note for note in notes) and not re.search("[a-z]+ [a-z]+ [a-z]+", "".join(notes))


def test_terminal_summary_matches_first_screen_and_names_small_units(
    scenarios, make_scenario, unit_names, two_wave_directory, context, capsys
):
    assert format_terminal_summary(scenarios["fragile"].without_suppression()).startswith(
        format_first_screen(scenarios["fragile"])
    )
    small = make_scenario(8.0, 4.0, {("leave_one_out", "count", "U04"): (1.0, 4.0)})
    assert f"without {unit_names['U04']}." in format_terminal_summary(small.without_suppression())
    summary.print_summary(AnalysisDirectory.load(two_wave_directory), Stage.REPORT)
    printed = capsys.readouterr().out
    assert all(line in printed for line in format_terminal_summary(context.without_suppression()).splitlines())
    assert "Over all waves together, is population growth linked with loss" in printed


def test_progress_omits_skipped_step(two_wave_directory, context, capsys):
    assert not context.was_run("lineage_slopes")
    steps = [("example", step) for step in ("check-lineage_slopes", "check-merged", "fit-count")]
    ProgressDisplay(AnalysisDirectory.load(two_wave_directory), steps).update()
    merged, count = capsys.readouterr().out.splitlines()
    assert merged == "[2/3] example: check merged" and f"{context.lead['points']:+.1f} points" in count


def test_terminal_summary_does_not_import_numpy():
    check = "import sys, dialectloss.cli.summary, dialectloss.cli.progress; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(("is_enough", "size"), [(True, "is big enough"), (False, "is too small")])
def test_first_screen_judges_size_whatever_the_estimate(scenarios, is_enough, size):
    for name in ("supported", "inconclusive", "negligible"):
        summary = scenarios[name].summary | {"detectable_points": 6.0, "large_enough": is_enough}
        trust = build_first_screen(replace(scenarios[name], summary=summary)).lines["trust"]
        assert size in trust and "6.0 points" in trust and "overestimated" not in trust


def test_first_screen_warns_that_clear_effect_below_detectable_size_may_be_overestimated(scenarios):
    summary = scenarios["supported"].summary | {"detectable_points": 12.0, "large_enough": False}
    assert "so this one may be overestimated" in format_first_screen(replace(scenarios["supported"], summary=summary))

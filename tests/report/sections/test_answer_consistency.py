"""Each kind of first screen is read back from its text, and compared with itself and with the page's tables."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from dialectloss.config.survey import ExposureConfig
from dialectloss.report.sections.influence import build_influence_blocks
from dialectloss.report.wave_report import build_wave_document

NUMBER = r"[+−]?\d+(?:\.\d+)?"
VERDICTS = {
    **{verdict: verdict for verdict in ("supported", "fragile", "inconclusive", "negligible", "withheld")},
    "fragile by a model": "fragile",
    "fragile by a small unit": "fragile",
    "clear without a small unit": "inconclusive",
    "clear in the base model": "inconclusive",
    "gain": "supported",
    "no clear loss": "supported",
    "two values": "supported",
    "700 units": "fragile",
    "unchecked": "supported",
}
KINDS = [*VERDICTS, "peak"]
# A term may be on the first screen only with the text that defines it, which may be a row of the figure.
DEFINITIONS = {
    r"count model": r"Count model[^:]*: \w",
    r"base model": r"Base model[^:]*: \w",
    r"the young|the old": r"The old are those .+, and the young those",
    r"\bpoints\b": r"percentage points|failed",
    r"small place": r"too few people to be named",
}
UNDEFINED_TERMS = r"posterior|logit|slope|\bsd\b|exposure|\bunits?\b|gate|converge|the config|that counts|narrow"


def parse_numbers(text):
    return [float(number.replace("−", "-")) for number in re.findall(NUMBER, text.replace("95%", ""))]


def add_units(context, unit_count):
    """Repeat the rows of U01 under new ids, until there are `unit_count` units."""
    ids = [f"N{index:03}" for index in range(unit_count - len(context.tables["units"]))]
    tables = dict(context.tables)
    for name in ("units", "unit_losses", "model_units", "leave_one_out"):
        rows = tables[name].query("unit == 'U01'").merge(pd.Series(ids, name="new_id"), how="cross")
        new_ids = rows.pop("new_id")
        rows = rows.assign(**dict.fromkeys(rows.columns.intersection(["unit", "name", "case"]), new_ids))
        tables[name] = pd.concat([tables[name], rows], ignore_index=True)
    return replace(context, tables=tables, study=None)


def set_rows(context, name, **values):
    return replace(context, tables=context.tables | {name: context.tables[name].assign(**values)})


def set_peak(context):
    """Let use rise from 21% to 26% and then fall to 15%, with an overall loss of 15%."""
    years = context.tables["age_curve"]["birth_year"]
    rates = np.interp(years, [years.min(), 1950, years.max()], [0.21, 0.26, 0.15])
    trends = np.select([years < 1950, years < years.max()], ["rises", "falls"], "")
    context = set_rows(context, "age_curve", mean=rates, lower=rates - 0.01, upper=rates + 0.01, trend=trends)
    loss = context.summary["overall_loss"] | {"mean": 15.0, "lower": 8.0, "upper": 22.0, "moved_by": None}
    return replace(context, summary=context.summary | {"overall_loss": loss, "half_year": None})


@pytest.fixture(scope="module")
def build_case(context, scenarios, make_scenario, no_places_context, read_page):
    """Return the first screen's lines, the document and the parsed page of a kind of result."""
    small_unit, base_model = ("leave_one_out", "count", "U04"), ("estimates", "base", "")
    two_values = {"per": "two_values", "exposure_low": 0.0, "exposure_high": 1.0}
    unclear_loss = {"mean": 3.0, "lower": -20.0, "upper": 41.0, "moved_by": ""}

    def build_two_values():
        scenario = make_scenario(8.0, 4.0, source=set_rows(context, "plain_effects", **two_values))
        exposure = ExposureConfig(column="new_town")
        return replace(scenario, config=scenario.config.model_copy(update={"exposure": exposure}))

    builders = {
        "fragile by a model": lambda: make_scenario(8.0, 4.0, {base_model: (-9.0, 4.0)}),
        "fragile by a small unit": lambda: make_scenario(8.0, 4.0, {small_unit: (1.0, 4.0)}),
        "clear without a small unit": lambda: make_scenario(1.0, 4.0, {small_unit: (9.0, 4.0)}),
        "clear in the base model": lambda: make_scenario(1.0, 4.0, {base_model: (1.1, 0.5)}),
        "no clear loss": lambda: make_scenario(8.0, 4.0, source=set_rows(context, "overall_loss", **unclear_loss)),
        "two values": build_two_values,
        "700 units": lambda: make_scenario(
            8.0, 4.0, {("leave_one_out", "count", "N123"): (1.0, 4.0)}, source=add_units(context, 700)
        ),
        "unchecked": lambda: replace(
            scenarios["supported"], summary=scenarios["supported"].summary | {"checks_counted": 0}
        ),
        "peak": lambda: set_peak(no_places_context),
    }

    @cache
    def build(kind):
        document = build_wave_document(builders[kind]() if kind in builders else scenarios[kind])
        return document.first_screen.lines, document, read_page(document)

    return build


@pytest.mark.parametrize("kind", KINDS)
def test_first_screen_overall_loss_agrees_with_its_section(build_case, kind):
    lines, document, _ = build_case(kind)
    opening = document.sections[0].answer
    mean, *bounds = parse_numbers(lines["amount"])
    assert parse_numbers(opening) == [mean]
    assert ("not certain" in opening) == ("not certain" in lines["amount"]) == (kind == "no clear loss")
    assert ("gain" in opening) == ("is a gain" in lines["amount"]) == (kind == "gain")
    assert mean <= bounds[0] if kind == "no clear loss" else 0 < bounds[0] <= mean <= bounds[1]


@pytest.mark.parametrize("kind", [kind for kind in VERDICTS if kind != "withheld"])
def test_first_screen_effect_agrees_with_answer_figure_and_tables(build_case, kind):
    lines, document, page = build_case(kind)
    at_low, low, at_high, high, mean, lower, upper = parse_numbers(lines["effect"])
    if "a gain of about" in lines["effect"]:
        at_low = -at_low
    assert low < high and at_high - at_low == pytest.approx(mean, abs=1 if abs(mean) >= 3 else 0.11)
    assert round(at_low) <= parse_numbers(lines["amount"])[0] <= round(at_high)  # the overall loss is a whole number
    tabulated = page.get_table("models").iloc[0][["Points", "From", "To"]]
    assert parse_numbers(" ".join(tabulated)) == [mean, lower, upper]
    for name in ("overview", "leave_one_out", "checks"):
        plotted = document.figures[name].plot.rows.iloc[0][["mean", "lower", "upper"]]
        assert plotted.tolist() == pytest.approx([mean, lower, upper], abs=0.051), name
    assert lines["verdict"].endswith(VERDICTS[kind])
    assert (lower * upper > 0) == (VERDICTS[kind] in ("supported", "fragile"))
    assert (lower * upper > 0) == bool(re.search("clearly|a link shows|it seems", lines["answer"]))
    assert ("Provisional" in lines["verdict"]) == ("has tested this answer" in lines["doubts"])


@pytest.mark.parametrize("kind", [kind for kind in VERDICTS if kind not in ("withheld", "unchecked")])
def test_first_screen_caveats_agree_with_table_and_figures_of_checks(build_case, kind):
    lines, document, page = build_case(kind)
    table = page.get_table("counted_checks")
    against = table[~table["Result"].isin(["holds", "no clear link", "not shown"])]
    assert ("The answer is the same" in lines["doubts"]) == against.empty
    assert not (VERDICTS[kind] == "fragile" and against.empty)
    if against.empty:
        assert f"all {len(table)} checks" in lines["doubts"]
    for row in against.to_dict("records"):
        assert (row["Case"].partition(" (one of")[0] or f"the {row['Model']} model") in lines["doubts"]
    worst_unit = table["Case"].iloc[0].removeprefix("without ").partition(" (one of")[0]
    assert worst_unit in set(document.figures["leave_one_out"].plot.rows["label"])
    plotted = {f"{mean:+.1f}".replace("-", "−") for mean in document.figures["checks"].plot.rows["mean"]}
    assert set(table["Points"]) - {""} <= plotted


@pytest.mark.parametrize("kind", KINDS)
def test_first_screen_is_short_and_defines_its_terms(build_case, kind):
    lines, document, _ = build_case(kind)
    text = " ".join(lines.values())
    definitions = f"{text} {document.first_screen.figure.alt_text}"
    assert len(text.split()) <= 180 and not re.search(UNDEFINED_TERMS, text)
    for term, definition in DEFINITIONS.items():
        assert not re.search(term, text, re.IGNORECASE) or re.search(definition, definitions), term


def test_first_screen_shows_larger_gain_as_positive(build_case):
    lines, document, _ = build_case("gain")
    assert "a larger gain" in lines["answer"] and "a difference of +8.0" in lines["effect"]
    assert document.figures["overview"].plot.axis_label == "Difference in gain, in points (a larger gain →)"


def test_first_screen_explains_rise_beside_overall_loss(build_case):
    lines, *_ = build_case("peak")
    assert lines["amount"].startswith("Loss is 15% overall")
    assert re.match(r"The overall figure .* hides a turn\. .* rises from 21% .* to 26% .* falls .* 15%", lines["when"])


def test_first_screen_compares_two_values_of_exposure(build_case):
    lines, _, page = build_case("two values")
    assert lines["question"] == "Did places lose more where “new_town” is 1 than where it is 0?"
    assert "“new_town” is 0, and" in lines["effect"] and "standard deviation" not in page.text["estimates"]


def test_first_screen_says_how_similar_estimates_differ(build_case):
    doubts = build_case("clear in the base model")[0]["doubts"]
    assert (
        "compatible with the count model, but its interval leaves out 0" in doubts
        and "different estimate" not in doubts
    )


def test_influence_section_marks_no_other_unit_if_top_one_is_small(build_case):
    _, document, page = build_case("fragile by a small unit")
    assert "Small place A matters most" in page.text["influence"] and "report_labels.csv" in page.text["influence"]
    assert document.figures["map_exposure"].plot.highlighted_unit is None
    assert document.figures["leave_one_out"].plot.rows["label"].iloc[1] == "Small place A"


def test_influence_section_claims_largest_shift_only_for_unit_that_has_it(make_scenario):
    cases = {("leave_one_out", "count", "U08"): (7.0, 20.0), ("leave_one_out", "count", "U04"): (15.0, 4.0)}
    (section,) = build_influence_blocks(make_scenario(8.0, 4.0, cases).protect())
    assert section.answer.startswith("Yaxcabá is enough to tip the answer.")
    assert "Small place A has too few people" in section.blocks[0]

"""A small unit's values and an individual's answers cannot be recovered from the shareable files."""

import io
import re
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dialectloss.core.errors import Notice
from dialectloss.data.simulator import Scenario, simulate_study
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.figures import drawing
from dialectloss.report.metadata import collect_metadata
from dialectloss.report.privacy import label_units
from dialectloss.report.sections.data import describe_notices
from dialectloss.report.wave_report import build_wave_document, render_wave_report

MESSAGES = MessageCatalog("en", {"place": "place"})


def read_shareable_text(paths):
    """Concatenate the text of the page and paper/. The figure files have the same text as the page's SVG."""
    with zipfile.ZipFile(paths.paper / "tables.xlsx") as workbook:
        parts = [workbook.read("xl/sharedStrings.xml").decode()]
    return "\n".join([*parts, *(path.read_text("utf-8") for path in [paths.report, *paths.paper.rglob("*.t??")])])


def read_sheet(context, name):
    return pd.read_excel(
        io.BytesIO(render_wave_report(context, draw_figures=False)["paper/tables.xlsx"]),
        name,
        header=1,
        engine="openpyxl",
    )


@pytest.mark.parametrize("report", ["wave_paths", "comparison_paths"])
def test_report_omits_small_unit_names_and_respondent_ids(request, unit_names, report):
    paths = request.getfixturevalue(report)
    text = read_shareable_text(paths)
    assert "Small place A" in text and unit_names["U08"] in text
    assert unit_names["U04"] not in text and "U04" not in text and "person-" not in text
    assert pd.read_csv(paths.get_table_path("report_labels"))[["unit", "label"]].to_numpy().tolist() == [
        ["U04", "Small place A"]
    ]


def perturb_small_unit(context):
    """Change every number that is an exact function of the small unit's answers."""
    tables = {name: table.copy() for name, table in context.tables.items()}
    for name, table in tables.items():
        rows = table.get("unit", table.get("case", pd.Series("", table.index))) == "U04"
        values = table.select_dtypes("float").columns.difference(["x", "y", "n_old", "n_young", "fitted_units", "rows"])
        if name != "attempts":
            table.loc[rows, values] *= 0.999 if "case" in table else 0.6  # a refit keeps its rank among the others
    tables["word_odds"][["pooled", "mantel_haenszel"]] *= 1.3
    tables["generation_use"]["used"] += 1
    tables["predictive"]["observed"] *= 1 - 1e-3
    tables["predictive_ecdf"].loc[tables["predictive_ecdf"]["model"] == "base", "observed"] *= 0.5
    return replace(context, tables=tables)


def render_shareable_output(context):
    figures = build_wave_document(context).figures
    at_risk = ("map_loss", "map_pooled_loss", "map_exposure", "fitted_line", "leave_one_out", "effort", "word_maps")
    return render_wave_report(context, draw_figures=False) | {
        name: drawing.export_svg(drawing.draw_figure(figures[name], ""), name) for name in at_risk
    }


@pytest.mark.slow
def test_report_is_invariant_to_small_unit_values(context):
    before, after = render_shareable_output(context), render_shareable_output(perturb_small_unit(context))
    assert [name for name in before if before[name] != after[name]] == []
    public = context.without_suppression()
    assert (
        render_wave_report(public, draw_figures=False)["report.html"]
        != render_wave_report(perturb_small_unit(public), draw_figures=False)["report.html"]
    )


def test_odds_ratios_disclose_single_respondent_only_if_public(context, override_config):
    """Assumes a reader who knows how many other respondents use each word."""
    study = context.study
    used, asked = (counts.sum(axis=0) for counts in (study.counts.used, study.counts.asked))
    truth = pd.Series(study.counts.used[study.units.index.get_loc("U04"), 0], study.words.index)
    young_odds = pd.Series(used[2] / np.maximum(asked[2] - used[2], 1), study.words.index)

    def count_recovered_answers(context):
        table = read_sheet(context, "word_odds").set_index("Word").filter(like="Crude").dropna(axis=1, how="all")
        if table.empty:
            return 0
        old_odds = young_odds / table.iloc[:, 0]
        return (((old_odds / (1 + old_odds) * asked[0]).round() - (used[0] - truth)) == truth).sum()

    assert count_recovered_answers(override_config(context, privacy="public")) >= 8
    assert count_recovered_answers(context) == 0


def test_workbook_rounds_values_that_allow_differencing(context):
    assert "Uses" not in read_sheet(context, "generation_use")
    for name, column in (
        ("units", "Loss, raw"),
        ("units", "Words dropped"),
        ("effort", "Loss"),
        ("generation_use", "Rate of use"),
    ):
        values = read_sheet(context, name)[column].dropna()
        assert len(values) and (values == values.round(2)).all(), name


def test_small_unit_has_only_sample_sizes_and_no_map_label(wave_paths, read_page, unit_names):
    page = read_page(wave_paths)
    last = page.get_table("units").iloc[-1]
    assert list(last[last != ""].index) == ["Place", "Old people", "Middle", "Young"]
    assert last[["Place", "Old people"]].tolist() == ["Small place A", "1"]
    for name in ("map_loss", "map_pooled_loss", "map_exposure"):
        assert unit_names["U08"] in page.text[f"figure-{name}"] and "Small" not in page.text[f"figure-{name}"]


def test_public_privacy_disables_suppression(context, override_config, read_page, unit_names):
    page = read_page(override_config(context, privacy="public"))
    assert "small place" not in page.text["all"].lower() and "rarely-asked" in page.text["table-word_change"]
    assert (page.get_table("units").set_index("Place").loc[unit_names["U04"]] != "").all()


def test_report_suppresses_word_asked_of_two_people(context, wave_paths, read_page):
    assert context.tables["word_change"].set_index("word").at["rarely-asked", "n_young"] == 2
    assert "rarely-asked" not in read_shareable_text(wave_paths)
    assert "One word is not shown" in read_page(wave_paths).text["words"]


def test_notices_and_exclusion_reasons_omit_small_unit(context, read_page):
    notices = [Notice(kind, ("U04", "U08"), {}, "") for kind in ("all_lost", "leverage", "of_a_later_version")]
    metadata = collect_metadata(
        replace(context.study, notices=[*notices, Notice("no_loss", ("U04",), {}, "")]), context.config, {}
    )
    lost, leverage, _ = describe_notices(replace(context, metadata=metadata))
    assert "total loss in Yaxcabá." in lost and "Yaxcabá and a small place" in leverage

    units, fitted = context.tables["units"].copy(), context.tables["model_units"].query("unit != 'U04'")
    units.loc[units["unit"] == "U04", "excluded"] = "the old use no dialect word"
    page = read_page(replace(context, tables=context.tables | {"units": units, "model_units": fitted}))
    assert page.get_table("left_out").to_numpy().tolist() == [["a small place", "every model", "not shown"]]


def test_label_units_is_unique_and_independent_of_id_order():
    units = simulate_study(Scenario(units=60, concepts=3), 1).units.assign(name="Small place A")
    labels = label_units([units.reset_index()], units.index[:30], MESSAGES)
    assert labels.units.is_unique and set(labels.units.index) == set(units.index)
    assert len(labels.small_units) == 30 and not labels.small_units.is_monotonic_increasing
    assert all(re.fullmatch("Small place [A-Z]{1,2}", label) for label in labels.units[labels.small_units])


def test_label_units_pseudonymizes_disclosive_districts():
    units = simulate_study(Scenario(units=10), 1).units
    disclosive, harmless = ["Mukar, u04, Shangoda", "柏原学区", "only small"], ["U040", "山東"]
    districts = [*disclosive[:2], harmless[0], disclosive[2], *[harmless[1]] * 6]
    units = units.assign(district=districts, name=units["name"].replace("U04", "柏原"))
    labels = label_units([units.reset_index()], ["U04"], MESSAGES)
    assert labels.districts[disclosive].str.startswith("Unnamed district").all()
    assert labels.districts[harmless].tolist() == harmless and list(labels.small_districts) == ["only small"]

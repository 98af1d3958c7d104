"""Three small surveys are fitted once. Every other scenario is derived by changing values in their result tables."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import yaml

from dialectloss.checks.registry import CHECKS
from dialectloss.config import Config
from dialectloss.core.paths import WavePaths
from dialectloss.data.simulator import Scenario, write_survey, write_wave
from dialectloss.pipeline.execution import execute_step
from dialectloss.pipeline.startup import start_run
from dialectloss.report.blocks import Document
from dialectloss.report.context import create_report_context
from dialectloss.report.wave_report import render_wave_report
from dialectloss.report.writers.html import render_page
from dialectloss.results.check_tables import derive_verdict_tables
from dialectloss.storage.wave import StoredWave

# These runs test the report, so the gate is scaled to their short chains.
SHORT_CHAINS = {
    "sampler": {"chains": 2, "warmup": 200, "draws": 300},
    "gates": {"max_rhat": 1.2, "min_ess": 10, "min_refit_ess": 10, "max_divergence_share": 0.05},
}
SECOND_WAVE = "$2$ <i>"
# U04 has one old respondent in the first wave only. U10 is only in the first wave, and U11 only in the second.
UNIT_NAMES = {
    "U01": "<script>alert(1)</script>",
    "U02": "=1+1",
    "U03": "$(id) $\\frac{$",
    "U04": "Hidden-hamlet",
    "U05": "[b]_&%#~^ {x}",
    "U06": "髙番",
    "U07": "Гъванкӏ",
    "U08": "Yaxcabá",
    "U09": "서울",
}


class ParsedPage(HTMLParser):
    """A report's tags, ids and tables, and its `text` by element id and under "all" and "outside code"."""

    def __init__(self, html):
        super().__init__()
        self.html, self.stack, self.tags = html, [], set()
        self.ids, self.text, self.tables = [], defaultdict(str), defaultdict(list)
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if element_id := dict(attributes).get("id"):
            self.ids.append(element_id)
        if tag not in ("meta", "link"):
            self.stack.append((tag, element_id))
        if tag == "table":
            self.rows = self.tables[element_id.removeprefix("table-")]
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        assert self.stack.pop()[0] == tag

    def handle_data(self, data):
        parent = self.stack[-1][0] if self.stack else None
        if parent == "style":
            return
        if parent != "code":
            self.text["outside code"] += data
        for key in ("all", *(element_id for _, element_id in self.stack if element_id)):
            self.text[key] += data
        if {"td", "th"} & {tag for tag, _ in self.stack}:
            self.rows[-1][-1] += data

    def get_table(self, name):
        return pd.DataFrame(self.tables[name][1:], columns=self.tables[name][0])


@pytest.fixture(scope="session")
def read_page():
    """Parse the report stored at a WavePaths, or rendered without figures from a ReportContext or a Document."""

    def read(source):
        if isinstance(source, WavePaths):
            return ParsedPage(source.report.read_text(encoding="utf-8"))
        if isinstance(source, Document):
            return ParsedPage(render_page(source, {}))
        return ParsedPage(render_wave_report(source, draw_figures=False)["report.html"].decode())

    return read


def _run_in_process(directory, skipped_steps=()):
    with start_run(directory) as analysis:
        for wave, step in analysis.list_pending_steps():
            if step not in skipped_steps:
                execute_step(analysis.get_wave_paths(wave), step, 1)


def _load_context(paths):
    stored = StoredWave(paths)
    return create_report_context(stored.study, stored.config, stored.tables, stored.summary, stored.input_checksums)


@pytest.fixture(scope="session")
def load_context():
    return _load_context


@pytest.fixture(scope="session")
def unit_names():
    return UNIT_NAMES


def _insert_special_characters(raw_directory, dropped_unit):
    units, responses, words = (pd.read_csv(raw_directory / f"{name}.csv") for name in ("units", "responses", "words"))
    responses = responses[responses["unit"] != dropped_unit].astype({"c1_west": "Int64"})
    responses["respondent"] = "person-" + responses["respondent"]
    # Only two young people were asked about this word.
    responses.loc[responses.index[responses["generation"] == "student"][2:], "c1_west"] = pd.NA
    renamed = {"c1_west": "rarely-asked", "c2_west": "=HYPERLINK(A1)", "c3_west": "<img src=x>"}
    words = words.replace(renamed | {"west": "$west$", "c2": "<b>$c$"})
    units = units.assign(name=units["unit"].replace(UNIT_NAMES)).replace(
        {"district": {"D1": "@SUM(1)", "D2": f"Around {UNIT_NAMES['U04']}"}}
    )
    for name, table in {"units": units, "responses": responses.rename(columns=renamed), "words": words}.items():
        table.to_csv(raw_directory / f"{name}.csv", index=False)


def _run_two_waves(directory, update_config):
    shared = {"districts": 3, "old": 12, "middle": 14, "young": 14, "effect": -0.3}
    write_survey(Scenario(units=10, concepts=4, single_elder=True, **shared), 1, directory)
    write_wave(Scenario(units=11, concepts=5, **shared), 2, directory / "data_raw" / SECOND_WAVE)
    _insert_special_characters(directory / "data_raw" / "example", dropped_unit=None)
    _insert_special_characters(directory / "data_raw" / SECOND_WAVE, dropped_unit="U10")
    checks = (
        "leave_one_out",
        "merged",
        "normal_scores",
        "curve",
        "predictive",
        "effort",
        "word_odds",
        "lineage_slopes",
    )
    update_config(
        directory,
        title="</title><script>alert(2)</script> 100% {x}",
        waves=["example", SECOND_WAVE],
        units={"name": "name"},
        models=dict.fromkeys(("covariate", "spatial", "lineage", "diversity", "diversity_spatial"), False)
        | {"mine2": {"response": "loss", "formula": "exposure + sizes"}},
        robustness={check: check in checks for check in CHECKS} | {"subsets": {}},
        refit_method="approximation",
        **SHORT_CHAINS,
    )
    _run_in_process(directory)


@pytest.fixture(scope="session")
def two_wave_directory(build_shared_directory, update_config):
    """Two finished waves with special characters in names, a small unit, and a word asked of two young people."""
    return build_shared_directory("two_waves", partial(_run_two_waves, update_config=update_config))


@pytest.fixture(scope="session")
def wave_paths(two_wave_directory):
    return WavePaths(two_wave_directory / "results" / "example")


@pytest.fixture(scope="session")
def comparison_paths(two_wave_directory):
    return WavePaths(two_wave_directory / "results" / "comparison")


@pytest.fixture(scope="session")
def context(wave_paths):
    return _load_context(wave_paths)


@pytest.fixture(scope="session")
def page(wave_paths, read_page):
    return read_page(wave_paths)


@pytest.fixture(scope="session")
def files(context):
    return render_wave_report(context, draw_figures=False)


@pytest.fixture(scope="session")
def wave_contexts(two_wave_directory):
    return {wave: _load_context(WavePaths(two_wave_directory / "results" / wave)) for wave in ("example", SECOND_WAVE)}


def _run_single_table(directory, table, settings):
    (directory / "data_raw" / "one").mkdir(parents=True)
    (directory / "config").mkdir()
    table.to_csv(directory / "data_raw" / "one" / "table.csv", index=False)
    config = {"title": "A survey", "waves": ["one"], **settings, **SHORT_CHAINS}
    (directory / "config" / "config.yaml").write_text(yaml.safe_dump(config))
    _run_in_process(directory, skipped_steps=["report"])


@pytest.fixture(scope="session")
def no_places_context(build_shared_directory):
    """Token counts of four variables for each of 24 speakers, whose use crosses one half at about 1955."""
    rows = [
        (f"s{index}", 1920 + 3 * index, word, shift)
        for index in range(24)
        for word, shift in zip("abcd", range(-9, 12, 6), strict=True)
    ]
    table = pd.DataFrame(rows, columns=["speaker", "year", "word", "shift"]).assign(asked=30)
    rates = 1 / (1 + np.exp((table["year"] - 1955 - table.pop("shift")) / 15))
    table["used"] = np.random.default_rng(1).binomial(30, rates)
    columns = {"id": "speaker", "birth_year": "year", "word": "word", "used": "used", "asked": "asked"}
    run = partial(_run_single_table, table=table, settings={"counts": {"file": "table.csv", **columns}})
    return _load_context(WavePaths(build_shared_directory("no_places", run) / "results" / "one"))


@pytest.fixture(scope="session")
def given_loss_context(build_shared_directory):
    """A table of losses, with no people, ages or words, and no checks."""
    table = pd.DataFrame(
        {"unit": list("abcdefghi"), "loss": [0, 0.2, 0.3, 0.25, 0.5, 0.4, None, 0.6, 1], "$rail$": range(9)}
    )
    settings = {
        "units": {"file": "table.csv"},
        "loss": {"column": "loss"},
        "exposure": {"column": "$rail$"},
        "robustness": False,
    }
    run = partial(_run_single_table, table=table, settings=settings)
    return _load_context(WavePaths(build_shared_directory("given_loss", run) / "results" / "one"))


@pytest.fixture(scope="session")
def override_config():
    """Return a copy of a context with some top-level settings replaced."""

    def override(context, **settings):
        config = Config.model_validate(context.config.model_dump(mode="json", by_alias=True) | settings)
        checksums = context.metadata.input_checksums
        return create_report_context(context.study, config, context.tables, context.summary, checksums)

    return override


def _set_slope(table, mask, points, width):
    """Give the rows in `mask` a slope of `points` ± `width`, at 25 points per logit."""
    sign = np.where(table["model"][mask] == "count", -1, 1)
    values = {"points": points, "points_lower": points - width, "points_upper": points + width, "points_sd": width / 2}
    values |= {"points_bound": abs(points) + width, "mean": sign * points / 25, "mcse_lower": 0.0, "mcse_upper": 0.0}
    values |= {"lower": (sign * points - width) / 25, "upper": (sign * points + width) / 25, "status": "pass"}
    values["p_positive"] = 1 / (1 + np.exp(-3.4 * sign * points / width))
    for name, value in values.items():
        table.loc[mask, name] = value


def _make_scenario(context, points, width, cases=None, failed=False, gain=False, bends=False):
    """Copy `context` with every slope set to `points` ± `width`, and derive its verdict again.

    `cases` maps (table, model, case) to another (points, width). `failed` fails the count model, `gain` negates the
    losses, and `bends` makes the curve check find a bend.
    """
    tables = {name: table.copy() for name, table in context.tables.items()}
    for name, table in tables.items():
        if name == "estimates" or (name in CHECKS and "case" in table):
            _set_slope(table, table["points"].notna(), points, width)
    for (name, model, case), slope in (cases or {}).items():
        table = tables[name]
        _set_slope(table, table["points"].notna() & (table["model"] == model) & (table.get("case", "") == case), *slope)
    effects, losses = tables["plain_effects"], tables["overall_loss"].set_index("model")["mean"] * (-1 if gain else 1)
    for name, offset in (("loss_low", -0.5), ("loss_high", 0.5)):
        effects[name] = effects["model"].map(losses) + offset * points
    tables["curve"] = tables["curve"].assign(swing=30.0 * bends, bends=bends)
    if gain:
        for name in ("overall_loss", "unit_losses", "fitted_line"):
            table = tables[name]
            tables[name] = table.assign(mean=-table["mean"], lower=-table["upper"], upper=-table["lower"])
        tables["unit_losses"]["raw"] *= -1
    if failed:
        estimates = tables["estimates"]
        estimates.loc[estimates["model"] == "count", estimates.select_dtypes("number").columns] = np.nan
        for name in ("estimates", "gates"):
            tables[name].loc[tables[name]["model"] == "count", "status"] = "fail"
        for name in tables.keys() - {"estimates", "gates", "attempts", "formulas", "model_units", "ranks"}:
            tables[name] = tables[name][tables[name].get("model", pd.Series("", tables[name].index)) != "count"]
        del tables["curve"], tables["normal_scores"]
    verdict_tables, verdict = derive_verdict_tables(context.config, tables)
    verdict["overall_loss"]["kind"] = "repertoire" if failed else "usage"
    summary = context.summary | verdict | {"failed_models": ["count"] * failed}
    return replace(context, tables=tables | verdict_tables, summary=summary)


@pytest.fixture(scope="session")
def make_scenario(context):
    return lambda *arguments, source=context, **options: _make_scenario(source, *arguments, **options)


@pytest.fixture(scope="session")
def scenarios(context, make_scenario, no_places_context, given_loss_context):
    """A context for each kind of report."""
    units = context.tables["units"]
    units = units.assign(name="Sankt Johann im Pongau-Land, Ortsteil " + units["unit"])
    units.loc[5, "name"] = "滋賀県米原市大字上丹生字醒井養鱒場前北集落"
    weak_case = {("leave_one_out", "count", "U08"): (1.0, 4.0)}
    return {
        "supported": make_scenario(8.0, 4.0),
        "fragile": make_scenario(8.0, 4.0, weak_case),
        "inconclusive": make_scenario(3.0, 5.0),
        "negligible": make_scenario(0.2, 1.0),
        "withheld": make_scenario(8.0, 4.0, failed=True),
        "gain": make_scenario(-8.0, 4.0, gain=True),
        "long names": _make_scenario(replace(context, tables=context.tables | {"units": units}), 8.0, 4.0, weak_case),
        "no places": no_places_context,
        "given": given_loss_context,
    }

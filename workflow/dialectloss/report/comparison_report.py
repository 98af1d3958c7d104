"""The report in results/comparison/, which compares waves."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from dialectloss.config import Config
from dialectloss.inference.result import Tables
from dialectloss.report.blocks import Block, Document, Figure, FirstScreen, Note, Section, Table
from dialectloss.report.catalog import MessageCatalog, create_catalog
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.plots import ForestPlot, ScatterPlot
from dialectloss.report.formatting import (
    ESTIMATE_COLUMNS,
    POINTS_COLUMNS,
    format_interval,
    format_to_scale,
)
from dialectloss.report.manuscript.comparison import build_manuscript
from dialectloss.report.privacy import UnitLabels, anonymize_table, label_units
from dialectloss.report.render import render_document
from dialectloss.report.sections import wave_links
from dialectloss.report.sections.real_time import RealTimeReport
from dialectloss.results.disclosure import suppress_small_cells
from dialectloss.results.real_time import (
    get_checked_verdict,
    list_failed_stacked_models,
    select_last_pair,
    summarize_links,
)
from dialectloss.results.schemas.waves import WAVE_PAIR

MAX_NAMED_UNITS = 5
LOSS_COLUMNS = ["loss_earlier", "loss_later"]
RESULT_COLUMNS = [*POINTS_COLUMNS, *ESTIMATE_COLUMNS, "status"]


@dataclass(frozen=True)
class ComparisonContext:
    """The context of each of the `waves`, by name and in order, and the comparison's result `tables`."""

    waves: dict[str, ReportContext]
    tables: Tables

    @cached_property
    def messages(self) -> MessageCatalog:
        first = next(iter(self.waves.values()))
        return create_catalog(first.config, first.metadata.word_count is not None)

    @cached_property
    def labels(self) -> UnitLabels:
        """A unit that is small in any wave is small in all: its loss in another wave's report would identify it."""
        small_units = {unit for wave in self.waves.values() for unit in wave.metadata.small_units}
        return label_units([wave.tables["units"] for wave in self.waves.values()], small_units, self.messages)

    @cached_property
    def disclosable_tables(self) -> Tables:
        is_public = all(wave.config.privacy == "public" for wave in self.waves.values())
        return suppress_small_cells(self.tables, self.labels.small_units, is_public)

    @cached_property
    def real_time(self) -> RealTimeReport:
        return RealTimeReport(self.messages, self.disclosable_tables, next(iter(self.waves.values())).config)

    def get_table(self, name: str) -> pd.DataFrame:
        """Return the table `name` after disclosure control."""
        return self.disclosable_tables[name]

    def get_unit_table(self, name: str) -> pd.DataFrame:
        """Return the table `name` with labels for its units, and the small ones last."""
        table = self.get_table(name)
        return self.labels.sort_rows(anonymize_table(table, pd.Series("", table.index), self.labels))

    @property
    def lead(self) -> str | None:
        """The name of the last wave's lead model."""
        return list(self.waves.values())[-1].lead.get("model")

    @cached_property
    def difference(self) -> pd.Series | None:
        """The difference in slope between the last two waves, for the lead model if both have it."""
        rows, (*_, earlier, later) = self.get_table("differences"), self.waves
        rows = rows[(rows["earlier"] == earlier) & (rows["later"] == later)]
        rows = rows.sort_values("model", key=lambda models: models != self.lead, kind="stable")
        return rows.iloc[0] if len(rows) else None


def render_comparison_report(
    waves: dict[str, ReportContext], tables: Tables, config: Config, draw_figures: bool = True
) -> dict[str, bytes]:
    """Return the comparison's files by relative path. See ComparisonContext and `render_document` for parameters."""
    return render_document(build_comparison_document(ComparisonContext(waves, tables), config), draw_figures)


def build_comparison_document(comparison: ComparisonContext, config: Config) -> Document:
    """Build the report of `comparison`, with the title from `config`."""
    messages = comparison.messages
    subtitle = messages("waves.subtitle", waves=messages.format_list(comparison.waves))
    is_simulated = any(wave.summary["simulated"] for wave in comparison.waves.values())
    first_screen, report = build_comparison_first_screen(comparison), comparison.real_time
    sections = [
        *report.build_sections(first_screen.figure),
        wave_links.build_section(report, comparison.get_unit_table("wave_link_units"), _describe_scale(comparison)),
        _build_unit_changes_section(comparison) if report.real_time["basis"] != "none" else None,
        _build_turnover_section(comparison),
    ]
    appendix = [*_build_slope_sections(comparison), report.build_model_section()]
    manuscript = build_manuscript(comparison, first_screen, config)
    return Document(
        config.title, subtitle, messages, is_simulated, first_screen, manuscript, [*filter(None, sections)], appendix
    )


def build_comparison_first_screen(comparison: ComparisonContext) -> FirstScreen:
    """Say whether use fell, whether people changed as they aged, which words went, the link, and what to do next."""
    messages, report = comparison.messages, comparison.real_time
    lines = {
        "amount": report.describe_change(),
        "when": messages.join_sentences([report.describe_ageing(), report.describe_pattern()]),
        "which": report.describe_words(),
    }
    if any(wave.config.exposure for wave in comparison.waves.values()):
        lines |= _describe_links(comparison)
    lines["trust"] = messages.join_sentences(_describe_comparability(comparison))
    lines["next"] = messages(f"waves.next.{_choose_next_step(comparison)}")
    figure = report.build_curve_figure("same_age") or report.build_contrast_figure()
    return FirstScreen(lines, figure)


def _describe_links(comparison: ComparisonContext) -> dict[str, str]:
    messages, report = comparison.messages, comparison.real_time
    change = wave_links.describe_link(report, "link_change") if report.real_time["basis"] != "none" else ""
    if report.real_time["basis"] is None and comparison.lead:  # the waves cannot be stacked
        change = messages.join_sentences([messages("waves.question", **report.pair), _describe_difference(comparison)])
    verdicts = [
        messages("waves.verdict_in", wave=name, verdict=messages.translate_code("verdict", verdict))
        for name, wave in comparison.waves.items()
        if (verdict := get_checked_verdict(wave.summary))
    ]
    return {
        "question": messages("wave_links.question"),
        "answer": wave_links.describe_link(report, "pooled_link"),
        "effect": change,
        "doubts": messages("waves.verdicts", verdicts=messages.format_list(verdicts)) if verdicts else "",
    }


def _select_issues(comparison: ComparisonContext, issue: str) -> pd.DataFrame:
    rows = comparison.get_unit_table("comparability")
    return rows[(rows["issue"] == issue) & (rows["later"] == comparison.real_time.pair["later"])]


def _describe_comparability(comparison: ComparisonContext) -> Iterator[str]:
    """Yield a sentence on each thing that was left out of, or merged for, the comparison of the last two waves."""
    messages = comparison.messages
    for issue in ("words_left_out", "unit_left_out", "merged", "other_person", "population_jump"):
        rows = _select_issues(comparison, issue)
        if len(rows) and issue in ("words_left_out", "other_person"):
            yield messages(f"turnover.{issue}", count=int(rows["value"].item()))
        elif len(rows):
            yield messages(f"turnover.{issue}", names=messages.format_list(rows["unit"], MAX_NAMED_UNITS))


def _choose_next_step(comparison: ComparisonContext) -> str:
    real_time, links = comparison.real_time.real_time, summarize_links(comparison.tables)
    conditions = {
        "failed": list_failed_stacked_models(comparison.tables),
        "population_jump": len(_select_issues(comparison, "population_jump")),
        "incomparable": real_time["basis"] is None,
        "ages": real_time["basis"] != "ages",
        "year": (select_last_pair(comparison.tables, "stacked_models")["reason"] == "no_year").any(),
        "overlap": not (real_time["same_age"] and real_time["same_cohort"]),
        "people": real_time["pattern"] == "unclear",
        "units": links["pooled_link"] and not wave_links.is_clear(links["pooled_link"]),
    }
    return next((step for step, applies in conditions.items() if applies), "report")


def _describe_difference(comparison: ComparisonContext) -> str:
    difference = comparison.difference
    if difference is None:
        outcome = "fail"
    elif difference["status"] != "pass":
        outcome = difference["status"]
    else:
        outcome = "up" if difference["points_lower"] > 0 else "down" if difference["points_upper"] < 0 else "unclear"
    return comparison.messages(f"waves.answer_{outcome}")


def _build_forest_figure(messages: MessageCatalog, name: str, rows: pd.DataFrame, labels: list[str]) -> Figure:
    notes = [
        messages("page.estimate", **format_interval(row))
        if row["status"] == "pass"
        else messages.translate_code("status", row["status"])
        for row in rows.to_dict("records")
    ]
    intervals = rows[list(POINTS_COLUMNS)].set_axis(list(ESTIMATE_COLUMNS), axis=1).assign(label=labels, note=notes)
    description = messages.format_list(
        messages("page.labelled", label=label, content=note) for label, note in zip(labels, notes, strict=True)
    )
    return Figure(name, ForestPlot(intervals, messages(f"{name}.axis")), messages("overview.shows", rows=description))


def _describe_scale(comparison: ComparisonContext) -> str:
    name, wave = next(iter(comparison.waves.items()))
    if not wave.metadata.exposure_scale:
        return ""
    sd = wave.metadata.exposure_scale[1] * (100 if wave.is_growth else 1)
    key = "wave_slopes.scale_growth" if wave.is_growth else "wave_slopes.scale"
    return comparison.messages(key, wave=name, sd=format_to_scale(sd, sd))


def _build_slope_sections(comparison: ComparisonContext) -> list[Section]:
    messages = comparison.messages
    slopes, differences = comparison.get_table("slopes"), comparison.get_table("differences")
    if slopes.empty:
        return []
    first_wave, scale = next(iter(comparison.waves.values())), _describe_scale(comparison)
    blocks: list[Block] = [Table("differences", differences[["model", *WAVE_PAIR, *RESULT_COLUMNS]], collapsed=False)]
    loss_differences = differences[[first_wave.get_response(model).measures_loss for model in differences["model"]]]
    if len(loss_differences):
        labels = [
            messages(
                "page.aside",
                main=messages.format_model_title(row.model),
                aside=messages("waves.pair", earlier=row.earlier, later=row.later),
            )
            for row in loss_differences.itertuples()
        ]
        blocks.insert(0, _build_forest_figure(messages, "differences", loss_differences, labels))
    table = Table("wave_slopes", slopes[["model", "wave", *RESULT_COLUMNS, "own_mean"]], collapsed=False)
    return [Section("differences", _describe_difference(comparison), blocks), Section("wave_slopes", scale, [table])]


def _build_unit_changes_section(comparison: ComparisonContext) -> Section:
    messages, labels, changes = comparison.messages, comparison.labels, comparison.get_unit_table("unit_changes")
    changes = changes[["unit", *WAVE_PAIR, *LOSS_COLUMNS, "change"]]
    if len(labels.small_units):  # as coarsely as in any wave's report, or these values would undo its rounding
        step = max(wave.loss_step for wave in comparison.waves.values()) / 100
        changes[LOSS_COLUMNS] = (changes[LOSS_COLUMNS].astype(float) / step).round() * step
        changes["change"] = (changes["loss_later"] - changes["loss_earlier"]).where(changes["change"].notna())
    if changes.empty:
        return Section("unit_changes", messages("unit_changes.none"))
    known = changes.dropna(subset="change")
    answer = messages.join_sentences(
        messages("unit_changes.found", earlier=earlier, later=later, all=len(rows), rose=(rows["change"] > 0).sum())
        for (earlier, later), rows in known.groupby(list(WAVE_PAIR), sort=False)
    )
    is_repertoire = any(wave.metadata.loss_definition == "repertoire" for wave in comparison.waves.values())
    blocks: list[Block] = [messages("unit_changes.dropped") * is_repertoire]
    if len(known):
        points = known.assign(x=known["loss_earlier"], y=known["loss_later"])
        axis_labels = messages("column.loss_earlier"), messages("column.loss_later")
        plot = ScatterPlot(points, axis_labels, percent_axes=(True, True), show_diagonal=True)
        blocks.append(Figure("unit_changes", plot, answer))
    if len(labels.small_units):
        blocks.append(Note(messages("unit_changes.small")))
    blocks.append(Table("unit_changes", changes))
    return Section("unit_changes", answer or messages("unit_changes.unknown"), blocks)


def _build_turnover_section(comparison: ComparisonContext) -> Section:
    messages, unit_labels, rows = comparison.messages, comparison.labels.units, []
    groups = comparison.get_table("turnover").groupby([*WAVE_PAIR, "kind", "movement"], sort=False)["name"]
    for (earlier, later, kind, movement), names in groups:
        labels = unit_labels[unit_labels.index.isin(names)] if kind == "unit" else names
        rows.append((earlier, later, kind, movement, len(names), messages.format_list(labels, 100)))
    answer = messages.join_sentences(_describe_comparability(comparison)) or messages("turnover.none")
    if not rows:
        return Section("turnover", answer)
    table = pd.DataFrame(rows, columns=[*WAVE_PAIR, "kind", "movement", "count", "which"])
    return Section("turnover", answer, [Table("turnover", table)])

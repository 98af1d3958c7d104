"""The link with the exposure over all waves together, and its change between the last two."""

from typing import Any

import pandas as pd

from dialectloss.report.blocks import Block, Figure, Note, Section, Table
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.figures.plots import ForestPlot
from dialectloss.report.formatting import ESTIMATE_COLUMNS, POINTS_COLUMNS, format_interval
from dialectloss.report.sections.real_time import RealTimeReport
from dialectloss.results.real_time import summarize_links
from dialectloss.results.schemas.waves import WAVE_PAIR


def describe_link(report: RealTimeReport, model: str) -> str:
    """Answer for `model`, `pooled_link` or `link_change`, with its interval and whether it rests on one unit."""
    messages, link = report.messages, summarize_links(report.tables)[model]
    if link is None:
        return messages.join_sentences([messages(f"wave_links.{model}.unknown"), report.explain_absence(model)])
    estimate = messages(f"wave_links.{model}.{link['reading']}", **format_interval(link), **report.pair)
    return messages.join_sentences([estimate, describe_link_robustness(messages, link)])


def describe_link_robustness(messages: MessageCatalog, link: dict[str, Any]) -> str:
    """Say whether `link` holds without any one unit, or return "" if it is not clear."""
    if link["reading"] == "unclear":
        return ""
    count = int(link["not_holding"])
    return messages("wave_links.rests_on", count=count) if count else messages("wave_links.holds")


def is_clear(link: dict[str, Any] | None) -> bool:
    """Return whether `link` is clear, and stays so without any one unit."""
    return bool(link and link["reading"] != "unclear" and not link["not_holding"])


def build_section(report: RealTimeReport, unit_rows: pd.DataFrame, scale: str) -> Section | None:
    """Build the section. `unit_rows` is the anonymized table `wave_link_units`, and `scale` says what a step is."""
    messages, links = report.messages, report.tables["wave_links"]
    if links.empty:
        return None
    labels = [
        messages(
            "page.aside",
            main=messages(f"wave_links.{row.model}.label"),
            aside=messages("waves.pair", earlier=row.earlier, later=row.later),
        )
        for row in links.itertuples()
    ]
    notes = [messages("page.estimate", **format_interval(row)) for row in links.to_dict("records")]
    intervals = links[list(POINTS_COLUMNS)].set_axis(list(ESTIMATE_COLUMNS), axis=1).assign(label=labels, note=notes)
    answer = describe_link(report, "pooled_link")
    blocks: list[Block] = [
        describe_link(report, "link_change") if report.real_time["basis"] != "none" else "",
        Figure("wave_links", ForestPlot(intervals, messages("wave_slopes.axis"), include_outliers=True), answer),
        Note(messages.join_sentences([scale, messages("wave_links.method")])),
        Table("wave_links", links[["model", *WAVE_PAIR, *POINTS_COLUMNS, *ESTIMATE_COLUMNS, "units"]], collapsed=False),
        Table("wave_link_units", unit_rows[["model", *WAVE_PAIR, "unit", *ESTIMATE_COLUMNS, "method"]], collapsed=True),
    ]
    return Section("wave_links", answer, blocks)

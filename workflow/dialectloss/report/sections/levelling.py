"""Whether the units grow alike: the excess difference between people of different units, by generation."""

import pandas as pd

from dialectloss.report.blocks import Block, Figure, Note, Section, Table
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.plots import ForestPlot
from dialectloss.report.formatting import ESTIMATE_COLUMNS, POINTS_COLUMNS, format_signed_tenths, format_tenths


def build_section(context: ReportContext) -> Section | None:
    if (points := _get_points(context)).empty:
        return None
    messages, answer, old, young = context.messages, describe_levelling(context), points.loc["old"], points.loc["young"]
    sentences = [messages("levelling.excess", old=format_tenths(old["mean"]), young=format_tenths(young["mean"]))]
    difference = {name: format_signed_tenths(points.loc["difference", name]) for name in ESTIMATE_COLUMNS}
    sentences.append(messages("levelling.difference", **difference))
    if old["lower"] <= 0 and young["lower"] <= 0:
        sentences.append(messages("levelling.no_excess"))
    labels = [messages(f"levelling.row.{name}") for name in points.index]
    rows = points.assign(label=labels, style=["main" if name == "difference" else "" for name in points.index])
    figure = Figure("levelling", ForestPlot(rows, messages("levelling.axis"), include_outliers=True), answer)
    table = rows.rename(columns=dict(zip(ESTIMATE_COLUMNS, POINTS_COLUMNS, strict=True))).assign(group=labels)
    table = table[["group", *POINTS_COLUMNS]].round(1).reset_index(drop=True)
    note = Note(messages("levelling.method", concept_count=int(old["concepts"]), unit_count=int(old["units"])))
    blocks: list[Block] = [messages.join_sentences(sentences), figure, Table("levelling", table, on_page=False), note]
    return Section("levelling", answer, blocks)


def describe_levelling(context: ReportContext, key_prefix: str = "levelling") -> str:
    """Say whether the units clearly grow alike or apart, in a message under `key_prefix`. Return "" if unknown."""
    if (points := _get_points(context)).empty:
        return ""
    row = points.loc["difference"]
    finding = "alike" if row["upper"] < 0 else "apart" if row["lower"] > 0 else "unclear"
    return context.messages(
        f"{key_prefix}.{finding}", **{name: format_signed_tenths(row[name]) for name in ESTIMATE_COLUMNS}
    )


def _get_points(context: ReportContext) -> pd.DataFrame:
    """Return the table by generation, with its estimates in percentage points."""
    table = context.get_table("levelling")
    if table.empty:
        return table
    return table.assign(**{name: 100 * table[name] for name in ESTIMATE_COLUMNS}).set_index("generation")

"""Whether the survey was large enough, according to the power simulation."""

import pandas as pd

from dialectloss.core.power_target import REFERENCE_EFFECT, TARGET_POWER
from dialectloss.report.blocks import Block, Figure, Section, Table
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.plots import LinePlot
from dialectloss.report.formatting import format_percent, format_tenths
from dialectloss.report.sections.cases import CLEAR_VERDICTS

POWER_COLUMNS = [
    *("points", "effect", "power", "power_mcse", "supported", "sign_error", "exaggeration", "replicates", "failed")
]


def build_section(context: ReportContext) -> Section | None:
    messages, table = context.messages, context.get_table("power")
    if not (answer := describe_power(context)):
        return None
    if table.empty:
        reason = messages.translate_code("reason", context.skip_reasons["power"])
        return Section("power", answer, [messages.join_sentences([messages("power.skipped"), reason])])
    all_rows = context.sort_lead_first(table.rename(columns={"mcse": "power_mcse"}).sort_values(["model", "points"]))
    table = all_rows[all_rows["model"] == context.lead["model"]]
    all_rows = all_rows.reindex(columns=["model"] * (len(all_rows) > len(table)) + POWER_COLUMNS)
    false_positive_rates = table["power"][table["effect"] == 0]
    sentences = [messages("power.how"), messages("power.standard", effect=REFERENCE_EFFECT)]
    sentences += [messages("power.false_alarms", share=format_percent(rate)) for rate in false_positive_rates]
    if context.get_table("dispersion").get("under_dispersed", table[:0]).any(axis=None):
        sentences.append(messages("power.under_dispersed"))
    lines = {messages(f"column.{name}"): (table["points"], table[name]) for name in ("power", "supported")}
    if (detectable := context.summary["detectable_points"]) is not None:
        # A straight segment between two distant simulated effects would cross TARGET_POWER elsewhere.
        curve = pd.concat([table.set_index("points")["power"], pd.Series({detectable: TARGET_POWER})]).sort_index()
        lines[messages("column.power")] = (curve.index, curve)
    axis_labels = messages("power.axis"), messages("power.share")
    plot = LinePlot(lines, axis_labels, TARGET_POWER, x_reference=detectable)
    blocks: list[Block] = [messages.join_sentences(sentences), Figure("power", plot, answer)]
    return Section("power", answer, [*blocks, Table("power", all_rows.dropna(axis=1, how="all"))])


def describe_power(context: ReportContext) -> str:
    """State whether the survey was large enough, or return "" if the verdict is withheld."""
    messages, summary = context.messages, context.summary
    if summary["verdict"] == "withheld":
        return ""
    if summary["large_enough"] is None or summary["detectable_points"] is None:
        return messages("power.untested")
    key = "enough" if summary["large_enough"] else "too_small"
    if summary["verdict"] in CLEAR_VERDICTS and abs(context.lead["points"]) < abs(summary["detectable_points"]):
        key += "_exaggerates"
    elif not summary["large_enough"] and summary["verdict"] in (*CLEAR_VERDICTS, "negligible"):
        key = "limited"
    return messages(f"power.{key}", points=format_tenths(abs(summary["detectable_points"])))

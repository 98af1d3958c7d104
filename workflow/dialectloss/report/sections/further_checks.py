"""The refits that do not count toward the verdict, and a table of every check's cases."""

import pandas as pd

from dialectloss.checks.registry import CHECKS
from dialectloss.report.blocks import Block, Figure, Section, Table
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.plots import ForestPlot
from dialectloss.report.formatting import ESTIMATE_COLUMNS, POINTS_COLUMNS, orient_points
from dialectloss.report.sections.cases import (
    READINGS_BY_SEVERITY,
    build_refits_plot,
    build_worst_cases_table,
    describe_outcome,
    find_worst_cases,
    format_case,
    get_refits,
)


def build_section(context: ReportContext) -> Section | None:
    messages, worst_cases = context.messages, find_worst_cases(context)
    if worst_cases.empty:
        return None
    uncounted, blocks = worst_cases[~worst_cases["is_counted"]], list[Block]()
    if len(uncounted):
        counted_checks = set(worst_cases["check"][worst_cases["is_counted"]])
        blocks.append(build_worst_cases_table(context, "further_checks", uncounted, counted_checks))
    answer = _describe_changed_conclusions(context, uncounted)
    blocks.append(Figure("checks", _build_checks_plot(context, worst_cases), answer))
    blocks += [_build_cases_table(context, check) for check in worst_cases["check"].unique() if check in CHECKS]
    meanings = {messages(f"outcome.{name}"): messages(f"readings.{name}") for name in reversed(READINGS_BY_SEVERITY)}
    blocks.append(Table("readings", pd.DataFrame(meanings.items(), columns=["outcome", "meaning"]), collapsed=True))
    return Section("further_checks", answer, blocks)


def _changes_conclusion(context: ReportContext, refits: pd.DataFrame) -> pd.Series:
    """Flag each of `refits` that holds where its model's main fit does not, or the reverse."""
    main_fits = context.get_table("checks").query("check == 'model'").set_index("model")
    readings, main_readings = refits["reading"], refits["model"].map(main_fits["reading"])
    is_decided = (refits["status"] == "pass") & (readings != "borderline") & (main_readings != "borderline")
    return is_decided & ((readings == "holds") != (main_readings == "holds"))


def _describe_changed_conclusions(context: ReportContext, uncounted: pd.DataFrame) -> str:
    """Name the `uncounted` checks in which some refit changes its model's conclusion."""
    messages, refits = context.messages, get_refits(context).merge(uncounted[["check", "model"]])
    if names := [messages(f"{check}.name") for check in refits["check"][_changes_conclusion(context, refits)].unique()]:
        return messages("further_checks.changed", checks=messages.format_list(names))
    return messages("further_checks.same" if len(uncounted) else "further_checks.none")


def _build_checks_plot(context: ReportContext, worst_cases: pd.DataFrame) -> ForestPlot:
    """Plot a row per check, for the lead model if it has one, and each other row that counts or changes a result."""
    messages, rows = context.messages, context.sort_lead_first(worst_cases)
    rows = rows[~rows["check"].duplicated() | rows["is_counted"] | _changes_conclusion(context, rows)].sort_index()
    labels = [
        messages("page.aside", main=messages(f"{row.check}.title"), aside=messages.translate_code("model", row.model))
        for row in rows.itertuples()
    ]
    return build_refits_plot(context, rows.assign(label=labels))


def _build_cases_table(context: ReportContext, check: str) -> Table:
    """List every case of `check`. With one case per model it is only exported, as the page has those rows already."""
    messages, rows = context.messages, context.get_table(check)
    if CHECKS[check].case_kind in ("units", "districts"):
        rows = rows.sort_values(["points", "case"])  # the order of the ids would identify a small unit
    models = list(context.config.declared_models)
    rows = rows.sort_values("model", key=lambda names: names.map(models.index), kind="stable")
    rows = rows.assign(
        **orient_points(rows, context.loss_sign),
        outcome=[describe_outcome(context, row) for row in rows.itertuples()],
        case=[format_case(messages, check, case) for case in rows["case"]],
    )
    columns = ["model", "case", "fitted_units", *POINTS_COLUMNS, *ESTIMATE_COLUMNS, "outcome"]
    if len(set(rows.get("method", ())) - {""}) > 1:
        columns.append("method")
    caption = messages("further_checks.cases", check=messages(f"{check}.title"))
    has_several_cases = bool(rows["model"].duplicated().any())
    return Table(check, rows.reindex(columns=columns), caption, collapsed=True, on_page=has_several_cases)

"""Select and describe the checks' cases (refits), for the sections that report them."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import pandas as pd

from dialectloss.checks.registry import CHECKS
from dialectloss.inference.criteria import get_clear_direction, is_borderline
from dialectloss.report.blocks import Table
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.plots import ForestPlot
from dialectloss.report.formatting import ESTIMATE_COLUMNS, POINTS_COLUMNS, orient_points

CLEAR_VERDICTS = ("supported", "fragile")
READINGS_BY_SEVERITY = ("no_variation", "reverses", "shrinks", "wider", "failed", "borderline", "holds")
CHECKS_SHOWN_ELSEWHERE = ("curve", "lineage_slopes")  # rows of the checks table that other sections report


def find_contradicting_cases(context: ReportContext) -> pd.DataFrame:
    """Return the counted cases that contradict the verdict. The column `change` is a key under `against`."""
    summary = context.summary
    failed = [row for row in summary["not_holding"] if row["reading"] == "failed" and summary["verdict"] == "fragile"]
    rows = pd.DataFrame([*summary["against"], *failed], columns=["check", "model", "case", "reading", "points_to"])
    named_readings = ["failed", "no_variation", *["reverses"] * (summary["verdict"] in CLEAR_VERDICTS)]
    change = rows["points_to"].mask(rows["reading"].isin(named_readings), rows["reading"])
    # A refit that is judged by its size can fail although its link is clear.
    change = change.mask((summary["verdict"] == "fragile") & (change == summary["direction"]), "shrinks")
    return context.anonymize(rows.assign(change=change))


def get_refits(context: ReportContext) -> pd.DataFrame:
    """Return the refits in the checks table, and the fits of other models (`check` is "model") that count as checks.

    The columns `contradicts` and `change` say whether and how a row contradicts the verdict.
    """
    rows, keys = context.get_table("checks"), ["check", "model", "case"]
    is_counted_model = rows["in_verdict"].astype(bool) & (rows["model"] != context.lead.get("model"))
    rows = rows[~rows["check"].isin(CHECKS_SHOWN_ELSEWHERE) & ((rows["check"] != "model") | is_counted_model)]
    changes = find_contradicting_cases(context).drop_duplicates(keys).set_index(keys)["change"]
    row_keys = pd.MultiIndex.from_frame(rows[keys])
    return rows.assign(contradicts=row_keys.isin(changes.index), change=[changes.get(key) for key in row_keys])


def find_worst_cases(context: ReportContext) -> pd.DataFrame:
    """Return each check and model's case least consistent with the verdict, with `case_count` and `is_counted`."""
    rows = get_refits(context)
    z_score = (rows["points"] / rows["points_sd"]) * (-1 if context.summary["direction"] == "less_loss" else 1)
    # Both sort keys are lowest for the worst case.
    if context.summary["verdict"] in CLEAR_VERDICTS:
        rank, support = rows["reading"].map(_index_names(READINGS_BY_SEVERITY)), z_score
    else:
        rank, support = pd.Series(0, rows.index), -z_score.abs()
    groups = rows.groupby(["check", "model"])
    rows = rows.assign(
        rank=rank,
        support=support,
        case_count=groups["case"].transform("size"),
        is_counted=groups["in_verdict"].transform("any"),
    )
    rows = rows.sort_values(["contradicts", "rank", "support", "case"], ascending=[False, True, True, True])
    order = _index_names([*CHECKS, "model", *context.config.declared_models])
    worst = rows.drop_duplicates(["check", "model"])
    return worst.sort_values(["check", "model"], key=lambda names: names.map(order)).reset_index(drop=True)


def format_case(messages: MessageCatalog, check: str, case: str) -> str:
    """Label `case` with the message `<check>.cases.<case>`, else the pattern `<check>.case`, else its own name."""
    keys = (f"{check}.cases.{case.replace(' ', '_')}", f"{check}.case")
    return next((messages(key, case=case) for key in keys if key in messages), case) if case else ""


def describe_outcome(context: ReportContext, row: Any) -> str:
    """State whether the refit in `row` preserves a clear verdict or, with another verdict, whether it shows a link."""
    messages = context.messages
    if row.status != "pass":
        return messages(f"outcome.{'failed' if row.status == 'fail' else row.reading or 'skipped'}")
    if not row.reading:
        return ""
    if context.summary["verdict"] in CLEAR_VERDICTS:
        return messages(f"outcome.{row.reading}")
    if pd.isna(row.points):  # the refit omits a small unit, so only the summary says what it shows
        change = getattr(row, "change", None)
        return messages(f"outcome.{change}" if change in ("more_loss", "less_loss") else "maps.no_value")
    if is_borderline(estimate := row._asdict()):
        return messages("outcome.borderline")
    if direction := get_clear_direction(estimate, context.config.declared_models[row.model].loss_sign):
        return messages("outcome.more_loss" if direction > 0 else "outcome.less_loss")
    return messages("outcome.unclear")


def describe_sensitivity(context: ReportContext, max_items: int) -> Iterator[str]:
    """Yield a sentence per way in which checks change the answer, naming up to `max_items` checks and cases."""
    messages, rows = context.messages, find_contradicting_cases(context)
    for change, group in rows[rows["check"] != "curve"].groupby("change", sort=False):
        conditions = [
            _describe_condition(context, str(check), cases, max_items)
            for check, cases in group.groupby("check", sort=False)
        ]
        if len(conditions) > max_items + 1:
            conditions[max_items:] = [messages("against.more", count=len(conditions) - max_items)]
        yield messages(f"against.{change}", conditions=messages.format_list(conditions, conjunction="also"))
    if not context.summary["checks_counted"]:
        yield messages("against.unchecked")
    elif rows.empty:
        checks = get_refits(context).query("in_verdict")["check"].unique()
        example = min(checks, key=[*CHECKS, "model"].index)
        yield messages("against.nothing", count=len(checks), example=messages(f"{example}.name"))


def build_worst_cases_table(
    context: ReportContext, name: str, rows: pd.DataFrame, explained_checks: Collection[str] = ()
) -> Table:
    """Build the table `name` from `rows` of `find_worst_cases`.

    The first row of each check has its explanation and its anchor, unless it is in `explained_checks`.
    """
    messages, is_first = context.messages, ~rows["check"].duplicated() & ~rows["check"].isin(explained_checks)
    anchors = list(rows["check"].where(is_first, ""))

    def format_check(check: str, anchor: str) -> str:
        return messages(f"{check}.title") + (f"\n{messages(f'{check}.why')}" if anchor else "")

    def format_worst_case(row: Any) -> str:
        label = format_case(messages, row.check, row.case)
        return messages("robustness.one_of", case=label, count=row.case_count) if row.case_count > 1 else label

    table = rows.assign(
        **orient_points(rows, context.loss_sign),
        check=list(map(format_check, rows["check"], anchors, strict=True)),
        case=[format_worst_case(row) for row in rows.itertuples()],
        outcome=[describe_outcome(context, row) for row in rows.itertuples()],
    )
    model_column = [] if set(rows["model"]) == {context.lead["model"]} else ["model"]
    columns = ["check", *model_column, "outcome", "case", *POINTS_COLUMNS]
    return Table(name, table[columns], collapsed=False, anchors=anchors)


def build_refits_plot(context: ReportContext, rows: pd.DataFrame) -> ForestPlot:
    """Plot `rows` of `get_refits`, each with a `label`, below the lead's. A row with no number has its outcome."""
    lead = pd.DataFrame([context.lead]).assign(label=context.messages("robustness.main"), style="main", note="")
    rows = rows.assign(
        style=rows["contradicts"].map({True: "against", False: ""}),
        note=[describe_outcome(context, row) if pd.isna(row.points) else "" for row in rows.itertuples()],
    )
    rows = pd.concat([lead, rows], ignore_index=True).astype(dict.fromkeys(POINTS_COLUMNS, float))
    intervals = dict(zip(ESTIMATE_COLUMNS, orient_points(rows, context.loss_sign).values(), strict=True))
    rows = rows[["label", "style", "note"]].assign(**intervals)
    return ForestPlot(rows, context.messages("axis.points"), rows.at[0, "mean"])


def _describe_condition(context: ReportContext, check: str, rows: pd.DataFrame, max_items: int) -> str:
    messages, models = context.messages, list(rows["model"].unique())
    if check == "model":
        return messages("model.when", models=messages.format_models(models))
    cases = sorted(set(rows["case"]) - {""})
    if len(cases) > max_items + 1 and f"{check}.when_many" in messages:
        condition = messages(f"{check}.when_many", count=len(cases))
    else:
        names = messages.format_list(cases, max_items, "or") or messages("against.some")
        condition = messages(f"{check}.when", cases=names)
    if context.lead["model"] in models:
        return condition
    return messages("page.aside", main=condition, aside=messages.format_models(models))


def _index_names(names: Iterable[str]) -> dict[str, int]:
    return {name: index for index, name in enumerate(names)}

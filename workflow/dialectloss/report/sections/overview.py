"""The figure of the first screen: the difference that each main model finds."""

from typing import Any

import pandas as pd

from dialectloss.report.blocks import Figure
from dialectloss.report.context import MISSING_DATA_REASONS, ReportContext
from dialectloss.report.figures.plots import ForestPlot
from dialectloss.report.formatting import ESTIMATE_COLUMNS, format_interval, orient_points
from dialectloss.results.readings import BETA_MODELS

OVERVIEW_MODELS = ("count", *BETA_MODELS)


def build_overview_rows(context: ReportContext) -> list[dict[str, Any]]:
    """Return a forest plot row for the lead model, then for each other model of OVERVIEW_MODELS."""
    messages, lead, rows = context.messages, context.lead["model"], []
    for model in dict.fromkeys([lead, *OVERVIEW_MODELS]):
        if model == "count" and context.skip_reasons.get(model) in MISSING_DATA_REASONS:
            continue
        slope, title = context.summary["slopes"].get(model, {"status": "skipped"}), messages(f"overview.title.{model}")
        title = messages("overview.lead", title=title) if model == lead else title
        row: dict[str, Any] = {
            "label": messages("page.labelled", label=title, content=messages(f"overview.model.{model}")),
            "style": "main" if model == lead else "",
        }
        if slope["status"] == "pass":
            points = orient_points(slope, context.loss_sign)
            row |= dict(zip(ESTIMATE_COLUMNS, points.values(), strict=True))
            row["note"] = messages("page.estimate", **format_interval(points))
        else:
            row["note"] = messages(f"overview.{slope['status']}")
        rows.append(row)
    return rows


def build_overview_figure(context: ReportContext) -> Figure:
    messages, rows = context.messages, build_overview_rows(context)
    table = pd.DataFrame(rows, columns=["label", "style", "note", *ESTIMATE_COLUMNS])
    plot = ForestPlot(table, messages("axis.points"), include_outliers=True)
    items = (messages("page.aside", main=row["label"], aside=row["note"]) for row in rows)
    return Figure("overview", plot, messages("overview.shows", rows=messages.format_list(items)))

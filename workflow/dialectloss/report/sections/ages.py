"""When use changed: the curve of use by birth year.

If a survey has only ages, the tables' `birth_year` holds the negated age.
"""

import pandas as pd

from dialectloss.report.blocks import Figure, Gallery, Section, Table
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.plots import ScatterPlot
from dialectloss.report.formatting import format_percent, format_year
from dialectloss.report.sections.amount import get_overall_trend


def build_section(context: ReportContext) -> Section | None:
    curves = context.get_table("age_curve")
    if curves.empty:
        return None
    # With no lead model, the first screen shows the overall curve.
    figures, half_years = list(filter(None, [build_age_curve_figure(context) if context.lead else None])), ""
    if len(by_exposure := curves[curves["level"] != "all"]):
        labels = {
            str(level): context.messages(
                "ages.level", value=context.format_exposure(context.to_natural_scale(rows["exposure_raw"].iloc[0]))
            )
            for level, rows in by_exposure.groupby("level")
        }
        figures.append(_build_exposure_figure(context, by_exposure, labels))
        half_years = _describe_half_years_by_exposure(context, labels)
    return Section("ages", describe_age_curve(context), [half_years, Gallery(figures), _build_bands_table(context)])


def describe_age_curve(context: ReportContext) -> str:
    """Name the overall curve's clear rises and falls, and where it crosses one half. Return "" if there is none."""
    messages, curves = context.messages, context.get_table("age_curve")
    if curves.empty:
        return ""
    rates = _select_curve(curves, "all").set_index("birth_year")["mean"]
    sentences: list[str] = []
    for trend, first, last in _list_trends(context):
        values = {"first": _format_cohort(messages, first), "last": _format_cohort(messages, last)}
        values |= {"first_rate": format_percent(rates[first]), "last_rate": format_percent(rates[last])}
        sentences.append(messages(f"ages.trend.{trend}{'_next' * bool(sentences)}", **values))
    overall_trend, trends = get_overall_trend(context), {trend for trend, _, _ in _list_trends(context)}
    if not trends:
        key = "ages.trend.undated" if overall_trend else "ages.trend.none"
        return messages(key, low=format_percent(rates.min()), high=format_percent(rates.max()))
    # The overall loss compares two generations, so the curve may move against it, or where it shows no clear change.
    differs = bool(context.summary["overall_loss"]) and trends != {overall_trend}
    preface = messages("ages.trend.both_ways" if len(trends) > 1 else "ages.trend.in_part") * differs
    return messages.join_sentences([preface, *sentences, _describe_half_year(context)])


def _list_trends(context: ReportContext) -> list[tuple[str, float, float]]:
    """Return the direction and the first and last birth years of each clear change in the overall curve."""
    curve = _select_curve(context.get_table("age_curve"), "all")
    runs = curve.groupby((curve["trend"] != curve["trend"].shift()).cumsum())
    trends = ((run["trend"].iloc[0], run["birth_year"].min(), run["birth_year"].max() + 1) for _, run in runs)
    return [trend for trend in trends if trend[0] in ("rises", "falls")]


def build_age_curve_figure(context: ReportContext) -> Figure | None:
    """Plot the overall curve over the observed rates of the age bands."""
    curves = context.get_table("age_curve")
    if curves.empty:
        return None
    bands = context.get_table("age_bands")
    points = bands.assign(x=bands["birth_year"].abs(), y=bands["rate"])
    plot = ScatterPlot(points, _get_axis_labels(context), {context.messages("ages.line"): _select_curve(curves, "all")})
    return Figure("age_curve", plot, describe_age_curve(context))


def _build_exposure_figure(context: ReportContext, curves: pd.DataFrame, labels: dict[str, str]) -> Figure:
    by_label = {labels[level]: _select_curve(curves, level) for level in ("low", "high")}
    final_rates = {level: format_percent(by_label[label]["mean"].iloc[-1]) for level, label in labels.items()}
    plot = ScatterPlot(pd.DataFrame(columns=["x", "y"], dtype=float), _get_axis_labels(context), by_label)
    return Figure("age_by_exposure", plot, context.messages("age_by_exposure.shows", **final_rates))


def _build_bands_table(context: ReportContext) -> Table:
    bands = context.get_table("age_bands")
    bounds = bands[["first", "last"]].abs()
    bands = bands.assign(first=bounds.min(axis=1), last=bounds.max(axis=1))
    caption = context.messages("age_bands.table", by=_get_axis_labels(context)[0].lower())
    return Table("age_bands", bands[["first", "last", "people", "rate"]], caption, collapsed=True)


def _describe_half_year(context: ReportContext) -> str:
    messages, crossing = context.messages, context.summary["half_year"]
    spans = [
        (first, last) for trend, first, last in _list_trends(context) if crossing and trend == crossing["direction"]
    ]
    if not any(first <= crossing["year"] <= last for first, last in spans):
        return ""
    cohort = _format_cohort(messages, crossing["year"])
    if crossing["lower"] is not None and crossing["upper"] is not None:
        lower, upper = map(format_year, sorted([abs(crossing["lower"]), abs(crossing["upper"])]))
        cohort = messages("ages.interval", when=cohort, lower=lower, upper=upper)
    return messages(f"ages.{crossing['direction']}{'_last' * (crossing['crossings'] > 1)}", when=cohort)


def _describe_half_years_by_exposure(context: ReportContext, labels: dict[str, str]) -> str:
    messages = context.messages
    crossings = [
        messages("ages.half_at", when=_format_cohort(messages, row.year), level=labels[row.level])
        for row in context.get_table("half_year").itertuples()
        if row.level in labels
    ]
    return messages("ages.halves", halves=messages.format_list(crossings)) if crossings else ""


def _format_cohort(messages: MessageCatalog, birth_year: float) -> str:
    return messages("ages.born" if birth_year > 0 else "ages.aged", year=format_year(abs(birth_year)))


def _get_axis_labels(context: ReportContext) -> tuple[str, str]:
    has_birth_years = context.get_table("age_curve")["birth_year"].max() > 0
    return context.messages("axis.birth_year" if has_birth_years else "axis.age"), context.messages("axis.use")


def _select_curve(curves: pd.DataFrame, level: str) -> pd.DataFrame:
    curve = curves[curves["level"] == level]
    return curve.assign(x=curve["birth_year"].abs())

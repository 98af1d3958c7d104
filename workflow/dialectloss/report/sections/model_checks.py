"""Model criticism: predictive checks, residual autocorrelation, model comparison, and sample size artefacts."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dialectloss.report.blocks import Block, Figure, Note, Section, Table
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.plots import ForestPlot, LinePlot, ScatterPlot
from dialectloss.report.formatting import (
    ESTIMATE_COLUMNS,
    format_general,
    format_integer,
    format_percent,
    format_signed,
)

MIN_ELPD_DIFFERENCE = 4  # a smaller difference is uninformative whatever its standard error


def build_section(context: ReportContext) -> Section | None:
    builders = {
        "predictive": _build_predictive_section,
        "moran": _build_moran_section,
        "comparison": _build_comparison_section,
        "bayes_factor": _build_bayes_factor_section,
        "effort": _build_effort_section,
        "shuffle": _build_shuffle_section,
    }
    subsections = [build(context, table) for name, build in builders.items() if len(table := context.get_table(name))]
    return Section("model_checks", "", subsections) if subsections else None


def build_model_forest_figure(
    messages: MessageCatalog, name: str, rows: pd.DataFrame, axis_label: str, alt_text: str
) -> Figure:
    """Build the export-only figure `name` from `rows` with `model`, `mean` and optionally `lower` and `upper`."""
    labels = [messages.format_model_title(model) for model in rows["model"]]
    plot = ForestPlot(rows.reindex(columns=ESTIMATE_COLUMNS).assign(label=labels), axis_label, include_outliers=True)
    return Figure(name, plot, alt_text, axis_label, on_page=False)


def _build_predictive_section(context: ReportContext, table: pd.DataFrame) -> Section:
    messages = context.messages
    table["outside"] = (table["observed"] < table["lower"]) | (table["observed"] > table["upper"])
    answer = _describe_predictive_misfits(messages, table, "posterior")
    table = table.rename(columns={"lower": "simulated_lower", "upper": "simulated_upper"})
    columns = ["model", "source", "statistic", "observed", "simulated_lower", "simulated_upper", "outside"]
    notes = []
    if context.has_small_units:
        # The minimum may be a small unit's loss, and the mean minus the other units' losses would give it.
        columns.remove("observed")
        notes.append(Note(messages("predictive.hidden")))
    blocks: list[Block] = [
        _describe_predictive_misfits(messages, table, "prior"),
        Figure("predictive", _build_ecdf_plot(context), answer),
        Table("predictive", table[columns], collapsed=True),
        *notes,
    ]
    return Section("predictive", answer, blocks)


def _describe_predictive_misfits(messages: MessageCatalog, table: pd.DataFrame, distribution: str) -> str:
    """Name the statistics outside their interval under the "prior" or "posterior" predictive `distribution`."""
    misfits = table[table["outside"] & (table["source"] == distribution)].groupby("model", sort=False)["statistic"]
    phrases = [
        messages(
            "predictive.of",
            statistics=messages.format_list(messages.translate_code("statistic", name) for name in statistics),
            model=messages.format_models([str(model)]),
        )
        for model, statistics in misfits
    ]
    key = f"predictive.{distribution}_{'misses' if phrases else 'covers'}"
    return messages(key, statistics=messages.format_list(phrases, conjunction="also"))


def _build_ecdf_plot(context: ReportContext) -> ScatterPlot:
    """Plot the last model's posterior predictive band, with the observed ECDF unless it discloses a small unit."""
    messages, curves = context.messages, context.get_table("predictive_ecdf").query("source == 'posterior'")
    model = curves["model"].iloc[-1]
    curve = curves[curves["model"] == model]
    curve = curve.assign(x=curve["value"], y=curve["observed"], mean=curve["median"])
    is_rate_of_use = context.get_response(model).compares_generations
    is_disclosable = not context.has_small_units or (is_rate_of_use and context.config.responses is not None)
    return ScatterPlot(
        curve[["x", "y"]][1:-1:2] if is_disclosable else curve[["x", "y"]][:0],
        (messages("axis.use" if is_rate_of_use else "column.loss"), messages("predictive.share")),
        {messages("predictive.band", model=messages.format_models([model])): curve},
        percent_axes=(True, True),
    )


def _build_moran_section(context: ReportContext, table: pd.DataFrame) -> Section:
    messages = context.messages
    if len(autocorrelated := table["model"][table["p_two_sided"] < 0.05]):
        answer = messages("moran.patterned", models=messages.format_models(autocorrelated))
    else:
        answer = messages("moran.none")
    rows = table.assign(mean=table["morans_i"])
    figure = build_model_forest_figure(messages, "moran", rows, messages("column.morans_i"), answer)
    columns = ["model", "morans_i", "expected", "p_two_sided", "units"]
    return Section("moran", answer, [Table("moran", table[columns]), figure])


def _build_comparison_section(context: ReportContext, table: pd.DataFrame) -> Section:
    messages, table = context.messages, table.sort_values("elpd", ascending=False)
    difference, margin = table["elpd_diff"], 2 * table["se_diff"]
    if len(worse := table["model"][-difference > margin.clip(lower=MIN_ELPD_DIFFERENCE)]):
        best = messages.format_models(table["model"][:1])
        answer = messages("comparison.worse", best=best, models=messages.format_models(worse))
    else:
        answer = messages("comparison.alike")
    unreliable = table["model"][table["unreliable"] > 0]
    rows = table.assign(mean=difference, lower=difference - margin, upper=difference + margin)
    blocks: list[Block] = [
        messages("comparison.unreliable", models=messages.format_models(unreliable)) if len(unreliable) else "",
        Table("comparison", table[["model", "elpd", "se", "elpd_diff", "se_diff", "units", "refitted", "unreliable"]]),
        build_model_forest_figure(messages, "comparison", rows, messages("comparison.axis"), answer),
    ]
    return Section("comparison", answer, blocks)


def _build_bayes_factor_section(context: ReportContext, table: pd.DataFrame) -> Section:
    messages, ranges, lines = context.messages, [], {}
    for model, curve in table.groupby("model", sort=False):
        low, high = map(_format_bayes_factor, curve["log10_bf10"].agg(["min", "max"]))
        ranges.append(messages("bayes_factor.range", model=messages.format_models([str(model)]), low=low, high=high))
        lines[messages.format_model_title(str(model))] = (curve["prior_sd"], curve["log10_bf10"])
    answer = messages("bayes_factor.found", ranges=messages.format_list(ranges))
    plot = LinePlot(lines, (messages("column.prior_sd"), messages("column.log10_bf10")), percent_axes=(False, False))
    blocks: list[Block] = [
        messages("bayes_factor.extrapolated") if (table["method"] == "extrapolated").any() else "",
        Figure("bayes_factor", plot, answer),
        Table("bayes_factor", table[["model", "prior_sd", "log10_bf10", "method"]], collapsed=True),
    ]
    return Section("bayes_factor", answer, blocks)


def _format_bayes_factor(log10: float) -> str:
    return format_general(float(f"{10**log10:.2g}")) if abs(log10) < 4 else f"10^{format_integer(log10)}"


def _build_effort_section(context: ReportContext, table: pd.DataFrame) -> Section:
    messages, table = context.messages, context.labels.sort_rows(table).dropna(subset="loss")
    if table.empty:
        return Section("effort", messages("maps.too_few"))
    answer = messages(
        f"effort.{context.metadata.loss_definition}",
        mean=format_percent(table["loss"].mean()),
        expected=format_percent(table["no_change_loss"].mean()),
        above=table.get("has_excess", table["excess"] > 0).sum(),
        all=len(table),
    )
    plot = ScatterPlot(
        table.assign(x=table["no_change_loss"], y=table["loss"]),
        (messages("column.no_change_loss"), messages("column.loss")),
        percent_axes=(True, True),
        show_diagonal=True,
    )
    caption = messages.join_sentences([messages("effort.table"), messages("page.no_small") * context.has_small_units])
    columns = ["unit", "n_old", "n_young", "loss", "no_change_loss", "excess"]
    blocks: list[Block] = [
        Figure("effort", plot, answer, on_page=False),
        Table("effort", table[columns], caption, collapsed=True),
    ]
    return Section("effort", answer, blocks)


def _build_shuffle_section(context: ReportContext, table: pd.DataFrame) -> Section:
    messages, row = context.messages, table.iloc[0]
    if row["failed"] == row["replicates"]:
        return Section("shuffle", messages("shuffle.all_failed"))
    observed_slope = context.summary["slopes"]["base"]["mean"]
    answer = messages("shuffle.found", bias=format_signed(row["bias"]), slope=format_signed(observed_slope))
    slopes = np.sort(context.get_table("shuffle_slopes")["mean"].dropna())
    lines: dict[str, tuple[ArrayLike, ArrayLike]] = {
        messages("shuffle.shuffled"): (slopes, np.linspace(0, 1, len(slopes))),
        messages.format_model_title("base"): ([observed_slope] * 2, [0, 1]),
    }
    plot = LinePlot(lines, (messages("axis.slope"), messages("predictive.share")))
    columns = ["model", "bias", "mcse", "replicates", "failed", "observed_z", "share_as_extreme"]
    return Section(
        "shuffle", answer, [Table("shuffle", table[columns]), Figure("shuffle", plot, answer, on_page=False)]
    )

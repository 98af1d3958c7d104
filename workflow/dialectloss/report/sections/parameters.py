"""The models in full: formulas, slopes on the logit scale, all parameters, lineages and diversity."""

from collections.abc import Iterator

import pandas as pd

from dialectloss.report.blocks import Block, Figure, Note, Section, Table
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.maps import ChoroplethMap
from dialectloss.report.figures.plots import ForestPlot
from dialectloss.report.formatting import ESTIMATE_COLUMNS, POINTS_COLUMNS, format_general, format_signed
from dialectloss.report.sections.estimates import build_exposure_plot

SLOPE_COLUMNS = [*ESTIMATE_COLUMNS, "p_positive"]


def build_section(context: ReportContext) -> Section | None:
    messages, formulas = context.messages, context.get_table("formulas")
    if formulas.empty:
        return None
    blocks: list[Block] = [Table("formulas", formulas[["model", "likelihood", "formula"]])]
    dropped = context.get_table("dropped_terms")
    if len(dropped := dropped[~dropped["reason"].isin(["no_places", "no_exposure"])]):
        models = dropped.groupby(["term", "reason"], sort=False)["model"].agg(messages.format_models)
        dropped = models.rename("left_out_of").reset_index()
        blocks.append(Table("dropped_terms", dropped[["term", "left_out_of", "reason"]], collapsed=True))
    slopes = pd.DataFrame(context.summary["slopes"].values(), columns=["model", "term", "sd", *SLOPE_COLUMNS, "status"])
    slopes = slopes.astype(dict.fromkeys(["sd", *SLOPE_COLUMNS], float))
    if len(slopes):
        sign_note = messages("slopes.count") * context.was_run("count")
        caption = messages.join_sentences([messages("slopes.table"), sign_note])
        columns = ["model", "mean", "sd", "lower", "upper", "p_positive", "status"]
        blocks += [Table("slopes", slopes[columns], caption), *_build_effect_size_tables(context)]
    estimates = context.get_table("estimates")[["model", "term", *ESTIMATE_COLUMNS, "sd", "mcse_mean", "status"]]
    is_withheld = (estimates["status"] == "pass") & estimates["mean"].isna()
    blocks.append(Table("parameters", estimates[~is_withheld], collapsed=True))
    if is_withheld.any():
        blocks.append(
            Note(messages("parameters.hidden", models=messages.format_models(estimates["model"][is_withheld].unique())))
        )
    optional_blocks: list[Block | None] = [
        _build_spatial_map(context),
        _build_lineage_section(context),
        _build_diversity_section(context, slopes),
    ]
    answer = messages("effect_size.fitted", models=messages.format_models(formulas["model"]))
    return Section("effect_size", answer, [*blocks, *filter(None, optional_blocks)])


def _build_effect_size_tables(context: ReportContext) -> Iterator[Table]:
    messages, effects = context.messages, context.get_table("plain_effects")
    if effects.empty:
        return
    caption = messages("plain_effects.table", per=messages.translate_code("per", effects["per"].iloc[0]))
    effects = effects.rename(columns=dict(zip(ESTIMATE_COLUMNS, POINTS_COLUMNS, strict=True)))
    yield Table("plain_effects", effects[["model", "response", *POINTS_COLUMNS]], caption, collapsed=True)
    terms = context.get_table("estimates").dropna(subset="p_within_010")
    columns = ["model", "term", "lower", "upper", "hdi_lower", "hdi_upper", "p_within_005", "p_within_010"]
    yield Table("effect_size", terms[columns], collapsed=True)


def _build_spatial_map(context: ReportContext) -> Figure | None:
    """Map the neighbour graph over the spatial effects or, without the spatial model, over the raw losses."""
    if not (context.metadata.map_kind and context.lead):
        return None
    if len(effects := context.get_table("spatial_effects", "spatial")):
        name, values = "map_spatial", effects.set_index("unit")["mean"]
    else:
        name, values = "map_neighbours", context.units["loss"]
    if values.isna().all():
        return None
    messages = context.messages
    layer = {messages(f"{name}.title"): values}
    plot = ChoroplethMap(context.map_geometry, layer, format_general, messages, show_edges=True)
    return Figure(name, plot, messages("map_spatial.shows", most=values.idxmax(), least=values.idxmin()))


def _build_lineage_section(context: ReportContext) -> Section | None:
    messages, slopes = context.messages, context.get_table("lineage_slopes")
    if slopes.empty:
        return None
    slopes, answer = slopes.sort_values("lineage", kind="stable"), ""
    if len(unpooled := slopes[slopes["pooling"] == "none"].set_index("lineage")["mean"].dropna()) > 1:
        low, high = format_signed(unpooled.min()), format_signed(unpooled.max())
        answer = messages("lineage_slopes.found", most=unpooled.idxmax(), least=unpooled.idxmin(), high=high, low=low)
    labels = [
        messages("page.aside", main=row.lineage, aside=messages.translate_code("pooling", row.pooling))
        for row in slopes.itertuples()
    ]
    plot = ForestPlot(slopes.assign(label=labels), messages("axis.slope"))
    table = Table("lineage_slopes", slopes[["lineage", "pooling", *SLOPE_COLUMNS, "status"]])
    return Section("lineage_slopes", answer, [table, Figure("lineage_slopes", plot, answer, on_page=False)])


def _build_diversity_section(context: ReportContext, slopes: pd.DataFrame) -> Section | None:
    messages = context.messages
    slopes = slopes[[context.get_response(model).measure == "diversity" for model in slopes["model"]]]
    if slopes.empty:
        return None
    slope = slopes.sort_values("status", ascending=False, kind="stable").iloc[0]  # "pass" sorts before "fail"
    if slope["status"] != "pass":
        outcome = "withheld"
    else:
        outcome = "higher" if slope["lower"] > 0 else "lower" if slope["upper"] < 0 else "unclear"
    answer = messages(f"diversity.{outcome}")
    line_label = messages("fitted_line.line", model=messages.format_models([slope["model"]]))
    curves = {line_label: context.get_table("fitted_line", slope["model"])}
    plot = build_exposure_plot(context, context.units["diversity"], curves, messages("column.diversity"))
    table = Table("diversity", slopes[["model", *SLOPE_COLUMNS, "status"]])
    return Section("diversity", answer, [Figure("diversity", plot, answer), table])

"""The association of loss with the exposure, according to the lead model and each other model."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd

from dialectloss.config.models import BUILT_IN_MODELS
from dialectloss.report.blocks import Block, BulletList, Figure, Section, Table
from dialectloss.report.catalog import mark_as_code
from dialectloss.report.context import MISSING_DATA_REASONS, ReportContext
from dialectloss.report.figures.plots import ScatterPlot
from dialectloss.report.formatting import (
    ESTIMATE_COLUMNS,
    POINTS_COLUMNS,
    format_chance,
    format_general,
    format_integer,
    format_interval,
    format_percent,
    format_signed_tenths,
    format_tenths,
    orient_points,
)
from dialectloss.report.sections.amount import get_unit_losses
from dialectloss.report.sections.cases import CLEAR_VERDICTS, find_contradicting_cases
from dialectloss.report.sections.influence import find_most_influential_unit

MIN_LEANING_PROBABILITY = 0.8  # the posterior mass on one side of 0 from which an unclear result "leans"
MIN_WHOLE_POINTS = 3  # the losses behind a smaller effect get a decimal, so that their difference shows it


def build_section(context: ReportContext) -> Section:
    messages, summary = context.messages, context.summary
    blocks: list[Block] = []
    if context.lead["status"] == "pass":
        chance = format_chance(_get_probability_of_direction(context))
        side = messages.shared_values[summary["direction"] or "more_loss"]
        sentences = [
            describe_effect(context),
            messages("estimates.two_values" if has_two_exposure_values(context) else "estimates.step"),
            messages("estimates.chance", chance=chance, side=side) * _is_direction_consistent(context),
        ]
        if summary["curve"] and not summary["curve"]["bends"]:
            sentences.append(messages("curve.straight"))
        blocks.append(messages.join_sentences(sentences))
    blocks += [_build_fitted_line_figure(context), _build_models_section(context)]
    return Section("estimates", describe_verdict(context), blocks)


def has_two_exposure_values(context: ReportContext) -> bool:
    """Return whether the effect compares the exposure's only two values, and is not for one standard deviation."""
    return any(effect["per"] == "two_values" for effect in context.summary["plain_effects"].values())


def describe_question(context: ReportContext) -> str:
    """Ask whether loss is associated with the exposure."""
    if has_two_exposure_values(context) and (exposures := _format_compared_exposures(context)):
        return context.messages("answer.question_two_values", **exposures)
    return context.messages("answer.question_growth" if context.is_growth else "answer.question")


def describe_verdict(context: ReportContext) -> str:
    """Answer whether loss is associated with the exposure."""
    messages, summary, lead = context.messages, context.summary, context.lead
    verdict, direction = summary["verdict"], summary["direction"]
    if verdict == "withheld":
        if lead["status"] == "fail":
            return messages("answer.withheld")
        reason = messages.translate_code("reason", context.skip_reasons[lead["model"]])
        return messages.join_sentences([messages("answer.skipped"), reason])
    if verdict in CLEAR_VERDICTS:
        return messages(f"answer.{verdict if summary['checks_counted'] else 'unchecked'}_{direction}")
    if verdict == "negligible":
        return messages("answer.negligible", points=format_general(math.ceil(10 * summary["negligible_bound"]) / 10))
    if "curve" in set(find_contradicting_cases(context)["check"]):
        return messages("answer.bends")
    if certainty := summary["elders_differed"]:
        return messages(f"answer.elders_differed.{certainty}")
    if lead["points_bound"] <= summary["negligible_bound"]:
        return messages("answer.small")
    if _get_probability_of_direction(context) >= MIN_LEANING_PROBABILITY and _is_direction_consistent(context):
        return messages("answer.leans", side=messages.shared_values[direction])
    return messages("answer.inconclusive")


def describe_effect(context: ReportContext) -> str:
    """State the lead's effect as the losses at two exposures and their difference, or "" if it is withheld."""
    messages, summary, lead = context.messages, context.summary, context.lead
    if lead["status"] != "pass":
        return ""
    values = format_interval(orient_points(lead, context.loss_sign))
    if not (exposures := _format_compared_exposures(context)):
        return messages("answer.effect_per_sd", **values)
    values |= exposures
    if (summary["curve"] or {}).get("bends"):
        return messages("answer.effect_bends", **values, **_format_curve_extremes(context))
    effect, formatter = summary["plain_effects"][lead["model"]], format_integer
    if abs(lead["points"]) < MIN_WHOLE_POINTS:
        formatter = format_tenths
    losses = {"at_low": effect["loss_low"], "at_high": effect["loss_high"]}
    # The overall loss measures use, so a lead that measures the repertoire needs different wording.
    if summary["overall_loss"]["model"] != lead["model"] and context.metadata.loss_definition == "repertoire":
        kind = "dropped" if context.loss_sign > 0 else "kept"
        losses = losses if kind == "dropped" else {name: 100 - loss for name, loss in losses.items()}
    elif min(context.loss_sign * loss for loss in losses.values()) >= 0:
        kind = "loss" if context.loss_sign > 0 else "gain"
    else:
        kind = "mixed"
        values |= {
            f"{name}_kind": messages(f"answer.kind.{'loss' if loss >= 0 else 'gain'}") for name, loss in losses.items()
        }
    return messages(f"answer.effect_{kind}", **values, **{name: formatter(abs(loss)) for name, loss in losses.items()})


def describe_disagreement(context: ReportContext, described_models: Collection[str] = ()) -> str:
    """State how the beta models' results differ from count's and the likely reason, or return "" if they do not.

    For `described_models`, whose results the preceding text gives, only the reason is stated.
    """
    messages, slopes, sentences = context.messages, context.summary["slopes"], []
    if not (disagreement := context.summary["disagreement"]):
        return ""
    kinds = {model: _classify_disagreement(slopes[model], slopes["count"]) for model in disagreement["models"]}
    for kind in ("differs", "clearer", "less_clear"):
        if models := [model for model in kinds if kinds[model] == kind and model not in described_models]:
            sentences.append(messages(f"disagreement.{kind}", models=messages.format_models(models), count=len(models)))
        # A wider interval around a similar estimate needs no explanation.
        if kind == "clearer" and {"differs", "clearer"} & set(kinds.values()):
            sentences.append(messages(f"disagreement.{disagreement['reason']}"))
    return messages.join_sentences(sentences)


def build_exposure_plot(
    context: ReportContext,
    values: pd.Series,
    curves: dict[str, pd.DataFrame],
    y_label: str,
    highlighted_unit: str | None = None,
) -> ScatterPlot:
    """Plot proportions against the exposure.

    Parameters
    ----------
    context
        Gives each unit's exposure and sample size.
    values
        The y values, indexed by unit label.
    curves
        Tables like `fitted_line`, by legend label. Empty ones are omitted.
    y_label
        The label of the y axis.
    highlighted_unit
        The label of a unit to circle and name.
    """
    units = context.units
    points = pd.DataFrame({"x": units["exposure_raw"], "y": values, "people": units["n_old"] + units["n_young"]})
    points = points.assign(label=points.index.where(points.index == highlighted_unit)).sort_values(["x", "y"])
    curves = {
        label: curve.assign(x=context.to_natural_scale(curve["exposure_raw"]))
        for label, curve in curves.items()
        if len(curve)
    }
    axis_labels = context.messages.shared_values["Exposure"], y_label
    return ScatterPlot(points, axis_labels, curves, (context.is_growth, True), include_full_curves=False)


def _get_probability_of_direction(context: ReportContext) -> float:
    return float(max(context.lead["p_positive"], 1 - context.lead["p_positive"]))


def _is_direction_consistent(context: ReportContext) -> bool:
    """Return whether the effect in points gives the answer of the slope, from which the summary's `direction` comes."""
    is_same_side = (context.lead["points"] > 0) == (context.summary["direction"] == "more_loss")
    return bool(is_same_side and not context.summary["elders_differed"])


def _format_compared_exposures(context: ReportContext) -> dict[str, str]:
    """Format the `low` and the `high` exposure that the lead's effect compares. There are none if it is transformed."""
    effect = context.summary["plain_effects"].get(context.lead["model"], {})
    if effect.get("exposure_low") is None or not effect["term"].endswith("exposure"):
        return {}
    is_code = has_two_exposure_values(context) and not context.is_growth
    formatter = format_general if is_code else context.format_exposure
    return {side: formatter(context.to_natural_scale(effect[f"exposure_{side}"])) for side in ("low", "high")}


def _classify_disagreement(slope: dict[str, Any], count_slope: dict[str, Any]) -> str:
    """Return how a model's `slope` differs from `count_slope` as displayed: a key under `disagreement`, or ""."""
    if not count_slope["points_lower"] <= slope["points"] <= count_slope["points_upper"]:
        return "differs"
    is_clear, is_count_clear = (row["points_lower"] * row["points_upper"] > 0 for row in (slope, count_slope))
    return "" if is_clear == is_count_clear else "clearer" if is_clear else "less_clear"


def _format_curve_extremes(context: ReportContext) -> dict[str, str]:
    curve = context.get_table("curve_line")
    losses = (context.loss_sign * curve["mean"]).set_axis(context.to_natural_scale(curve["exposure_raw"]))
    return {
        "most": context.format_exposure(losses.idxmax()),
        "least": context.format_exposure(losses.idxmin()),
        "top": format_percent(losses.max()),
        "bottom": format_percent(losses.min()),
    }


def _build_fitted_line_figure(context: ReportContext) -> Figure:
    messages, model, curve_check = context.messages, context.lead["model"], context.summary["curve"]
    line_label = messages("fitted_line.line", model=messages.format_models([model]))
    curves = {line_label: context.get_table("fitted_line", model)}
    if curve_check and (curve_check["bends"] or not context.summary["wide"]):
        curves[messages("fitted_line.curve")] = context.get_table("curve_line")
    compares_generations = context.get_response(model).compares_generations
    sign = context.loss_sign if compares_generations or context.metadata.loss_definition != "repertoire" else 1
    for curve in filter(len, curves.values()):
        curve[list(ESTIMATE_COLUMNS)] *= sign
    losses = get_unit_losses(context)["raw"] if compares_generations else context.units["loss"] * sign
    y_label = messages.shared_values["Change"] if sign == context.loss_sign else messages("column.loss")
    plot = build_exposure_plot(context, losses, curves, y_label, find_most_influential_unit(context))
    caption = messages.join_sentences(
        [
            messages("fitted_line.figure"),
            messages("fitted_line.sizes") * bool(context.units["n_old"].notna().any()),
            messages("page.crosses") * plot.has_clipped_points,
            messages("page.no_small") * context.has_small_units,
        ]
    )
    return Figure("fitted_line", plot, describe_effect(context) or describe_verdict(context), caption)


def _build_models_section(context: ReportContext) -> Section:
    blocks: list[Block] = []
    if len(main_fits := context.get_table("checks").query("check == 'model'")):
        blocks.append(_build_models_table(context, context.sort_lead_first(main_fits)))
    if absent_models := list(_describe_absent_models(context)):
        blocks.append(BulletList(absent_models))
    return Section("models", describe_disagreement(context) or _describe_range_of_estimates(context), blocks)


def _describe_range_of_estimates(context: ReportContext) -> str:
    models, slopes = set(context.get_table("checks")["model"]), context.summary["slopes"]
    passed = (slope for name, slope in slopes.items() if name in models and slope["status"] == "pass")
    points = [context.loss_sign * slope["points"] for slope in passed]
    if len(points) < 2:
        return context.messages("models.one" if points else "models.none")
    return context.messages(
        "models.range", low=format_signed_tenths(min(points)), high=format_signed_tenths(max(points))
    )


def _build_models_table(context: ReportContext, main_fits: pd.DataFrame) -> Table:
    messages = context.messages

    def describe_model(name: str) -> str:
        spec = context.config.declared_models[name]
        if name in BUILT_IN_MODELS and not spec.is_user_defined:
            return messages(f"models.about_model.{name}")
        return messages("models.own", formula=mark_as_code(spec.formula))

    table = main_fits.assign(
        **orient_points(main_fits, context.loss_sign),
        model_title=[f"{messages.format_model_title(name)}\n{describe_model(name)}" for name in main_fits["model"]],
        remark=(main_fits["status"] == "fail").map({True: messages("outcome.failed"), False: None}),
    )
    table = table[["model_title", *POINTS_COLUMNS, "remark"]].dropna(axis=1, how="all")
    return Table("models", table, anchors=[""] * len(table))


def _describe_absent_models(context: ReportContext) -> Iterator[str]:
    """Yield a sentence for each model of loss that was skipped, and each user-defined model that has no slope."""
    messages, specs = context.messages, context.config.declared_models
    for name, reason in context.skip_reasons.items():
        if name not in specs or reason in MISSING_DATA_REASONS:
            continue
        if context.get_response(name).measures_loss and specs[name].focal_term:
            skipped = messages("models.skipped", model=messages.format_models([name]))
            yield messages.join_sentences([skipped, messages.translate_code("reason", reason)])
    for name in context.get_table("formulas")["model"]:
        if name not in BUILT_IN_MODELS and not specs[name].focal_term:
            yield messages("models.no_slope", model=messages.format_models([name]))

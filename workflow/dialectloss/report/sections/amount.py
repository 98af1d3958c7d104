"""How much was lost, overall and in each unit."""

import math
from collections.abc import Iterator

import pandas as pd

from dialectloss.report.blocks import Block, Figure, Gallery, Note, Section, Table
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.maps import ChoroplethMap
from dialectloss.report.formatting import ESTIMATE_COLUMNS, format_integer, format_percent, format_tenths, format_year


def build_section(context: ReportContext) -> Section:
    messages, overall_loss = context.messages, context.summary["overall_loss"]
    sentences = [*describe_loss_definition(context), messages("amount.age_grading") * context.metadata.has_ages]
    blocks: list[Block] = [messages.join_sentences(sentences)]
    if len(context.units) > 1:
        blocks.append(_build_units_section(context))
    if not overall_loss:
        return Section("amount", messages("amount.none"), blocks)
    key = "amount.short" if get_overall_trend(context) else "amount.short_unclear"
    return Section("amount", messages(key, **_format_overall_loss(context)), blocks)


def get_overall_trend(context: ReportContext) -> str:
    """Return "falls" or "rises" if use clearly does so from the old to the young, and otherwise ""."""
    loss = context.summary["overall_loss"]
    return "" if not loss else "falls" if loss["lower"] >= 0 else "rises" if loss["upper"] < 0 else ""


def describe_overall_loss(context: ReportContext) -> str:
    """State the overall loss or gain with its interval, and the raw value if that lies outside the interval."""
    return context.messages.join_sentences(list_overall_loss_sentences(context))


def list_overall_loss_sentences(context: ReportContext) -> list[str]:
    """Return the estimate, followed by the sentences that qualify it. Those may be empty."""
    return [_describe_estimate(context), describe_adjustment(context)]


def describe_adjustment(context: ReportContext) -> str:
    """Give the raw loss and the adjustment that moved the estimate away from it, or "" if the interval includes it."""
    messages, loss = context.messages, context.summary["overall_loss"] or {}
    if not loss.get("moved_by"):
        return ""
    raw = messages("amount.raw_loss" if loss["raw"] >= 0 else "amount.raw_gain", raw=format_integer(abs(loss["raw"])))
    return messages.join_sentences([raw, messages(f"amount.moved_by.{loss['moved_by']}")])


def _describe_estimate(context: ReportContext) -> str:
    messages, loss = context.messages, context.summary["overall_loss"]
    if not loss:
        return messages("amount.none")
    kind = loss["kind"]
    if kind == "usage":
        kind = {"falls": "loss", "rises": "gain", "": "unclear"}[get_overall_trend(context)]
    return messages(f"amount.{kind}", **_format_overall_loss(context))


def _format_overall_loss(context: ReportContext) -> dict[str, str]:
    """Format the overall loss or gain, its interval, and the largest loss and gain in that interval."""
    loss = context.summary["overall_loss"]
    lower, upper = sorted(context.loss_sign * loss[bound] for bound in ("lower", "upper"))
    values = {
        "mean": abs(loss["mean"]),
        "lower": lower,
        "upper": upper,
    }
    values |= {"max_loss": loss["upper"], "max_gain": -loss["lower"]}
    # An end of the interval that is rounded to 0 would leave its side of 0 open.
    needs_tenths = upper - lower < 2 or min(abs(lower), abs(upper)) < 0.5
    return {name: (format_tenths if needs_tenths else format_integer)(value) for name, value in values.items()}


def describe_generations(context: ReportContext) -> str:
    """State who the old and the young are, or return "" if each unit's loss was given."""
    if not context.metadata.has_ages:
        return ""
    generations = {name: _describe_generation(context, name) for name in ("old", "young")}
    return context.messages("amount.generations", **generations)


def describe_loss_definition(context: ReportContext) -> Iterator[str]:
    """Yield sentences that define the generations and loss."""
    messages, definition = context.messages, context.metadata.loss_definition
    if definition == "given":
        yield messages("amount.defined.given")
        return
    yield describe_generations(context)
    overall_kind = (context.summary["overall_loss"] or {}).get("kind", definition)
    yield messages("amount.defined.repertoire_only" if overall_kind == "repertoire" else "amount.defined.usage")
    if definition != overall_kind and context.was_run("base"):
        yield messages("amount.defined.repertoire")


def get_unit_losses(context: ReportContext) -> pd.DataFrame:
    """Return each unit's loss as a proportion, indexed by label and multiplied by `context.loss_sign`.

    The columns are `raw` and, if a model pooled the answers, `mean`, `lower` and `upper`.
    """
    if len(losses := context.get_table("unit_losses", "count")):
        losses = losses.set_index("unit").reindex(context.units.index, columns=["raw", *ESTIMATE_COLUMNS])
        losses = losses / 100 * context.loss_sign
        bounds = losses[["lower", "upper"]]
        return losses.assign(lower=bounds.min(axis=1), upper=bounds.max(axis=1))
    return pd.DataFrame({"raw": context.units["loss"] * context.loss_sign})


def _describe_generation(context: ReportContext, generation: str) -> str:
    messages, setting = context.messages, getattr(context.config.generations, generation)
    years = context.metadata.generation_ranges.get(generation)
    if not years and isinstance(setting, list):
        labels = [messages("label.quoted", name=label) for label in setting]
        return messages("amount.recorded_as", labels=messages.format_list(labels, 5, "or"))
    first, last = (
        format_year(bound) if bound is not None and math.isfinite(bound) else "" for bound in years or setting.bounds
    )
    # A bound of four digits is a birth year, and a shorter one is an age.
    kind = "born" if len(first or last) > 3 else "aged"
    extent = "between" if first and last else "from" if first else "to"
    return messages(f"amount.{kind}_{extent}", first=first, last=last)


def _build_units_section(context: ReportContext) -> Section:
    messages, losses = context.messages, get_unit_losses(context)
    blocks: list[Block] = [messages("maps.pooling")] if "mean" in losses else []
    if figures := _build_loss_maps(context, losses):
        blocks += [Gallery(figures), Note(messages("maps.names"))]
    if context.has_small_units:
        rounding = messages("maps.rounded", step=context.loss_step) * (context.loss_step > 1)
        small_units = messages("maps.small", count=len(context.labels.small_units))
        blocks.append(Note(messages.join_sentences([small_units, rounding])))
    blocks.append(_build_units_table(context, losses))
    return Section("maps", _describe_extremes(context, losses.get("mean", losses["raw"])), blocks)


def _describe_extremes(context: ReportContext, losses: pd.Series) -> str:
    losses = losses.dropna()
    if len(losses) < 2:
        return context.messages("maps.too_few")
    return context.messages(
        "maps.extremes_shown" if context.has_small_units else "maps.extremes",
        most=losses.idxmax(),
        least=losses.idxmin(),
        high=format_percent(losses.max()),
        low=format_percent(losses.min()),
    )


def _build_loss_maps(context: ReportContext, losses: pd.DataFrame) -> list[Figure]:
    """Map the pooled and raw losses on the colour scale of the first."""
    candidates = {"map_pooled_loss": losses.get("mean"), "map_loss": losses["raw"]}
    layers = {name: values for name, values in candidates.items() if values is not None and values.notna().any()}
    if not (context.metadata.map_kind and layers):
        return []
    messages, scale_values, figures = context.messages, next(iter(layers.values())), []
    for name, values in layers.items():
        layer = {messages(f"{name}.title"): values}
        plot = ChoroplethMap(context.map_geometry, layer, format_percent, messages, scale_values)
        figures.append(Figure(name, plot, _describe_extremes(context, values)))
    return figures


def _build_units_table(context: ReportContext, losses: pd.DataFrame) -> Table:
    units, size_columns = context.units, ["n_old", "n_middle", "n_young"]
    table = units[["district", *size_columns]].replace({"district": {"": None}})
    table["district"] = table["district"].mask(units.index.isin(context.pseudonyms))
    names = {"raw": "raw_loss", "mean": "pooled_loss", "lower": "share_lower", "upper": "share_upper"}
    table = table.join(losses.rename(columns=names))
    if "mean" in losses and context.metadata.loss_definition == "repertoire":
        table["repertoire_loss"] = units["loss"]
    if context.has_small_units:
        # An exact ratio reveals its counts, and subtracting those from the totals gives the small units' counts.
        table = table.round(2)
    table["growth" if context.is_growth else "exposure_raw"] = units["exposure_raw"]
    empty_sizes = [name for name in size_columns if not table[name].fillna(0).any()]
    return Table("units", table.drop(columns=empty_sizes).dropna(axis=1, how="all").reset_index())

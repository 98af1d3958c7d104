"""The survey's sample, the notices about its data, and the units that were excluded."""

from collections.abc import Iterator

import pandas as pd

from dialectloss.report.blocks import Block, BulletList, Section, Table
from dialectloss.report.context import ReportContext

MAX_NAMED_UNITS = 12
NOTICES_SHOWN_ELSEWHERE = ("excluded",)
# The notices about each model, which are omitted if it did not run.
MODEL_NOTICES = {
    "base": ("no_loss", "all_lost", "near_end", "try_usage"),
    "count": ("no_respondent_covariate",),
    "covariate": ("no_covariate",),
}


def build_section(context: ReportContext) -> Section:
    notices = list(describe_notices(context))
    blocks: list[Block] = [BulletList(notices)] if notices else []
    if context.lead:
        blocks.append(_build_exclusions_section(context))
    return Section("data", describe_sample(context), blocks)


def describe_sample(context: ReportContext) -> str:
    """State the numbers of people, words, units and districts, where they are known."""
    messages, units, parts = context.messages, context.units, []
    counts = {generation: int(units[f"n_{generation}"].sum()) for generation in ("old", "middle", "young")}
    if units[["n_old", "n_young"]].notna().all(axis=None) and any(counts.values()):
        total = messages("data.people", count=sum(counts.values()))
        by_generation = (messages(f"data.{generation}", count=count) for generation, count in counts.items() if count)
        parts.append(messages("page.aside", main=total, aside=messages.format_list(by_generation)))
    if context.metadata.word_count:
        parts.append(messages("data.words", count=context.metadata.word_count))
    if len(units) > 1:
        phrase, district_count = messages("data.units", count=len(units)), units["district"].replace("", None).nunique()
        parts.append(messages("data.districts", units=phrase, count=district_count) if district_count else phrase)
    return messages("data.extent", parts=messages.format_list(parts)) if parts else ""


def describe_notices(context: ReportContext) -> Iterator[str]:
    """Yield a sentence for each notice. All `nearly_touching` notices share the first."""
    messages, notices = context.messages, context.metadata.notices
    if touching := [unit for notice in notices if notice.kind == "nearly_touching" for unit in notice.units]:
        yield messages("notice.nearly_touching", units=_format_units(context, touching))
    omitted = {*NOTICES_SHOWN_ELSEWHERE, "nearly_touching"}
    omitted.update(*(kinds for model, kinds in MODEL_NOTICES.items() if not context.was_run(model)))
    for notice in notices:
        if notice.kind in omitted:
            continue
        values = {
            name: messages.format_list(value) if isinstance(value, list) else value
            for name, value in notice.values.items()
        }
        keys = (f"notice.{notice.kind}.{values.get('reason')}", f"notice.{notice.kind}", "notice.other")
        key = next(key for key in keys if key in messages)
        yield messages(key, **values | {"units": _format_units(context, notice.units)})


def _format_units(context: ReportContext, unit_ids: list[str]) -> str:
    """List the units' labels. Small units are only counted, since a statement about one could identify it."""
    labels, messages = context.labels, context.messages
    names = list(labels.units[labels.units.index.isin(unit_ids)].drop(labels.small_units, errors="ignore"))
    if small_count := len(labels.small_units.intersection(unit_ids)):
        names.append(messages("data.small", count=small_count))
    return messages.format_list(names, MAX_NAMED_UNITS)


def describe_exclusions(context: ReportContext) -> Iterator[str]:
    """Yield a sentence for each row of the table of excluded units."""
    for units, models, reason in _build_exclusion_rows(context)[0]:
        yield context.messages("terminal.excluded", units=units, models=models, reason=reason)


def _build_exclusions_section(context: ReportContext) -> Section:
    rows, unit_count = _build_exclusion_rows(context)
    if not rows:
        return Section("left_out", context.messages("left_out.none"))
    table = Table("left_out", pd.DataFrame(rows, columns=["which", "left_out_of", "why"]))
    return Section("left_out", context.messages("left_out.some", count=unit_count), [table])


def _build_exclusion_rows(context: ReportContext) -> tuple[list[tuple[str, str, str]], int]:
    """Return the units, the models and the reason of each exclusion, as text, and the number of excluded units."""
    messages, reasons = context.messages, context.tables["units"].set_index("unit")["excluded"]
    # A small unit's reason is hidden, since it may be that its only old respondent uses no word.
    is_hidden = reasons.index.isin(context.labels.small_units) & (reasons != "")
    reasons = reasons.str.replace(" ", "_").mask(is_hidden, "hidden")
    units_by_model = context.tables["model_units"].groupby("model", sort=False)["unit"]
    models_by_exclusion: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for model, fitted_units in units_by_model:
        for reason, excluded in reasons.drop(fitted_units).groupby(reasons):
            models_by_exclusion.setdefault((str(reason) or "lacking", tuple(excluded.index)), []).append(str(model))
    rows = [
        (
            _format_units(context, list(unit_ids)),
            messages("left_out.every_model") if len(models) == len(units_by_model) else messages.format_models(models),
            messages.translate_code("excluded", reason),
        )
        for (reason, unit_ids), models in models_by_exclusion.items()
    ]
    return rows, len({unit for _, unit_ids in models_by_exclusion for unit in unit_ids})

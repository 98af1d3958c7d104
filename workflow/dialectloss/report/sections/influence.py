"""The unit with the most influence on the lead model's slope: a subsection of robustness."""

import math

import pandas as pd

from dialectloss.report.blocks import Block, Figure, Gallery, Note, Section
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.maps import ChoroplethMap
from dialectloss.report.formatting import format_interval, format_signed_tenths, orient_points
from dialectloss.report.sections.cases import build_refits_plot, find_contradicting_cases, find_worst_cases, get_refits

MAX_PLOTTED_UNITS = 10


def build_influence_blocks(context: ReportContext) -> list[Block]:
    """Return the subsection, or only the map of the exposure if there are no leave-one-out refits."""
    messages, refits = context.messages, _rank_refits_by_influence(context)
    top = next(refits.itertuples(), None)
    figures = list(filter(None, [_build_exposure_map(context, top.case if top else None)]))
    if top is None:
        return [*figures]
    answer, shift = _describe_influence(context, refits), ""
    if pd.notna(top.points):
        before = format_signed_tenths(context.loss_sign * context.lead["points"])
        after = format_interval(orient_points(refits.iloc[0], context.loss_sign))
        shift = messages("influence.shift", before=before, **after)
    plotted = _select_plotted_refits(context, refits)
    if small_units := [unit for unit in plotted["case"] if unit in context.pseudonyms]:
        lookup = messages("influence.small", names=messages.format_list(small_units, 3), count=len(small_units))
        shift = messages.join_sentences([shift, lookup])
    plot = build_refits_plot(context, plotted.assign(label=plotted["case"]))
    small_units_note = messages("robustness.small") * context.has_small_units
    caption = messages.join_sentences([messages("leave_one_out.figure"), small_units_note])
    blocks: list[Block] = [shift, Gallery([*figures, Figure("leave_one_out", plot, answer, caption)])]
    if (sampled_count := (refits["method"] != "approximation").sum()) < len(refits):
        key = "leave_one_out.approximated" if sampled_count else "leave_one_out.all_approximated"
        blocks.append(Note(messages(key, count=sampled_count)))
    return [Section("influence", answer, blocks)]


def find_most_influential_unit(context: ReportContext) -> str | None:
    """Return the label of the unit whose omission matters most, or None without leave-one-out refits."""
    return next(iter(_rank_refits_by_influence(context)["case"]), None)


def _rank_refits_by_influence(context: ReportContext) -> pd.DataFrame:
    """Return the lead's leave-one-out refits: those that contradict the verdict first, then by shift in the slope."""
    rows = get_refits(context)
    rows = rows[(rows["check"] == "leave_one_out") & (rows["model"] == context.lead["model"])]
    if context.lead["status"] != "pass":
        return rows[:0]
    # A small unit's estimate is suppressed in `rows`. A protected context has only the flag `most_influential` for it.
    stored = context.tables["checks"].loc[rows.index]
    shifts = (stored["points"] - context.lead["points"]).abs()
    if "most_influential" in stored:
        shifts = shifts.mask(stored["most_influential"], math.inf)
    return rows.assign(shift=shifts).sort_values(["contradicts", "shift", "case"], ascending=False)


def _select_plotted_refits(context: ReportContext, refits: pd.DataFrame) -> pd.DataFrame:
    """Select the first of the ranked `refits` that have a number or bear on the answer, and the tabulated case."""
    tabulated = find_worst_cases(context).merge(refits[["check", "model"]][:1])["case"]
    is_informative = refits["points"].notna() | refits["contradicts"] | (refits["shift"] == refits["shift"].max())
    cases = {refits["case"].iloc[0], *refits["case"][is_informative][:MAX_PLOTTED_UNITS], *tabulated}
    return refits[refits["case"].isin(cases)]


def _describe_influence(context: ReportContext, refits: pd.DataFrame) -> str:
    """Describe the first of the ranked `refits`. It is said to matter most only if it also shifts the effect most."""
    messages, cases = context.messages, find_contradicting_cases(context)
    model, unit, shift = refits.iloc[0][["model", "case", "shift"]]
    cases = cases[(cases["check"] == "leave_one_out") & (cases["model"] == model) & cases["case"].isin([unit, ""])]
    if cases.empty:
        return messages("influence.same", name=unit)
    condition = messages("leave_one_out.when", cases=messages("influence.it"))
    change = messages(f"against.{cases['change'].iloc[0]}", conditions=condition)
    key = "influence.changes" if shift == refits["shift"].max() else "influence.tips"
    return messages.join_sentences([messages(key, name=unit), change])


def _build_exposure_map(context: ReportContext, top_unit: str | None) -> Figure | None:
    messages, exposure = context.messages, context.units["exposure_raw"]
    if not context.metadata.map_kind or exposure.isna().all():
        return None
    starred = None if top_unit in context.pseudonyms else top_unit
    layer = {messages.shared_values["Exposure"]: exposure}
    plot = ChoroplethMap(context.map_geometry, layer, context.format_exposure, messages, highlighted_unit=starred)
    star_note = messages("map_exposure.marked", name=starred) if starred else ""
    caption = messages.join_sentences([messages("map_exposure.figure"), star_note])
    alt_text = messages("map_exposure.shows", least=exposure.idxmin(), most=exposure.idxmax())
    return Figure("map_exposure", plot, alt_text, caption)

"""Which words are being lost and which are retained, according to the words model."""

import numpy as np
import pandas as pd

from dialectloss.report.blocks import Block, Figure, Note, Section, Table
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.change_plot import MAX_LABEL_WIDTH, ChangePlot
from dialectloss.report.figures.labels import measure_text_width
from dialectloss.report.figures.maps import ChoroplethMap
from dialectloss.report.formatting import (
    ESTIMATE_COLUMNS,
    POINTS_COLUMNS,
    format_percent,
    format_signed_integer,
)
from dialectloss.report.sections.amount import get_overall_trend
from dialectloss.report.word_labels import format_word
from dialectloss.results.disclosure import MIN_CELL_SIZE, WORD_UNIT_STEP

MAX_RANKING_ROWS = 24
PERCENT_LOST_COLUMNS = ["percent_lost", "percent_lost_lower", "percent_lost_upper"]


def build_section(context: ReportContext) -> Section | None:
    if (changes := _get_changes(context)).empty:
        return None
    blocks: list[Block] = [_describe_trends(context.messages, changes)]
    # With no lead model and no age curve, the first screen shows the ranking.
    if (context.lead or len(context.get_table("age_curve"))) and (figure := build_word_ranking_figure(context)):
        blocks.append(figure)
    blocks.append(_build_changes_table(context.messages, changes))
    if suppressed_count := len(context.get_table("word_change")) - len(changes):
        blocks.append(Note(context.messages("words.too_few", count=suppressed_count)))
    subsections = (
        _build_maps_section(context, changes),
        _build_predictors_section(context),
        _build_slopes_section(context, changes),
    )
    return Section("words", describe_word_changes(context), [*blocks, *filter(None, subsections)])


def describe_word_changes(context: ReportContext) -> str:
    """Name up to three words that change most, in the overall direction if any does. Return "" if there are none."""
    messages, changes = context.messages, _get_changes(context)
    if changes.empty:
        return ""
    for trend, ordered in [("lost", changes), ("gained", changes[::-1])][:: context.loss_sign]:
        if len(top := ordered[ordered["trend"] == trend][:3]):
            first = top.iloc[0]
            rates = {generation: format_percent(first[generation]) for generation in ("old", "young")}
            names = [messages("words.from_to", name=first["word"], **rates), *top["word"][1:]]
            is_opposite = (trend, get_overall_trend(context)) in (("lost", "rises"), ("gained", "falls"))
            key = f"words.{'only' if is_opposite else 'most'}_{trend}"
            return messages(key, names=messages.format_list(names), count=len(top))
    return messages("words.none_clear")


def describe_trend_counts(messages: MessageCatalog, trends: pd.Series) -> str:
    """State how many of `trends` (one per word) are "lost", "gained" and "unclear"."""
    counts = trends.value_counts()
    if list(counts.index) == ["lost"] and len(trends) > 1:
        return messages("words.all_lost", all=len(trends))
    parts = (
        messages(f"words.{trend}", count=counts[trend]) for trend in ("lost", "gained", "unclear") if trend in counts
    )
    return messages("words.tally", count=len(trends), tally=messages.format_list(parts))


def drop_small_samples(context: ReportContext, table: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows of `table` that are based on fewer than MIN_CELL_SIZE people, unless privacy is `public`."""
    is_small = (table.reindex(columns=["n_old", "n_young", "n"]) < MIN_CELL_SIZE).any(axis=1)
    return table if context.config.privacy == "public" else table[~is_small]


def build_word_ranking_figure(context: ReportContext) -> Figure | None:
    """Plot each word's rates, ranked by the share lost. The middle of a long ranking is elided."""
    messages, changes = context.messages, _get_changes(context)
    if changes.empty:
        return None
    notes = [f"{format_signed_integer(-share)}%" for share in changes["percent_lost"]]
    # A long label loses its concept before it is truncated, if the form alone is unambiguous.
    forms = changes["word"].str.replace(r"(?<=.) ?[(（].*[)）]$", "", regex=True)
    is_long = changes["word"].map(measure_text_width) > MAX_LABEL_WIDTH
    rows = changes.assign(
        label=changes["word"].mask(is_long & ~forms.duplicated(keep=False), forms),
        note=notes,
        is_clear=changes["trend"] != "unclear",
    )
    if is_elided := len(changes) > MAX_RANKING_ROWS + 1:
        gap = pd.DataFrame({"label": [messages("words.between", count=len(rows) - MAX_RANKING_ROWS)], "note": ""})
        rows = pd.concat([rows[: 2 * MAX_RANKING_ROWS // 3], gap, rows[-MAX_RANKING_ROWS // 3 :]])
    legend = messages("column.rate_old"), messages("column.rate_young"), messages("word_change.unclear")
    plot = ChangePlot(rows[["label", "old", "young", "is_clear", "note"]], messages("axis.use"), legend)
    caption = messages.join_sentences([messages("word_change.figure"), messages("word_change.ends") * is_elided])
    return Figure("word_change", plot, describe_word_changes(context), caption)


def _get_word_table(context: ReportContext, name: str) -> pd.DataFrame:
    """Return the table `name` with each word's display name in place of its id."""
    table = context.get_table(name)
    return table if table.empty else table.assign(word=[format_word(context.config, word) for word in table["word"]])


def _get_changes(context: ReportContext) -> pd.DataFrame:
    """Return the words that may be shown, by descending share lost."""
    if (table := _get_word_table(context, "word_change")).empty:
        return table
    table = drop_small_samples(context, table).dropna(subset="change")
    # Results of format 2 have no `percent_lost`.
    table["percent_lost"] = table["percent_lost"].fillna(100 * (1 - table["young"] / table["old"].clip(lower=0.005)))
    return table.sort_values("percent_lost", ascending=False, kind="stable")


def _describe_trends(messages: MessageCatalog, changes: pd.DataFrame) -> str:
    """Count the words by trend, and name those that gain or lose a smaller share than all words together."""
    trends, sentences = changes["trend"], [describe_trend_counts(messages, changes["trend"])]
    average = 100 * (1 - changes["young"].sum() / max(changes["old"].sum(), 0.005))
    is_slower, is_faster = changes["percent_lost_upper"] < average, changes["percent_lost_lower"] > average
    if (trends == "lost").sum() > 1 and changes["percent_lost_lower"].notna().all() and not any(is_slower | is_faster):
        sentences.append(messages("words.alike"))
    groups = {"gaining": trends == "gained", "holding": is_slower & (trends != "gained") & (average > 0)}
    for key, is_member in groups.items():
        if len(words := changes["word"][is_member]):
            sentences.append(messages(f"words.{key}", names=messages.format_list(words[::-1], 5), count=len(words)))
    return messages.join_sentences(sentences)


def _build_changes_table(messages: MessageCatalog, changes: pd.DataFrame) -> Table:
    shares = {
        name: changes[column].round() / 100
        for name, column in zip(("share_lost", "share_lower", "share_upper"), PERCENT_LOST_COLUMNS, strict=True)
    }
    table = changes.assign(
        rate_old=changes["old"], rate_young=changes["young"], use_change=changes["change"].round(), **shares
    )
    columns = ["word", "rate_old", "rate_young", *shares, "use_change", "per_decade"]
    per_decade = messages("word_change.per_decade") if table["per_decade"].notna().any() else ""
    caption = messages.join_sentences([messages("word_change.table"), per_decade])
    return Table("word_change", table[columns].round(2).dropna(axis=1, how="all"), caption)


def _build_maps_section(context: ReportContext, changes: pd.DataFrame) -> Section | None:
    messages, table = context.messages, _get_word_table(context, "word_units")
    if not context.metadata.map_kind or table.empty:
        return None
    table = table[table["word"].isin(changes["word"])].dropna(subset="change")
    layers = {str(word): rows.set_index("unit")["change"] for word, rows in table.groupby("word", sort=False)}
    if not layers:
        return None
    most_varied = max(layers, key=lambda word: np.ptp(layers[word]))
    low, high = map(format_signed_integer, layers[most_varied].agg(["min", "max"]))
    answer = messages("word_maps.found", name=most_varied, low=low, high=high)
    plot = ChoroplethMap(context.map_geometry, layers, format_signed_integer, messages, reverse_palette=True)
    rounding = messages("variants.rounded", step=WORD_UNIT_STEP) * (context.config.privacy != "public")
    caption = messages.join_sentences([messages("word_maps.figure"), rounding])
    return Section("word_maps", answer, [Figure("word_maps", plot, answer, caption)])


def _build_predictors_section(context: ReportContext) -> Section | None:
    messages, table = context.messages, context.get_table("word_predictors")
    if table.empty:
        return None
    table = table.fillna({"level": "", "reference": ""})
    table["trait"] = [messages.translate_code("trait", name) for name in table["column"]]
    findings = [
        messages(
            f"word_predictors.{'level' if row.level else 'number'}_{'faster' if row.mean < 0 else 'slower'}",
            column=row.trait,
            level=row.level,
            reference=row.reference,
        )
        for row in table[table["lower"] * table["upper"] > 0].itertuples()
    ]
    traits = messages.format_list(table["trait"].unique(), conjunction="or")
    answer = messages.join_sentences(findings[:3]) or messages("word_predictors.none", columns=traits)
    table = table[["trait", "level", "reference", *ESTIMATE_COLUMNS]]
    return Section("word_predictors", answer, [Table("word_predictors", table)])


def _build_slopes_section(context: ReportContext, changes: pd.DataFrame) -> Section | None:
    messages, table = context.messages, _get_word_table(context, "word_slopes")
    if table.empty:
        return None
    table = table[table["word"].isin(changes["word"])].sort_values("points", ascending=False)
    if len(distinct_words := table["word"][table["relative_lower"] * table["relative_upper"] > 0]):
        answer = messages("word_slopes.apart", names=messages.format_list(distinct_words, 5))
    else:
        answer = messages("word_slopes.alike")
    names = dict(zip(POINTS_COLUMNS, ("whole_points", "use_lower", "use_upper"), strict=True))
    table = table[["word", *POINTS_COLUMNS]].round().rename(columns=names)
    return Section("word_slopes", answer, [Table("word_slopes", table, collapsed=True)])

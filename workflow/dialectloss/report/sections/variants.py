"""What replaces a word: the shares of each concept's forms by generation, standard forms included."""

import numpy as np
import pandas as pd

from dialectloss.report.blocks import Block, Figure, Note, Section, Table
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.variants import GenerationMaps, ShareChangePlot
from dialectloss.report.formatting import format_percent
from dialectloss.results.disclosure import WORD_SHARE_STEP, WORD_UNIT_STEP

MAX_NAMED_REPLACEMENTS = 3
MAX_PLOTTED_CONCEPTS, MAX_PLOTTED_FORMS = 5, 3  # the latter for each concept


def build_section(context: ReportContext) -> Section | None:
    if (shares := _get_shares(context)).empty:
        return None
    messages, answer = context.messages, describe_replacements(context)
    notes = [messages("variants.method")]
    if context.config.privacy != "public":
        notes.append(messages("variants.rounded", step=WORD_SHARE_STEP))
    blocks: list[Block] = [_count_replacements(messages, shares), _build_figure(messages, shares, answer)]
    blocks += filter(None, [_build_maps(context, shares)])
    return Section("variants", answer, [*blocks, _build_table(shares), Note(messages.join_sentences(notes))])


def describe_replacements(context: ReportContext) -> str:
    """Name the form that replaces another in the concept that changes most. Return "" if no concept has two forms."""
    messages, shares = context.messages, _get_shares(context)
    if shares.empty:
        return ""
    if (replacements := _list_replacements(shares)).empty:
        trends = [trend for trend in ("lost", "gained") if (shares["trend"] == trend).any()]
        return messages(f"variants.none_{'_and_'.join(trends) or 'clear'}")
    gained = replacements.iloc[0]
    lost = shares[shares["word"] == gained["replaces"]].iloc[0]
    values = {
        f"{role}_{generation}": format_percent(row[generation])
        for role, row in (("gained", gained), ("lost", lost))
        for generation in ("old", "young")
    }
    return messages("variants.replaces", gained=gained["form"], lost=lost["form"], **values)


def has_replacements(context: ReportContext) -> bool:
    """Return whether, in some concept, one form clearly gains as another falls."""
    return not (shares := _get_shares(context)).empty and not _list_replacements(shares).empty


def _get_shares(context: ReportContext) -> pd.DataFrame:
    """Return the rows that may be shown, with each `form` as it is written."""
    shares = context.get_table("variant_shares")
    if shares.empty:
        return shares
    forms = [
        row.word.removeprefix(f"{row.concept}:") if context.config.by_concept else row.word
        for row in shares.itertuples()
    ]
    return shares.assign(form=forms, standard=shares["standard"].astype(bool)).dropna(subset="change")


def _list_replacements(shares: pd.DataFrame) -> pd.DataFrame:
    """Return the form that gained most in each concept that has one which replaces another, by rank."""
    replacing = shares[shares["replaces"].isin(shares["word"])]
    return replacing.drop_duplicates("concept", keep="last")  # a concept's forms are sorted by change


def _count_replacements(messages: MessageCatalog, shares: pd.DataFrame) -> str:
    if (replacements := _list_replacements(shares)).empty:
        return ""
    sentences = [messages("variants.tally", count=len(replacements), all=shares["concept"].nunique())]
    if shares["standard"].any():
        sentences.append(messages("variants.standard_tally", count=int(replacements["standard"].sum())))
    forms = shares.set_index("word")["form"]
    pairs = [
        messages("variants.pair", gained=row.form, lost=forms[row.replaces])
        for row in replacements[1 : 1 + MAX_NAMED_REPLACEMENTS].itertuples()
    ]
    sentences.append(messages("variants.next", pairs=messages.format_list(pairs)) if pairs else "")
    return messages.join_sentences(sentences)


def _build_figure(messages: MessageCatalog, shares: pd.DataFrame, answer: str) -> Figure:
    rows = shares[shares["concept"].isin(shares["concept"].unique()[:MAX_PLOTTED_CONCEPTS])]
    # The form that the text names as the replacement comes first.
    priority = rows["change"].abs().mask(rows.index.isin(_list_replacements(shares).index), np.inf)
    size_ranks = priority.groupby(rows["concept"]).rank(method="first", ascending=False)
    plot = ShareChangePlot(rows[size_ranks <= MAX_PLOTTED_FORMS], messages)
    return Figure("variant_shares", plot, answer)


def _build_maps(context: ReportContext, shares: pd.DataFrame) -> Figure | None:
    messages, table, forms = context.messages, context.get_table("variant_units"), shares.set_index("word")["form"]
    if not context.metadata.map_kind or table.empty:
        return None
    table = table[table["word"].isin(forms.index)].dropna(subset="share")
    words = [word for word, rows in table.groupby("word", sort=False) if rows["generation"].nunique() == 2]
    if not words:
        return None
    by_layer = dict(list(table.set_index("unit").groupby(["generation", "word"])["share"]))
    # Two concepts can have a form of the same spelling.
    names = forms[words] if forms[words].is_unique else pd.Series(words, words)
    layers = {
        messages(f"variant_maps.{generation}", form=names[word]): by_layer[generation, word]
        for generation in ("old", "young")
        for word in words
    }
    caption, is_rounded = [messages("variant_maps.figure")], context.config.privacy != "public"
    if is_rounded:
        caption.append(messages("variants.rounded", step=WORD_UNIT_STEP))

    def format_share(share: float) -> str:
        return messages("variant_maps.about", share=format_percent(share)) if is_rounded else format_percent(share)

    # Rounded shares get a class each, and exact ones get ranges.
    scale_values = pd.Series(range(0, 101, WORD_UNIT_STEP if is_rounded else 1)) / 100
    plot = GenerationMaps(context.map_geometry, layers, format_share, messages, scale_values)
    alt_text = messages("variant_maps.shows", forms=messages.format_list(names))
    return Figure("variant_maps", plot, alt_text, messages.join_sentences(caption))


def _build_table(shares: pd.DataFrame) -> Table:
    points = shares[["change", "lower", "upper"]].round().add_prefix("use_")
    table = shares[["concept", "form", "standard"] if shares["standard"].any() else ["concept", "form"]]
    rates = shares[["old", "middle", "young"]].round(2).dropna(axis=1, how="all")
    rates = rates.rename(columns={"old": "rate_old", "young": "rate_young"})
    return Table("variant_shares", table.join([rates, points]).assign(is_clear=shares["trend"] != "unclear"))

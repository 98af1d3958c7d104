"""Model-free statistics of the answers: odds ratios by word, and rates of use by generation."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from dialectloss.config.questionnaire import GENERATIONS
from dialectloss.report.blocks import Block, Figure, Note, Section, Table
from dialectloss.report.catalog import capitalize_first
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.plots import LinePlot
from dialectloss.report.figures.style import SERIES_STYLES
from dialectloss.report.formatting import format_percent
from dialectloss.report.sections.words import describe_trend_counts, drop_small_samples
from dialectloss.report.word_labels import format_word


def build_section(context: ReportContext) -> Section | None:
    if (odds := context.get_table("word_odds")).empty or (odds := drop_small_samples(context, odds)).empty:
        return None
    # Disclosure control replaces the interval with its `side`.
    side = odds["side"] if "side" in odds else (odds["lower"] > 1).astype(int) - (odds["upper"] < 1)
    odds = odds.assign(trend=np.select([side < 0, side > 0], ["lost", "gained"], "unclear"))
    odds["word"] = [format_word(context.config, word) for word in odds["word"]]
    blocks = [*_build_odds_blocks(context, odds), *_build_generation_blocks(context)]
    return Section("word_odds", describe_trend_counts(context.messages, odds["trend"]), blocks)


def _build_odds_blocks(context: ReportContext, odds: pd.DataFrame) -> Iterator[Block]:
    columns = ["word", "n_old", "n_young", "trend"]
    if "side" in odds:
        yield Note(context.messages("word_odds.hidden"))
    else:
        odds = odds.rename(columns={"lower": "odds_lower", "upper": "odds_upper"})
        columns += ["pooled", "mantel_haenszel", "odds_lower", "odds_upper", "reversal"]
    yield Table("word_odds", odds[columns].round(2), collapsed=True)


def _build_generation_blocks(context: ReportContext) -> Iterator[Block]:
    messages, rates = context.messages, context.get_table("generation_use").dropna(subset="rate")
    if rates.empty:
        return
    rates = rates.assign(order=rates["generation"].map(GENERATIONS.index)).sort_values(["lineage", "order"])
    rates["lineage"] = rates["lineage"].replace("", messages("generation_use.all"))
    rates["label"] = [capitalize_first(messages.translate_code("generation", name)) for name in rates["generation"]]
    lines = {str(name): (list(rows["label"]), rows["rate"]) for name, rows in rates.groupby("lineage", sort=False)}
    first_lineage, first_line = next(iter(lines.items()))
    items = (
        messages("page.aside", main=label, aside=format_percent(rate)) for label, rate in zip(*first_line, strict=True)
    )
    alt_text = messages("page.labelled", label=first_lineage, content=messages.format_list(items))
    plot = LinePlot(dict(islice(lines.items(), len(SERIES_STYLES))), ("", messages("axis.use")))
    yield Figure("generation_use", plot, alt_text)
    yield Table("generation_use", rates[["lineage", "generation", "asked", "rate"]], collapsed=True)

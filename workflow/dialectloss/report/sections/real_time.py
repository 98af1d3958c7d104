"""What changed between two waves, or over the years of one file: contrasts, pattern, curves and words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from dialectloss.config import Config
from dialectloss.inference.result import Tables
from dialectloss.report.blocks import Block, Figure, Note, Section, Table
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.plots import ForestPlot
from dialectloss.report.figures.wave_curves import WaveCurvePlot
from dialectloss.report.formatting import (
    ESTIMATE_COLUMNS,
    format_general,
    format_percent,
    format_signed_tenths,
    format_tenths,
)
from dialectloss.report.word_labels import format_word
from dialectloss.results.real_time import select_last_pair, summarize_real_time
from dialectloss.results.schemas.waves import WAVE_PAIR

MAX_NAMED_WORDS, MAX_PLOTTED_WORDS = 8, 20
WORD_COLUMN_NAMES = {"mean": "use_change", "lower": "use_lower", "upper": "use_upper"}
POINT_COLUMN_NAMES = {"mean": "points", "lower": "points_lower", "upper": "points_upper"}
CURVE_FIGURES = {"same_age": "use_by_age", "same_cohort": "use_by_birth"}


@dataclass(frozen=True)
class RealTimeReport:
    """The sentences, figures and sections about the stacked models. `tables` have been through disclosure control."""

    messages: MessageCatalog
    tables: Tables
    config: Config

    @property
    def negligible_points(self) -> float:
        return self.config.negligible_points

    @cached_property
    def summary(self) -> dict[str, Any]:
        return summarize_real_time(self.tables, self.negligible_points)

    @property
    def real_time(self) -> dict[str, Any]:
        return self.summary["real_time"]

    @property
    def pair(self) -> dict[str, str]:
        """The names of the last two waves, as the placeholders `earlier` and `later`."""
        return {key: self.real_time[key] for key in WAVE_PAIR}

    @property
    def main_contrast(self) -> str:
        """The contrast that says whether the community's use changed."""
        return "overall" if self.real_time["basis"] == "none" else "same_age"

    def explain_absence(self, model: str) -> str:
        """Return the sentence that says why `model` has no estimate for the last two waves."""
        rows = select_last_pair(self.tables, "stacked_models").set_index("model")
        if rows.loc[model, "status"] == "fail":
            return self.messages("real_time.failed")
        reason = str(rows.loc[model, "reason"])
        key = f"real_time.reason.{reason}"
        return self.messages(key) if key in self.messages else self.messages.translate_code("reason", reason)

    def describe_change(self) -> str:
        """Say whether use fell among people of the same age, or among everyone if there are no ages."""
        return self._describe_contrast(self.main_contrast)

    def describe_ageing(self) -> str:
        """Say whether people changed as they aged, and name the pattern."""
        messages, real_time = self.messages, self.real_time
        if real_time["basis"] in ("none", None):
            return messages("real_time.no_pattern") if real_time["basis"] else ""
        has_panel = "panel" in set(select_last_pair(self.tables, "stacked_models")["model"])
        sentences = [self._describe_contrast(name) for name in ("same_cohort", *["panel"] * has_panel)]
        return messages.join_sentences(sentences)

    def describe_pattern(self) -> str:
        """Name the pattern and say what it means. It is empty if the waves have no ages."""
        if self.real_time["basis"] in ("none", None):
            return ""
        return self.messages(f"real_time.pattern.{self.real_time['pattern']}")

    def describe_words(self) -> str:
        """Name the words whose use clearly fell or rose. It is empty if the survey has no words."""
        messages, words = self.messages, self._label_words(select_last_pair(self.tables, "word_trends"))
        if words.empty:
            model = select_last_pair(self.tables, "stacked_models").set_index("model").loc["word_trends"]
            if model["reason"] in ("no_year", "no_common_ages"):
                return messages("word_trends.no_ages")
            return messages("word_trends.failed") if model["status"] == "fail" else ""
        sentences = []
        for trend, ordered in (("lost", words), ("gained", words[::-1])):
            if names := list(ordered["word"][ordered["trend"] == trend]):
                listed = messages.format_list(names, MAX_NAMED_WORDS)
                sentences.append(messages(f"word_trends.{trend}", named=len(names), all=len(words), names=listed))
        return messages.join_sentences(sentences) or messages("word_trends.none", all=len(words))

    def _describe_contrast(self, name: str) -> str:
        messages, contrast = self.messages, self.real_time[name]
        if contrast is None:
            return messages.join_sentences([messages(f"real_time.unknown.{name}"), self.explain_absence(name)])
        # The size of a fall is given as a positive number.
        sign, is_change = -1 if contrast["reading"] == "fell" else 1, contrast["reading"] in ("fell", "rose")
        format_value = format_tenths if is_change else format_signed_tenths
        lower, upper = sorted(sign * contrast[bound] for bound in ("lower", "upper"))
        return messages(
            f"real_time.{contrast['reading']}",
            who=messages(f"real_time.who.{self._get_subject(name)}", **self.pair),
            mean=format_value(sign * contrast["mean"]),
            lower=format_value(lower),
            upper=format_value(upper),
            before=format_percent(contrast["earlier_rate"]),
            after=format_percent(contrast["later_rate"]),
            bound=format_general(self.negligible_points),
        )

    def _label_words(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(word=[format_word(self.config, word) for word in table["word"]])

    def _get_subject(self, contrast: str) -> str:
        return "same_generation" if contrast == "same_age" and self.real_time["basis"] == "generations" else contrast

    def build_curve_figure(self, contrast: str) -> Figure | None:
        """Plot use against age (`same_age`) or birth year (`same_cohort`), with each wave's latest curve."""
        rows = self.tables["real_time_curves"]
        rows = rows[rows["contrast"] == contrast].dropna(subset="mean")
        if rows.empty:
            return None
        rows = rows[rows["later"] == rows.groupby("wave")["later"].transform("last")]
        waves = dict.fromkeys(rows[list(WAVE_PAIR)].to_numpy().ravel())
        curves = {str(wave): rows[rows["wave"] == wave] for wave in waves}
        name, messages = CURVE_FIGURES[contrast], self.messages
        plot = WaveCurvePlot(curves, (messages(f"{name}.axis"), messages("real_time.use_axis")))
        return Figure(name, plot, self._describe_contrast(contrast))

    def build_contrast_figure(self) -> Figure | None:
        """Plot every contrast of every two successive waves."""
        messages, rows = self.messages, self._label_contrasts()
        if rows.empty:
            return None
        labels = [
            messages(
                "page.aside", main=row.contrast, aside=messages("waves.pair", earlier=row.earlier, later=row.later)
            )
            for row in rows.itertuples()
        ]
        notes = [
            messages("page.estimate", **{name: format_signed_tenths(row[name]) for name in ESTIMATE_COLUMNS})
            for row in rows.to_dict("records")
        ]
        plot = ForestPlot(rows.assign(label=labels, note=notes), messages("real_time.axis"), include_outliers=True)
        return Figure("real_time", plot, self.describe_change())

    def _label_contrasts(self) -> pd.DataFrame:
        rows = self.tables["real_time"]
        return rows.assign(
            contrast=[self.messages(f"real_time.label.{self._get_subject(n)}") for n in rows["contrast"]]
        )

    def build_sections(self, shown_figure: Figure | None = None) -> list[Section]:
        """Build the sections on the contrasts and the words, without `shown_figure`, which is on the first screen."""
        messages = self.messages
        figures = [self.build_contrast_figure(), *map(self.build_curve_figure, CURVE_FIGURES)]
        blocks: list[Block] = [self.describe_ageing(), self.describe_pattern()]
        blocks += [figure for figure in figures if figure and figure.name != (shown_figure and shown_figure.name)]
        if len(rows := self._label_contrasts()):
            columns = ["contrast", *WAVE_PAIR, "earlier_rate", "later_rate", *ESTIMATE_COLUMNS, "per_decade"]
            blocks.append(Table("real_time", rows[columns].rename(columns=POINT_COLUMN_NAMES), collapsed=False))
            blocks.append(Note(messages("real_time.method")))
        if self.real_time["basis"] == "ages":
            blocks.append(Note(messages("real_time.limit", bound=format_general(self.negligible_points))))
        return [Section("real_time", self.describe_change(), blocks), *self._build_word_sections()]

    def _build_word_sections(self) -> list[Section]:
        words, last = map(self._label_words, (self.tables["word_trends"], select_last_pair(self.tables, "word_trends")))
        if last.empty:
            return []
        largest = last.loc[last["mean"].abs().nlargest(MAX_PLOTTED_WORDS).index.sort_values()]
        largest = largest.assign(label=largest["word"], style=largest["trend"].map({"lost": "against"}))
        plot = ForestPlot(largest, self.messages("real_time.axis"), include_outliers=True)
        columns = ["word", *WAVE_PAIR, "earlier_rate", "later_rate", *ESTIMATE_COLUMNS, "trend"]
        table = Table("word_trends", words[columns].rename(columns=WORD_COLUMN_NAMES))
        answer = self.describe_words()
        return [Section("word_trends", answer, [Figure("word_trends", plot, answer), table])]

    def build_model_section(self) -> Section:
        """Build the section that lists each stacked model with its formula and its convergence."""
        messages, models = self.messages, self.tables["stacked_models"]
        fitted = models[models["status"] != "skipped"]
        table = fitted[["model", *WAVE_PAIR, "formula", "status", "max_rhat", "min_ess_bulk", "divergences"]]
        answer = messages("stacked_models.passed", passed=(fitted["status"] == "pass").sum(), all=len(fitted))
        return Section("stacked_models", answer, [Table("stacked_models", table)] if len(fitted) else [])


def create_real_time_report(context: ReportContext) -> RealTimeReport | None:
    """Return the report on the years of interview of the wave in `context`, or None if it does not span years."""
    if "stacked_models" not in context.tables:
        return None
    return RealTimeReport(context.messages, context.disclosable_tables, context.config)


def describe_real_time(context: ReportContext) -> str:
    """Return the first screen's paragraph for a wave that spans years, and otherwise an empty string."""
    if not (report := create_real_time_report(context)):
        return ""
    return context.messages.join_sentences(
        [report.describe_change(), report.describe_ageing(), report.describe_pattern()]
    )


def build_section(context: ReportContext) -> Section | None:
    if not (report := create_real_time_report(context)):
        return None
    main, *others = report.build_sections()
    return Section(main.name, main.answer, [*main.blocks, *others, report.build_model_section()])

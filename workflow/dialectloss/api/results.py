"""The stored results of a wave, and of the comparison of waves."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dialectloss.api.arguments import NoResultError, require_name, select_wave
from dialectloss.config import Config
from dialectloss.core.errors import InputError, Problem
from dialectloss.core.paths import COMPARISON_DIRECTORY, FORMAT_VERSION, WavePaths
from dialectloss.data.prepare import prepare_study
from dialectloss.data.study import Study
from dialectloss.inference.result import Tables
from dialectloss.report.catalog import strip_markup
from dialectloss.report.formatting import format_interval
from dialectloss.results.check_tables import derive_verdict_tables
from dialectloss.storage.migrations.format_1 import is_format_1
from dialectloss.storage.migrations.results import StoredResults, migrate_results
from dialectloss.storage.wave import StoredWave

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

    from dialectloss.report.blocks import Document
    from dialectloss.report.context import ReportContext


@dataclass(frozen=True, repr=False)
class FinishedResults(ABC):
    """One directory of results. Reading a file that was edited after the run raises an InputError."""

    _stored: StoredWave

    @property
    def config(self) -> Config:
        return self._stored.config

    @property
    def summary(self) -> dict[str, Any]:
        return self._stored.summary

    @property
    def tables(self) -> Tables:
        return {name: table.copy() for name, table in self._stored.tables.items()}

    @property
    def answer(self) -> str:
        """The report's first screen, as plain text."""
        self._require_current_format()
        return self._document.first_screen.to_plain_text()

    @property
    def paragraph(self) -> str:
        """The manuscript's results paragraph, as plain text."""
        self._require_current_format()
        document = self._document
        return strip_markup(document.messages.join_sentences(document.manuscript.results.values()))

    @property
    def figure_names(self) -> list[str]:
        return list(self._document.figures)

    def figure(self, name: str) -> Figure:
        """Draw the figure `name`, as it is in figures/, on a new matplotlib Figure."""
        from dialectloss.report.figures.drawing import draw_figure

        block = self._document.figures[require_name(name, self.figure_names, "figure")]
        return draw_figure(block, self._document.watermark)

    def _require_current_format(self) -> None:
        """Today's sentences would misstate the rules by which an earlier release reached its verdict."""
        if (version := self.summary["format_version"]) < FORMAT_VERSION:
            raise NoResultError(
                f"These results are of format {version}. Their text is in report.html, or run them again."
            )

    @cached_property
    def _document(self) -> Document:
        if is_format_1(self._stored.paths):
            raise NoResultError("These results are of format 1. Their figures are in figures/, or run them again.")
        return self._build_document()

    @abstractmethod
    def _build_document(self) -> Document: ...


class FinishedWave(FinishedResults):
    """A wave's stored results."""

    def __repr__(self) -> str:
        summary, parts = self.summary, ["simulated data"] * self.summary["simulated"]
        if loss := summary.get("overall_loss"):
            parts.append("loss {mean:.1f}% ({lower:.1f} to {upper:.1f})".format(**loss))
        if (lead := summary["lead"] or {}).get("points") is not None:
            parts.append(
                "{model} {mean} points ({lower} to {upper})".format(model=lead["model"], **format_interval(lead))
            )
        parts.append(f"verdict {self.verdict}" if self.verdict else "no verdict")
        return f"<FinishedWave {self._stored.paths.root.name!r}: {', '.join(parts)}>"

    @property
    def verdict(self) -> str | None:
        """`supported`, `fragile`, `inconclusive`, `negligible` or `withheld`. None if the survey has no exposure."""
        return self.summary["verdict"]

    @cached_property
    def study(self) -> Study:
        stored = self._stored
        return prepare_study(stored.config, stored.paths.input) if is_format_1(stored.paths) else stored.study

    def draws(self, model: str) -> xr.DataTree:
        fitted_models = self._stored.tables["estimates"]["model"].unique()
        return self._stored.read_draws(require_name(model, fitted_models, "fitted model"))

    def _build_document(self) -> Document:
        from dialectloss.report.wave_report import build_wave_document

        return build_wave_document(_load_report_context(self._stored))


class FinishedComparison(FinishedResults):
    """The stored comparison of waves."""

    def __repr__(self) -> str:
        summary, parts = self.summary, ["simulated data"] * self.summary["simulated"]
        parts += [f"{wave} {verdict or 'no verdict'}" for wave, verdict in summary["verdicts"].items()]
        if pattern := (summary.get("real_time") or {}).get("pattern"):
            parts.append(f"pattern {pattern}")
        return f"<FinishedComparison: {', '.join(parts)}>"

    @cached_property
    def waves(self) -> dict[str, FinishedWave]:
        """The waves that it compares, by name and in order."""
        root = self._stored.paths.root
        return {name: FinishedWave(StoredWave(WavePaths(root.with_name(name)))) for name in self.config.wave_names}

    def _build_document(self) -> Document:
        from dialectloss.report.comparison_report import ComparisonContext, build_comparison_document

        contexts = {name: _load_report_context(wave._stored) for name, wave in self.waves.items()}
        return build_comparison_document(ComparisonContext(contexts, self._stored.tables), self.config)


def open_results(directory: str | Path, wave: str | None = None) -> FinishedWave:
    """Open the results of `wave` in the analysis `directory`. `wave` is optional if only one has results."""
    waves = sorted(path.parents[1].name for path in Path(directory).glob("results/*/tables/estimates.csv"))
    if not waves:
        raise InputError([Problem(str(directory), None, None, "It has no results.", "First use `dialectloss run`.")])
    return FinishedWave(StoredWave(WavePaths(Path(directory, "results", select_wave(waves, wave)).resolve())))


def open_comparison(directory: str | Path) -> FinishedComparison:
    """Open the comparison of the waves in the analysis `directory`."""
    paths = WavePaths(Path(directory, "results", COMPARISON_DIRECTORY).resolve())
    if not paths.summary.exists():
        remedy = "List two or more under `waves` in the config, and use `dialectloss run`."
        raise InputError([Problem(str(directory), None, None, "It has no comparison of waves.", remedy)])
    return FinishedComparison(StoredWave(paths))


def _load_report_context(stored: StoredWave) -> ReportContext:
    from dialectloss.report.context import create_report_context

    tables, summary = stored.tables, stored.summary
    if summary["format_version"] < FORMAT_VERSION:
        tables = migrate_results(StoredResults({}, tables, summary), summary["format_version"]).tables
        # The stored keys take precedence, so the verdict stays that of the release that wrote it.
        summary = derive_verdict_tables(stored.config, tables)[1] | summary
    return create_report_context(stored.study, stored.config, tables, summary, stored.input_checksums)

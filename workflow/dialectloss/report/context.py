"""The inputs of a wave's report. Sections read tables through ReportContext, which applies disclosure control."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dialectloss.checks.registry import CHECKS
from dialectloss.config import Config
from dialectloss.config.responses import ResponseSpec
from dialectloss.data.study import Study
from dialectloss.inference.result import Tables
from dialectloss.report.catalog import MessageCatalog, create_catalog
from dialectloss.report.figures.maps import MapGeometry, build_map_geometry
from dialectloss.report.formatting import format_to_scale
from dialectloss.report.metadata import ReportMetadata, collect_metadata
from dialectloss.report.privacy import UnitLabels, anonymize_table, label_units
from dialectloss.results.departures import build_departures_table
from dialectloss.results.disclosure import choose_loss_step, mask_for_publication, suppress_small_cells
from dialectloss.results.pseudonyms import Pseudonyms, assign_pseudonyms

# Skip reasons that only reflect the kind of survey.
MISSING_DATA_REASONS = (
    *("no_counts", "no_respondents", "no_words", "no_lineages", "no_concepts", "no_sizes", "no_birth_years"),
    *("no_exposure", "no_places", "no_ages", "no_word_columns", "no_generations"),
)
NOTHING_TO_CHECK_REASONS = (
    "nothing_to_restore",
    "no_straightlining",
    "nothing_to_merge",
    "no_blanks",
    "no_subsets",
    "not_the_lead",
)


@dataclass(frozen=True)
class ReportContext:
    """Everything that a wave's report is generated from.

    Attributes
    ----------
    tables
        The result tables, with ids. Sections use `get_table`, which has labels.
    summary
        The content of summary.json.
    study
        Needed only to draw maps.
    is_protected
        Whether this is a result of `protect`.
    """

    config: Config
    tables: Tables
    summary: dict[str, Any]
    metadata: ReportMetadata
    study: Study | None = None
    is_protected: bool = False
    _table_cache: Tables = field(default_factory=dict, init=False)

    def protect(self) -> ReportContext:
        """Return a context with only what may be published. The report, the paper and a public bundle come from it."""
        if self.is_protected or self.config.privacy == "public":
            return self
        pseudonyms, study = self.id_pseudonyms, self.study
        config = pseudonyms.substitute_in_config(self.config)
        tables = mask_for_publication(self.tables, pseudonyms, config, self.loss_step)
        if config is not self.config:
            tables["departures"] = build_departures_table(config).assign(simulated=config.simulated)
        if study and study.geometry is not None:
            renamed = dict(pseudonyms.units)
            edges = None if study.edges is None else study.edges.replace(renamed)
            study = replace(
                study, units=study.units.rename(renamed), geometry=study.geometry.rename(renamed), edges=edges
            )
        # A notice can name a unit or a respondent. The report takes its own from the metadata.
        summary = pseudonyms.substitute_in_summary(self.summary) | {"notices": []}
        return ReportContext(config, tables, summary, self.metadata.substitute_units(pseudonyms.units), study, True)

    @cached_property
    def id_pseudonyms(self) -> Pseudonyms:
        return assign_pseudonyms([self.tables["units"]], self.metadata.small_units)

    @cached_property
    def loss_step(self) -> int:
        """The step, in points, to which the units' observed losses are rounded if any unit is small."""
        return choose_loss_step(self.tables["units"], self.metadata.small_units)

    def without_suppression(self) -> ReportContext:
        """Return a context in which no unit is small, for output that only the author sees."""
        return replace(self, metadata=self.metadata.model_copy(update={"small_units": []}))

    @cached_property
    def disclosable_tables(self) -> Tables:
        return suppress_small_cells(self.tables, self.metadata.small_units, self.config.privacy == "public")

    @cached_property
    def messages(self) -> MessageCatalog:
        return create_catalog(self.config, self.metadata.word_count is not None, self.loss_sign < 0)

    @cached_property
    def loss_sign(self) -> int:
        """The factor by which losses are displayed: -1 if use rose overall, so that they appear as gains, else 1."""
        return -1 if (self.summary["overall_loss"] or {}).get("mean", 0) < 0 else 1

    @cached_property
    def labels(self) -> UnitLabels:
        return label_units([self.tables["units"]], self.metadata.small_units, self.messages)

    @property
    def has_small_units(self) -> bool:
        return len(self.labels.small_units) > 0

    @cached_property
    def pseudonyms(self) -> set[str]:
        """The labels of the small units."""
        return set(self.labels.units[self.labels.small_units])

    @cached_property
    def map_geometry(self) -> MapGeometry | None:
        return build_map_geometry(self.study, self.labels.units) if self.study and self.metadata.map_kind else None

    @property
    def lead(self) -> dict[str, Any]:
        """The lead model's slope, or an empty dict if the survey has no exposure."""
        return self.summary["lead"] or {}

    @cached_property
    def units(self) -> pd.DataFrame:
        """The units table indexed by label, with small units last and `exposure_raw` on its natural scale."""
        units = self.get_table("units")
        units = units.assign(
            n_middle=self.tables["units"]["unit"].map(self.metadata.middle_counts).fillna(0),
            exposure_raw=self.to_natural_scale(units["exposure_raw"]),
        )
        return self.labels.sort_rows(units).set_index("unit")

    def get_table(self, name: str, model: str | None = None) -> pd.DataFrame:
        """Return a copy of the table `name` after disclosure control, with only the rows of `model` if given.

        A table that the run did not produce is returned empty.
        """
        if name not in self._table_cache:
            table = self.disclosable_tables.get(name, pd.DataFrame(columns=["model"]))
            self._table_cache[name] = self.anonymize(table, name)
        table = self._table_cache[name]
        return (table if model is None else table[table["model"] == model]).copy()

    def anonymize(self, table: pd.DataFrame, check: str = "") -> pd.DataFrame:
        """Replace ids in `table` with labels and mask small units. `check` is used if there is no `check` column."""
        checks = table["check"] if "check" in table else pd.Series(check, table.index)
        case_kinds = checks.map({name: declaration.case_kind for name, declaration in CHECKS.items()})
        return anonymize_table(table, case_kinds, self.labels)

    def get_response(self, model: str) -> ResponseSpec:
        """Return the response of the declared `model`."""
        return self.config.declared_models[model].response_spec

    def sort_lead_first(self, table: pd.DataFrame) -> pd.DataFrame:
        """Move the lead model's rows of `table` to the top, keeping the order otherwise."""
        return table.sort_values("model", key=lambda models: models != self.lead.get("model"), kind="stable")

    def to_natural_scale(self, exposure: Any) -> Any:
        """Convert `exposure` (a scalar or Series) from log growth to growth. Other exposures are unchanged."""
        return np.expm1(exposure) if self.config.exposure and self.config.exposure.log_growth else exposure

    @property
    def is_growth(self) -> bool:
        """Whether the exposure is population growth."""
        return bool(self.config.exposure and not self.config.exposure.column)

    def format_exposure(self, value: float) -> str:
        """Format a natural-scale `value` with enough digits to resolve half a standard deviation."""
        sd = (self.metadata.exposure_scale or (0, 1))[1]
        return format_to_scale(100 * value, 100 * sd, "+") + "%" if self.is_growth else format_to_scale(value, sd)

    @cached_property
    def skip_reasons(self) -> dict[str, str]:
        """By name of each model and check that did not run."""
        return dict(zip(self.tables["skipped"]["name"], self.tables["skipped"]["reason"], strict=True))

    def was_run(self, name: str) -> bool:
        """Return whether the model or check `name` was not skipped."""
        return name not in self.skip_reasons


def create_report_context(
    study: Study, config: Config, tables: Tables, summary: dict[str, Any], input_checksums: dict[str, str]
) -> ReportContext:
    """Create the context of a finished wave, collecting its metadata from `study` and `input_checksums`."""
    return ReportContext(config, tables, summary, collect_metadata(study, config, input_checksums), study)

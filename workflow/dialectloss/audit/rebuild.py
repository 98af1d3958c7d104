"""A wave's stored results, and the Study and Designs that are rebuilt from them. All files are untrusted."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dialectloss.audit.model_data import ModelDataPaths, build_main_designs
from dialectloss.audit.readers import TableSet, read_tables
from dialectloss.audit.release_config import ReleaseConfig
from dialectloss.audit.releases import Release
from dialectloss.audit.scope import Audience
from dialectloss.audit.totals import MAIN_FIT, CaseKey, read_totals
from dialectloss.config import Config
from dialectloss.config.models import ModelSpec
from dialectloss.config.parse import parse_config
from dialectloss.core.paths import WavePaths
from dialectloss.data.prepare import SIZE_TERMS, prepare_study
from dialectloss.data.study import Study
from dialectloss.data.unit_statistics import compute_mean_and_sd, compute_unit_statistics, has_variation
from dialectloss.io import limits
from dialectloss.model.build import build_design
from dialectloss.model.design import Design
from dialectloss.model.encoding import fit_encoders
from dialectloss.model.validation import validate_models
from dialectloss.report.metadata import METADATA_FILE, ReportMetadata
from dialectloss.results.pseudonyms import UNIT_PREFIX
from dialectloss.storage.migrations.results import StoredResults, migrate_results
from dialectloss.storage.tables import read_table, write_table

COVARIATE_PREFIX, COLUMN_PREFIX = "covariate_", "column_"  # of columns in units.csv
MAX_UNIT_COLUMNS = 500


@dataclass(frozen=True)
class SubmittedWave:
    """A wave's files. `config`, `tables` and `summary` are migrated to the current format; `stored_tables` are not."""

    paths: WavePaths
    release: Release
    config: Config
    tables: TableSet
    summary: dict[str, Any]
    stored_tables: TableSet

    @classmethod
    def load(cls, paths: WavePaths, release: Release) -> Self:
        """Read what `release` wrote under `paths`. Raises InputError for an invalid config, such as a bad formula."""
        settings, tables = parse_config(paths.config.read_bytes()), read_tables(paths)
        summary = json.loads(paths.summary.read_bytes()) if paths.summary.exists() else {}
        results = migrate_results(StoredResults(settings, tables, summary), release.format_version)
        config = ReleaseConfig.from_settings(results.settings, release)
        return cls(paths, release, config, TableSet(paths, results.tables), results.summary, tables)

    @cached_property
    def metadata(self) -> ReportMetadata:
        return ReportMetadata.model_validate_json((self.paths.root / METADATA_FILE).read_bytes())

    @property
    def has_pseudonyms(self) -> bool:
        """Whether the small units have pseudonyms for ids, as in a public bundle since format 3."""
        small_units = self.metadata.small_units if self.release.format_version >= 3 else []
        return bool(small_units) and all(unit.startswith(UNIT_PREFIX) for unit in small_units)

    def drop_later_additions(self, name: str, expected: pd.DataFrame) -> pd.DataFrame | None:
        """Return `expected` without the columns that the table `name` lacks in an earlier format; None if it lacks all.

        A column or table that is present is always compared, whatever format is claimed.
        """
        if not self.release.is_earlier_format:
            return expected
        if name not in self.tables or self.tables[name].empty:
            return None
        return expected[expected.columns.intersection(self.tables[name].dropna(axis=1, how="all").columns)]


@dataclass(frozen=True)
class RebuiltWave:
    """A submitted wave, with the data and models that it describes.

    Attributes
    ----------
    recomputed
        A scratch directory for recomputed files.
    designs
        The models that the submitted data is sufficient for.
    from_raw
        Whether `study` was prepared from the raw files, rather than from tables/units.csv.
    redefined_models
        The models left out of `designs` because a later release builds them differently, each with the reason.
    totals
        The designs in a reviewer's bundle that have people's totals for rows, or are those of counted refits.
    is_masked
        Whether small units' values are withheld, as in a public bundle. No model can then be rebuilt.
    """

    submitted: SubmittedWave
    recomputed: WavePaths
    study: Study
    designs: dict[str, Design]
    from_raw: bool
    redefined_models: dict[str, str]
    totals: dict[CaseKey, Design] = field(default_factory=dict)
    is_masked: bool = False

    def has_rows(self, model: str) -> bool:
        """Return whether `model` can be refitted."""
        return model in self.designs or (MAIN_FIT, model, "") in self.totals

    @property
    def config(self) -> Config:
        return self.submitted.config

    @property
    def tables(self) -> TableSet:
        return self.submitted.tables

    def round_trip_table(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Return `table` with the digits and types that it has after being written to CSV and read back."""
        write_table(table, self.recomputed, name)
        return read_table(self.recomputed, name)


def rebuild_wave(submitted: SubmittedWave, recomputed: WavePaths, audience: Audience | None) -> RebuiltWave:
    """Rebuild the Study and Designs of `submitted`, which was masked for `audience`, or else has its raw files.

    Raises InputError if its data or a model of its own is invalid.
    """
    config, model_rows, from_raw = submitted.config, ModelDataPaths(submitted.paths.root), audience is None
    if audience is Audience.PUBLIC and submitted.has_pseudonyms:
        units = submitted.tables["units"].set_index("unit")
        study = Study(units, units[[]], (), {}, None, "given")
        return RebuiltWave(submitted, recomputed, study, {}, from_raw, {}, is_masked=True)
    study = _prepare_from_raw_files(submitted) if from_raw else _prepare_from_units_table(submitted)
    redefined = {
        name: redefinition.description
        for redefinition in submitted.release.later_redefinitions
        for name, model in config.declared_models.items()
        if model.enabled and redefinition.affects_model and redefinition.affects_model(study, model, config.priors)
    }
    models = {name: model for name, model in config.declared_models.items() if model.enabled and name not in redefined}
    buildable = {name: model for name, model in models.items() if from_raw or model.response_spec.row_level == "unit"}
    validate_models(study, buildable.values(), config.priors)
    designs = build_main_designs(study, config, buildable)
    for name, model in models.items():
        if not from_raw and model.response_spec.row_level == "lineage" and model_rows.get_table_path(name).exists():
            designs[name] = _build_lineage_design(study, config, model, read_table(model_rows, name))
    totals = read_totals(model_rows, config, designs) if audience is Audience.REVIEWER else {}
    totals = {key: design for key, design in totals.items() if key[1] not in redefined}
    return RebuiltWave(submitted, recomputed, study, designs, from_raw, redefined, totals)


def _prepare_from_raw_files(wave: SubmittedWave) -> Study:
    """A map file can make its reader open other files and URLs, so centroids and edges come from the tables."""
    config = wave.config
    study = prepare_study(config.model_copy(update={"boundaries": None}), wave.paths.input, config.formula_columns)
    if not config.boundaries:
        return study
    centroids = wave.tables["units"].set_index("unit")[["x", "y"]].reindex(study.units.index).astype(float)
    edges = study.edges if config.neighbours else _read_edges(wave, study.units.index)
    unfiltered = study.unfiltered and replace(study.unfiltered, edges=edges)
    return replace(study, units=study.units.assign(**centroids), edges=edges, unfiltered=unfiltered)


def _prepare_from_units_table(wave: SubmittedWave) -> Study:
    """Take each unit's loss as given, and recompute growth and the z-scores from the columns that they derive from."""
    config, table = wave.config, wave.tables["units"].set_index("unit").drop(columns="simulated")
    if len(table) > limits.MAX_UNITS or table.shape[1] > MAX_UNIT_COLUMNS or not table.index.is_unique:
        raise ValueError("units.csv has too many rows or columns, or a duplicate unit")
    covariates = table.filter(regex=f"^{COVARIATE_PREFIX}").astype(float)
    covariates.columns = covariates.columns.str.removeprefix(COVARIATE_PREFIX)
    units = table.drop(columns=table.filter(regex=f"^({COVARIATE_PREFIX}|{COLUMN_PREFIX})").columns)
    units = units.assign(district=table["district"].replace("", np.nan))
    exposure_kind = config.exposure.kind if config.exposure and len(units) > 1 else None
    study = compute_unit_statistics(Study(units, covariates, (), {}, exposure_kind, "given"))
    # These columns derive from the answers, which the submission lacks.
    units = study.units.assign(**units[["diversity", "old_rate", "excluded"]])
    included = units[study.units["excluded"] == ""]
    size_terms = [name for name in SIZE_TERMS if has_variation(included[name.removeprefix("log_")].to_numpy(float))]
    has_map = config.boundaries or config.neighbours or units["x"].notna().any()
    # A formula can take the log of a covariate, which needs the covariate's raw mean and sd.
    unit_columns = _read_unit_columns(wave).set_axis(units.index)
    raw = unit_columns[unit_columns.columns.intersection(covariates.columns)]
    standardization = {name: compute_mean_and_sd(raw.loc[included.index, name].to_numpy(float)) for name in raw}
    z_scores = {name: (raw[name] - mean) / sd for name, (mean, sd) in standardization.items()}
    return replace(
        study,
        units=units,
        covariates=covariates.assign(**z_scores),
        standardization=study.standardization | standardization,
        unit_columns=unit_columns,
        size_terms=tuple(size_terms) if exposure_kind and config.adjust_for_sample_size else (),
        edges=_read_edges(wave, units.index) if has_map else None,
    )


def _read_unit_columns(wave: SubmittedWave) -> pd.DataFrame:
    """Read the raw columns that formulas name. A factor's labels stay text even if they look like numbers."""
    path = wave.paths.get_table_path("units")
    text = pd.read_csv(path, encoding="utf-8-sig", dtype=str, keep_default_na=False, na_values=[""])
    columns = {}
    for header, cells in text.filter(regex=f"^{COLUMN_PREFIX}").items():
        name, numbers = str(header).removeprefix(COLUMN_PREFIX), pd.to_numeric(cells, errors="coerce").astype(float)
        is_factor = name in wave.config.factors or numbers.count() < cells.count()
        columns[name] = cells.str.removeprefix("'") if is_factor else numbers
    return pd.DataFrame(columns, text.index)


def _read_edges(wave: SubmittedWave, unit_ids: pd.Index) -> pd.DataFrame:
    edges = wave.tables["neighbours"][["unit_a", "unit_b"]]
    return edges[edges.isin(list(unit_ids)).all(axis=1) & (edges["unit_a"] != edges["unit_b"])].drop_duplicates()


def _build_lineage_design(study: Study, config: Config, model: ModelSpec, rows: pd.DataFrame) -> Design:
    """Take only each lineage's loss from the submitted `rows`, and all other columns from the table of units."""
    submitted_columns = [name for name in ("y", "lineage") if name in rows]
    # The same formula on one placeholder row for each unit yields the unit-level columns.
    placeholder = pd.DataFrame({"lineage": np.resize(["a", "b"], len(study.units))}, study.units.index)
    unit_columns = placeholder if study.unit_columns is None else study.unit_columns.join(placeholder)
    placeholder_study = replace(study, units=study.units.assign(loss=0.5), unit_columns=unit_columns)
    unit_design = build_design(placeholder_study, replace(model, response="loss"), config.priors)
    info = unit_design.design_info
    frame = rows[["unit", *submitted_columns]].merge(unit_design.frame.drop(columns=submitted_columns), on="unit")
    frame = frame[list(dict.fromkeys(["unit", "y", *info.inputs]))].astype({"y": float})
    info = fit_encoders(info.terms, frame, info.standardization, {})
    return replace(unit_design, model=model, design_info=info).replace_rows(frame)

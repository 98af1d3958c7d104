"""Reader for all input files of one wave. No later stage opens them."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dialectloss.config import Config
from dialectloss.core.errors import InputError, ValidationReport, suggest_closest_match
from dialectloss.io import limits
from dialectloss.io.geo.neighbours import read_neighbour_pairs
from dialectloss.io.survey.counts import CountTable, read_counts
from dialectloss.io.survey.responses import ResponseTable, read_responses
from dialectloss.io.survey.units import UnitTable, create_unit_table, read_units
from dialectloss.io.survey.words import WordList, read_words
from dialectloss.io.tabular.read_log import finalize_read_logs
from dialectloss.io.tabular.source import DataSource

if TYPE_CHECKING:
    from dialectloss.io.geo.maps import UnitMap


@dataclass(frozen=True)
class WaveTables:
    """The contents of a wave's files.

    Attributes
    ----------
    word_columns
        The words' predictors, by word id.
    shapes
        The units' geometries, in metres.
    neighbour_pairs
        The listed neighbours as unit indices, of shape (pairs, 2).
    """

    units: UnitTable
    observations: ResponseTable | CountTable | None
    word_columns: pd.DataFrame | None
    shapes: UnitMap | None
    neighbour_pairs: np.ndarray | None


def read_wave(
    config: Config, source: DataSource, report: ValidationReport, columns: Collection[str] = ()
) -> WaveTables:
    """Read the wave that `config` describes from `source`, with those of the further `columns` that any table has.

    Problems are added to `report`. InputError is raised only if not even the units can be read.
    """
    if isinstance(source, Path) and not source.is_dir():
        suggestion = suggest_closest_match(source.name, sorted(sibling.name for sibling in source.parent.glob("*/")))
        remedy = f"Each name under `waves` is a directory in data_raw/. {suggestion}"
        report.add_error(str(source), "There is no such directory.", remedy.strip())
        raise InputError(report.problems)
    units = read_units(config, source, report, columns) if config.units else None
    word_list = read_words(config, source, report, columns) if config.words else None
    observations = _read_observations(config, source, units, word_list, report, columns)
    _check_factors(config, columns, report)
    if config.units is None and observations:
        units = create_unit_table(observations.units)
    if units is None:
        raise InputError(report.problems)
    shapes = _read_shapes(config, source, units, report)
    pairs = read_neighbour_pairs(config.neighbours, source, units.id_index, report) if config.neighbours else None
    finalize_read_logs(report)
    return WaveTables(units, observations, word_list.predictors if word_list else None, shapes, pairs)


def _read_observations(
    config: Config,
    source: DataSource,
    units: UnitTable | None,
    word_list: WordList | None,
    report: ValidationReport,
    columns: Collection[str],
) -> ResponseTable | CountTable | None:
    id_index, year = units.id_index if units else None, config.wave_year
    table: ResponseTable | CountTable | None = None
    if config.responses:
        further_columns = sorted(set(columns).difference(units.columns.columns if units else ()))
        table = read_responses(
            config, config.robustness.subsets, source, id_index, word_list, report, further_columns, year, config.panel
        )
    elif config.counts:
        table = read_counts(config, source, id_index, word_list, report, year, config.panel)
    if table and table.words is not None and len(table.units.ids) * len(table.words) > limits.MAX_UNIT_WORDS:
        message = f"Units times words is past the limit of {limits.MAX_UNIT_WORDS:,}."
        report.add_error(table.units.source, message, limits.REMEDY)
    return table


def _check_factors(config: Config, columns: Collection[str], report: ValidationReport) -> None:
    covariates = [*columns, *config.covariates, *config.respondent_covariates]
    covariates += config.words.predictors if config.words else []
    for name in config.factors:
        if name not in covariates:
            report.add_config_error("factors", f"{name!r} is not a covariate.", "List it under `covariates` too.")


def _read_shapes(config: Config, source: DataSource, units: UnitTable, report: ValidationReport) -> UnitMap | None:
    if not (config.boundaries or (config.units and config.units.longitude)):
        return None
    # Imported lazily, so that a survey with no map does not load geopandas.
    from dialectloss.io.geo.maps import build_point_map, read_boundaries

    if config.boundaries:
        return read_boundaries(config.boundaries, source, units.id_index, report)
    return build_point_map(units.values)

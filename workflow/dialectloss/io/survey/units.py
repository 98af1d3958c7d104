"""Reader for the table of units."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dialectloss.config.survey import SurveyConfig
from dialectloss.core.errors import ValidationReport
from dialectloss.io import limits
from dialectloss.io.census.populations import read_censuses
from dialectloss.io.geo.coordinates import read_degrees
from dialectloss.io.survey.plausibility import check_populations
from dialectloss.io.tabular.cells import parse_number
from dialectloss.io.tabular.columns import (
    IdIndex,
    list_unfiltered_ids,
    read_numbers,
    read_predictor,
    read_whole_numbers,
    validate_ids,
)
from dialectloss.io.tabular.raw_table import RawTable
from dialectloss.io.tabular.source import DataSource
from dialectloss.io.tabular.summary_rows import find_summary_rows, is_summary_label
from dialectloss.io.tabular.table import read_table

NUMERIC_COLUMNS = ["loss", "n_old", "n_young", "start", "end", "exposure_raw", "longitude", "latitude"]


@dataclass(frozen=True)
class UnitTable:
    """The units, sorted by id.

    Attributes
    ----------
    values
        The name, district and NUMERIC_COLUMNS; missing where the config names no column.
    covariates, columns
        The config's `covariates`, and those of the further columns requested that the table or a census has.
    """

    values: pd.DataFrame
    covariates: pd.DataFrame
    columns: pd.DataFrame
    id_index: IdIndex


def create_unit_table(id_index: IdIndex) -> UnitTable:
    """Return a table of the units in `id_index`, of which nothing else is known."""
    ids = pd.Index(id_index.ids, dtype="str", name="unit")
    values = pd.DataFrame(np.nan, ids, NUMERIC_COLUMNS).assign(
        name=ids, district=pd.array([None] * len(ids), dtype="str")
    )
    return UnitTable(values, values[[]], values[[]], id_index)


def read_units(
    survey: SurveyConfig, source: DataSource, report: ValidationReport, columns: Collection[str] = ()
) -> UnitTable | None:
    """Read `survey.units` and its censuses. Those of the further `columns` that they have are read as predictors."""
    config, exposure_columns = survey.units, survey.exposure.columns if survey.exposure else ()
    assert config
    names = [config.id, config.name, config.district, config.longitude, config.latitude, config.n_old, config.n_young]
    names += [
        survey.loss.column,
        *(name for name in (*exposure_columns, *survey.covariates) if name not in survey.census),
    ]
    table = read_table(source, config.file, config, names, report, limits.MAX_UNITS, unit_column=config.id)
    if table is None or not table.require_columns(config.id):
        return None
    table = table.select_rows(validate_ids(table, config.id, "unit"))
    districts = _read_districts(table, config.district)
    _report_summary_rows(table, config.id, config.name, districts)
    ids = pd.Index(table.get_texts(config.id), dtype="str", name="unit")
    id_index = IdIndex(sorted(ids), "unit", config.file, unfiltered_ids=list_unfiltered_ids(table, config.id))
    unit_names = table.get_texts(config.name) if config.name else ids.to_numpy()
    report.unit_names = {
        unit: f"{name} ({unit})" for unit, name in zip(ids, unit_names, strict=True) if name not in ("", unit)
    }

    values = pd.DataFrame(np.nan, index=ids, columns=NUMERIC_COLUMNS)
    values["name"] = pd.array(np.where(unit_names == "", ids, unit_names), dtype="str")
    values["district"] = pd.array(districts, dtype="str")
    # Columns that the table does not hold as plain numbers.
    derived = {name: counts[ids].to_numpy() for name, counts in read_censuses(survey, source, id_index, report).items()}
    for axis, column in (("longitude", config.longitude), ("latitude", config.latitude)):
        if column:
            values[axis] = derived[column] = read_degrees(table, column, axis)
    is_growth = len(exposure_columns) == 2
    exposures = {name: read_numbers(table, name, is_growth) for name in exposure_columns if name not in derived}
    if is_growth and exposures:
        check_populations(table, exposures)
    for target, name in zip(("start", "end") if is_growth else ("exposure_raw",), exposure_columns, strict=False):
        values[target] = (derived | exposures)[name]
    if config.n_old and config.n_young:
        values["n_old"] = read_whole_numbers(table, config.n_old)
        values["n_young"] = read_whole_numbers(table, config.n_young)
    if survey.loss.column:
        values["loss"] = _read_loss(table, survey.loss.column, survey.loss.percent)

    def read_predictors(titles: Iterable[str]) -> pd.DataFrame:
        predictors = {
            name: derived[name] if name in derived else read_predictor(table, name, name in survey.factors)
            for name in titles
        }
        return pd.DataFrame(predictors, index=ids).loc[id_index.ids]

    further_columns = sorted(name for name in columns if name in derived or table.find_columns(name))
    return UnitTable(
        values.loc[id_index.ids], read_predictors(survey.covariates), read_predictors(further_columns), id_index
    )


def _read_districts(table: RawTable, name: str | None) -> np.ndarray:
    """Return each unit's district from the column `name`, or None. Districts written once for a block are reported."""
    if name is None or not table.require_columns(name):
        return np.full(len(table), None)
    districts = table.get_labels(name)
    labels, is_empty = pd.Series(districts).dropna(), table.get_texts(name) == ""
    if 2 * len(labels) < len(table) or (labels.is_unique and is_empty.any()):
        remedy = "Write the district in every row, and not only in the first of each."
        table.add_error(f"{len(table) - len(labels):,} of {len(table):,} units have no district.", remedy, column=name)
    return districts


def _report_summary_rows(table: RawTable, id_column: str, name_column: str | None, districts: np.ndarray) -> None:
    """Report the rows whose numbers, in any columns, are the sums or means of the other rows."""
    id_indices = table.find_columns(id_column)
    numbers = np.array([parse_number(text, table.file_format.decimal or ".") for text in table.texts], float)
    is_summary = find_summary_rows(np.delete(numbers[table.codes], id_indices, axis=1), districts)
    if name_column:
        is_summary |= table.parse_column(name_column, is_summary_label, False, bool)
    message = "{} is a summary row, with the totals or means of other units."
    table.add_row_errors(is_summary, id_column, message, "Remove the row, or leave it out by `where`.")


def _read_loss(table: RawTable, name: str, is_percent: bool) -> np.ndarray:
    loss = read_numbers(table, name)
    if is_percent and not any(text.endswith("%") for text in table.list_values(name)):
        if np.nanmax(np.abs(loss), initial=0) <= 1:
            remedy = "Remove `loss.percent`. A workbook's cell that shows 35% already holds 0.35."
            table.add_error("Every loss is at most 1, so these are shares and not per cent.", remedy, column=name)
        loss = loss / 100
    message = "A loss of {} is above 1, the loss of everything. Is it per cent?"
    remedy = "A loss is a share of at most 1. If the column is in per cent, set `loss: {percent: true}` beside it."
    table.add_row_errors(loss > 1 + 1e-9, name, message, remedy)
    return loss

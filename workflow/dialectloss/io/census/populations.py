"""A population for each unit, summed from the census's small areas."""

from itertools import combinations

import numpy as np
import pandas as pd

from dialectloss.config.geography import CensusConfig
from dialectloss.config.survey import SurveyConfig
from dialectloss.core.errors import ValidationReport, format_list
from dialectloss.io.census.area_changes import check_area_changes
from dialectloss.io.census.areas import list_parent_codes, read_areas
from dialectloss.io.census.suppression import resolve_suppressed_counts
from dialectloss.io.census.table import read_census_table
from dialectloss.io.census.year import CensusYear
from dialectloss.io.tabular.columns import IdIndex
from dialectloss.io.tabular.source import DataSource


def read_censuses(
    survey: SurveyConfig, source: DataSource, units: IdIndex, report: ValidationReport
) -> dict[str, pd.Series]:
    """Return the population of each of `units` in each census of `survey`. Only the listed areas are summed."""
    map_areas = survey.boundaries.areas if survey.boundaries else None
    specs = {name: spec.model_copy(update={"areas": spec.areas or map_areas}) for name, spec in survey.census.items()}
    years = [year for name, spec in specs.items() if (year := _read_year(name, spec, source, units, report))]
    for first, second in combinations(years, 2):
        check_area_changes(first, second, specs[first.name].areas == specs[second.name].areas, report)
    populations = {year.name: _sum_populations(year, report) for year in years}
    return {name: pd.Series(populations.get(name, {}), dtype=float).reindex(units.ids) for name in specs}


def _read_year(
    name: str, spec: CensusConfig, source: DataSource, units: IdIndex, report: ValidationReport
) -> CensusYear | None:
    area_table = read_areas(spec.areas, source, units, report)
    tables = [read_census_table(file, spec, source, report) for file in spec.files]
    if area_table is None or None in tables:
        return None
    areas = [area for table in tables for area in table or []]
    indices = area_table.find_indices([area.raw_code for area in areas])
    for index in np.flatnonzero((indices >= 0) & pd.Index(indices).duplicated())[:5]:
        area = areas[index]
        report.add_error(area.file, f"The area {area.raw_code} is there twice.", "Keep one of its rows.", area.row)
    unit_by_code = {
        area.code: area_table.units[index] for area, index in zip(areas, indices, strict=True) if index >= 0
    }
    year = CensusYear(name, area_table.code_index.source, {area.code: area for area in areas}, unit_by_code)
    if subtotals := sorted(unit_by_code.keys() & {code for child in unit_by_code for code in list_parent_codes(child)}):
        message = (
            f"These areas are subtotals of others that are listed too, and would count twice: {format_list(subtotals)}."
        )
        report.add_error(year.area_file, message, "List either the subtotal or its parts.")
    if absent := sorted(set(range(len(area_table.units))) - set(indices)):
        absent_codes = format_list(area_table.code_index.ids[index] for index in absent)
        message = f"These areas are not in {format_list(spec.files)}: {absent_codes}."
        remedy = f"Codes change between censuses. Give `census.{name}.areas` a table with that year's codes."
        report.add_error(year.area_file, message, remedy)
    return year


def _sum_populations(year: CensusYear, report: ValidationReport) -> dict[str, float]:
    """Sum by unit, skipping suppressed cells, which other rows include. Any other missing value gives NaN."""
    sums = resolve_suppressed_counts(year, report)
    for code, unit in year.unit_by_code.items():
        if not year.areas[code].is_suppressed:
            sums[unit] = sums.get(unit, 0) + year.areas[code].population
    # A unit with a suppressed cell and a sum of zero has an unknown population.
    suppressed_units = {year.find_unit(code) for code, area in year.areas.items() if area.is_suppressed}
    return {unit: population for unit, population in sums.items() if population or unit not in suppressed_units}

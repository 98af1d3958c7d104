"""Row filters: each table's `where`, and the subsets of respondents that are refitted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dialectloss.config.values import Range, RowFilter
from dialectloss.core.errors import suggest_closest_match
from dialectloss.io.tabular.ages import is_age_column, read_bands
from dialectloss.io.tabular.cells import BOOLEANS, normalize_label
from dialectloss.io.tabular.columns import read_numbers
from dialectloss.io.tabular.raw_table import RawTable

RESERVED_COLUMNS = ("unit", "generation", "birth_year", "age_from", "age_to", "household")


def get_attribute_name(column: str) -> str:
    """Return the name under which the respondents' frame keeps the filter column `column`."""
    return f"{column} (as given)" if column in RESERVED_COLUMNS else column


def match_selection(values: pd.Series, selection: Range | list[str]) -> np.ndarray:
    """Return a mask of the `values` that are in the range or among the labels `selection`.

    The ways of writing yes match one another, and so do those of no. Two single characters never do, because T and Y
    may be the codes of two schools.
    """
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if isinstance(selection, Range):
        numbers = pd.to_numeric(pd.Series(list(distinct), dtype=object), errors="coerce")
        return numbers.between(*selection.bounds).to_numpy()[codes]
    keys = set(map(normalize_label, selection))
    for key in keys & BOOLEANS.keys():
        keys |= {synonym for synonym, value in BOOLEANS.items() if value == BOOLEANS[key] and len(key + synonym) > 2}
    return np.array([normalize_label("" if pd.isna(value) else str(value)) in keys for value in distinct], bool)[codes]


def match_conditions(respondents: pd.DataFrame, where: RowFilter) -> np.ndarray:
    """Return a mask of the `respondents` who meet every condition in `where`."""
    mask = np.ones(len(respondents), bool)
    for name, selection in where.items():
        column = get_attribute_name(name) if get_attribute_name(name) in respondents else name
        mask &= match_selection(respondents[column], selection)
    return mask


def read_range_values(table: RawTable, name: str, birth_year_column: str | None) -> np.ndarray:
    """Return the column `name` as the numbers to which a range applies."""
    is_age = name == birth_year_column or is_age_column(table, name)
    return read_bands(table, name)[:, 0] if is_age else read_numbers(table, name)


def check_labels(table: RawTable, config_key: str, where: RowFilter) -> None:
    """Report each label of `where`, the filter under `config_key`, that no row of `table` has."""
    for name, selection in where.items():
        if not table.require_columns(name) or isinstance(selection, Range):
            continue
        texts = table.factorize_column(name)[0]
        values = [*texts, *[""] * any(map(table.is_missing, texts))]
        keys = set(map(normalize_label, values))
        for label in selection:
            if normalize_label(label) not in keys and not match_selection(pd.Series(values), [label]).any():
                message = f"No row of {table.file} has the value {label!r}."
                table.report.add_config_error(
                    f"{config_key}.{name}", message, suggest_closest_match(label, sorted(texts))
                )


def filter_rows(table: RawTable, where: RowFilter, config_key: str, birth_year_column: str | None) -> RawTable:
    """Return the rows of `table` that pass `where`, the filter under `config_key`.

    Labels are applied before ranges, so that numbers are parsed only in the rows that the labels keep.
    """
    check_labels(table, config_key, where)
    original = table
    for name, selection in sorted(where.items(), key=lambda item: isinstance(item[1], Range)):
        if not table.require_columns(name):
            continue
        if isinstance(selection, Range):
            mask = match_selection(pd.Series(read_range_values(table, name, birth_year_column)), selection)
        else:
            texts, codes = table.factorize_column(name)
            mask = match_selection(pd.Series(texts, dtype=object), selection)
            mask = (mask | np.array(["" in selection and table.is_missing(text) for text in texts], bool))[codes]
        if len(table) and not mask.any():
            message = f"No row of {table.file} meets this condition along with the others."
            table.report.add_config_error(f"{config_key}.{name}", message, "Change it, or remove it.")
        table = table.drop_rows(~mask, f"{name} does not pass `where`")
    return table if table is original else replace(table, unfiltered=original.unfiltered or original)

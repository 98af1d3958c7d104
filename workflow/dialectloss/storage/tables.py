"""Tables as CSV files that a spreadsheet opens safely, and summary.json."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dialectloss.core.atomic import write_atomically
from dialectloss.core.paths import WavePaths
from dialectloss.results.schemas import TABLE_SCHEMAS, get_text_columns

# Matches the start of text that a spreadsheet would evaluate, or that starts with the escape character itself.
FORMULA_PREFIX = r"^(?=[=+\-@\t\r'])"


def serialize_table(table: pd.DataFrame) -> bytes:
    """Encode `table` as CSV. Text that looks like a formula gets a leading apostrophe, which `read_table` removes."""
    table = table.infer_objects()
    with np.errstate(invalid="ignore"):  # raised when an infinite odds ratio is tried as an integer
        table = table.astype(table.convert_dtypes().select_dtypes(["integer", "boolean"]).dtypes)
    text = {column: table[column].str.replace(FORMULA_PREFIX, "'", regex=True) for column in table.select_dtypes("str")}
    table = table.assign(**text)
    table.columns = table.columns.str.replace(FORMULA_PREFIX, "'", regex=True)
    return table.to_csv(index=False, float_format="%.10g", lineterminator="\n").encode("utf-8-sig")


def serialize_tables(paths: WavePaths, tables: Mapping[str, pd.DataFrame]) -> dict[Path, bytes]:
    """Return the CSV content of each of `tables`, by its path under `paths`."""
    return {paths.get_table_path(name): serialize_table(table) for name, table in tables.items()}


def serialize_summary(summary: Mapping[str, Any]) -> bytes:
    return json.dumps(summary, ensure_ascii=False, indent=2, allow_nan=False).encode()


def write_table(table: pd.DataFrame, paths: WavePaths, name: str) -> None:
    """Write `table` in a temporary results directory. A real one is written through its ArtifactStore."""
    with write_atomically(paths.get_table_path(name)) as temporary_path:
        temporary_path.write_bytes(serialize_table(table))


def read_table(paths: WavePaths, name: str) -> pd.DataFrame:
    """Read the table `name`. An empty cell is "" in a text column, and NaN in any other."""
    read_csv = partial(pd.read_csv, paths.get_table_path(name), encoding="utf-8-sig")
    columns = list(read_csv(nrows=0))
    text_columns = _select_text_columns(name, columns)
    table = read_csv(
        converters=dict.fromkeys(text_columns, lambda cell: cell.removeprefix("'")),
        keep_default_na=False,
        na_values={column: [""] for column in columns if column not in text_columns},
    )
    return table.astype(dict.fromkeys(text_columns, str))


def _select_text_columns(table_name: str, columns: list[str]) -> list[str]:
    """A column that its table's schema does not declare, as in format 1, is text if it is text in another schema."""
    declared = TABLE_SCHEMAS[table_name].column_names if table_name in TABLE_SCHEMAS else []
    text_anywhere = {column for name in TABLE_SCHEMAS for column in get_text_columns(name)}
    return [
        column
        for column in columns
        if column in (get_text_columns(table_name) if column in declared else text_anywhere)
    ]

"""Readers for pandas data frames and for the files of SPSS, Stata and R."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dialectloss.config.values import TableFormat
from dialectloss.io import limits
from dialectloss.io.tabular.cells import MISSING_CELL, ParseError
from dialectloss.io.tabular.sheet import PREVIEW_ROW_COUNT, Row, Sheet, format_cell

LABELLED_FORMATS = {".sav": "SPSS", ".zsav": "SPSS", ".dta": "Stata"}
R_SUFFIXES = (".rds", ".rdata", ".rda")


def convert_frame(frame: pd.DataFrame, file_format: TableFormat, name: str | None = None) -> Sheet:
    """Convert `frame` to a sheet called `name`. Its index becomes a column, unless it only numbers the rows."""
    index = frame.index.to_frame(index=False)
    if not any(frame.index.names) and pd.api.types.is_integer_dtype(frame.index):
        index = index.iloc[:, :0]
    index_names = [title or "" for title in frame.index.names[: index.shape[1]]]
    levels = [[*index_names, *frame.columns.get_level_values(level)] for level in range(frame.columns.nlevels)]
    # "Unnamed: 3" is the name that pandas gives to a column with none.
    header = [
        ["" if str(title).startswith("Unnamed: ") else format_cell(title, ".") for title in row] for row in levels
    ]
    columns = [_format_column(values, file_format, {}) for _, values in chain(index.items(), frame.items())]
    return _build_sheet(header, columns, f"data frame {name}" if name else "a data frame", name)


def read_labelled_sheet(path: Path, file_format: TableFormat) -> Sheet:
    """Read the SPSS or Stata file `path`, with its value labels, column labels and declared missing values."""
    import pyreadstat

    program = LABELLED_FORMATS[path.suffix.lower()]
    read_file: Any = pyreadstat.read_dta if program == "Stata" else pyreadstat.read_sav
    try:
        metadata = read_file(path, metadataonly=True, encoding=file_format.encoding)[1]
        if (metadata.number_rows or 0) * metadata.number_columns > limits.MAX_LONG_CELLS:
            raise ParseError(f"The table is past the limit of {limits.MAX_ANSWERS:,} answers.", limits.REMEDY)
        frame, metadata = read_file(path, user_missing=True, encoding=file_format.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        remedy = f"Save it again from {program}, or give its `encoding` in the config."
        raise ParseError(f"This cannot be opened as a file of {program} ({error}).", remedy) from error
    columns = []
    for name, values in frame.items():
        labels = dict(metadata.variable_value_labels.get(name, {})) if file_format.value_labels else {}
        labels |= dict.fromkeys(metadata.missing_user_values.get(name, ()), MISSING_CELL)
        for bounds in metadata.missing_ranges.get(name, ()):
            labels |= dict.fromkeys(values[values.between(bounds["lo"], bounds["hi"])].unique(), MISSING_CELL)
        columns.append(_format_column(values, file_format, labels))
    column_labels = [label or "" for label in metadata.column_labels]
    return _build_sheet([list(frame.columns)], columns, program, None, column_labels)


def read_r_sheets(path: Path, file_format: TableFormat) -> list[Sheet]:
    """Read the data frame in the .rds file `path`, or each data frame in an .RData file."""
    import rdata

    def convert_labelled(values: np.ndarray, attributes: Mapping[str, Any]) -> np.ndarray:
        labels = {}
        if file_format.value_labels and hasattr(attributes.get("labels"), "to_series"):
            labels = {code: label for label, code in attributes["labels"].to_series().items()}
        labels |= dict.fromkeys(attributes.get("na_values", ()), MISSING_CELL)
        return np.array(_format_column(pd.Series(values), file_format, labels))

    def convert_times(seconds: np.ndarray, attributes: Mapping[str, Any]) -> Any:
        times = pd.to_datetime(np.ma.filled(seconds.astype(float), np.nan), unit="s", utc=True)
        return times.tz_convert(str(attributes.get("tzone", [""])[0]) or "UTC").array

    constructors = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: convert_times(days.astype(float) * 86400, {}),
        "POSIXct": convert_times,
        "haven_labelled": convert_labelled,
    }
    try:
        # The library warns of each class that it reads as its base class, such as a tibble.
        with warnings.catch_warnings(action="ignore"):
            parsed = rdata.parser.parse_file(path)
            encoding = file_format.encoding or parsed.extra.encoding or "utf-8"
            content = rdata.conversion.convert(parsed, constructors, default_encoding=encoding)
    except Exception as error:  # the library has no exception type of its own
        remedy = "Save the data frame again with saveRDS(), or as CSV with write.csv()."
        raise ParseError(f"This cannot be opened as a file of R ({error}).", remedy) from error
    objects = content if isinstance(content, dict) else {"": content}
    frames = {str(name): value for name, value in objects.items() if isinstance(value, pd.DataFrame)}
    if not frames:
        raise ParseError("This file of R holds no data frame.", "Convert it with as.data.frame(), or save it as CSV.")
    return [convert_frame(frame, file_format, name or None) for name, frame in frames.items()]


def _format_column(values: pd.Series, file_format: TableFormat, labels: Mapping[Any, str]) -> list[str]:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # cells that hold lists are not hashable
        codes, distinct = pd.factorize(values.map(str, na_action="ignore"))
    texts = [labels.get(value) or format_cell(value, file_format.decimal) for value in distinct.tolist()]
    return np.array([*texts, ""], object)[codes].tolist()


def _build_sheet(
    header: list[Row], columns: list[list[str]], description: str, name: str | None, column_labels: Sequence[str] = ()
) -> Sheet:
    def iter_rows() -> Iterator[Row]:
        return chain(header, map(list, zip(*columns, strict=True)))

    preview = list(islice(iter_rows(), PREVIEW_ROW_COUNT))
    return Sheet(preview, iter_rows(), description, name, column_labels=column_labels)

"""Typed access to a table's columns: numbers, predictors and ids."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from dialectloss.core.errors import suggest_closest_match
from dialectloss.io.tabular.cells import (
    ParseError,
    infer_decimal_marks,
    is_number,
    normalize_label,
    normalize_spelling,
    parse_number,
)
from dialectloss.io.tabular.raw_table import RawTable
from dialectloss.io.tabular.summary_rows import is_summary_label

MISSING_VALUE_REMEDY = "If it means that there is no value, empty the cell or list it under this table's `missing`."
SINGLE_UNIT_ID = "all"
MAX_SUGGESTIONS = 20


def _infer_decimal_mark(table: RawTable, texts: list[str], is_count: bool) -> str | None:
    """Return the decimal mark of a column with `texts`, or None if 1,234 and 1.234 are ambiguous there."""
    if table.file_format.decimal:
        return table.file_format.decimal
    marks = infer_decimal_marks(texts)
    if not marks and is_count:
        # In a count, 1,234 is over a thousand. 1.234 may be that too, or a number of thousands.
        if not any("." in text for text in texts):
            return "."
        return "," if table.delimiter == ";" and infer_decimal_marks(table.texts.tolist()) != {"."} else None
    if not marks and table.delimiter in (";", "\t") and any("," in text or "." in text for text in texts):
        marks = infer_decimal_marks(table.texts.tolist())
        if not marks and table.delimiter == ";":
            return None
    return None if len(marks) > 1 else next(iter(marks), ".")


def read_numbers(table: RawTable, name: str, is_count: bool = False) -> np.ndarray:
    """Return the column `name` as floats, with NaN where it is missing. If `is_count`, negatives are errors."""
    texts = table.list_values(name)
    decimal = _infer_decimal_mark(table, texts, is_count)
    has_percentages = any(text.endswith("%") for text in texts)

    def parse_cell(text: str) -> float:
        if table.is_missing(text):
            return np.nan
        values = {parse_number(text, mark) for mark in decimal or ".,"}
        if len(values) > 1:
            remedy = 'Set `decimal: "."` or `decimal: ","` for this table in the config, and use one mark throughout.'
            raise ParseError(f"In {text!r}, the mark could be a decimal mark or separate thousands.", remedy)
        if (value := values.pop()) is None:
            raise ParseError(f"{text!r} is not a number.", f"Write the number alone. {MISSING_VALUE_REMEDY}")
        if has_percentages and value and not text.endswith("%"):
            raise ParseError(f"{text!r} has no % sign, but others here do.", "Write the whole column one way.")
        if is_count and (value < 0 or text.endswith("%")):
            raise ParseError(f"{text!r} cannot be a number of people.", f"Correct it. {MISSING_VALUE_REMEDY}")
        return value

    return table.parse_column(name, parse_cell, np.nan, float)


def read_whole_numbers(table: RawTable, name: str) -> np.ndarray:
    """Return the counts in the column `name` as floats, with NaN where they are missing or invalid."""
    values = read_numbers(table, name, is_count=True)
    is_invalid = (values % 1 > 0) | (values > 2e9)
    table.add_row_errors(is_invalid, name, "{} is not a count of people.", "Give whole numbers, not shares or weights.")
    return np.where(is_invalid, np.nan, values)


def read_predictor(table: RawTable, name: str, is_factor: bool) -> np.ndarray:
    """Return the column `name` as labels if `is_factor` or if no cell is a number, and otherwise as floats."""
    is_numeric = [is_number(text) for text in table.list_values(name)]
    # Amounts with a unit or a currency sign would otherwise become a factor with a level for each row.
    is_mostly_distinct = len(is_numeric) > max(len(table) // 2, 5)
    if is_factor or (is_numeric and not any(is_numeric) and not is_mostly_distinct):
        return table.get_labels(name)
    problem_count = len(table.report.problems)
    values = read_numbers(table, name)
    if len(table.report.problems) > problem_count and not all(is_numeric):
        table.add_error(
            "This covariate is read as numbers.", "If it holds categories, list it in `factors`.", None, name
        )
    return values


def validate_ids(
    table: RawTable, name: str, entity: str, remedy: str = "Give each its own row and id.", keep_zeros: bool = True
) -> np.ndarray:
    """Return a mask of the rows with a valid id in the column `name`, and report the others.

    `entity` is what an id identifies, and `remedy` is for duplicates. With `keep_zeros`, 007 and 7 are two ids.
    """
    texts = pd.Series(table.get_texts(name), dtype=object)
    keys = texts.map(lambda text: normalize_spelling(text).casefold() if keep_zeros else normalize_label(text))
    is_empty, is_summary = (texts == "").to_numpy(), texts.map(is_summary_label).to_numpy(bool)
    is_duplicate = keys.duplicated().to_numpy() & ~is_empty
    table.add_row_errors(is_empty, name, f"The {entity} has no id.", "Fill it in, or remove the row.")
    table.add_row_errors(is_summary, name, f"{{}} is a summary row, not a {entity}.", "Remove the row.")
    table.add_row_errors(is_duplicate, name, f"Duplicate {entity}: {{}} is also in an earlier row.", remedy)
    return ~(is_empty | is_summary | is_duplicate)


class IdIndex:
    """Finds an id as another table spells it: exactly, or else by its normalized key if that is unique.

    Parameters
    ----------
    entity, source
        What an id identifies, and the table that defines the ids, for messages.
    key
        The comparison key.
    unfiltered_ids
        The ids before `where` was applied. A reference to one that it dropped is skipped, and is not an error.
    """

    def __init__(
        self,
        ids: Iterable[str],
        entity: str,
        source: str,
        key: Callable[[str], str] = normalize_label,
        unfiltered_ids: Iterable[str] = (),
    ) -> None:
        self.ids, self.entity, self.source, self._key = list(ids), entity, source, key
        self._by_id = dict.fromkeys(unfiltered_ids, -1) | {name: index for index, name in enumerate(self.ids)}
        self._by_key: dict[str, int | None] = {}
        for name, index in self._by_id.items():
            self._by_key[key(name)] = None if key(name) in self._by_key else index
        self._suggestion_count = 0

    def _look_up(self, text: str) -> int | None:
        """Return the index of `text`, -1 if `where` dropped it, or None if it is unknown or ambiguous."""
        return self._by_id[text] if text in self._by_id else self._by_key.get(self._key(text))

    def find_index(self, text: str) -> int:
        """Return the index of the id `text`, or -1."""
        return -1 if (index := self._look_up(text)) is None else index

    def is_excluded(self, text: str) -> bool:
        """Return whether `text` is an id that `where` dropped."""
        return self._look_up(text) == -1

    def require_index(self, text: str) -> int:
        """Return the index of the id `text`, or -1 if `where` dropped it. Raise ParseError if it is unknown."""
        if not text:
            raise ParseError(f"The {self.entity} is empty.", "Fill it in on every row, or remove the row.")
        if (index := self._look_up(text)) is None:
            # Only the first errors are shown, and each search for a near match reads every id.
            self._suggestion_count += 1
            suggestion = suggest_closest_match(text, self.ids) if self._suggestion_count < MAX_SUGGESTIONS else ""
            remedy = f"{suggestion} Correct it, or add it there.".strip()
            raise ParseError(f"The {self.entity} {text!r} is not in {self.source}.", remedy)
        return index

    def log_excluded_rows(self, table: RawTable, name: str) -> np.ndarray:
        """Record the rows of `table` whose id in the column `name` was dropped by `where`, and return their mask."""
        mask = table.parse_column(name, lambda text: bool(text) and self.is_excluded(text), False, bool)
        if mask.any():
            table.log_skipped_rows(mask, f"the {self.entity} is left out of {self.source} by `where`")
        return mask

    def read_indices(self, table: RawTable, name: str) -> np.ndarray:
        """Return each row's index for the id in the column `name`; -1 if it is unknown (reported) or excluded."""
        indices = table.parse_column(name, self.require_index, -1, np.int32)
        if (indices < 0).any():
            self.log_excluded_rows(table, name)
        return indices


def list_unfiltered_ids(table: RawTable, name: str) -> list[str]:
    """Return the ids in the column `name` before `where` dropped any rows of `table`, or [] if it dropped none."""
    return [] if table.unfiltered is None else table.unfiltered.factorize_column(name)[0]


def read_unit_indices(table: RawTable, name: str | None, units: IdIndex | None) -> tuple[np.ndarray, IdIndex]:
    """Return each row's unit index, and the units: `units`, else those in the column `name`, else a single one."""
    if name is None:
        return np.zeros(len(table), np.int32), IdIndex([SINGLE_UNIT_ID], "unit", table.file)
    units = units or IdIndex(sorted(label for label in pd.unique(table.get_labels(name)) if label), "unit", table.file)
    return units.read_indices(table, name), units

"""A table of cleaned text, dictionary-encoded so that each distinct text is parsed once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd

from dialectloss.config.values import TableFormat, split_key_columns
from dialectloss.core.errors import Problem, ValidationReport, suggest_closest_match
from dialectloss.io.tabular.cells import (
    ABSENT_CELL,
    MISSING_CELL,
    UNCOMPUTED_FORMULA,
    ParseError,
    clean_text,
    normalize_header,
    normalize_label,
    parse_number,
)
from dialectloss.io.tabular.read_log import ReadLog
from dialectloss.io.tabular.sheet import format_column_letters

MAX_REPORTED_ERRORS = 5
DITTO_MARKS = ["〃", "同上", '"', "”", "ditto"]


@dataclass(frozen=True)
class RawTable:
    """A table as its file has it. An absent column is reported once and then reads as empty.

    Attributes
    ----------
    header, aliases
        Each column's title, and its other names.
    texts
        The distinct texts of the table.
    codes
        Each cell's index into `texts`, of shape (rows, columns).
    row_numbers
        Each row's 1-based number in its file; its column number if `is_transposed`.
    log
        Records each column that is read, and each row that is dropped.
    origins
        Each row's file and sheet, if the table has several parts.
    possible_label_row
        The number of a first row that may be a second header.
    unfiltered
        The table before `where` was applied, if that dropped any row.
    """

    file: str
    file_format: TableFormat
    header: list[str]
    aliases: list[tuple[str, ...]]
    texts: np.ndarray
    codes: np.ndarray
    row_numbers: np.ndarray
    report: ValidationReport
    log: ReadLog
    sheet_name: str | None = None
    delimiter: str | None = None
    detected_encoding: str | None = None
    is_transposed: bool = False
    origins: np.ndarray | None = None
    possible_label_row: int | None = None
    unfiltered: RawTable | None = None

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def _column_index(self) -> dict[tuple[int, str], list[int]]:
        """Column indices by (priority, name). The priorities are title, normalized title, alias, normalized alias."""
        index: dict[tuple[int, str], list[int]] = {}
        for column, (title, aliases) in enumerate(zip(self.header, self.aliases, strict=True)):
            keys = {(0, title), (1, normalize_header(title))}
            keys |= {key for alias in aliases for key in ((2, alias), (3, normalize_header(alias)))}
            for key in keys:
                index.setdefault(key, []).append(column)
        return index

    @cached_property
    def _missing_keys(self) -> set[str | float]:
        keys = {normalize_label(marker) for marker in ("", MISSING_CELL, ABSENT_CELL, *self.file_format.missing)}
        return {*keys, *(value for key in keys if (value := parse_number(key)) is not None)}

    def is_missing(self, text: str) -> bool:
        """Return whether `text` is empty, declared missing by its file, or equal to a code listed under `missing`."""
        key = normalize_label(text)
        return key in self._missing_keys or (not key.isalnum() and parse_number(key) in self._missing_keys)

    def find_columns(self, name: str) -> list[int]:
        """Return the indices of the columns that match `name` most closely."""
        keys = enumerate([clean_text(name), normalize_header(name)] * 2)
        return next((self._column_index[key] for key in keys if key in self._column_index), [])

    def require_column(self, name: str) -> int | None:
        """Return the index of the column `name`. If there is not exactly one, report that and return None."""
        indices = self.find_columns(name)
        if not indices and len(split_key_columns(name)) == 1:
            remedy = f"{suggest_closest_match(name, self.header)} The name in the config must be the one in the header."
            self.add_error("There is no such column.", remedy.strip(), column=name)
        elif len(indices) > 1:
            self.add_error(f"{len(indices)} columns have this name.", "Rename or remove all but one.", column=name)
        return indices[0] if len(indices) == 1 else None

    def require_columns(self, *names: str) -> bool:
        """Return whether each of `names` is exactly one column, and report those that are not."""
        return None not in [self.require_column(name) for name in names]

    def _find_key_columns(self, names: Iterable[str]) -> set[int]:
        return {i for name in names for part in {name, *split_key_columns(name)} for i in self.find_columns(part)}

    def list_other_columns(self, names: Iterable[str]) -> list[str]:
        """Return the titles of the columns that `names` do not refer to."""
        excluded = self._find_key_columns(names)
        return [title for index, title in enumerate(self.header) if title and index not in excluded]

    def log_skipped_columns(self, names: Iterable[str], reason: str) -> None:
        """Record `reason` for those of the columns `names` that are never read and have no reason yet."""
        for index in self._find_key_columns(names):
            self.log.column_reasons.setdefault(index, reason)

    def log_skipped_rows(self, mask: np.ndarray, reason: str) -> None:
        """Record that the rows where `mask` is true are not used, for `reason`."""
        numbers = self.row_numbers[mask]
        parts = [self.file] if self.origins is None else self.origins[mask]
        for part, part_numbers in pd.Series(numbers).groupby(np.broadcast_to(np.array(parts, object), len(numbers))):
            self.log.add_skipped_rows(str(part), part_numbers.tolist(), reason, self.is_transposed)

    def drop_rows(self, mask: np.ndarray, reason: str) -> Self:
        """Return the table without the rows where `mask` is true, which are recorded with `reason`."""
        if mask.any():
            self.log_skipped_rows(mask, reason)
        return self.select_rows(~mask)

    def select_rows(self, mask: np.ndarray) -> Self:
        """Return the rows where `mask` is true. To discard the others without an error, use `drop_rows`."""
        return self if mask.all() else self.take_rows(np.flatnonzero(mask))

    def take_rows(self, indices: np.ndarray) -> Self:
        """Return the rows at `indices`."""
        origins = None if self.origins is None else self.origins[indices]
        return replace(self, codes=self.codes[indices], row_numbers=self.row_numbers[indices], origins=origins)

    def append_column(self, name: str, texts: list[str], codes: np.ndarray) -> Self:
        """Return the table with a further column `name`, whose cells are `texts[codes]`."""
        new_codes, all_texts = pd.factorize(np.concatenate([self.texts, np.array(texts, object)]))
        grid = np.column_stack([self.codes, new_codes[len(self.texts) :].astype(np.int32)[codes]])
        header = [*self.header, clean_text(name)]
        return replace(self, header=header, aliases=[*self.aliases, ()], texts=all_texts, codes=grid)

    def append_composite_key(self, name: str) -> Self:
        """Return the table with the composite key `name`: its columns joined by hyphens, or "" if any is empty."""
        ids, codes = [""], np.zeros(len(self), np.int64)
        for position, column in enumerate(split_key_columns(name)):
            texts, column_codes = self.factorize_column(column)
            codes, pair_codes = pd.factorize(codes * len(texts) + column_codes)
            pairs = [(ids[code // len(texts)], texts[code % len(texts)]) for code in pair_codes]
            ids = [last if not position else f"{first}-{last}" if first and last else "" for first, last in pairs]
        return self.append_column(name, ids, codes)

    def factorize_column(self, name: str) -> tuple[list[str], np.ndarray]:
        """Return the distinct texts of the column `name`, and each row's index into them."""
        index = self.require_column(name)
        if index is None:
            return [""], np.zeros(len(self), int)
        self.log.used_columns |= self._find_key_columns([name])
        codes, text_indices = pd.factorize(self.codes[:, index])
        texts = self.texts[text_indices].tolist()
        if UNCOMPUTED_FORMULA in texts:
            code = texts.index(UNCOMPUTED_FORMULA)
            message = "The cell is a formula with no saved value, as when a program wrote the workbook."
            remedy = "Open the workbook in a spreadsheet and save it."
            self._add_cell_error(int(np.argmax(codes == code)), name, message, remedy)
            texts[code] = ABSENT_CELL
        return texts, codes

    def get_texts(self, name: str) -> np.ndarray:
        """Return each row's text in the column `name`."""
        texts, codes = self.factorize_column(name)
        return np.array(texts, object)[codes]

    def list_values(self, name: str) -> list[str]:
        """Return the distinct texts of the column `name` that are not missing."""
        return [text for text in self.factorize_column(name)[0] if not self.is_missing(text)]

    def get_labels(self, name: str) -> np.ndarray:
        """Return each row's label in the column `name`, in its most frequent spelling, or None if it is missing."""
        texts, codes = self.factorize_column(name)
        keys = [normalize_label(text) for text in texts]
        is_ditto = np.isin(keys, DITTO_MARKS)[codes]
        self.add_row_errors(is_ditto, name, "{} is a ditto mark.", "Write the label itself in every row.")
        by_frequency = sorted(zip(-np.bincount(codes, minlength=len(texts)), texts, keys, strict=True), reverse=True)
        spellings = {key: None if self.is_missing(text) else text for _, text, key in by_frequency}
        return np.array([spellings[key] for key in keys], object)[codes]

    def parse_column(self, name: str, parse: Callable[[str], Any], fallback: Any, dtype: Any) -> np.ndarray:
        """Apply `parse` to the column `name`. A cell that raises ParseError is reported, and becomes `fallback`."""
        texts, codes = self.factorize_column(name)
        values, errors = np.full(len(texts), fallback, dtype), {}
        for code, text in enumerate(texts):
            try:
                values[code] = parse(text)
            except ParseError as error:
                errors[code] = error
        if errors and self.require_columns(name):
            for code, parse_error in islice(errors.items(), MAX_REPORTED_ERRORS):
                rows = np.flatnonzero(codes == code)
                suffix = f" ({len(rows):,} rows have this.)" if len(rows) > 1 else ""
                self._add_cell_error(int(rows[0]), name, f"{parse_error}{suffix}", parse_error.remedy)
            if (omitted_count := len(errors) - MAX_REPORTED_ERRORS) > 0:
                self.add_error(f"{omitted_count:,} more values cannot be read.", "Correct them likewise.", column=name)
        return values[codes]

    def add_error(self, message: str, remedy: str, row: int | None = None, column: str | None = None) -> None:
        """Report a problem with this table, once."""
        if self.detected_encoding and not (message + remedy).isascii():
            remedy += f" The file was read as {self.detected_encoding}; if its text looks garbled, set its `encoding`."
        problem = Problem(self.file, row, column, message, remedy)
        if problem not in self.report.problems:
            self.report.problems.append(problem)

    def add_row_errors(self, mask: np.ndarray, name: str, message: str, remedy: str) -> None:
        """Report the cells of the column `name` where `mask` is true. `{}` in `message` stands for the cell."""
        if not mask.any() or not self.require_columns(name):
            return
        texts, rows = self.get_texts(name)[mask], np.flatnonzero(mask)
        for text, row in zip(texts[:MAX_REPORTED_ERRORS], rows, strict=False):
            self._add_cell_error(int(row), name, message.replace("{}", repr(text)), remedy)
        if (omitted_count := len(rows) - MAX_REPORTED_ERRORS) > 0:
            self.add_error(f"{omitted_count:,} more rows have the same error.", "Correct them likewise.", column=name)

    def _add_cell_error(self, row_index: int, name: str, message: str, remedy: str) -> None:
        part = self if self.origins is None else replace(self, file=self.origins[row_index])
        number = int(self.row_numbers[row_index])
        if number == self.possible_label_row:
            remedy += " If this row holds labels and not data, set `second_header: true`."
        if self.is_transposed:
            part.add_error(message, remedy, column=f"{format_column_letters(number - 1)}, in the row {name}")
        else:
            part.add_error(message, remedy, number, name)

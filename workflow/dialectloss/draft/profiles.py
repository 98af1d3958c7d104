"""Tables read without a config, with the column statistics from which their roles are inferred."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from dialectloss.core.errors import ValidationReport
from dialectloss.draft.vocabulary import suggests_role
from dialectloss.io.survey.exports import find_tool_columns
from dialectloss.io.tabular.cells import normalize_label, parse_boolean, parse_number
from dialectloss.io.tabular.table import inspect_tables

# Likely titles, by which the reader locates the header row and recognises a transposed table.
HEADER_HINTS = (
    *("id", "respondent", "person", "speaker", "unit", "village", "place", "generation", "born", "birth_year", "age"),
    *("番号", "集落", "世代", "生年", "年齢"),
)
# A column has a type if this share of its cells do. `validate` reports the rest, so a typo does not hide a column.
MIN_TYPE_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` is categorical text, with NaN for empty and missing cells."""

    title: str
    aliases: tuple[str, ...]
    cells: pd.Series

    @cached_property
    def frequencies(self) -> dict[str, int]:
        """The number of cells with each text, most frequent first."""
        return {str(text): int(count) for text, count in self.cells.value_counts().items() if count}

    @cached_property
    def keys(self) -> set[str]:
        """The distinct texts, normalized for comparison."""
        return set(map(normalize_label, self.frequencies))

    @property
    def blank_count(self) -> int:
        return len(self.cells) - sum(self.frequencies.values())

    @property
    def is_unique(self) -> bool:
        return len(self.keys) == len(self.cells) - self.blank_count >= MIN_TYPE_SHARE * len(self.cells)

    @property
    def is_numeric(self) -> bool:
        return self.has_type(lambda text: any(parse_number(text, mark) is not None for mark in ".,"))

    @cached_property
    def is_boolean(self) -> bool:
        """Whether the cells are yes or no, or the column's own title, as survey tools write a ticked box."""
        return self.has_type(lambda text: parse_boolean(text) is not None or text in (self.title, *self.aliases))

    def has_type(self, predicate: Callable[[str], Any]) -> bool:
        """Return whether the column has a value, and `predicate` holds for MIN_TYPE_SHARE of its values."""
        match_count = sum(count for text, count in self.frequencies.items() if predicate(text))
        return match_count > 0 and match_count >= MIN_TYPE_SHARE * (len(self.cells) - self.blank_count)

    def has_role_name(self, role: str) -> bool:
        """Return whether the title or an alias suggests `role`."""
        return any(suggests_role(name, role) for name in (self.title, *self.aliases))


@dataclass(frozen=True, eq=False)
class Table:
    """`sheets` is empty unless the config must name them. `tool_titles` are a survey tool's own columns."""

    file: str
    sheets: tuple[str, ...]
    columns: list[Column]
    tool_titles: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.columns[0].cells)

    def __str__(self) -> str:
        return f"{self.file}, sheet {', '.join(self.sheets)}" if self.sheets else self.file

    @property
    def location(self) -> dict[str, Any]:
        """The config keys that name this table."""
        sheets = self.sheets[0] if len(self.sheets) == 1 else list(self.sheets)
        return {"file": self.file} | ({"sheet": sheets} if sheets else {})

    def find_column(
        self, role: str, predicate: Callable[[Column], Any] = bool, exclude: Collection[Column | None] = ()
    ) -> Column | None:
        """Return the first column, not in `exclude`, whose name suggests `role` and that satisfies `predicate`."""
        candidates = (column for column in self.columns if column not in exclude and column.has_role_name(role))
        return next(filter(predicate, candidates), None)


def read_tables(directory: Path, file: str, report: ValidationReport) -> list[Table]:
    """Read each table in `file` of `directory`. Errors go to `report`."""
    raw_tables, tables = inspect_tables(directory, file, report, HEADER_HINTS), []
    for raw in raw_tables:
        columns = []
        if not raw.header[0]:
            # The reader takes an unnamed first column, such as R's row names, for the id or unit that the header lacks.
            title = "id" if len(np.unique(raw.codes[:, 0])) == len(raw) else "place"
            is_needed = not any(suggests_role(name, "id" if title == "id" else "unit") for name in raw.header)
            raw = replace(raw, header=[title if is_needed else "", *raw.header[1:]])
        for title, aliases in zip(raw.header, raw.aliases, strict=True):
            if title and len(raw.find_columns(title)) == 1:
                texts, codes = raw.factorize_column(title)
                labels = pd.Categorical([None if raw.is_missing(text) else text for text in texts])
                columns.append(Column(title, aliases, pd.Series(labels[codes])))
        if columns and len(raw):
            sheets = (str(raw.sheet_name),) if len(raw_tables) > 1 else ()
            tables.append(Table(file, sheets, columns, frozenset(find_tool_columns(raw))))
    return tables


def stack_tables(parts: Sequence[Table], file: str, part_title: str | None) -> Table:
    """Stack `parts`, which have the same titles, under the name `file`.

    If `part_title` is given, a column of that title holds each row's sheet or file name, as the reader provides it.
    """
    columns = []
    for first in parts[0].columns:
        cells = [
            column.cells.astype(object) for part in parts for column in part.columns if column.title == first.title
        ]
        columns.append(Column(first.title, first.aliases, pd.concat(cells, ignore_index=True).astype("category")))
    if part_title:
        names = [part.sheets[0] if part.sheets else PurePosixPath(part.file).stem for part in parts]
        columns.insert(0, Column(part_title, (), pd.Series(np.repeat(names, list(map(len, parts))), dtype="category")))
    return Table(file, tuple(sheet for part in parts for sheet in part.sheets), columns, parts[0].tool_titles)


def compute_coverage(keys: set[str], known_keys: set[str]) -> float:
    """Return the share of `keys` that are among `known_keys`."""
    return len(keys & known_keys) / max(len(keys), 1)


def find_foreign_key(columns: Iterable[Column], targets: Iterable[Column]) -> tuple[Column, Column] | None:
    """Return the one of `columns` and the one of `targets` whose values it most plausibly refers to.

    Most of its values must be in the target. Small integers overlap by chance, so numeric columns must also have the
    same title, or both be named like ids or places. The best pair has the highest Jaccard similarity.
    """
    targets, scores = list(targets), {}
    for column in columns:
        for target in targets:
            if len(column.keys) < 2 or compute_coverage(column.keys, target.keys) <= 0.5:
                continue
            has_same_title = column.title.casefold() == target.title.casefold()
            are_named = all(side.has_role_name("id") or side.has_role_name("unit") for side in (column, target))
            if has_same_title or are_named or not target.is_numeric:
                scores[column, target] = len(column.keys & target.keys) / len(column.keys | target.keys), has_same_title
    return max(scores, key=scores.__getitem__, default=None)

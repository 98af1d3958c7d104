"""Errors and notices about a config or a data file, each with a remedy for its owner."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

CONFIG_FILE = "config/config.yaml"


@dataclass(frozen=True)
class Problem:
    """One validation error. `row` is 1-based. In the config, `row` is the line and `column` is the key."""

    file: str | None
    row: int | None
    column: str | None
    message: str
    remedy: str

    def __str__(self) -> str:
        row_label, column_label = ("line", "key") if self.file == CONFIG_FILE else ("row", "column")
        parts = [self.file, self.row and f"{row_label} {self.row}", self.column and f"{column_label} {self.column}"]
        location = ", ".join(part for part in parts if part)
        return f"{location}{': ' if location else ''}{self.message} {self.remedy}".strip()


class InputError(Exception):
    """Invalid input. `problems` has every distinct error found in one validation pass."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__(self.problems)

    def __str__(self) -> str:
        count = len(self.problems)
        return "\n".join([f"{count} problem{'' if count == 1 else 's'}:", *(f"- {item}" for item in self.problems)])


@dataclass(frozen=True)
class Notice:
    """A non-fatal finding. Unit ids appear only in `units` and `text`, never in `values`."""

    kind: str
    units: tuple[str, ...]
    values: dict[str, Any]
    text: str


@dataclass
class ValidationReport:
    """Collects the errors and notices of one pass over a wave's files.

    `sources` describes, through `str`, how each file was read. `unit_names` maps unit ids to display names.
    """

    problems: list[Problem] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    sources: list[Any] = field(default_factory=list)
    unit_names: dict[str, str] = field(default_factory=dict)

    def add_error(
        self, file: str, message: str, remedy: str, row: int | None = None, column: str | None = None
    ) -> None:
        """Record an error in `file`, optionally at a 1-based `row` and a named `column`."""
        self.problems.append(Problem(file, row, column, message, remedy))

    def add_config_error(self, key: str, message: str, remedy: str) -> None:
        """Record an error at the config's dotted `key`."""
        self.add_error(CONFIG_FILE, message, remedy, column=key)

    def add_notice(self, kind: str, text: str, units: Iterable[str] = (), **values: Any) -> None:
        """Record a notice. `{units}` in `text` is replaced by the display names of `units`.

        `kind` is the key of its translation in the report, and `values` are that translation's arguments.
        """
        ids = tuple(units)
        names = (self.unit_names.get(unit, unit) for unit in ids)
        self.notices.append(Notice(kind, ids, values, text.replace("{units}", format_list(names, 12))))


def format_list(items: Iterable[object], max_items: int = 8) -> str:
    """Join the first `max_items` of `items` with commas, followed by the number omitted."""
    names = [str(item) for item in items]
    omitted_count = len(names) - max_items
    return ", ".join(names[:max_items]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def suggest_closest_match(name: str, candidates: Iterable[str]) -> str:
    """Return a sentence that names the candidate closest to `name`, or lists the `candidates` if none is close."""
    choices = {choice.casefold(): choice for choice in candidates if choice}
    if matches := difflib.get_close_matches(name.casefold(), choices, n=1):
        return f"Did you mean {choices[matches[0]]!r}?"
    return f"The choices are: {format_list(choices.values(), 20)}." if choices else ""

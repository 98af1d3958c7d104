"""The account of one table that `validate` prints: each sheet, row and column is used, or skipped for a reason."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from dialectloss.core.errors import ValidationReport, format_list
from dialectloss.io.tabular.sheet import format_column_letters

MAX_LISTED = 300
DEFAULT_COLUMN_REASON = "not named in the config"


@dataclass(eq=False)
class ReadLog:
    """What was read of one table. Every view of the table shares it.

    Attributes
    ----------
    parts
        A description of each file or sheet that was read.
    used_sheets, skipped_sheets
        Sheets as (file, name), and the reason for each skipped one.
    data_like_sheets
        The skipped sheets that resemble this table. Each is an error unless another table uses it.
    skipped_rows
        1-based numbers by (part, whether they number the columns of a transposed table, reason).
    columns
        The name of each column that has a name or a value, by index. One that is never read is listed as not used.
    """

    file: str
    parts: list[str] = field(default_factory=list)
    used_sheets: set[tuple[str, str]] = field(default_factory=set)
    skipped_sheets: dict[tuple[str, str], str] = field(default_factory=dict)
    data_like_sheets: list[tuple[str, str]] = field(default_factory=list)
    skipped_rows: dict[tuple[str, bool, str], set[int]] = field(default_factory=dict)
    columns: dict[int, str] = field(default_factory=dict)
    used_columns: set[int] = field(default_factory=set)
    column_reasons: dict[int, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def add_skipped_rows(self, part: str, numbers: Iterable[int], reason: str, is_transposed: bool = False) -> None:
        """Record that the rows `numbers` of `part` are not used, for `reason`."""
        if numbers := set(numbers):
            self.skipped_rows.setdefault((part, is_transposed, reason), set()).update(numbers)

    def __str__(self) -> str:
        lines = (
            self.parts.copy() if len(self.parts) == 1 else [f"{self.file}, in {len(self.parts)} parts:", *self.parts]
        )
        skipped: dict[tuple[str, str], list[str]] = {}
        for (file, name), reason in self.skipped_sheets.items():
            skipped.setdefault((f"Sheets of {file}", reason), []).append(name)
        for (part, is_transposed, reason), numbers in self.skipped_rows.items():
            subject = ("Columns" if is_transposed else "Rows") + f" of {part}" * (part != self.file)
            ranges = format_list(_format_ranges(numbers, is_transposed), 12)
            skipped[subject, reason] = [ranges + f" ({len(numbers):,} in all)" * (len(numbers) > 2)]
        for index, name in self.columns.items():
            if index not in self.used_columns:
                skipped.setdefault(("Columns", self.column_reasons.get(index, DEFAULT_COLUMN_REASON)), []).append(name)
        for (subject, reason), names in skipped.items():
            lines.append(f"{subject} not used ({reason}): {format_list(names, MAX_LISTED)}")
        return "\n    ".join([*lines, *self.remarks])


def _format_ranges(numbers: set[int], as_letters: bool) -> Iterable[str]:
    ordered = np.array(sorted(numbers))
    breaks = np.flatnonzero(np.diff(ordered) > 1)
    for ends in zip(ordered[np.r_[0, breaks + 1]].tolist(), ordered[np.r_[breaks, -1]].tolist(), strict=True):
        yield "-".join(format_column_letters(end - 1) if as_letters else str(end) for end in dict.fromkeys(ends))


def finalize_read_logs(report: ValidationReport) -> None:
    """Report each sheet that looks like data and that no table uses, and convert `report.sources` to text."""
    logs = [source for source in report.sources if isinstance(source, ReadLog)]
    used_sheets = {sheet for log in logs for sheet in log.used_sheets}
    for log in logs:
        log.skipped_sheets = {sheet: reason for sheet, reason in log.skipped_sheets.items() if sheet not in used_sheets}
        for file, name in log.data_like_sheets:
            if (file, name) not in used_sheets:
                used_names = format_list(sorted(used for used_file, used in log.used_sheets if used_file == file))
                remedy = (
                    "If it continues the table, copy its rows or columns into that sheet. "
                    "If not, name the sheet to read as `sheet` in the config."
                )
                report.add_error(file, f"The sheet {name} looks like more data of the sheet {used_names}.", remedy)
    report.sources[:] = map(str, report.sources)

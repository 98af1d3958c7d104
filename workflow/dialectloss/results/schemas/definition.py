"""The types that declare a result table. The Snakefile imports them, so pandas is imported for annotations only."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class ColumnType(Enum):
    """How a column is parsed. Text stays text whatever it looks like, so that unit 007 is not read as 7."""

    TEXT = auto()
    NUMBER = auto()
    BOOLEAN = auto()


class NumberFormat(StrEnum):
    """How a number is displayed. Each value but `PROBABILITY` is a Python format specification."""

    DECIMAL = ",.3f"
    SIGNED = "+.3f"
    HUNDREDTHS = ",.2f"
    SIGNED_HUNDREDTHS = "+.2f"
    TENTHS = ",.1f"
    SIGNED_TENTHS = "+.1f"
    WHOLE = ",.0f"
    SIGNED_WHOLE = "+.0f"
    PERCENT = ".0%"
    YEAR = ".0f"
    GENERAL = "g"
    PROBABILITY = "probability"  # three decimals, and never exactly 0 or 1


class ColumnRole(Enum):
    """What a numeric column says about its row's respondents, for disclosure control."""

    VALUE = auto()  # derived from their answers
    RESPONDENT_COUNT = auto()  # their number, which decides whether the row is a small cell
    TRIAL_COUNT = auto()  # how many questions they were asked
    HELD_OUT_FIT = auto()  # a statistic of the survey without them


class DisclosureClass(Enum):
    """What a table's rows describe, which selects the rule of `results.disclosure`."""

    AGGREGATE = auto()  # the whole survey, a model or the sampler
    UNIT_REGISTER = auto()  # the table of units, which the unit-level models are refitted from
    UNIT_VALUES = auto()  # one unit
    WORD_ESTIMATES = auto()  # a model's estimate for one word
    WORD_SHARES = auto()  # the observed share of people who use one word
    WORD_UNIT_VALUES = auto()  # one word in one unit
    WORD_STATISTICS = auto()  # an exact function of one word's answers
    POOLED_COUNTS = auto()  # exact counts over all units


class ComparisonRule(Enum):
    """How `verify` compares a table with its own."""

    EXACT = auto()  # a function of the data alone
    MONTE_CARLO = auto()  # depends on the seed, and is compared within Monte Carlo error
    DERIVED = auto()  # a function of other tables
    NOT_REPEATED = auto()  # describes one run of the sampler, or has no error by which to compare two runs


@dataclass(frozen=True)
class Column:
    """One column of a table. An optional column is written only where the analysis produces it."""

    name: str
    type: ColumnType
    format: NumberFormat | None = None
    role: ColumnRole = ColumnRole.VALUE
    is_optional: bool = False


@dataclass(frozen=True)
class TableSchema:
    """The declaration of `tables/<name>.csv`.

    Attributes
    ----------
    name
        The file's stem.
    columns
        The columns, in the order in which they are written.
    keys
        The columns that identify a row. With none, rows are identified by position.
    comparison
        How `verify` compares the table.
    disclosure
        Which rule masks the table before it is sent.
    is_always_written
        Whether the file exists, possibly with no rows, even when its analysis was skipped.
    """

    name: str
    columns: tuple[Column, ...]
    keys: tuple[str, ...]
    comparison: ComparisonRule
    disclosure: DisclosureClass = DisclosureClass.AGGREGATE
    is_always_written: bool = True

    @cached_property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def get_columns_with_role(self, role: ColumnRole) -> list[str]:
        """Return the names of the numeric columns that have `role`."""
        return [column.name for column in self.columns if column.type is ColumnType.NUMBER and column.role is role]

    def conform(self, table: pd.DataFrame) -> pd.DataFrame:
        """Select the declared columns of `table`, in order. A required column that it lacks is filled with NaN."""
        return table.reindex(columns=[c.name for c in self.columns if not c.is_optional or c.name in table])

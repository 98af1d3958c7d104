"""Tracing of the numbers that a document prints to the CSV tables, independently of wording, order and format.

This is how the documents of another release are verified, since the installed one cannot render them again.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dialectloss.audit.quoted_number import QuotedNumber
from dialectloss.audit.readers import Rows
from dialectloss.results.disclosure import LOSS_STEPS

# The CSV table behind each printed table, where their names differ.
SOURCE_TABLES = {
    **dict.fromkeys(("slopes", "parameters", "effect_size", "diversity", "models"), "estimates"),
    **{"counted_checks": "checks", "further_checks": "checks", "refit_attempts": "attempts", "wave_slopes": "slopes"},
}
# Printed tables that hold no estimate.
TEXT_TABLES = {
    *("checklist", "departures", "dropped_terms", "formulas", "inputs", "left_out"),
    *("priors", "provenance", "readings", "skipped", "turnover"),
}
# The CSV tables whose intervals a sentence can quote, and the columns of an estimate and its bounds.
QUOTED_TABLES = (
    "estimates",
    "checks",
    "overall_loss",
    "plain_effects",
    "precision",
    "slopes",
    "differences",
    "straightlining",
    "group_effects",
    "levelling",
    "real_time",
    "wave_links",
)
INTERVAL_COLUMNS = (
    ("mean", "lower", "upper"),
    ("points", "points_lower", "points_upper"),
    ("loss_mean", "loss_lower", "loss_upper"),
    ("loss", "loss_lower", "loss_upper"),
    ("exponent_mean", "exponent_lower", "exponent_upper"),
)
CSV_TOLERANCE = 2e-9  # a CSV file has ten significant digits, and summary.json ten decimals

_DECIMAL = r"[+−-]?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?"
NUMERIC_CELL = re.compile(rf"[<>]?{_DECIMAL}(?:%|e[+-][0-9]{{1,3}})?")
# "(95% interval 1.2 to 3.4)", "1.5 (1.2 to 3.4)" or "1.5 [1.2, 3.4]", in either language. Years do not match.
INTERVAL = re.compile(
    rf"(?:[(（]95%[^0-9+−]{{1,12}}|(?<=[0-9]) ?[(（]|(?<=[0-9]) ?(?P<square>\[))"
    rf"(?P<lower>{_DECIMAL})%?(?(square), |(?: to |～))(?P<upper>{_DECIMAL})(?P<percent>%?)[)）\]]"
)


@dataclass(frozen=True)
class NumberSources:
    """The values that a set of documents may print.

    Attributes
    ----------
    tables
        The CSV tables by name, as the release stored them.
    middle_counts
        People of the middle generation, by unit id.
    is_gain
        Whether use rose overall, in which case a report prints losses with the opposite sign.
    labels
        Names that may look like numbers, other than those in `tables`.
    """

    tables: Mapping[str, pd.DataFrame]
    middle_counts: Mapping[str, int]
    is_gain: bool = False
    labels: frozenset[str] = frozenset()

    def diff_table(self, name: str, rows: Rows) -> Iterator[str]:
        """Describe each of the `rows` of the printed table `name` whose numbers are not those of one CSV row.

        Each printed column must also come from one CSV column, so that a row's sd cannot stand in for its bound.
        """
        if name in TEXT_TABLES or not rows:
            return
        source = self._build_source(name, SOURCE_TABLES.get(name, name))
        values = source.select_dtypes("number").to_numpy(float)
        labels = self.labels | _collect_labels(source) | self._unit_labels
        is_traced = np.ones((len(rows), len(values)), bool)
        for cells in zip(*rows, strict=True):
            is_traced &= _match_column(cells, values, labels)
        for index in np.flatnonzero(~is_traced.any(axis=1)):
            yield f"row {index + 1} of the table {name} ({', '.join(rows[index])[:200]}) is in no row of tables/"

    def diff_sentences(self, paragraphs: Iterable[str]) -> Iterator[str]:
        """Describe each interval in `paragraphs` that, with an estimate printed before it, is not that of a CSV row."""
        for paragraph in paragraphs:
            for match in INTERVAL.finditer(paragraph):
                if not (match["percent"] or "." in match["upper"]):
                    continue
                means, lowers, uppers = self._intervals.T
                has_bounds = _rounds_to(lowers, match["lower"]) & _rounds_to(uppers, match["upper"])
                preceding = re.findall(_DECIMAL, paragraph[: match.start()])
                if not any(_rounds_to(means[has_bounds], text).any() for text in preceding):
                    context = paragraph[max(match.start() - 40, 0) : match.end()].strip()
                    yield f"the estimate in “{context}” is in no row of tables/"

    @cached_property
    def _intervals(self) -> np.ndarray:
        """Shape (intervals, 3): estimate, lower bound, upper bound."""
        parts = [
            self._build_source(name, name).reindex(columns=columns).to_numpy(float)
            for name in QUOTED_TABLES
            if name in self.tables
            for columns in INTERVAL_COLUMNS
        ]
        if self.is_gain:
            parts.append(-self.tables["overall_loss"][["mean", "upper", "lower"]].to_numpy(float))
        if "real_time" in self.tables:  # a fall in use is printed as a positive number
            parts.append(-self.tables["real_time"][["mean", "upper", "lower"]].to_numpy(float))
        return np.concatenate(parts)

    @cached_property
    def _unit_labels(self) -> set[str]:
        return _collect_labels(self.tables["units"]) if "units" in self.tables else set()

    def _build_source(self, name: str, csv_name: str) -> pd.DataFrame:
        """Return the table `csv_name`, with the columns that a report derives for its printed table `name`."""
        table = self.tables[csv_name]
        if name == "levelling":  # printed in points
            return table.assign(**100 * table[["mean", "lower", "upper"]])
        if name == "unit_changes":  # rounded if a unit is small
            losses = table[["loss_earlier", "loss_later"]].astype(float)
            rounded = pd.concat([table.assign(**(losses / step).round() * step) for step in np.divide(LOSS_STEPS, 100)])
            return pd.concat([table, rounded.assign(change=rounded["loss_later"] - rounded["loss_earlier"])])
        table = table.join(table.filter(regex="^percent_").add_prefix("share_of_") / 100)
        if name == "units":
            return self._join_unit_losses(table)
        if name == "age_bands":  # ages are stored as negative birth years
            return table.assign(first_age=table["first"].abs(), last_age=table["last"].abs())
        if "word" in table or "used" in table:  # where a unit is small, a report rounds these to two digits
            numbers = table.select_dtypes("float")
            sizes = numbers.abs()
            rounded = numbers.round(2).where(sizes < 1, numbers.round(1)).where(sizes < 10, numbers.round(0))
            return pd.concat([table, table.assign(**rounded)])
        return table

    def _join_unit_losses(self, units: pd.DataFrame) -> pd.DataFrame:
        sign = -1 if self.is_gain else 1
        units = units.assign(
            n_middle=units["unit"].map(self.middle_counts).fillna(0).astype(float),
            growth=np.expm1(units["exposure_raw"].clip(upper=100)),
            signed_loss=sign * units["loss"],
        )
        if "unit_losses" not in self.tables or self.tables["unit_losses"].empty:
            return units
        losses = self.tables["unit_losses"].set_index("unit")[["raw", "mean", "lower", "upper"]]
        return units.join(sign * losses / 100, on="unit")


def _collect_labels(table: pd.DataFrame) -> set[str]:
    """Return the text cells of `table` that could be ids: a signed number or a percentage is never one."""
    return {cell for cell in table.select_dtypes("str").stack().dropna() if not re.search("^[+−<>]|%$", cell)}


def _rounds_to(values: np.ndarray, text: str) -> np.ndarray:
    number = QuotedNumber.parse(text)
    tolerance = CSV_TOLERANCE * (1 + np.abs(np.nan_to_num(values, posinf=0, neginf=0)))
    return (number.low - tolerance <= values) & (values <= number.high + tolerance)


def _match_column(cells: tuple[str, ...], values: np.ndarray, labels: frozenset[str]) -> np.ndarray:
    """Return whether each printed cell can be from each CSV row, shape (cells, rows).

    `values` has shape (rows, columns). A text cell matches every row. A numeric one is compared only with the CSV
    columns that account for the most of `cells`.
    """
    is_match = np.ones((len(cells), len(values)), bool)
    numeric = [index for index, cell in enumerate(cells) if NUMERIC_CELL.fullmatch(cell)]
    if all(cells[index] in labels for index in numeric):
        return is_match
    coverage = sum(_rounds_to(values, cells[index]).any(axis=0).astype(int) for index in numeric)
    candidates = values[:, coverage == np.max(coverage, initial=0)]
    has_estimates = any(re.search("[.%]", cells[index]) for index in numeric)
    for index, cell in enumerate(cells):
        if NUMERIC_CELL.fullmatch(cell):
            is_match[index] = _rounds_to(candidates, cell).any(axis=1)
        elif has_estimates and re.search(r"\d", cell):  # a number inside markup, in a column of estimates
            is_match[index] = False
    return is_match

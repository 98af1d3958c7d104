"""Verification of the numbers that a manuscript quotes against a run's tables."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from dialectloss.audit.monte_carlo import compute_critical_value, compute_mcse
from dialectloss.audit.quoted_number import QuotedNumber
from dialectloss.audit.verification import Verification
from dialectloss.checks.registry import CHECKS
from dialectloss.config.models import BUILT_IN_MODELS, ModelSpec
from dialectloss.config.values import TableFormat
from dialectloss.core.errors import InputError, ValidationReport, format_list, suggest_closest_match
from dialectloss.core.paths import WavePaths
from dialectloss.io.tabular import table as tabular
from dialectloss.io.tabular.cells import ParseError, normalize_label, parse_number
from dialectloss.results.schemas.columns import CONVERGENCE, INTERVAL, POINTS, SLOPE_DETAILS, get_names
from dialectloss.storage.resolved_config import read_resolved_config
from dialectloss.storage.tables import read_table

REQUIRED_COLUMNS = ("model", "term", "statistic", "value")
OPTIONAL_COLUMNS = ("wave", "check", "case")
GATE_STATISTICS = get_names(CONVERGENCE)
POWER_STATISTICS = ("power", "sign_error", "exaggeration", "supported")
STATISTICS = (
    *(*get_names(INTERVAL), "mcse_mean", *get_names((*SLOPE_DETAILS, *POINTS))),
    *(*GATE_STATISTICS, *POWER_STATISTICS),
)
QUOTABLE_TABLES = ("", *CHECKS, "overall_loss")  # the values of `check`; empty is estimates.csv or gates.csv
MAX_CLAIMS = 10_000


@dataclass(frozen=True)
class Claim:
    """One row of a claims file. `row` is its line number."""

    row: int
    wave: str
    check: str
    case: str
    model: str
    term: str
    statistic: str
    value: QuotedNumber

    def __str__(self) -> str:
        subject = " ".join(filter(None, (self.check, self.case, self.model, self.term, self.statistic)))
        return f"row {self.row}, {subject} is quoted as {self.value.text}"


def read_claims(path: Path, waves: dict[str, WavePaths]) -> list[Claim]:
    """Read the claims file `path` about `waves`. Raises an InputError with every problem in it."""
    report, wave_names, models = ValidationReport(), list(waves), _read_declared_models(waves)
    table = tabular.read_table(path.parent, path.name, TableFormat(), REQUIRED_COLUMNS, report, MAX_CLAIMS)
    if table is None or report.problems:
        raise InputError(report.problems)
    if not len(table):
        table.add_error("There is no claim in it.", "Give one number in each row.")
    columns = {
        name: table.get_texts(name) if table.find_columns(name) else [""] * len(table)
        for name in (*OPTIONAL_COLUMNS, *REQUIRED_COLUMNS)
    }
    columns["value"] = table.parse_column("value", QuotedNumber.parse, None, object)
    choices_by_column = {"wave": wave_names, "check": QUOTABLE_TABLES, "model": models, "statistic": STATISTICS}
    claims = []
    for index, row in enumerate(table.row_numbers.tolist()):
        values: dict[str, Any] = {name: column[index] for name, column in columns.items()}
        values["wave"] = values["wave"] or (wave_names[0] if len(wave_names) == 1 else "")
        values["check"] = values["check"] or ("power" if values["statistic"].casefold() in POWER_STATISTICS else "")
        for name, choices in choices_by_column.items():
            if matches := [choice for choice in choices if normalize_label(choice) == normalize_label(values[name])]:
                values[name] = matches[0]
            else:
                message = f"There is no {name} {values[name]!r}." if values[name] else f"The {name} is needed."
                table.add_error(message, suggest_closest_match(values[name], choices), row, name)
        if values["model"] in models and not values["check"]:
            values["term"] = values["term"] or models[values["model"]].focal_term
        claims.append(Claim(row, **values))
    if report.problems:
        raise InputError(report.problems)
    return claims


def _read_declared_models(waves: dict[str, WavePaths]) -> dict[str, ModelSpec]:
    """All waves declare the same models. An unreadable config is reported when its wave is verified."""
    try:
        return read_resolved_config(next(iter(waves.values())).config).declared_models
    except InputError, ValueError, OSError:
        return BUILT_IN_MODELS


def verify_claims(claims: list[Claim], waves: dict[str, WavePaths], file_name: str, other_run: bool) -> Verification:
    """Compare `claims`, read from `file_name`, with the tables of `waves`.

    With `other_run`, the numbers were quoted from another seed or program, so Monte Carlo error is tolerated too.
    """
    verification, match_count = Verification(f"The claims in {file_name}"), 0
    tables: dict[Path, pd.DataFrame] = {}
    for claim in claims:
        with verification.examine(f"row {claim.row}"):
            name = claim.check or ("gates" if claim.statistic in GATE_STATISTICS else "estimates")
            if (path := waves[claim.wave].get_table_path(name)) not in tables:
                tables[path] = read_table(waves[claim.wave], name) if path.exists() else pd.DataFrame()
            try:
                row = _find_row(claim, tables[path], name)
            except ParseError as error:
                verification.differences.append(f"{claim}, but {error} {error.remedy}".strip())
                continue
            value = float(row[claim.statistic].iloc[0])
            distance = claim.value.compute_distance(value)
            tolerance = compute_critical_value(len(claims)) * _compute_difference_mcse(row, claim.statistic)
            if distance <= (tolerance if other_run else 0):
                match_count += 1
            else:
                hint = " (within Monte Carlo error: see --other-run)" if distance <= tolerance else ""
                verification.differences.append(f"{claim}, but the run has {value:.5g}{hint}")
    allowance = "rounding and Monte Carlo error" if other_run else "rounding"
    agreement = f"{match_count:,} of {len(claims):,} quoted numbers are the run's, allowing for {allowance}."
    verification.agreements.append(agreement)
    return verification


def _find_row(claim: Claim, table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return the one row of `table`, which is called `name`, that `claim` refers to. Raises ParseError if none."""
    if claim.statistic not in table or "model" not in table:
        raise ParseError(f"the run has no such number in {name}.csv.", "")
    table = table.rename(columns={"effect": "case"}) if name == "power" else table
    for column in ("model", "term", "case"):
        key = getattr(claim, column)
        if column not in table:
            if column == "case" and key:
                raise ParseError(f"{name}.csv has no cases.", "Name the `check` too.")
            continue
        if not key and (len(table) == 1 or (column == "term" and claim.check)):
            continue
        labels = table[column].astype(str)
        is_match = table[column] == parse_number(key) if name == "power" and column == "case" else labels == key
        if not is_match.any():
            is_match = labels.map(normalize_label) == normalize_label(key)
        if not is_match.any():
            remedy = f"It has {format_list(labels.unique()) or 'none'}."
            raise ParseError(f"{name}.csv has no {column} {key!r}.", remedy)
        table = table[is_match]
    if pd.isna(table[claim.statistic].iloc[0]):
        has_failed = "status" in table and table["status"].iloc[0] == "fail"
        message = "that fit failed its gate, and has no estimate." if has_failed else "the run has no such number."
        raise ParseError(message, "")
    return table[:1]


def _compute_difference_mcse(row: pd.DataFrame, statistic: str) -> float:
    """Return the standard error of the difference between two runs of this length, or 0 if `row` states none."""
    errors = compute_mcse(row, ess=math.nan) if {"power", "mcse_mean"} & {*row.columns} else {}
    return float(math.sqrt(2) * errors[statistic].iloc[0]) if statistic in errors else 0

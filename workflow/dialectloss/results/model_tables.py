"""Assemble the tables of the main models from their fits."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from dialectloss.checks.result import CheckResult
from dialectloss.config import Config
from dialectloss.inference.result import FitResult, Tables
from dialectloss.results.schemas import TABLE_SCHEMAS
from dialectloss.results.schemas.models import FIT_TABLES, GATES


def concat_result_tables(
    results: Mapping[str, FitResult | CheckResult], table_name: str, key_column: str
) -> pd.DataFrame:
    """Concatenate the table `table_name` of all `results`, with each result's name in `key_column`."""
    parts = [
        result.tables[table_name].assign(**{key_column: name})
        for name, result in results.items()
        if table_name in result.tables
    ]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=[key_column])


def build_model_table(fits: dict[str, FitResult], table_name: str) -> pd.DataFrame:
    """Build the table `table_name` from `fits`, which are keyed by model name."""
    return TABLE_SCHEMAS[table_name].conform(concat_result_tables(fits, table_name, "model"))


def to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Convert `table` to JSON records, with None for NaN and as many digits as its CSV file has."""
    return json.loads(table.to_json(orient="records", double_precision=10))


def build_model_tables(fits: dict[str, FitResult], config: Config) -> Tables:
    """Build every table of the main models from `fits`, marked as simulated if `config` says so."""
    tables = {
        schema.name: build_model_table(fits, schema.name).assign(simulated=config.simulated) for schema in FIT_TABLES
    }
    return tables | {GATES.name: _build_gates_table(fits)}


def _build_gates_table(fits: dict[str, FitResult]) -> pd.DataFrame:
    """Take each model's last attempt, with the CPU time of all its attempts."""
    attempts = GATES.conform(concat_result_tables(fits, "attempts", "model").rename(columns={"attempt": "attempts"}))
    attempts["cpu_seconds"] = attempts.groupby("model")["cpu_seconds"].transform("sum").round(2)
    return attempts.drop_duplicates("model", keep="last")

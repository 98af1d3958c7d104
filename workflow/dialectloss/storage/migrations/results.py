"""In-memory migration of a wave's config, tables and summary from an earlier results format to the current one.

A migration changes structure only: it renames, and adds empty tables, columns and keys. It never changes a number.
A quantity whose definition changed is declared in audit/releases.py instead.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.results.schemas import TABLE_SCHEMAS
from dialectloss.results.schemas.checks import CHECK_TABLES
from dialectloss.results.schemas.models import FIT_TABLES


@dataclass(frozen=True)
class StoredResults:
    """The parsed config.yaml, tables/*.csv by name, and summary.json, which is empty if the run stopped before it."""

    settings: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    summary: dict[str, Any]


def migrate_results(results: StoredResults, format_version: int) -> StoredResults:
    """Apply each migration from `format_version` up to the current format. `results` is not modified."""
    for version in range(format_version, FORMAT_VERSION):
        results = MIGRATIONS[version](results)
    return results


def migrate_format_1(results: StoredResults) -> StoredResults:
    """Format 2 added the `lead` setting, the effect in points, and the overall loss."""
    points = ["points", "points_sd", "points_lower", "points_upper", "points_bound"]
    tables = {"overall_loss": pd.DataFrame(columns=["model", "mean", "lower", "upper"])} | {
        name: table.reindex(columns=table.columns.union(points, sort=False)) if "mcse_mean" in table else table
        for name, table in results.tables.items()
    }
    if not results.summary:
        return StoredResults(results.settings, tables, {})
    # Format 1 chose the lead from the data, and recorded it only in the summary.
    settings = results.settings | {"lead": results.summary["lead"]["model"]}
    return StoredResults(settings, tables, _increment_format_version(results.summary))


def migrate_format_2(results: StoredResults) -> StoredResults:
    """Format 3 only added tables and columns. Each that the schemas require and `results` lacks is added empty."""
    required = (*FIT_TABLES, *CHECK_TABLES) if results.summary else FIT_TABLES
    tables = {schema.name: schema.conform(pd.DataFrame()) for schema in required if schema.is_always_written}
    for name, table in results.tables.items():
        columns = TABLE_SCHEMAS[name].conform(table).columns if name in TABLE_SCHEMAS else table.columns
        tables[name] = table.reindex(columns=table.columns.union(columns, sort=False))
    return StoredResults(results.settings, tables, _increment_format_version(results.summary))


def _increment_format_version(summary: dict[str, Any]) -> dict[str, Any]:
    return summary and summary | {"format_version": summary["format_version"] + 1}


# By the format that each function reads. It returns the next format.
MIGRATIONS: dict[int, Callable[[StoredResults], StoredResults]] = {1: migrate_format_1, 2: migrate_format_2}

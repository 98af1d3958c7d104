"""A `TableSchema` for every result table. The rules, storage, the report, disclosure control and `verify` read them."""

from dialectloss.results.schemas.checks import CHECK_TABLES
from dialectloss.results.schemas.definition import ColumnType, NumberFormat
from dialectloss.results.schemas.models import MODEL_TABLES
from dialectloss.results.schemas.study import REPORT_LABELS, STUDY_TABLES
from dialectloss.results.schemas.waves import COMPARISON_TABLES

TABLE_SCHEMAS = {
    schema.name: schema for schema in (*STUDY_TABLES, *MODEL_TABLES, *CHECK_TABLES, *COMPARISON_TABLES, REPORT_LABELS)
}


def get_text_columns(table_name: str) -> list[str]:
    """Return the columns of the table `table_name` that must be parsed as text."""
    return [column.name for column in TABLE_SCHEMAS[table_name].columns if column.type is ColumnType.TEXT]


def collect_number_formats() -> dict[str, NumberFormat]:
    """Return the format of each column name that has the same format in every table."""
    formats: dict[str, set[NumberFormat]] = {}
    for schema in TABLE_SCHEMAS.values():
        for column in schema.columns:
            if column.format:
                formats.setdefault(column.name, set()).add(column.format)
    return {name: candidates.pop() for name, candidates in formats.items() if len(candidates) == 1}

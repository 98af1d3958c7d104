import subprocess
import sys

import pandas as pd
import pytest

from dialectloss.checks.registry import CHECKS
from dialectloss.results.schemas import TABLE_SCHEMAS
from dialectloss.results.schemas.definition import ColumnType, DisclosureClass


@pytest.mark.parametrize("schema", TABLE_SCHEMAS.values(), ids=TABLE_SCHEMAS)
def test_schema_has_unique_columns_that_include_its_keys(schema):
    assert len(set(schema.column_names)) == len(schema.column_names)
    assert set(schema.keys) <= set(schema.column_names)


def test_schemas_cover_every_check():
    assert set(CHECKS) <= set(TABLE_SCHEMAS)


def test_schema_with_numbers_by_unit_or_word_has_disclosure_rule():
    unprotected = [
        schema.name
        for schema in TABLE_SCHEMAS.values()
        if {"unit", "word"} & set(schema.column_names)
        and any(column.type is ColumnType.NUMBER for column in schema.columns)
        and schema.disclosure is DisclosureClass.AGGREGATE
    ]
    assert unprotected == []


def test_conform_orders_fills_and_drops_columns():
    table = TABLE_SCHEMAS["dropped_terms"].conform(pd.DataFrame({"undeclared": [1], "term": ["x"], "model": ["base"]}))
    assert list(table) == ["model", "term", "reason"]
    assert table["reason"].isna().all()


def test_schemas_import_no_scientific_library():
    code = "import sys, dialectloss.results.schemas; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_example_tables_have_declared_keys_and_types(example_run):
    paths = list(example_run.glob("results/example/tables/*.csv"))
    assert len(paths) > 40
    for path in paths:
        schema, table = TABLE_SCHEMAS[path.stem], pd.read_csv(path)
        assert set(schema.keys) <= set(table), path.stem
        for column in schema.columns:
            if column.name in table and table[column.name].notna().any() and column.type is ColumnType.NUMBER:
                assert pd.api.types.is_numeric_dtype(table[column.name]), (path.stem, column.name)

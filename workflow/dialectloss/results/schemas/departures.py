"""The schema of the table of settings that differ from their defaults."""

from dialectloss.results.schemas.columns import SIMULATED, declare_text
from dialectloss.results.schemas.definition import ComparisonRule, TableSchema

DEPARTURES = TableSchema(
    "departures",
    (*declare_text("setting", "value", "default", "effect"), *SIMULATED),
    ("setting",),
    ComparisonRule.DERIVED,
)

"""The schemas of the tables that describe the prepared study."""

from dialectloss.results.schemas.columns import LOSS, SAMPLE_SIZES, declare_numbers, declare_text
from dialectloss.results.schemas.definition import ComparisonRule, DisclosureClass, TableSchema
from dialectloss.results.schemas.variation import FORM_TABLES

# The derived columns follow these, and then the user's, as `covariate_<name>` and `column_<name>`.
UNITS = TableSchema(
    "units",
    (
        *declare_text("unit"),
        *LOSS,
        *SAMPLE_SIZES,
        *declare_numbers("exposure"),
        *declare_text("excluded", "name", "district"),
    ),
    ("unit",),
    ComparisonRule.EXACT,
    DisclosureClass.UNIT_REGISTER,
)
NEIGHBOURS = TableSchema("neighbours", declare_text("unit_a", "unit_b"), ("unit_a", "unit_b"), ComparisonRule.EXACT)
STUDY_TABLES = (UNITS, NEIGHBOURS, *FORM_TABLES)

REPORT_LABELS = TableSchema("report_labels", declare_text("unit", "label"), ("unit",), ComparisonRule.DERIVED)

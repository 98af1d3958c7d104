"""The schemas of the tables on variation: between groups of respondents, between forms, and between units."""

from dialectloss.results.schemas.columns import (
    BOUNDS,
    MEAN,
    SAMPLE_SIZES,
    SIMULATED,
    declare_booleans,
    declare_counts,
    declare_numbers,
    declare_respondent_counts,
    declare_text,
)
from dialectloss.results.schemas.definition import ComparisonRule, DisclosureClass, NumberFormat, TableSchema

_GROUP_KEYS = ("model", "covariate", "level")
# Fits contribute these.
GROUP_TABLES = (
    TableSchema(
        "group_effects",
        (
            *declare_text(*_GROUP_KEYS, "reference"),
            *declare_respondent_counts("people"),
            *declare_numbers("old", "young"),
            *MEAN,
            *BOUNDS,
            *declare_numbers("loss", "loss_lower", "loss_upper"),
            *declare_numbers("loss_difference", "loss_difference_lower", "loss_difference_upper"),
            *declare_booleans("differs"),
            *SIMULATED,
        ),
        _GROUP_KEYS,
        ComparisonRule.MONTE_CARLO,
    ),
    TableSchema(
        "group_curves",
        (
            *declare_text(*_GROUP_KEYS),
            *declare_respondent_counts("people"),
            *declare_numbers("birth_year"),
            *MEAN,
            *BOUNDS,
            *declare_numbers("age"),
            *SIMULATED,
        ),
        _GROUP_KEYS,
        ComparisonRule.MONTE_CARLO,
    ),
)

VARIANT_SHARES = TableSchema(
    "variant_shares",
    (
        *declare_text("concept", "word"),
        *declare_booleans("standard"),
        *declare_counts("rank"),
        *SAMPLE_SIZES,
        *declare_numbers("old"),
        *declare_numbers("middle", format=NumberFormat.PERCENT),
        *declare_numbers("young"),
        *declare_numbers("change", format=NumberFormat.SIGNED_WHOLE),
        *BOUNDS,
        *declare_text("trend", "replaces"),
        *SIMULATED,
    ),
    ("word",),
    ComparisonRule.EXACT,
    DisclosureClass.WORD_SHARES,
)
VARIANT_UNITS = TableSchema(
    "variant_units",
    (*declare_text("word", "unit", "generation"), *declare_numbers("share", format=NumberFormat.PERCENT), *SIMULATED),
    ("word", "unit", "generation"),
    ComparisonRule.EXACT,
    DisclosureClass.WORD_UNIT_VALUES,
)
LEVELLING = TableSchema(
    "levelling",
    (
        *declare_text("generation"),
        *MEAN,
        *BOUNDS,
        *declare_counts("units", "concepts"),
        *declare_respondent_counts("people"),
        *SIMULATED,
    ),
    ("generation",),
    ComparisonRule.EXACT,
)
# These follow from the answers alone, with no model.
FORM_TABLES = (VARIANT_SHARES, VARIANT_UNITS, LEVELLING)

"""The schemas of the tables of the main models. Each has the rows of every model, under the key `model`."""

from dialectloss.results.schemas.columns import (
    BFMI_AND_FAILURES,
    BOUNDS,
    COMPARED_BIRTH_YEARS,
    CONVERGENCE,
    ESTIMATE,
    EXPOSURE_LINE,
    INTERVAL,
    MEAN,
    P_POSITIVE,
    POINTS,
    RAW_EXPOSURE,
    SAMPLE_SIZES,
    SIMULATED,
    SLOPE_DETAILS,
    declare_counts,
    declare_numbers,
    declare_respondent_counts,
    declare_text,
)
from dialectloss.results.schemas.definition import Column, ComparisonRule, DisclosureClass, NumberFormat, TableSchema
from dialectloss.results.schemas.variation import GROUP_TABLES


def _declare_table(
    name: str,
    keys: tuple[str, ...],
    *columns: Column,
    comparison: ComparisonRule = ComparisonRule.MONTE_CARLO,
    disclosure: DisclosureClass = DisclosureClass.AGGREGATE,
) -> TableSchema:
    return TableSchema(name, (*declare_text("model"), *columns, *SIMULATED), ("model", *keys), comparison, disclosure)


_EFFECT_TABLES = (
    _declare_table("estimates", ("term",), *declare_text("term"), *ESTIMATE, *SLOPE_DETAILS, *POINTS),
    _declare_table(
        "overall_loss", (), *INTERVAL, *COMPARED_BIRTH_YEARS, *declare_numbers("raw"), *declare_text("moved_by")
    ),
    _declare_table(
        "unit_losses",
        ("unit",),
        *declare_text("unit"),
        *INTERVAL,
        *declare_numbers("raw"),
        disclosure=DisclosureClass.UNIT_VALUES,
    ),
    _declare_table(
        "plain_effects",
        ("term",),
        *declare_text("term", "response", "per"),
        *INTERVAL,
        *declare_numbers("exposure_low", "exposure_high", "loss_low", "loss_high"),
    ),
    _declare_table("fitted_line", (), *EXPOSURE_LINE),
    _declare_table(
        "spatial_effects",
        ("term", "unit"),
        *declare_text("unit"),
        *INTERVAL,
        *declare_text("term"),
        disclosure=DisclosureClass.UNIT_VALUES,
    ),
)
_DESIGN_TABLES = (
    _declare_table(
        "formulas",
        (),
        *declare_text("response", "likelihood", "term"),
        *declare_counts("units"),
        *declare_text("formula"),
        comparison=ComparisonRule.EXACT,
    ),
    _declare_table("dropped_terms", ("term",), *declare_text("term", "reason"), comparison=ComparisonRule.EXACT),
    _declare_table(
        "model_units",
        ("unit",),
        *declare_text("unit"),
        *declare_counts("rows", "rows_at_none", "rows_at_all"),
        comparison=ComparisonRule.EXACT,
        disclosure=DisclosureClass.UNIT_VALUES,
    ),
    _declare_table(
        "ranks",
        ("term", "chain", "bin"),
        *declare_text("term"),
        *declare_counts("chain", "bin", "draws"),
        comparison=ComparisonRule.NOT_REPEATED,
    ),
)
_AGE_TABLES = (
    _declare_table(
        "age_curve",
        ("level",),
        *declare_text("level"),
        *RAW_EXPOSURE,
        *declare_numbers("birth_year"),
        *MEAN,
        *BOUNDS,
        *declare_numbers("age"),
        *declare_text("trend"),
    ),
    _declare_table(
        "age_bands",
        (),
        *declare_numbers("first", "last", format=NumberFormat.YEAR),
        *declare_numbers("birth_year"),
        *declare_respondent_counts("people"),
        *declare_numbers("rate", format=NumberFormat.PERCENT),
        *declare_numbers("age"),
        comparison=ComparisonRule.EXACT,
    ),
    _declare_table(
        "half_year",
        ("level",),
        *declare_text("level"),
        *declare_numbers("year"),
        *BOUNDS,
        *declare_text("direction"),
        *declare_counts("crossings"),
        *declare_numbers("age"),
    ),
)
_WORD_TABLES = (
    _declare_table(
        "word_change",
        ("word",),
        *declare_text("word"),
        *declare_counts("rank"),
        *declare_respondent_counts("n"),
        *SAMPLE_SIZES,
        *declare_numbers("old", "young"),
        *declare_numbers("change", format=NumberFormat.SIGNED_WHOLE),
        *BOUNDS,
        *declare_numbers("p_loss", format=NumberFormat.PROBABILITY),
        *declare_text("trend", "relative"),
        *declare_numbers("per_decade", "per_decade_lower", "per_decade_upper", format=NumberFormat.SIGNED_HUNDREDTHS),
        *COMPARED_BIRTH_YEARS,
        *declare_numbers("percent_lost", "percent_lost_lower", "percent_lost_upper", format=NumberFormat.WHOLE),
        disclosure=DisclosureClass.WORD_ESTIMATES,
    ),
    _declare_table(
        "word_slopes",
        ("word",),
        *declare_text("word"),
        *MEAN,
        *BOUNDS,
        *P_POSITIVE,
        *declare_numbers("points", "points_lower", "points_upper", format=NumberFormat.SIGNED_TENTHS),
        *declare_numbers("relative", "relative_lower", "relative_upper"),
        disclosure=DisclosureClass.WORD_ESTIMATES,
    ),
    _declare_table(
        "word_predictors",
        ("column", "level"),
        *declare_text("column", "level", "reference"),
        *declare_counts("words"),
        *MEAN,
        *BOUNDS,
        *P_POSITIVE,
    ),
    _declare_table(
        "word_units",
        ("word", "unit"),
        *declare_text("word", "unit"),
        *declare_numbers("change", format=NumberFormat.SIGNED_WHOLE),
        comparison=ComparisonRule.EXACT,
        disclosure=DisclosureClass.WORD_UNIT_VALUES,
    ),
)
# Each fit contributes rows to these.
FIT_TABLES = (*_EFFECT_TABLES, *_DESIGN_TABLES, *_AGE_TABLES, *_WORD_TABLES, *GROUP_TABLES)

GATES = TableSchema(
    "gates",
    (
        *declare_text("model", "status"),
        *CONVERGENCE,
        *declare_counts("attempts"),
        *declare_numbers("cpu_seconds"),
        *BFMI_AND_FAILURES,
    ),
    ("model",),
    ComparisonRule.NOT_REPEATED,
)
MODEL_TABLES = (*FIT_TABLES, GATES)

"""The schemas of the tables in results/comparison/, some of which a wave that spans years has too."""

from dataclasses import replace

from dialectloss.results.schemas.columns import (
    BFMI_AND_FAILURES,
    BOUNDS,
    CONVERGENCE,
    INTERVAL,
    LOSS,
    MEAN,
    POINTS,
    RAW_EXPOSURE,
    SAMPLE_SIZES,
    SIMULATED,
    Columns,
    declare_counts,
    declare_numbers,
    declare_respondent_counts,
    declare_text,
)
from dialectloss.results.schemas.definition import Column, ComparisonRule, DisclosureClass, NumberFormat, TableSchema

WAVE_PAIR = ("earlier", "later")


def _declare_unit_values(suffix: str) -> Columns:
    return tuple(replace(column, name=f"{column.name}_{suffix}") for column in (*LOSS, *RAW_EXPOSURE, *SAMPLE_SIZES))


def _declare_stacked_table(
    name: str,
    keys: tuple[str, ...],
    *columns: Column,
    comparison: ComparisonRule = ComparisonRule.MONTE_CARLO,
    disclosure: DisclosureClass = DisclosureClass.AGGREGATE,
) -> TableSchema:
    return TableSchema(name, (*declare_text(*keys), *columns, *SIMULATED), keys, comparison, disclosure)


_CHANGE_IN_USE = (
    *declare_numbers("earlier_rate", "later_rate", format=NumberFormat.PERCENT),
    *INTERVAL,
    *declare_numbers("per_decade", "per_decade_lower", "per_decade_upper", format=NumberFormat.SIGNED_HUNDREDTHS),
    *declare_respondent_counts("n"),
)
STACKED_FIT_TABLES = (
    _declare_stacked_table("real_time", ("contrast", *WAVE_PAIR), *_CHANGE_IN_USE, *declare_counts("units")),
    _declare_stacked_table(
        "real_time_curves",
        ("contrast", *WAVE_PAIR, "wave", "band"),
        *declare_numbers("location", format=NumberFormat.TENTHS),
        *declare_respondent_counts("people"),
        *MEAN,
        *declare_numbers("sd"),
        *BOUNDS,
    ),
    _declare_stacked_table(
        "word_trends",
        ("word", *WAVE_PAIR),
        *_CHANGE_IN_USE,
        *declare_text("trend"),
        disclosure=DisclosureClass.WORD_ESTIMATES,
    ),
    _declare_stacked_table(
        "wave_links", ("model", *WAVE_PAIR), *INTERVAL, *POINTS, *declare_counts("units", "not_holding")
    ),
    _declare_stacked_table(
        "wave_link_units",
        ("model", *WAVE_PAIR, "unit"),
        *INTERVAL,
        *declare_text("status", "method"),
        disclosure=DisclosureClass.UNIT_VALUES,
    ),
    _declare_stacked_table(
        "stacked_estimates",
        ("model", *WAVE_PAIR, "term"),
        *INTERVAL,
        *declare_numbers("mcse_mean", "mcse_lower", "mcse_upper"),
    ),
    _declare_stacked_table(
        "stacked_models",
        ("model", *WAVE_PAIR),
        *declare_text("name", "status", "reason", "basis", "likelihood", "formula"),
        *CONVERGENCE,
        *declare_counts("attempts"),
        *BFMI_AND_FAILURES,
        comparison=ComparisonRule.NOT_REPEATED,
    ),
)
COMPARABILITY = _declare_stacked_table(
    "comparability",
    (*WAVE_PAIR, "issue", "unit"),
    *declare_numbers("value"),
    comparison=ComparisonRule.EXACT,
    disclosure=DisclosureClass.UNIT_VALUES,
)

COMPARISON_TABLES = (
    *STACKED_FIT_TABLES,
    COMPARABILITY,
    TableSchema(
        "slopes",
        (
            *declare_text("model", "wave", "term"),
            *INTERVAL,
            *declare_text("status"),
            *declare_numbers("own_mean", format=NumberFormat.SIGNED),
            *declare_numbers("exposure_sd"),
            *POINTS,
            *SIMULATED,
        ),
        ("model", "wave"),
        ComparisonRule.DERIVED,
    ),
    TableSchema(
        "differences",
        (*declare_text("model", *WAVE_PAIR), *INTERVAL, *declare_text("status"), *POINTS, *SIMULATED),
        ("model", *WAVE_PAIR),
        ComparisonRule.MONTE_CARLO,
    ),
    TableSchema(
        "difference_histogram",
        (*declare_text("model", *WAVE_PAIR), *declare_numbers("left", "right", "share"), *SIMULATED),
        ("model", *WAVE_PAIR),
        ComparisonRule.NOT_REPEATED,
    ),
    TableSchema(
        "unit_changes",
        (
            *declare_text(*WAVE_PAIR, "unit"),
            *declare_numbers("change", format=NumberFormat.PERCENT),
            *_declare_unit_values("earlier"),
            *_declare_unit_values("later"),
            *SIMULATED,
        ),
        (*WAVE_PAIR, "unit"),
        ComparisonRule.DERIVED,
        DisclosureClass.UNIT_VALUES,
    ),
    TableSchema(
        "turnover",
        (*declare_text(*WAVE_PAIR, "kind", "movement", "name"), *SIMULATED),
        (*WAVE_PAIR, "kind", "name"),
        ComparisonRule.EXACT,
    ),
)

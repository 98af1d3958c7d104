"""The schemas of the tables of the checks."""

from dataclasses import replace

from dialectloss.results.schemas.columns import (
    BFMI_AND_FAILURES,
    BOUNDS,
    CONVERGENCE,
    ESTIMATE,
    EXPOSURE_LINE,
    INTERVAL,
    LOSS,
    MEAN,
    POINTS,
    SAMPLE_SIZES,
    SIMULATED,
    SLOPE_DETAILS,
    Columns,
    declare_booleans,
    declare_counts,
    declare_numbers,
    declare_respondent_counts,
    declare_text,
    make_optional,
)
from dialectloss.results.schemas.definition import (
    Column,
    ColumnRole,
    ComparisonRule,
    DisclosureClass,
    NumberFormat,
    TableSchema,
)
from dialectloss.results.schemas.departures import DEPARTURES

_REFIT_KEYS = ("model", "case")
_REFIT_DETAILS = (
    *declare_text("term"),
    *declare_counts("fitted_units"),
    *declare_text("method"),
    *make_optional(*declare_text("reason")),
)


def _declare_refits(
    name: str, *case_columns: Column, leading: Columns = (), trailing: Columns = (), is_always_written: bool = False
) -> TableSchema:
    """Declare a table with a row for each refit. `case_columns` describe the case, and `trailing` its result."""
    columns = (
        *declare_text("model"),
        *leading,
        *ESTIMATE,
        *declare_text("reading"),
        *SLOPE_DETAILS,
        *declare_text("case"),
        *case_columns,
        *_REFIT_DETAILS,
        *trailing,
        *POINTS,
        *SIMULATED,
    )
    return TableSchema(name, columns, _REFIT_KEYS, ComparisonRule.MONTE_CARLO, is_always_written=is_always_written)


def _declare_table(
    name: str,
    keys: tuple[str, ...],
    *columns: Column,
    comparison: ComparisonRule = ComparisonRule.NOT_REPEATED,
    disclosure: DisclosureClass = DisclosureClass.AGGREGATE,
    is_always_written: bool = False,
) -> TableSchema:
    return TableSchema(name, (*columns, *SIMULATED), keys, comparison, disclosure, is_always_written)


def _mark_held_out(*columns: Column) -> Columns:
    return tuple(replace(column, role=ColumnRole.HELD_OUT_FIT) for column in columns)


_LEAVE_ONE_OUT = TableSchema(
    "leave_one_out",
    (
        *declare_text("model", "unit"),
        *_mark_held_out(*ESTIMATE, *declare_text("reading"), *SLOPE_DETAILS),
        *declare_numbers("approximate_shift"),
        *declare_text("doubt", "case"),
        *_mark_held_out(*_REFIT_DETAILS),
        *make_optional(*declare_numbers("elpd", format=NumberFormat.TENTHS)),
        *_mark_held_out(*POINTS),
        *SIMULATED,
    ),
    _REFIT_KEYS,
    ComparisonRule.MONTE_CARLO,
    DisclosureClass.UNIT_VALUES,
)
REFIT_TABLES = (
    _LEAVE_ONE_OUT,
    _declare_refits("influential_pair"),
    _declare_refits(
        "straightlining",
        *declare_counts("all_yes", "all_no"),
        trailing=declare_numbers("loss_mean", "loss_lower", "loss_upper", format=NumberFormat.TENTHS),
    ),
    _declare_refits("restored", *declare_booleans("restores_filters")),
    _declare_refits("merged", *declare_counts("min_old"), leading=declare_counts("units"), is_always_written=True),
    _declare_refits("merge_thresholds", *declare_counts("min_old"), leading=declare_counts("units")),
    _declare_refits("subsets", *declare_text("subset")),
    _declare_refits("normal_scores"),
    _declare_refits("adjusted"),
    _declare_refits("blanks_as_no"),
    _declare_refits("precision", trailing=declare_numbers(*(f"exponent_{column.name}" for column in INTERVAL))),
    _declare_refits("other_loss", *declare_text("definition")),
    _declare_refits(
        "curve", *declare_counts("df"), trailing=(*declare_numbers("swing", "span"), *declare_booleans("bends"))
    ),
    _declare_refits("leave_district_out", *declare_text("district"), *declare_counts("candidates")),
    _declare_refits("leave_concept_out", *declare_text("concept"), *declare_counts("candidates")),
    _declare_refits("birth_cuts", *declare_counts("years")),
    _declare_refits("baseline"),
    _declare_refits("prior_refits", *declare_text("prior", "width"), *declare_numbers("factor")),
    _declare_refits("lineage_slopes", *declare_text("lineage", "pooling")),
)

_PREDICTIVE_BAND = (
    *declare_text("model", "source"),
    *declare_numbers("observed"),
    BOUNDS[0],
    *declare_numbers("median"),
    BOUNDS[1],
)
_ELPD = declare_numbers("elpd", format=NumberFormat.TENTHS)
_DIAGNOSTIC_TABLES = (
    _declare_table("merged_members", ("unit",), *declare_text("unit", "merged_into"), comparison=ComparisonRule.EXACT),
    _declare_table("curve_line", (), *EXPOSURE_LINE, comparison=ComparisonRule.MONTE_CARLO),
    _declare_table(
        "power",
        ("model", "effect"),
        *declare_text("model"),
        *declare_numbers("effect", format=NumberFormat.SIGNED_HUNDREDTHS),
        *declare_numbers("power", format=NumberFormat.PERCENT),
        *declare_numbers("mcse"),
        *declare_counts("replicates", "failed"),
        *declare_numbers("sign_error", format=NumberFormat.PERCENT),
        *declare_numbers("exaggeration", format=NumberFormat.HUNDREDTHS),
        *declare_text("method"),
        *declare_counts("nuts_replicates"),
        *declare_numbers("points", format=NumberFormat.SIGNED_TENTHS),
        *declare_numbers("supported", format=NumberFormat.PERCENT),
        *declare_numbers("detectable_points", "detectable_effect"),
        comparison=ComparisonRule.MONTE_CARLO,
        is_always_written=True,
    ),
    _declare_table(
        "dispersion",
        (),
        *declare_numbers("dispersion"),
        *declare_counts("df"),
        *declare_booleans("under_dispersed"),
        comparison=ComparisonRule.EXACT,
    ),
    _declare_table(
        "shuffle",
        ("model",),
        *declare_text("model"),
        *declare_numbers("bias", format=NumberFormat.SIGNED),
        *declare_numbers("mcse"),
        *declare_counts("replicates", "failed"),
        *declare_numbers("observed_z", format=NumberFormat.HUNDREDTHS),
        *declare_numbers("shuffled_z_mean", "shuffled_z_sd"),
        *declare_numbers("share_as_extreme", format=NumberFormat.PERCENT),
    ),
    _declare_table(
        "shuffle_slopes",
        ("replicate",),
        *declare_counts("replicate"),
        *MEAN,
        *declare_numbers("sd"),
        *declare_text("method"),
    ),
    _declare_table(
        "power_scaling",
        ("model", "term"),
        *declare_text("model", "term", "prior_key"),
        *declare_numbers("prior", "likelihood"),
        *declare_text("diagnosis"),
        *declare_numbers("pull_in_sds", format=NumberFormat.SIGNED_HUNDREDTHS),
        *declare_booleans("fights_data"),
    ),
    _declare_table(
        "predictive",
        ("model", "source", "statistic"),
        *_PREDICTIVE_BAND,
        *declare_numbers("p_above"),
        *declare_text("statistic"),
    ),
    _declare_table("predictive_ecdf", ("model", "source"), *_PREDICTIVE_BAND, *declare_numbers("value")),
    _declare_table(
        "comparison",
        ("model",),
        *declare_text("model"),
        *_ELPD,
        *declare_numbers("se", "elpd_diff", "se_diff", format=NumberFormat.TENTHS),
        *declare_counts("units", "refitted", "unreliable"),
    ),
    _declare_table(
        "comparison_units",
        ("model", "unit"),
        *declare_text("unit"),
        *_ELPD,
        *declare_numbers("pareto_k"),
        *declare_text("method", "model"),
        disclosure=DisclosureClass.UNIT_VALUES,
    ),
    _declare_table(
        "bayes_factor",
        ("model",),
        *declare_text("model"),
        *declare_numbers("prior_sd", format=NumberFormat.HUNDREDTHS),
        *declare_numbers("log10_bf10", format=NumberFormat.SIGNED_HUNDREDTHS),
        *declare_text("method"),
    ),
    _declare_table(
        "moran",
        ("model",),
        *declare_text("model"),
        *declare_numbers("morans_i", "expected", format=NumberFormat.SIGNED),
        *declare_numbers("z", "p_two_sided"),
        *declare_counts("units"),
    ),
    _declare_table(
        "residuals",
        ("model", "unit"),
        *declare_text("model", "unit"),
        *declare_numbers("fitted", "residual"),
        disclosure=DisclosureClass.UNIT_VALUES,
    ),
    _declare_table(
        "effort",
        ("unit",),
        *declare_text("unit"),
        *SAMPLE_SIZES,
        *LOSS,
        *declare_numbers("no_change_loss", "excess", format=NumberFormat.PERCENT),
        comparison=ComparisonRule.EXACT,
        disclosure=DisclosureClass.UNIT_VALUES,
    ),
    # Disclosure control replaces the statistics by `side`, the side of 1 on which the interval lies.
    _declare_table(
        "word_odds",
        ("word",),
        *declare_text("word"),
        *SAMPLE_SIZES,
        *declare_numbers("pooled", "mantel_haenszel", format=NumberFormat.HUNDREDTHS),
        *BOUNDS,
        *make_optional(*declare_booleans("reversal"), *declare_counts("side")),
        comparison=ComparisonRule.EXACT,
        disclosure=DisclosureClass.WORD_STATISTICS,
    ),
    _declare_table(
        "generation_use",
        ("lineage", "generation"),
        *declare_text("lineage", "generation"),
        *declare_counts("used"),
        *declare_counts("asked", role=ColumnRole.TRIAL_COUNT),
        *declare_respondent_counts("people"),
        *declare_numbers("rate", format=NumberFormat.PERCENT),
        comparison=ComparisonRule.EXACT,
        disclosure=DisclosureClass.POOLED_COUNTS,
    ),
)

_CASE_KEYS = ("check", "model", "case")
_SUMMARY_TABLES = (
    _declare_table(
        "checks",
        _CASE_KEYS,
        *declare_text(*_CASE_KEYS, "term"),
        *ESTIMATE,
        *declare_text("reading"),
        *declare_booleans("in_verdict"),
        *SLOPE_DETAILS,
        *POINTS,
        *declare_text("method"),
        comparison=ComparisonRule.DERIVED,
        is_always_written=True,
    ),
    _declare_table(
        "attempts",
        (*_CASE_KEYS, "attempt"),
        *declare_text(*_CASE_KEYS),
        *declare_counts("attempt"),
        *declare_text("status"),
        *declare_counts("chains", "warmup", "draws"),
        *declare_numbers("adapt_delta", format=NumberFormat.GENERAL),
        *declare_numbers("step_size"),
        *CONVERGENCE,
        *BFMI_AND_FAILURES,
        is_always_written=True,
    ),
    _declare_table(
        "skipped",
        ("kind", "name"),
        *declare_text("kind", "name", "reason", "explanation"),
        comparison=ComparisonRule.DERIVED,
        is_always_written=True,
    ),
)
CHECK_TABLES = (*REFIT_TABLES, *_DIAGNOSTIC_TABLES, *_SUMMARY_TABLES, DEPARTURES)

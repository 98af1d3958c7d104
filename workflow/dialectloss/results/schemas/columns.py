"""Constructors of columns, and the groups of columns that several tables share."""

from dataclasses import replace

from dialectloss.results.schemas.definition import Column, ColumnRole, ColumnType, NumberFormat

type Columns = tuple[Column, ...]


def declare_text(*names: str) -> Columns:
    """Declare a text column for each of `names`."""
    return tuple(Column(name, ColumnType.TEXT) for name in names)


def declare_booleans(*names: str) -> Columns:
    """Declare a Boolean column for each of `names`."""
    return tuple(Column(name, ColumnType.BOOLEAN) for name in names)


def declare_numbers(
    *names: str, format: NumberFormat = NumberFormat.DECIMAL, role: ColumnRole = ColumnRole.VALUE
) -> Columns:
    """Declare a numeric column for each of `names`, with one display `format` and disclosure `role`."""
    return tuple(Column(name, ColumnType.NUMBER, format, role) for name in names)


def declare_counts(*names: str, role: ColumnRole = ColumnRole.VALUE) -> Columns:
    """Declare a column of whole numbers for each of `names`, with one disclosure `role`."""
    return declare_numbers(*names, format=NumberFormat.WHOLE, role=role)


def declare_respondent_counts(*names: str) -> Columns:
    """Declare a column for each of `names` that counts the people behind a row."""
    return declare_counts(*names, role=ColumnRole.RESPONDENT_COUNT)


def make_optional(*columns: Column) -> Columns:
    """Return `columns`, each written only where the analysis produces it."""
    return tuple(replace(column, is_optional=True) for column in columns)


def get_names(columns: Columns) -> list[str]:
    """Return the names of `columns`."""
    return [column.name for column in columns]


SIMULATED = make_optional(*declare_booleans("simulated"))
MEAN = declare_numbers("mean", format=NumberFormat.SIGNED)
BOUNDS = declare_numbers("lower", "upper", format=NumberFormat.SIGNED)
P_POSITIVE = declare_numbers("p_positive", format=NumberFormat.PROBABILITY)
INTERVAL = (*MEAN, *declare_numbers("sd"), *BOUNDS, *P_POSITIVE)
ESTIMATE = (*INTERVAL, *declare_numbers("mcse_mean"), *declare_text("status"))
SLOPE_DETAILS = (
    *declare_numbers("mcse_lower", "mcse_upper"),
    *declare_numbers("hdi_lower", "hdi_upper", format=NumberFormat.SIGNED),
    *declare_numbers("p_within_005", "p_within_010", format=NumberFormat.PROBABILITY),
)
POINTS = (
    *declare_numbers("points", format=NumberFormat.SIGNED_TENTHS),
    *declare_numbers("points_sd"),
    *declare_numbers("points_lower", "points_upper", format=NumberFormat.SIGNED_TENTHS),
    *declare_numbers("points_bound"),
)
COMPARED_BIRTH_YEARS = declare_numbers("old_born", "young_born")
SAMPLE_SIZES = declare_respondent_counts("n_old", "n_young")
LOSS = declare_numbers("loss", format=NumberFormat.PERCENT)
RAW_EXPOSURE = declare_numbers("exposure_raw", format=NumberFormat.GENERAL)
EXPOSURE_LINE = (*declare_numbers("exposure"), *RAW_EXPOSURE, *MEAN, *BOUNDS)
CONVERGENCE = (
    *declare_numbers("max_rhat"),
    *declare_counts("min_ess_bulk", "min_ess_tail", "divergences", "treedepth_hits"),
)
BFMI_AND_FAILURES = (*declare_numbers("min_bfmi", format=NumberFormat.HUNDREDTHS), *declare_text("failures"))

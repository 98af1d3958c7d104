"""Number formats, shared by sentences, tables and macros."""

import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from dialectloss.results.schemas import collect_number_formats
from dialectloss.results.schemas.definition import NumberFormat

type NumberFormatter = Callable[[float], str]

ESTIMATE_COLUMNS = ("mean", "lower", "upper")
POINTS_COLUMNS = ("points", "points_lower", "points_upper")
# The formats of the table schemas' columns, then of the columns that sections rename or derive.
COLUMN_FORMATS: dict[str, str] = {
    **collect_number_formats(),
    **dict.fromkeys(("raw_loss", "pooled_loss", "repertoire_loss", "share_lost"), NumberFormat.PERCENT),
    **dict.fromkeys(("share_lower", "share_upper"), NumberFormat.PERCENT),
    **dict.fromkeys(("change", "rate_old", "rate_young", "power_mcse"), NumberFormat.PERCENT),
    **dict.fromkeys(("whole_points", "use_change", "use_lower", "use_upper"), NumberFormat.SIGNED_WHOLE),
    **dict.fromkeys(("odds_lower", "odds_upper"), NumberFormat.HUNDREDTHS),
    **dict.fromkeys(("n_middle", "count"), NumberFormat.WHOLE),
    "growth": "+.1%",
}


def format_number(value: float, spec: str) -> str:
    """Apply the format `spec` to `value`, with a typographic minus and infinity, and no sign on zero."""
    text = format(value, spec)
    if not re.search("[1-9i]", text):
        text = text.lstrip("+-")
    return text.replace("-", "−").replace("inf", "∞")


format_decimal = partial(format_number, spec=NumberFormat.DECIMAL)
format_hundredths = partial(format_number, spec=NumberFormat.HUNDREDTHS)
format_tenths = partial(format_number, spec=NumberFormat.TENTHS)
format_integer = partial(format_number, spec=NumberFormat.WHOLE)
format_signed = partial(format_number, spec=NumberFormat.SIGNED)
format_signed_hundredths = partial(format_number, spec=NumberFormat.SIGNED_HUNDREDTHS)
format_signed_tenths = partial(format_number, spec=NumberFormat.SIGNED_TENTHS)
format_signed_integer = partial(format_number, spec=NumberFormat.SIGNED_WHOLE)
format_percent = partial(format_number, spec=NumberFormat.PERCENT)
format_year = partial(format_number, spec=NumberFormat.YEAR)
format_general = partial(format_number, spec=NumberFormat.GENERAL)


def format_probability(value: float) -> str:
    """Format `value` to three decimals, but never as 0 or 1, which a finite number of draws cannot establish."""
    return "<0.001" if value < 0.001 else ">0.999" if value > 0.999 else format_decimal(value)


def format_chance(value: float) -> str:
    """Format the probability `value` as a percentage, capped at ">99%"."""
    return ">99%" if value > 0.99 else format_percent(value)


def format_to_scale(value: float, scale: float, sign: str = "") -> str:
    """Format `value` with the decimals that show two significant digits of `scale`. `sign` is "+" or ""."""
    return format_number(value, f"{sign}.{max(0, 1 - math.floor(math.log10(scale)))}f")


def orient_points(rows: Any, loss_sign: int) -> dict[str, Any]:
    """Return the POINTS_COLUMNS of `rows`, a row or a table: in points of loss or, if `loss_sign` is -1, of gain."""
    mean, lower, upper = (rows[column] * loss_sign for column in POINTS_COLUMNS)
    return dict(zip(POINTS_COLUMNS, (mean, lower, upper) if loss_sign > 0 else (mean, upper, lower), strict=True))


def format_interval(row: Mapping[str, Any]) -> dict[str, str]:
    """Format the POINTS_COLUMNS of `row` as the message placeholders `mean`, `lower` and `upper`."""
    pairs = zip(ESTIMATE_COLUMNS, POINTS_COLUMNS, strict=True)
    return {placeholder: format_signed_tenths(row[column]) for placeholder, column in pairs}


def get_column_format(column: str) -> str:
    """Return the NumberFormat, or other format spec, of the numeric `column`. The default has three decimals."""
    return COLUMN_FORMATS.get(column, NumberFormat.DECIMAL)


def get_column_formatter(column: str) -> NumberFormatter:
    """Return the function that applies the format of `column`."""
    spec = get_column_format(column)
    return format_probability if spec == NumberFormat.PROBABILITY else partial(format_number, spec=spec)

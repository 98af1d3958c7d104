"""Parses a table's longitudes and latitudes."""

import re

import numpy as np

from dialectloss.io.tabular.cells import ParseError, parse_number
from dialectloss.io.tabular.columns import MISSING_VALUE_REMEDY
from dialectloss.io.tabular.raw_table import RawTable

HEMISPHERE_SIGNS = {
    "longitude": {"e": 1, "東経": 1, "w": -1, "西経": -1},
    "latitude": {"n": 1, "北緯": 1, "s": -1, "南緯": -1},
}
MAX_DEGREES = {"longitude": 360, "latitude": 90}
HEMISPHERE, AMOUNT = "([nsew]|[東西]経|[北南]緯)?", r"(\d+(?:[.,]\d+)?)"
ANGLE = re.compile(
    rf"{HEMISPHERE} ?([-−+]?){AMOUNT}"
    rf"(?: ?[°º˚度: ] ?(?:{AMOUNT}(?: ?['′’分: ] ?(?:{AMOUNT} ?(?:[\"″”秒]|''|′′|’’)?)?)?)?)? ?{HEMISPHERE}"
)
# A coordinate of exactly 0 is a placeholder if all the others are more than this many degrees from it.
ZERO_ISOLATION_DEGREES = 3


def read_degrees(table: RawTable, name: str, axis: str) -> np.ndarray:
    """Read the column `name` of `table` as decimal degrees of `axis`, "longitude" or "latitude", with NaN for none."""
    values = table.parse_column(
        name, lambda text: np.nan if table.is_missing(text) else parse_angle(text, axis), np.nan, float
    )
    is_out_of_range = np.abs(values) > MAX_DEGREES[axis]
    remedy = "Give degrees, and check that longitude and latitude are not swapped and that no decimal mark was lost."
    table.add_row_errors(is_out_of_range, name, f"{{}} is beyond {MAX_DEGREES[axis]} degrees.", remedy)
    nonzero = values[(np.abs(values) > 0) & ~is_out_of_range]
    is_zero_isolated = bool(len(nonzero) and np.abs(nonzero).min() > max(ZERO_ISOLATION_DEGREES, np.ptp(nonzero) / 2))
    is_placeholder = (values == 0) & is_zero_isolated
    message = f"A {axis} of {{}} is far from all the other places, as when 0,0 stands for a place that was not found."
    table.add_row_errors(is_placeholder, name, message, "Give the real position, or empty both cells.")
    return np.where(is_out_of_range | is_placeholder, np.nan, values)


def parse_angle(text: str, axis: str) -> float:
    """Parse `text` as decimal or sexagesimal degrees of `axis`. Raises ParseError.

    No angle reaches a thousand degrees, so a comma or a point is always the decimal mark.
    """
    if (value := parse_number(text, "," if "," in text else ".")) is not None:
        return value
    match = ANGLE.fullmatch(text.casefold())
    prefix, sign, *fields, suffix = match.groups() if match else (None,) * 3
    amounts = [float(field.replace(",", ".")) for field in fields if field]
    if not amounts or any(amount >= 60 for amount in amounts[1:]) or any(amount % 1 for amount in amounts[:-1]):
        raise ParseError(f"{text!r} is not a {axis}.", f"Write it as 136.305 or 136°18′18″. {MISSING_VALUE_REMEDY}")
    if any(hemisphere and hemisphere not in HEMISPHERE_SIGNS[axis] for hemisphere in (prefix, suffix)):
        raise ParseError(f"{text!r} is not a {axis}.", "Check that longitude and latitude are not swapped.")
    is_negative = sign in ("-", "−") or HEMISPHERE_SIGNS[axis].get(prefix or suffix or "") == -1
    return sum(amount / 60**power for power, amount in enumerate(amounts)) * (-1 if is_negative else 1)

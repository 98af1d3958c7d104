"""A printed number, as the range of values that it can stand for."""

import math
import re
from dataclasses import dataclass
from typing import Self

from dialectloss.io.tabular.cells import ParseError, parse_number


@dataclass(frozen=True)
class QuotedNumber:
    """`text`, and the bounds of the values that round to it or that satisfy its inequality."""

    text: str
    low: float
    high: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `text` such as "0.40", "39%" or ">0.99". Raises ParseError if it is not one number."""
        relation, digits = re.findall(r"(?s)^([<≤≦>≥≧]?)=? ?(.*)$", text)[0]
        for decimal_mark in ".,":
            if (value := parse_number(digits, decimal_mark)) is not None:
                break
        else:
            raise ParseError(f"{text!r} is not a number.", "Give one number in a row, as printed: 0.23, 39% or >0.99.")
        if relation:
            return cls(text, -math.inf, value) if relation in "<≤≦" else cls(text, value, math.inf)
        mantissa, _, exponent = digits.strip("()% ").lower().partition("e")
        last_digit_exponent = int(exponent or 0) - len(mantissa.partition(decimal_mark)[2]) - 2 * ("%" in digits)
        half_width = 10.0 ** min(last_digit_exponent, 300) / 2 * (1 + 1e-9)
        return cls(text, value - half_width, value + half_width)

    def compute_distance(self, value: float) -> float:
        """Return how far `value` lies outside the range, or 0."""
        return max(self.low - value, value - self.high, 0)

"""Normalization, comparison keys and parsers for the text of one cell.

Each kind of value has one comparison key, used wherever that kind is matched: `normalize_header` for column names,
`normalize_label` for ids, labels and codes, and `normalize_spelling` for forms in which case is significant.
"""

import math
import re
import unicodedata
from functools import lru_cache

FULL_WIDTH = re.compile("[\uff00-\uffef]+")
INVISIBLE = re.compile("[\x00\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff\ufe0e\ufe0f\x1a]")
SPACES = re.compile(r"[^\S\n]+")
# ="007" and '007 stop a spreadsheet from converting the text to a number.
TEXT_ESCAPE = re.compile(r'="(.*)"|\'([-+]?[\d.]+)')
# Variation selectors, spaces inside a Japanese name, and a full stop after a label.
VARIATION_SELECTORS = re.compile("[\ufe00-\ufe0d\U000e0100-\U000e01ef]")
PADDING = re.compile(r"(?<=[\u3040-\u9fff]) +(?=[\u3040-\u9fff])|(?<=\w)[.。]$")
# Characters that keyboards and autocorrection substitute for one another.
HOMOGLYPHS = str.maketrans("ヶ\n’‘ʼ´′〇◯✕✖✗☓✔", "ケ '''''○○××××✓")
INTEGER = re.compile(r"0*(\d+)(?:\.0+|,00?)?")
MINUS = re.compile("^[-▲△−‐‑‒–—―ー] ?")
NUMBER_PATTERNS = {
    decimal: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[ '’{thousands}]\d{{3}})+|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)"
        r"(?:[eE][-+]?\d{1,3})?"
    )
    for decimal, thousands in (".,", ",.")
}

# Sentinel texts: a value that its file declares missing, a cell of a column that one part of a table lacks, and a
# formula with no cached value.
MISSING_CELL, ABSENT_CELL, UNCOMPUTED_FORMULA = "<missing>", "<absent>", "<formula>"

# A Latin x is in neither list: it is a tick in some countries and a cross in others.
BOOLEANS = dict.fromkeys(["1", "yes", "y", "true", "t", "○", "●", "◎", "✓", "☑", "はい", "有", "あり"], True)
BOOLEANS |= dict.fromkeys(["0", "no", "n", "false", "f", "×", "いいえ", "無", "なし"], False)


class ParseError(ValueError):
    """A cell or file cannot be parsed. `remedy` tells the user how to correct it."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(message)
        self.remedy = remedy


def clean_text(text: str) -> str:
    """Remove invisible characters, extra spaces and width variants from `text`.

    NFKC is applied only to full-width characters, because it would also replace phonetic letters such as ʰ.
    """
    if text.isascii() and text.isalnum():
        return text
    text = FULL_WIDTH.sub(lambda match: unicodedata.normalize("NFKC", match[0]), INVISIBLE.sub("", text))
    text = SPACES.sub(" ", unicodedata.normalize("NFC", text)).strip()
    escaped = TEXT_ESCAPE.fullmatch(text)
    return (escaped[1] or escaped[2] or "") if escaped else text


def normalize_spelling(text: str) -> str:
    """Return a case-sensitive key for `text` that ignores width, padding, variation selectors and homoglyphs."""
    if text.isascii() and text.isalnum():
        return text
    return PADDING.sub("", VARIATION_SELECTORS.sub("", clean_text(text)).translate(HOMOGLYPHS))


@lru_cache(maxsize=65536)
def normalize_label(text: str) -> str:
    """Return a key for `text` that also ignores case, and the zeros that spreadsheets add or drop (007, -99.00)."""
    parts = normalize_spelling(text).casefold().replace("−", "-").split("-")
    return "-".join(integer[1] if (integer := INTEGER.fullmatch(part)) else part for part in parts)


@lru_cache(maxsize=65536)
def normalize_header(text: str) -> str:
    """Return a key for the column name `text` that ignores spelling variants, case, spaces and underscores."""
    return re.sub(r"[\s_]", "", normalize_spelling(text).casefold())


def parse_boolean(text: str) -> bool | None:
    """Return whether `text` means yes or no, or None if it means neither."""
    key = normalize_label(text)
    return BOOLEANS[key] if key in BOOLEANS else {1.0: True, 0.0: False, None: None}.get(parse_number(key))


def parse_number(text: str, decimal: str = ".") -> float | None:
    """Return the finite value of `text` with the decimal mark `decimal`, or None if it is not a number."""
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    digits = MINUS.sub("-", text).removesuffix("%").rstrip()
    if not NUMBER_PATTERNS[decimal].fullmatch(digits):
        return None
    literal = re.sub(rf"[^-+\deE{decimal}]", "", digits).replace(",", ".")
    # Shifting the exponent, unlike dividing by 100, makes 12.3% exactly the float 0.123.
    mantissa, _, exponent = literal.lower().partition("e")
    value = float(f"{mantissa}e{int(exponent or 0) - 2 * text.endswith('%')}")
    return value if math.isfinite(value) else None


def is_number(text: str) -> bool:
    """Return whether `text` is a number with either decimal mark."""
    return parse_number(text) is not None or parse_number(text, ",") is not None


def infer_decimal_marks(texts: list[str]) -> set[str]:
    """Return the decimal marks that some of `texts` require: 1,5 requires the comma, and 1,234 neither mark."""
    valid_marks = ({mark for mark in ".," if parse_number(text, mark) is not None} for text in texts)
    return {mark for marks in valid_marks if len(marks) == 1 for mark in marks}

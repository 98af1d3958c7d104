"""Measure, truncate and wrap the text in figures."""

from functools import cache
from itertools import accumulate
from unicodedata import east_asian_width, normalize

from matplotlib import font_manager
from matplotlib.textpath import text_to_path

from dialectloss.report.catalog import strip_markup
from dialectloss.report.figures.style import FONT_SIZE, FONTS

NO_LINE_START = " ）」、。・ー々ヶゃゅょっャュョッ"


def replace_missing_glyphs(text: str) -> str:
    """Strip markup from `text`, and replace each character that no font has with its code point, as in "<C11C>"."""
    return "".join(
        character if ord(character) in _load_code_points() or character == "\n" else f"<{ord(character):04X}>"
        for character in normalize("NFC", strip_markup(text))
    )


def measure_text_width(text: str) -> float:
    """Estimate the width of `text` in lowercase Latin characters."""
    return max(_accumulate_widths(text), default=0)


def truncate_label(label: str, max_width: float = 62) -> str:
    """Fit `label` on one line of `max_width`. The middle is elided, since long names often differ only at the end."""
    label = replace_missing_glyphs(" ".join(label.split()))
    if measure_text_width(label) <= max_width:
        return label
    prefix_length, suffix_length = (
        sum(width <= share * (max_width - 1) for width in _accumulate_widths(text))
        for text, share in ((label, 0.65), (label[::-1], 0.35))
    )
    return f"{label[:prefix_length]}…{label[len(label) - suffix_length :]}"


def wrap_label(label: str, max_width: float = 14, max_line_width: float = 28) -> list[str]:
    """Split a `label` wider than `max_width` into two lines, as near its middle as a line may break.

    A line breaks after a space, a hyphen or a slash, or between two wide characters, and never within another word.
    A line wider than `max_line_width` is truncated.
    """
    label = replace_missing_glyphs(" ".join(label.split()))
    indices = [index for index in range(1, len(label)) if _allows_break(label[index - 1], label[index])]
    if measure_text_width(label) <= max_width or not indices:
        return [truncate_label(label, max_line_width)]
    splits = ([label[:index], label[index:]] for index in indices)
    lines = min(splits, key=lambda lines: max(map(measure_text_width, lines)))
    return [truncate_label(line, max_line_width) for line in lines]


def measure_inches(text: str) -> float:
    """Measure the width of one line of `text` in the figures' fonts."""
    properties = font_manager.FontProperties(family=FONTS, size=FONT_SIZE)
    return text_to_path.get_text_width_height_descent(replace_missing_glyphs(text), properties, False)[0] / 72


def _allows_break(before: str, after: str) -> bool:
    is_wide = all(east_asian_width(character) in "WF" for character in before + after)
    return (before in " -–/" or (is_wide and before not in "（「")) and after not in NO_LINE_START


@cache
def _load_code_points() -> frozenset[int]:
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in FONTS)
    return frozenset(code_point for font in fonts for code_point in font.get_charmap())


def _accumulate_widths(text: str) -> list[float]:
    widths = (1.75 if east_asian_width(character) in "WF" else 1.2 if character.isupper() else 1 for character in text)
    return list(accumulate(widths))

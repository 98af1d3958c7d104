"""The values of summary.json that a manuscript can cite by name, through paper/numbers.tex."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from string import ascii_uppercase
from typing import Any

from dialectloss.config.stacked_models import CONTRAST_MODELS, LINK_MODELS
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.formatting import (
    NumberFormatter,
    format_integer,
    format_percent,
    format_signed_hundredths,
    format_signed_tenths,
    format_tenths,
    format_year,
    get_column_formatter,
)

DIGIT_NAMES = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
# Macro name suffixes, by key of a model's entry in `slopes` and in `plain_effects`.
SLOPE_SUFFIXES = {
    **{"mean": "Mean", "sd": "Sd", "lower": "Lower", "upper": "Upper", "p_positive": "PPositive"},
    **{"hdi_lower": "HdiLower", "hdi_upper": "HdiUpper", "p_within_005": "WithinFive", "p_within_010": "WithinTen"},
    **{"points": "PerSd", "points_lower": "PerSdLower", "points_upper": "PerSdUpper"},
}
PLAIN_EFFECT_SUFFIXES = {"mean": "Points", "lower": "PointsLower", "upper": "PointsUpper"}
# Suffixes and formats, by key of a contrast in `real_time`, and of `pooled_link` and `link_change`.
CONTRAST_SUFFIXES: dict[str, tuple[str, NumberFormatter]] = {
    "mean": ("Change", format_signed_tenths),
    "lower": ("ChangeLower", format_signed_tenths),
    "upper": ("ChangeUpper", format_signed_tenths),
    "earlier_rate": ("EarlierRate", format_percent),
    "later_rate": ("LaterRate", format_percent),
}
LINK_SUFFIXES: dict[str, tuple[str, NumberFormatter]] = {
    key: (SLOPE_SUFFIXES[key], format_signed_tenths) for key in ("points", "points_lower", "points_upper")
}


@dataclass(frozen=True)
class Macro:
    """One macro's value and its rendering.

    Attributes
    ----------
    value
        As in summary.json, so independent of language and wording. None is a withheld estimate.
    text
        What the macro prints, before LaTeX escaping.
    is_wording
        Whether `text` comes from the message catalog, rather than being a formatted number.
    """

    value: float | str | bool | None
    text: str
    is_wording: bool = False


def collect_macros(summary: dict[str, Any], messages: MessageCatalog) -> dict[str, Macro]:
    r"""Return the macros of a wave's `summary`, by name without the `\dl` prefix."""
    macros: dict[str, Macro] = {}
    for name, macro in _iter_macros(summary, messages):
        # A user-defined model's name can collide with an earlier macro, which takes precedence.
        macros.setdefault(name, macro)
    return macros


def collect_results_macros(parts: Mapping[str, str], messages: MessageCatalog) -> dict[str, Macro]:
    """Return the results paragraph as the macro `Results`, and each of its `parts` as `Results<Part>`."""
    texts = {"": messages.join_sentences(parts.values()), **parts}
    return {f"Results{_to_macro_name(name)}": Macro(text, text, is_wording=True) for name, text in texts.items()}


def collect_comparison_macros(summary: dict[str, Any], messages: MessageCatalog) -> dict[str, Macro]:
    """Return the macros for the keys `real_time`, `pooled_link` and `link_change` that `summary` has.

    A model in its `failed_models` has macros that say so. One that was skipped has none.
    """
    real_time, macros = summary.get("real_time") or {}, {}
    for key in ("earlier", "later"):
        if key in real_time:
            macros[_to_macro_name(key)] = Macro(real_time[key], real_time[key], is_wording=True)
    if pattern := real_time.get("pattern"):
        macros["Pattern"] = Macro(pattern, messages(f"manuscript.pattern.{pattern}"), is_wording=True)
    for models, source, suffixes in (
        (CONTRAST_MODELS, real_time, CONTRAST_SUFFIXES),
        (LINK_MODELS, summary, LINK_SUFFIXES),
    ):
        for name in (model.name for model in models):
            if (estimate := source.get(name) or {}) or name in summary["failed_models"]:
                for key, (suffix, formatter) in suffixes.items():
                    macros[_to_macro_name(name) + suffix] = _create_macro(messages, estimate.get(key), formatter)
    return macros


def _create_macro(messages: MessageCatalog, value: float | None, formatter: NumberFormatter) -> Macro:
    # A withheld estimate keeps its macro, so that the manuscript compiles and says so in place of the number.
    if value is None:
        return Macro(None, messages("code.verdict.withheld"), is_wording=True)
    return Macro(value, formatter(value))


def _iter_macros(summary: dict[str, Any], messages: MessageCatalog) -> Iterator[tuple[str, Macro]]:
    create_macro = partial(_create_macro, messages)
    is_simulated = summary["simulated"]
    yield "Simulated", Macro(is_simulated, messages("page.simulated_caption") * is_simulated, is_wording=True)
    yield "Units", create_macro(summary["units_fitted"] or summary["units"], format_integer)
    yield "UnitsSurveyed", create_macro(summary["units"], format_integer)
    for key in ("units_fitted", "checks_counted"):
        yield _to_macro_name(key), create_macro(summary[key], format_integer)
    for key, suffix in (("mean", ""), ("lower", "Lower"), ("upper", "Upper")):
        yield f"OverallLoss{suffix}", create_macro((summary.get("overall_loss") or {}).get(key), format_tenths)
    if half_year := summary.get("half_year"):
        for key, suffix in (("year", ""), ("lower", "Lower"), ("upper", "Upper")):
            yield f"HalfYear{suffix}", create_macro(half_year.get(key), format_year)
    if summary.get("real_time"):  # the wave spans years of interview
        yield from collect_comparison_macros(summary, messages).items()
    if not (lead := summary["lead"]):
        return
    yield "Verdict", Macro(summary["verdict"], messages(f"code.verdict.{summary['verdict']}"), is_wording=True)
    yield "LeadModel", Macro(lead["model"], messages.translate_code("model", lead["model"]), is_wording=True)
    for name, slope in [("lead", lead), *summary["slopes"].items()]:
        prefix, plain_effect = _to_macro_name(name), summary["plain_effects"].get(slope["model"], {})
        for key, suffix in SLOPE_SUFFIXES.items():
            yield prefix + suffix, create_macro(slope.get(key), get_column_formatter(key))
        for key, suffix in PLAIN_EFFECT_SUFFIXES.items():
            yield prefix + suffix, create_macro(plain_effect.get(key), format_signed_hundredths)
    if summary["detectable_points"] is not None:
        yield "DetectablePoints", create_macro(summary["detectable_points"], format_tenths)
    for letter, row in zip(ascii_uppercase, summary["power"], strict=False):
        yield f"PowerEffect{letter}", create_macro(row["effect"], format_signed_hundredths)
        yield f"Power{letter}", create_macro(row["power"], format_percent)


def _to_macro_name(name: str) -> str:
    """Convert snake_case to PascalCase, with digits spelled out because a LaTeX command has only letters."""
    return re.sub(r"\d", lambda digit: DIGIT_NAMES[int(digit[0])], name.title().replace("_", ""))

"""Format a survey plan as text for the terminal."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from dialectloss.power.planner.plan import SurveyPlan

AXIS_TITLES = {
    "more_old": "More elders in each unit",
    "more_young": "More young people in each unit",
    "units": "Units, each sampled as now",
}
MAX_TABLE_COLUMNS = 7


def format_advice(plan: SurveyPlan) -> Iterator[str]:
    """Yield the lines that explain `plan` and give its recommendation."""
    summary, present = plan.summary, plan.summary["present"]
    target = f"{100 * summary['target_power']:g}%"
    yield (
        f"To detect: {summary['term']} = {summary['effect']:+g} in the {summary['model']} model "
        f"(more loss with growth, in logits per sd of exposure; about {summary['effect_points']:.1f} points of loss), "
        f"with {target} power."
    )
    yield f"As it is ({_format_size(present)}), the survey has {_format_simulated_power(present)}."
    if summary["most_people"]:
        yield "This allows for what the present wave has shown of its units, which a second visit will find again."
    yield (
        f"The smallest effect that it detects with {target} power is about {present['detectable_effect']:.2g}, "
        f"or {present['detectable_points']:.1f} points."
    )
    yield from _format_axis_tables(plan.surveys, present)
    yield ""
    if not summary["most_people"]:
        yield (
            "What more respondents would add cannot be said: the lead is a model of the loss, which takes "
            "each unit's as exact. Only the number of units was varied."
        )
    elif summary["limited_by_units"]:
        max_power = summary["unlimited_people"]["power"]
        is_near_target = summary["target_power"] - max_power < 2 * summary["mcse"]
        yield (
            f"In the present {present['units']:,} units no number of respondents reaches {target}: the number of units "
            f"is the limit. Unlimited respondents would give about {max_power:.0%}"
            + (
                ", which is too near the target to be sure of that; a smaller --mcse may settle it."
                if is_near_target
                else "."
            )
        )
    elif not summary["in_present_units"]:
        yield (
            f"In the present {present['units']:,} units no survey tried was confirmed to reach {target}. The largest "
            f"({_format_size(summary['most_people'])}) has {_format_simulated_power(summary['most_people'])}, "
            f"and unlimited respondents would give about {summary['unlimited_people']['power']:.0%}."
        )
    elif summary["in_present_units"] != summary["recommended"]:
        same_units = summary["in_present_units"]
        yield (
            f"With no new unit, the smallest survey is {_format_change(same_units, present)}. "
            f"It has {_format_simulated_power(same_units)}."
        )

    if (pooled := summary["pooled_power"])["present"] is not None:
        is_larger = summary["recommended"] not in (None, present)
        yield (
            f"Fitted together with the present wave, another like it would show that effect clearly with a chance of "
            f"about {pooled['present']:.0%}"
            + (f", and the recommended one with about {pooled['recommended']:.0%}." if is_larger else ".")
        )
    if not (recommended := summary["recommended"]):
        largest = summary["largest"]
        yield (
            f"No survey tried was confirmed to reach {target}. The largest ({_format_size(largest)}) would have about "
            f"{largest['power']:.0%}, and detect {largest['detectable_effect']:.2g}."
        )
    elif recommended == present:
        yield f"Recommended: a survey like the present one is enough. It has {_format_simulated_power(recommended)}."
    else:
        yield f"Recommended: {_format_change(recommended, present)}. It has {_format_simulated_power(recommended)}."


def _format_axis_tables(surveys: pd.DataFrame, present: dict[str, Any]) -> Iterator[str]:
    """Yield a table for each axis of the candidate grid, with the other two fixed at their `present` values."""
    for varied, title in AXIS_TITLES.items():
        fixed = [column for column in AXIS_TITLES if column != varied]
        rows = surveys[(surveys[fixed] == [present[column] for column in fixed]).all(axis=1)].sort_values(varied)
        if len(rows) > 1:
            rows = rows[:: math.ceil(len(rows) / MAX_TABLE_COLUMNS)]
            yield ""
            yield f"{title:<32}" + "".join(f"{value:>{'' if varied == 'units' else '+'}8,}" for value in rows[varied])
            yield f"{'  power, about':<32}" + "".join(f"{value:>8.0%}" for value in rows["power"])
            yield f"{'  smallest detectable effect':<32}" + "".join(
                f"{value:>8.3f}" for value in rows["detectable_effect"]
            )


def _format_size(survey: dict[str, Any]) -> str:
    people = f", {survey['respondents']:,.0f} old and young respondents" if survey["respondents"] else ""
    return f"{survey['units']:,} units{people}"


def _format_change(survey: dict[str, Any], present: dict[str, Any]) -> str:
    new_count = survey["units"] - present["units"]
    people = [
        f"{survey[f'more_{generation}']:,} more {generation}"
        for generation in ("old", "young")
        if survey[f"more_{generation}"]
    ]
    changes = [f"{new_count:,} new unit{'s' * (new_count > 1)} like the present ones"] * bool(new_count)
    changes += [f"{' and '.join(people)} in each unit than now"] * bool(people)
    return f"{', and '.join(changes) or 'the present one'} ({_format_size(survey)})"


def _format_simulated_power(survey: dict[str, Any]) -> str:
    failed = f", of which {survey['failed']:.0f} failed their gate and count as misses" if survey["failed"] else ""
    return (
        f"{survey['simulated_power']:.0%} ± {survey['mcse']:.0%} power "
        f"in {survey['replicates']:,.0f} simulated surveys{failed}"
    )

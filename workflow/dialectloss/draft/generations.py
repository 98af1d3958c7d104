"""Finds the columns that give each row's age, and drafts `generations`."""

from typing import Any

import numpy as np

from dialectloss.core.errors import format_list
from dialectloss.draft.document import Draft
from dialectloss.draft.profiles import Column, Table
from dialectloss.draft.questions import Question, create_multiple_choice, parse_integers
from dialectloss.draft.vocabulary import suggests_role
from dialectloss.io.tabular.ages import MIN_YEAR, parse_band

MAX_GENERATION_LABELS = 30
MIN_RESPONDENT_AGE = 6  # smaller numbers are codes of generations
MIN_GENERATION_GAP = 10  # years in which nobody was born, which mark the generations that the survey sampled


def find_age_columns(table: Table) -> dict[str, Column]:
    """Return the columns of `table` for the config keys generation, birth_year and age, where it has them."""
    columns = [column for column in table.columns if column.title not in table.tool_titles and not column.is_boolean]
    birth_year = table.find_column("birth_year", holds_years)
    labelled = (column for column in columns if column.has_type(_classify_label) and len(column.keys) > 1)
    generation = next(labelled, None) or table.find_column(
        "generation", lambda column: 1 < len(column.keys) <= MAX_GENERATION_LABELS or _holds_ages(column), [birth_year]
    )
    age = table.find_column("age", lambda column: column in columns and column.has_type(parse_band), [generation])
    age = age or table.find_column("birth_year", lambda column: column in columns and _holds_ages(column), [birth_year])
    if not (birth_year or generation or age):
        # Among speakers, an unqualified year is their birth year if it varies as widely as ages do.
        birth_year = table.find_column("year", lambda column: column in columns and _compute_year_span(column) > 30)
    if birth_year and generation and generation.has_type(parse_band):
        generation = None
    if not (birth_year or generation):
        generation, age = age, None
    columns_by_key = {"generation": generation, "birth_year": birth_year, "age": None if birth_year else age}
    return {key: column for key, column in columns_by_key.items() if column}


def holds_years(column: Column) -> bool:
    """Return whether the cells of `column` are years or dates."""
    return column.has_type(lambda text: (band := parse_band(text)) and band[0] == band[1] >= MIN_YEAR)


def _compute_year_span(column: Column) -> float:
    return float(np.ptp(_get_bands(column))) if holds_years(column) else 0


def _get_bands(column: Column) -> np.ndarray:
    """Return the first and last age or year of each parseable cell, sorted, with shape (cells, 2)."""
    counts = {text: count for text, count in column.frequencies.items() if parse_band(text)}
    bands = np.repeat(np.array([parse_band(text) for text in counts], float), list(counts.values()), axis=0)
    return bands[np.lexsort(bands.T[::-1])]


def _classify_label(label: str) -> str | None:
    """Return the generation that `label` names. "grandchild" also fits the pattern of the old, so young is first."""
    if any(character.isdigit() for character in label):  # "15 years old" is an age
        return None
    return next((name for name in ("young", "old", "middle") if suggests_role(label, name)), None)


def draft_generations(draft: Draft, columns: dict[str, Column], has_exposure: bool) -> None:
    """Add `generations` to `draft`, for the age `columns` from `find_age_columns`."""
    column = columns.get("generation") or columns["birth_year"]
    if "generation" not in columns and not has_exposure:
        comment = (
            "The earliest-born third count as the old, and the latest third as the young. To choose the years, add a "
            "line such as `generations: {old: {to: 1950}, young: {from: 1990}}`."
        )
        draft.set_value("generations", None, comment)
    elif "generation" not in columns or _holds_ages(column):
        draft.ask("generations", _create_range_question(column))
    else:
        _draft_labels(draft, column)


def _holds_ages(column: Column) -> bool:
    """Return whether `column` has ages or bands of them, as opposed to labels such as 1, 2 and 3."""
    if column.is_numeric:
        return column.has_type(lambda text: (band := parse_band(text)) and band[0] >= MIN_RESPONDENT_AGE)
    return len(column.keys) > 1 and all(map(parse_band, column.frequencies))


def _suggest_cuts(bands: np.ndarray) -> tuple[int, int]:
    """Return the end of the lower and the start of the upper generation: at gaps in the sorted `bands`, or thirds."""
    margin = len(bands) // 6
    gaps = np.flatnonzero(bands[1:, 0] - bands[:-1, 1] > MIN_GENERATION_GAP)
    if len(gaps := gaps[(gaps >= margin) & (gaps < len(bands) - 1 - margin)]):
        lower, upper = gaps[0], gaps[-1] + 1
        if len(gaps) > 1 or 1 / 3 <= upper / len(bands) <= 2 / 3:
            return int(bands[lower, 1]), int(bands[upper, 0])
    # Both cuts move outwards if they fall in the same band.
    upper_start = max(bands[2 * len(bands) // 3, 0], bands[bands[:, 0] > bands[0, 0], 0].min(initial=bands[-1, 0]))
    ends_below = bands[bands[:, 1] < upper_start, 1]
    lower_end = min(bands[(len(bands) - 1) // 3, 1], ends_below.max() if len(ends_below) else upper_start - 1)
    return int(lower_end), int(upper_start)


def _create_range_question(column: Column) -> Question:
    bands, is_years = _get_bands(column), bool(np.median(_get_bands(column)[:, 0]) >= MIN_YEAR)
    lower, upper = ("old", "young") if is_years else ("young", "old")

    def build_ranges(lower_end: int, upper_start: int) -> dict[str, Any]:
        middle = {"middle": {"from": lower_end + 1, "to": upper_start - 1}} if upper_start - lower_end > 1 else {}
        return {lower: {"to": lower_end}, **middle, upper: {"from": upper_start}}

    def parse(answer: str) -> dict[str, Any]:
        numbers = sorted(parse_integers(answer))
        if len(set(numbers)) != 2 or len(numbers) != 2 or numbers[0] < bands[0, 1] or numbers[1] > bands[-1, 0]:
            raise ValueError(f"Type two different numbers between {bands[0, 1]:.0f} and {bands[-1, 0]:.0f}.")
        return build_ranges(*numbers)

    lower_end, upper_start = _suggest_cuts(bands)
    noun = "year of birth" if is_years else "age"
    return Question(
        f"Who are the old, and who the young? {column.title} runs from {bands[0, 0]:.0f} to {bands[-1, 0]:.0f}.",
        {"a suggestion, from the people's ages": build_ranges(lower_end, upper_start)},
        f"Type the last {noun} of the {lower} and the first of the {upper} (for example {lower_end} {upper_start})",
        parse,
        is_menu=False,
    )


def _draft_labels(draft: Draft, column: Column) -> None:
    labels = sorted(column.frequencies)
    if all(map(_classify_label, labels)) and {"old", "young"} <= set(map(_classify_label, labels)):
        for name in ("old", "middle", "young"):
            if selected := [label for label in labels if _classify_label(label) == name]:
                count = sum(column.frequencies[label] for label in selected)
                draft.set_value(f"generations.{name}", selected, f"{count:,} rows")
        return
    selected = []
    for name, description in {"old": "old", "young": "young", "middle": "in between"}.items():
        if labels:
            labels.sort(key=lambda label: (label in selected, _classify_label(label) != name))
            text = f"Which labels of {column.title} are {description}?"
            selected = draft.ask(f"generations.{name}", create_multiple_choice(text, labels, name == "middle"))
            if f"generations.{name}" not in draft.open_questions:
                labels = [label for label in labels if label not in selected]
    if labels and not any(key.startswith("generations.") for key in draft.open_questions):
        draft.set_value("generations.ignore", labels, f"Rows with these labels are left out: {format_list(labels)}.")

"""Assignment of rows to generations."""

from collections.abc import Mapping

import numpy as np

from dialectloss.config.questionnaire import GENERATIONS, GenerationsConfig
from dialectloss.core.errors import format_list
from dialectloss.io.survey.plausibility import reject_implausible
from dialectloss.io.tabular.ages import read_bands
from dialectloss.io.tabular.cells import ParseError, normalize_label
from dialectloss.io.tabular.raw_table import RawTable

OLD, MIDDLE, YOUNG, OTHER = range(4)
GENERATION_NAMES = (*GENERATIONS, "other")
EXCLUDED = -1


def assign_generations(values: np.ndarray, ranges: Mapping[str, tuple[float, float]]) -> np.ndarray:
    """Return the index of the generation whose inclusive range contains each of `values`, or OTHER."""
    masks = [(values >= low) & (values <= high) for low, high in ranges.values()]
    return np.select(masks, [GENERATION_NAMES.index(name) for name in ranges], OTHER)


def read_generations(
    table: RawTable, name: str, generations: GenerationsConfig, allow_infants: bool, wave_year: int | None
) -> np.ndarray:
    """Return each row's generation index from the column `name`; EXCLUDED if its label is ignored or unknown.

    `allow_infants` and `wave_year` are passed to `reject_implausible`.
    """
    if generations.ranges:
        first, last = read_bands(table, name).T
        # A band such as "under 20" starts at 0, so its end is checked.
        checked = reject_implausible(table, name, np.where(first == 0, last, first), allow_infants, wave_year)
        ends = np.where(np.isnan(checked), np.nan, [first, last])
        lower, upper = assign_generations(ends, generations.ranges)
        remedy = "Move the ranges under `generations`, or list the labels of each generation there."
        table.add_row_errors(lower != upper, name, "{} lies only partly in a generation's range.", remedy)
        return lower
    labels = {key: value for key, value in generations.selections.items() if isinstance(value, list)}
    index_by_key = {"middle": MIDDLE} if "middle" not in labels else {}
    generation_by_key: dict[str, str] = {}
    for generation, group in (*labels.items(), ("ignore", generations.ignore)):
        for key in map(normalize_label, group):
            if generation_by_key.setdefault(key, generation) != generation:
                message = f"The label {key!r} is under both {generation_by_key[key]} and {generation}."
                table.report.add_config_error("generations", message, "Keep it under one.")
            index_by_key[key] = GENERATION_NAMES.index(generation) if generation in GENERATION_NAMES else EXCLUDED

    def parse_label(text: str) -> int:
        if normalize_label(text) not in index_by_key:
            known = format_list(label for group in labels.values() for label in group)
            remedy = f"The config knows: {known}. Correct the cell, or add {text!r} under `generations`"
            message = f"The label {text!r} maps to no generation." if text else "The generation is empty."
            raise ParseError(message, f"{remedy} as old, middle, young or ignore.")
        return index_by_key[normalize_label(text)]

    return table.parse_column(name, parse_label, EXCLUDED, np.int8)


def require_old_and_young(table: RawTable, name: str, generation: np.ndarray) -> None:
    """Report it if `generation`, read from the column `name`, has no old or no young row."""
    for index in (OLD, YOUNG):
        if table.require_columns(name) and not (generation == index).any():
            label, values = GENERATION_NAMES[index], format_list(sorted(table.factorize_column(name)[0]))
            remedy = f"Check `generations.{label}`. The column holds: {values}."
            table.add_error(f"No row is in the {label} generation.", remedy, column=name)

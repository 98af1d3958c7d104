"""The config keys that relate the waves to each other."""

from collections import Counter
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from dialectloss.config.section import ConfigSection
from dialectloss.config.values import LabelList

MIN_WAVE_YEAR, MAX_WAVE_YEAR = 1800, 2200
# Only the comparison reads these, so changing one invalidates no wave's own results.
COMPARISON_KEYS = ("panel", "same_units")


def _expand_mapping(value: Any) -> Any:
    """Convert `{M1: [U23, U24]}` to `[[M1, U23, U24]]`."""
    if not isinstance(value, dict):
        return value
    groups = ([key, *(ids if isinstance(ids, list) else [ids])] for key, ids in value.items())
    return [list(dict.fromkeys(map(str, group))) for group in groups]


def _check_groups(groups: list[list[str]]) -> list[list[str]]:
    if any(len(group) < 2 for group in groups):
        raise ValueError("List the ids of each area together, as in `same_units: [[Kami, Shimo], [A, B, AB]]`.")
    if repeated := [unit for unit, count in Counter(unit for group in groups for unit in group).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is listed twice. Put all the ids of one area in one list.")
    return groups


class WaveSettings(ConfigSection):
    """A wave's `year`, and what identifies a person and an area across waves."""

    year: Annotated[int, Field(ge=MIN_WAVE_YEAR, le=MAX_WAVE_YEAR)] | None = None
    panel: bool = False
    same_units: Annotated[list[LabelList], BeforeValidator(_expand_mapping), AfterValidator(_check_groups)] = Field(
        default=[]
    )

"""Areas: the units that are the same territory in every wave, after those listed under `same_units` are merged."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dialectloss.core.errors import CONFIG_FILE, InputError, Problem, suggest_closest_match
from dialectloss.data.study import Study
from dialectloss.data.unit_statistics import compute_raw_exposure

type SameUnits = Sequence[Sequence[str]]
POPULATION_COLUMNS = ["start", "end"]
MIN_JUMP_FACTOR = 1.4  # relative to the median area's change in population


def validate_same_units(studies: Sequence[Study], same_units: SameUnits) -> None:
    """Raise InputError if an id in `same_units` is in none of `studies`."""
    ids = sorted({unit for study in studies for unit in study.units.index})
    if unknown := [unit for group in same_units for unit in group if unit not in ids]:
        raise InputError(
            Problem(
                CONFIG_FILE, None, "same_units", f"No wave has the unit {unit!r}.", suggest_closest_match(unit, ids)
            )
            for unit in unknown
        )


def map_units_to_areas(studies: Sequence[Study], same_units: SameUnits) -> pd.Series:
    """Return the area of each unit of `studies`. An area's id is the first id of its group in `same_units`."""
    ids = sorted({unit for study in studies for unit in study.units.index})
    return pd.Series(ids, ids).replace({unit: group[0] for group in same_units for unit in group})


def sum_populations(study: Study, areas: pd.Series) -> pd.DataFrame:
    """Return the populations `start` and `end` of each area of `study`; NaN if one of its units lacks them."""
    return study.units[POPULATION_COLUMNS].astype(float).groupby(areas).sum(skipna=False)


def compute_area_exposure(study: Study, areas: pd.Series) -> pd.Series:
    """Return each area's raw exposure: the growth of its summed populations, or else the mean over its units."""
    if study.exposure_kind == "column":
        return study.units["exposure_raw"].groupby(areas).mean()
    populations = sum_populations(study, areas)
    return pd.Series(compute_raw_exposure(populations, study.exposure_kind), populations.index)


def find_population_jumps(earlier: Study, later: Study, areas: pd.Series) -> pd.Series:
    """Return the factor by which the population changed in each area where it suggests a change of boundary.

    Both populations must have changed by MIN_JUMP_FACTOR more than the median area's. An area is exempt if the later
    wave starts from the population at which the earlier one ends, since both then describe the same territory.
    """
    before, after = sum_populations(earlier, areas).align(sum_populations(later, areas), join="inner")
    ratios = after.where(after > 0) / before.where(before > 0)
    excess = np.abs(np.log(ratios) - np.log(ratios.median()))
    has_jump = (excess > np.log(MIN_JUMP_FACTOR)).all(axis=1) & (after["start"] != before["end"])
    return ratios["end"][has_jump]

"""The rows of the models that compare use over time: at the same age, in the same cohort, in a panel and overall."""

import numpy as np
import pandas as pd

from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.stacked import StackedWaves
from dialectloss.model.families.beta_binomial import BetaBinomial
from dialectloss.model.families.binomial import Binomial
from dialectloss.model.stacked.bands import MIN_BAND_PEOPLE, assign_bands, label_strata
from dialectloss.model.stacked.cells import MAX_TRIALS, StackedRows, build_answer_rows, pool_cells

POSITION_YEARS = 25  # the unit of `position`, which is about one sd of a survey's ages
INTERVIEW_BIN_YEARS = 5
MAX_BIRTH_YEAR_DIFFERENCE = 2  # between the waves, for one person of a panel


def build_contrast_rows(stack: StackedWaves, column: str | None) -> StackedRows:
    """Return the rows that compare people with the same `column`: `age`, `birth_year`, or None for everyone.

    Each band has a coefficient in each wave, so no shape is assumed for the curve or its change. In a file that spans
    years, a band has one coefficient, and the change is linear in time.
    """
    rows = assign_bands(stack, build_answer_rows(stack), column)
    if stack.is_continuous:
        rows = rows.assign(stratum=rows["band"], period=rows["year"] // INTERVIEW_BIN_YEARS)
        if column == "birth_year":
            # Only the cohorts that were of a surveyed age in both the first and the last year are compared.
            first, last = rows["year"].min() - rows["age"].min(), rows["year"].max() - rows["age"].max()
            rows["is_matched"] = rows["birth_year"].between(last, first)
            if rows["people"][rows["is_matched"]].sum() < MIN_BAND_PEOPLE:
                raise NotApplicableError("no_common_cohorts")
    else:
        # The largest matched band has one stratum, so `time` is its change and is not collinear with the strata.
        largest_band = rows[rows["is_matched"]].groupby("band")["people"].sum().idxmax()
        rows["stratum"] = label_strata(rows["period"] * (rows["band"] != largest_band), rows["band"])
    keys = ["unit", "stratum", "period", "band", "is_matched"]
    rows, family, _ = pool_cells(rows, keys, list(rows.filter(["time", "location"])), stack.rows_are_people)
    if "location" in rows:
        rows["position"] = (rows["location"] - rows["location"].mean()) / POSITION_YEARS
    if rows["unit"].nunique() == 2:
        rows["second_unit"] = (rows["unit"] == rows["unit"].max()).astype(float)
    if rows["band"].nunique() == 1:
        rows = rows.drop(columns="stratum")
    elif not stack.rows_are_people and isinstance(family, BetaBinomial):
        rows["unit_band"] = rows.groupby(["unit", "band"]).ngroup().map("b{:06}".format)
    return StackedRows(rows, family)


def match_panel(rows: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Return the indices `earlier` and `later` of each person in both periods of `rows`.

    The second value is the number of ids that are left out, because their two birth years are too far apart.
    """
    earlier, later = (
        rows[rows["period"] == period].dropna(subset="person").reset_index(names=name)
        for period, name in enumerate(("earlier", "later"))
    )
    pairs = earlier.merge(later, on="person")
    is_mismatch = (pairs["birth_year_x"] - pairs["birth_year_y"]).abs() > MAX_BIRTH_YEAR_DIFFERENCE
    return pairs.loc[~is_mismatch, ["earlier", "later"]], int(is_mismatch.sum())


def build_panel_rows(stack: StackedWaves) -> StackedRows:
    """Return two rows for each person who was interviewed twice, over the words that they answered both times."""
    earlier, later = match_panel(stack.rows)[0].to_numpy(int).T
    is_shared = (stack.trials.asked[earlier] > 0) & (stack.trials.asked[later] > 0)
    has_trials = is_shared.any(axis=1)
    if has_trials.sum() < MIN_BAND_PEOPLE:
        raise NotApplicableError("no_panel")
    periods = []
    for period, index in enumerate((earlier, later)):
        used, asked = (
            (array[index] * is_shared)[has_trials].sum(axis=1) for array in (stack.trials.used, stack.trials.asked)
        )
        trials = np.minimum(asked, MAX_TRIALS)
        counts = pd.DataFrame({"used": np.rint(used / asked * trials).astype(int), "asked": trials})
        periods.append(
            counts.assign(
                unit=stack.rows["unit"].to_numpy()[earlier[has_trials]],  # someone who moved stays in their first unit
                person=counts.index.map("p{:06}".format),
                period=period,
                time=float(period),
            )
        )
    rows = pd.concat(periods, ignore_index=True).assign(people=1, is_matched=True)
    return StackedRows(rows, BetaBinomial() if rows["asked"].max() > 1 else Binomial())

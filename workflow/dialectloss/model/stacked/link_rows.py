"""The rows of the models of the link between the exposure and the gap between ages, over several waves."""

import numpy as np
import pandas as pd

from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.stacked import StackedWaves
from dialectloss.data.unit_statistics import has_variation
from dialectloss.io.survey.generations import OLD, OTHER, YOUNG
from dialectloss.model.stacked.bands import label_strata
from dialectloss.model.stacked.cells import StackedRows, build_answer_rows, pool_cells

MIN_LINK_UNITS = 4
# Bands of `young` are a third wide, and centred on the old (0) and on the young (1).
BANDS_PER_GENERATION_GAP = 3
OLD_BAND, YOUNG_BAND = "0", str(BANDS_PER_GENERATION_GAP)


def build_link_rows(stack: StackedWaves, is_paired: bool) -> StackedRows:
    """Return the rows of the pooled link or, if `is_paired`, of its change between the two waves of `stack`."""
    if not stack.has_column("exposure"):
        raise NotApplicableError("other_exposure" if stack.rows["exposure"].notna().any() else "no_exposure")
    if is_paired and stack.basis == "none":
        raise NotApplicableError("no_ages")
    rows = build_answer_rows(stack).assign(young=_compute_youth(stack)).dropna(subset=["young", "exposure"])
    if is_paired:
        rows = rows[rows.groupby("unit")["period"].transform("nunique") == 2]
    if rows["unit"].nunique() < MIN_LINK_UNITS or not has_variation(rows["exposure"].to_numpy(float)):
        raise NotApplicableError("no_exposure")
    band = (rows["young"] * BANDS_PER_GENERATION_GAP).round().clip(0, BANDS_PER_GENERATION_GAP).astype(int).astype(str)
    has_both_ends = band.groupby(rows["period"] * (stack.basis != "none")).agg({OLD_BAND, YOUNG_BAND}.issubset)
    if not (has_both_ends.all() if is_paired else has_both_ends.any()):
        raise NotApplicableError("no_common_ages")
    # Centring makes a unit's effects nearly orthogonal, which NUTS needs.
    rows = rows.assign(band=band, stratum=label_strata(rows["period"], band), **(rows[["young", "time"]] - 0.5))
    keys = ["unit", "stratum", "period", "band", "time", "exposure"]
    rows, family, _ = pool_cells(rows, keys, ["young"], stack.rows_are_people)
    if stack.basis == "none":
        return StackedRows(rows.assign(period=0), family)
    return StackedRows(rows.assign(visit=label_strata(rows["period"], rows["unit"])), family)


def _compute_youth(stack: StackedWaves) -> pd.Series:
    """Return 0 at the mean age of the first wave's old, and 1 at that of its young.

    Without ages the generations are 0, 1/2 and 1. Without generations, the loss is from the first wave to the last.
    """
    rows = stack.rows
    if stack.basis == "none":
        return rows["time"]
    first = rows[rows["period"] == 0].dropna(subset="age")
    totals = first.assign(years=first["age"] * first["people"]).groupby("generation")[["years", "people"]].sum()
    old_age, young_age = (totals["years"] / totals["people"]).reindex([OLD, YOUNG])
    if stack.has_column("age") and old_age > young_age:
        return (old_age - rows["age"]) / (old_age - young_age)
    return (rows["generation"] / YOUNG).where(rows["generation"] != OTHER, np.nan)

"""The table `levelling`: how much more two people differ if they are of different units than if they are of one.

For one concept that excess is half the squared distance between two units' shares of its forms, averaged over pairs of
units. It is estimated by a U-statistic, so the number of people in a unit does not bias it.
"""

import numpy as np
import pandas as pd
from scipy import stats

from dialectloss.config.questionnaire import GENERATIONS
from dialectloss.data.loss import divide_or_nan
from dialectloss.estimands.form_shares import FormShares
from dialectloss.io.survey.generations import OLD, YOUNG

MIN_UNITS = 3  # so that two remain in each jackknife replicate


def build_levelling_table(form_shares: FormShares) -> pd.DataFrame:
    """Return each generation's excess as a probability, and the young's minus the old's as the row `difference`.

    A unit counts if it has pairs of both old and young people, and a form if each of them has MIN_UNITS units with a
    pair for it. The table is empty if no form does. The intervals are Student's, from the jackknife over units.
    """
    has_pairs = ~np.isnan(form_shares.squared_shares)
    is_matched = has_pairs[:, [OLD, YOUNG]].any(axis=2).all(axis=1)
    has_units = has_pairs[is_matched].sum(axis=0) >= MIN_UNITS
    is_counted = has_pairs & is_matched[:, None, None] & has_units & has_units[OLD] & has_units[YOUNG]
    is_replicated = np.append(True, is_counted.any(axis=(1, 2)))
    estimates, rows = {}, []
    for index, generation in enumerate(GENERATIONS):
        if not (mask := is_counted[:, index]).any():
            continue
        concept_count = form_shares.forms["concept"][mask.any(axis=0)].nunique()
        sums = _sum_excess(form_shares.shares[:, index], form_shares.squared_shares[:, index], mask)
        estimates[index] = sums[is_replicated] / concept_count
        people = int(np.where(mask, form_shares.people[:, index], 0).max(axis=1).sum())
        counts = {"concepts": concept_count, "people": people}
        rows.append({"generation": generation, **_summarize(estimates[index]), **counts})
    if not rows:
        return pd.DataFrame()
    counts = {"concepts": rows[0]["concepts"], "people": rows[0]["people"] + rows[-1]["people"]}
    return pd.DataFrame(
        [*rows, {"generation": "difference", **_summarize(estimates[YOUNG] - estimates[OLD]), **counts}]
    )


def _sum_excess(shares: np.ndarray, squared_shares: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Sum the excess over the forms, with every unit and then without each. The arguments have shape (unit, form)."""
    terms = np.where(mask, [np.ones_like(shares), shares, shares**2, squared_shares], 0)
    count, total, squares, products = terms.sum(axis=1, keepdims=True) - np.pad(terms, ((0, 0), (1, 0), (0, 0)))
    agreement_within, agreement_between = (
        divide_or_nan(products, count),
        divide_or_nan(total**2 - squares, count * (count - 1)),
    )
    return np.nansum(agreement_within - agreement_between, axis=1)


def _summarize(estimates: np.ndarray) -> dict[str, float]:
    """Summarize `estimates`: the one from all units, followed by the jackknife replicates."""
    mean, unit_count = estimates[0], len(estimates) - 1
    half_width = stats.t.isf(0.025, unit_count - 1) * np.sqrt((unit_count - 1) * estimates[1:].var())
    return {"mean": mean, "lower": mean - half_width, "upper": mean + half_width, "units": unit_count}

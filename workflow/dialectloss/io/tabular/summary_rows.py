"""Detection of rows that hold the totals or means of other rows."""

import re

import numpy as np
import pandas as pd

from dialectloss.io.tabular.cells import normalize_label

SUMMARY_LABEL = re.compile(
    r"\W*(?:(?:grand |sub-?)?totals?|sum|mean|average|overall|gesamt|insgesamt|summe|итого|всего"
    r"|all (?:village|place|unit|area|district|word|item)s"
    r"|全体|総数|計|平均|.*(?:合計|総計|小計)|.*[市町村区郡県]計|.+ (?:sub)?total|total (?:of|for) .+)\W*"
)
MIN_GROUP_SIZE = 3
# A smaller sum may match by chance within a group, or in a single column.
MIN_DISTINCTIVE_SUM = 100
# A mean is evidence only if its rounding error is below this share of the column's standard deviation.
MAX_MEAN_TOLERANCE = 0.02


def is_summary_label(text: str) -> bool:
    """Return whether `text` is a usual name of a summary row or column, such as "Total:" or 合計."""
    return bool(SUMMARY_LABEL.fullmatch(normalize_label(text)))


def match_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return a mask of the `values`, of shape (rows, columns), that are the sum of the other rows in their group."""
    frame = pd.DataFrame(values)
    totals, counts = (data.groupby(groups).transform("sum").to_numpy(float) for data in (frame, frame > 0))
    return np.isclose(2 * values, totals, rtol=1e-9, atol=0) & (counts >= MIN_GROUP_SIZE) & (values > 0)


def find_summary_rows(values: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Return a mask of the rows that are the sum or mean of the others, whatever their name.

    Parameters
    ----------
    values
        Shape (rows, columns), with NaN where a cell is not a number.
    groups
        Each row's group, within which a subtotal is found too.
    """
    frame = pd.DataFrame(values)

    is_large, is_total = values >= MIN_DISTINCTIVE_SUM, match_sums(values, np.zeros(len(values)))
    is_summary = is_total.sum(axis=1) >= np.maximum(2, np.count_nonzero(values > 0, axis=1) / 4)
    if groups is not None:
        is_summary |= (match_sums(values, pd.factorize(groups)[0]) & is_large).sum(axis=1) >= 2
    for index in (0, len(values) - 1) if len(values) > MIN_GROUP_SIZE else ():
        others, row = frame.drop(index=index), values[index]
        decimals = np.array([len(f"{value:.10g}".partition(".")[2]) for value in row])
        tolerance = 0.5 * 10.0**-decimals + 1e-12
        is_informative = tolerance < MAX_MEAN_TOLERANCE * others.std().to_numpy()
        is_mean = is_informative & (np.abs(row - others.mean().to_numpy()) <= tolerance)
        is_summary[index] |= is_mean.sum() >= max(2, (is_informative & ~np.isnan(row)).sum() / 2)
        is_summary[index] |= (is_total[index] & is_large[index]).any()
    return is_summary

"""The stretches of birth years over which the age curve clearly rises or falls."""

import numpy as np

CREDIBILITY = 0.95


def find_clear_trends(rates: np.ndarray) -> np.ndarray:
    """Label each year of the (draw, year) `rates` by the clear change that the step to the next year is part of.

    A change between two years is clear if its interval excludes 0. The years are chosen from the same data, so the
    intervals are simultaneous over all pairs (the maximum-t method). The largest clear change is taken first, and then
    the largest of the opposite sign on each side of it, recursively. If there is none, the change from the first year
    to the last is judged by its own interval.

    Returns
    -------
    For each year, "rises", "falls" or None.
    """
    means, year_count = rates.mean(axis=0), rates.shape[1]
    errors, changes = rates - means, means - means[:, None]  # changes[i, j] is from year i to year j
    sds = np.array([(errors - errors[:, [year]]).std(axis=0) for year in range(year_count)]) + 1e-12
    max_t = np.max([((errors - errors[:, [year]]) / sds[year]).max(axis=1) for year in range(year_count)], axis=0)
    clear_changes = np.triu(np.where(np.abs(changes) > np.quantile(max_t, CREDIBILITY) * sds, changes, 0))
    trends = np.full(year_count, None)

    def label_largest(first: int, last: int, sign: float) -> None:
        candidates = sign * clear_changes[first : last + 1, first : last + 1]
        if candidates.max() > 0:
            start, stop = first + np.array(np.unravel_index(candidates.argmax(), candidates.shape))
            trends[start:stop] = "rises" if sign > 0 else "falls"
            label_largest(first, start, -sign)
            label_largest(stop, last, -sign)

    if clear_changes.any():
        label_largest(0, year_count - 1, np.sign(clear_changes.flat[np.abs(clear_changes).argmax()]))
    elif max(np.mean(rates[:, -1] > rates[:, 0]), np.mean(rates[:, -1] < rates[:, 0])) > (1 + CREDIBILITY) / 2:
        trends[:-1] = "rises" if means[-1] > means[0] else "falls"
    return trends

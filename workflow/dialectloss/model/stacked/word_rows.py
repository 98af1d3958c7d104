"""The rows of `word_trends`: each word's rate in each wave, directly standardized for age and unit."""

import numpy as np
import pandas as pd
from scipy import sparse

from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.loss import divide_or_nan
from dialectloss.data.stacked import StackedWaves
from dialectloss.model.families.binomial import Binomial
from dialectloss.model.responses.words import POOLED_UNIT
from dialectloss.model.stacked.bands import MIN_BAND_PEOPLE, assign_bands
from dialectloss.model.stacked.cells import StackedRows

MIN_CLUSTER_UNITS = 8  # with fewer units, the clusters of the variance are the rows
MIN_MATCHED_SHARE = 0.5  # of the people; if matching on unit and covariates keeps fewer, only age is matched


def build_word_rows(stack: StackedWaves) -> StackedRows:
    """Return a row for each word and period. Its `asked` is Kish's effective sample size over the design effect.

    The design effect is the ratio of the cluster-robust variance of a word's change to its binomial variance, pooled
    over the words.
    """
    if len(stack.words) < 2:
        raise NotApplicableError("no_words")
    rows = assign_bands(stack, stack.rows, None if stack.basis == "none" else "age")
    rows = _assign_weights(rows[rows["is_matched"]], stack.covariates)
    used, asked = (array[rows.index] for array in (stack.word_counts.used, stack.word_counts.asked))
    # A speaker's tokens count as one person's, however many they are.
    size = np.minimum(asked, rows["people"].to_numpy()[:, None])
    rate, period = np.nan_to_num(divide_or_nan(used, asked)), rows["period"].to_numpy()
    person_weight = rows["weight"].to_numpy()[:, None]

    people, total_weight = _sum_by_group(size, period), _sum_by_group(size * person_weight, period)
    is_compared = (people >= MIN_BAND_PEOPLE).all(axis=0)
    if is_compared.sum() < 2:
        raise NotApplicableError("no_words")
    share = np.nan_to_num(divide_or_nan(size * person_weight, total_weight[period]))[:, is_compared]
    rate, trials = rate[:, is_compared], np.maximum(asked[:, is_compared], 1)
    mean_rate, sample_size = _sum_by_group(share * rate, period), 1 / _sum_by_group(share**2 / trials, period)

    cluster_changes = _compute_cluster_changes(rows, share, rate)
    trial_variance = mean_rate * (1 - mean_rate)
    independent_variance = (trial_variance / sample_size).sum() or np.inf
    design_effect = max((cluster_changes**2).sum() / independent_variance, 1)
    shared_variance = max((cluster_changes.sum(axis=1) ** 2).sum() - (cluster_changes**2).sum(), 0)
    effective_size = np.maximum(np.rint(sample_size / design_effect), 1)

    word_count = int(is_compared.sum())
    mean_time = _sum_by_group(share * rows["time"].to_numpy()[:, None], period)
    table = pd.DataFrame(
        {
            "unit": POOLED_UNIT,
            "word": np.tile(stack.words[is_compared], 2),
            "time": mean_time.ravel().round(9) - 0.5,
            "used": np.rint(mean_rate * effective_size).astype(int).ravel(),
            "asked": effective_size.astype(int).ravel(),
            "people": people[:, is_compared].astype(int).ravel(),
        }
    )
    elapsed_time = (mean_time[1] - mean_time[0]).mean()
    logit_scale = elapsed_time * max(trial_variance.mean(), 1e-9) * word_count
    return StackedRows(table, Binomial(), float(np.sqrt(shared_variance) / logit_scale))


def _assign_weights(rows: pd.DataFrame, covariates: pd.DataFrame) -> pd.DataFrame:
    """Return the matched `rows` with a `weight` for each person, which gives each stratum one total in both periods.

    That total is half the harmonic mean of its two numbers of people, as in the Mantel-Haenszel risk difference.
    """
    classes = covariates.loc[rows.index].apply(lambda values: values > values.mean())
    for keys in ([rows["band"], rows["unit"], *(classes[name] for name in classes)], [rows["band"]]):
        stratum = rows.groupby(keys).ngroup()
        earlier, later = (rows["people"].mul(rows["period"] == t).groupby(stratum).transform("sum") for t in (0, 1))
        weight = later.where(rows["period"] == 0, earlier) / (earlier + later)
        if rows["people"][weight > 0].sum() >= MIN_MATCHED_SHARE * rows["people"].sum():
            break
    if not (weight > 0).any():
        raise NotApplicableError("no_common_ages")
    return rows.assign(weight=weight)[weight > 0]


def _compute_cluster_changes(rows: pd.DataFrame, share: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """Return each cluster's linearized contribution to the error of each word's change, of shape (cluster, word)."""
    has_units = rows["unit"].nunique() >= MIN_CLUSTER_UNITS
    cluster = pd.factorize(rows["unit"] if has_units else rows.index)[0]
    group = rows.groupby(["period", "band"] if has_units or rows["people"].max() == 1 else "period").ngroup().to_numpy()
    expected = np.nan_to_num(divide_or_nan(_sum_by_group(share * rate, group), _sum_by_group(share, group)))
    residuals = share * (rate - expected[group]) * (2 * rows["period"].to_numpy()[:, None] - 1)
    cluster_count = cluster.max() + 1
    degrees_of_freedom = max(cluster_count - (1 if has_units else group.max() + 1), 1)
    return _sum_by_group(residuals, cluster) * np.sqrt(cluster_count / degrees_of_freedom)


def _sum_by_group(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    return sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group))))) @ values

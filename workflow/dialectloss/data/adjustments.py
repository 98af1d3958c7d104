"""The count model's adjustments for each row's birth year and set of answered words. docs/methods.md defines them."""

import numpy as np
import pandas as pd

from dialectloss.data.loss import divide_or_nan

BLANK_SHARE_BIN_WIDTH, WORD_MIX_BIN_WIDTH = 0.1, 0.25
# The sd of people's logits cannot exceed about 2, so it gets a quarter of the width of the other sds' prior.
PERSON_SD_SCALE = 0.25


def compute_word_mix(rates: np.ndarray, asked: np.ndarray, young: np.ndarray) -> np.ndarray:
    """Return the logit of the mean rate of the words that each row answered, minus that of all words.

    Parameters
    ----------
    rates
        Shape (2, words): each word's rate of use among the old and among the young.
    asked
        Shape (rows, words): the numbers of trials.
    young
        Shape (rows,): each row's index into `rates`.
    """
    row_rates = np.choose(young, [np.einsum("rw,w->r", asked, rate) for rate in rates]) / asked.sum(axis=1)
    return np.round(_logit(row_rates) - _logit(rates.mean(axis=1))[young], 9) + 0.0


def compute_word_spread(rates: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    """Return how much more the young's total logit moves than the old's when every word's logit shifts equally.

    A total over common and rare words moves less than each word's logit, by a factor that depends on the generation's
    rates. Without this offset, a unit whose old respondents use more words would appear to have changed less. The
    shift that gives each unit's observed old rate is interpolated on a grid.

    Parameters
    ----------
    rates
        Shape (2, words): each word's rate of use among the old and among the young.
    rows
        With the columns unit, young, used, asked and word_mix. Rows of the old get 0.
    """
    shifts = np.linspace(-8, 8, 161)[:, None, None]
    total_shifts = _logit((1 / (1 + np.exp(-_logit(rates) - shifts))).mean(axis=2)) - _logit(rates.mean(axis=1))
    unit, young = pd.factorize(rows["unit"])[0], rows["young"].to_numpy()
    summands = (rows["used"], rows["asked"], rows["word_mix"] * rows["asked"])
    old_used, old_asked, old_mix = (np.bincount(unit, values.to_numpy() * (1 - young))[unit] for values in summands)
    old_shift = _logit((old_used + 0.5) / (old_asked + 1)) - old_mix / old_asked - _logit(rates[0].mean())
    return np.round(np.interp(old_shift, total_shifts[:, 0], total_shifts[:, 1] - total_shifts[:, 0]) * young, 9) + 0.0


def compute_sampling_error(people: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Return the factor on the sd between people that gives the error of each total's logit, beyond the binomial's.

    The mean of n `people` has a variance of σ² / n. The binomial already has the part of it that one of the `asked`
    trials for each person accounts for, so the factor is 0 in a census, and also where n is unknown.
    """
    people = np.where(people > 0, np.fmin(people, asked), asked)
    return PERSON_SD_SCALE * np.sqrt(1 / people - 1 / asked)


def bin_adjustments(rows: pd.DataFrame, columns: tuple[str, ...]) -> pd.DataFrame:
    """Replace the adjustment `columns` of `rows` by their bin means, and centre birth decades within generations.

    Respondents of one unit, generation and bin then share one cell of the design, so the cost of a fit does not grow
    with their number. Each unit's means are unchanged. On input, birth_in_generation is the birth year in decades.
    """
    young, decades = rows["young"].to_numpy(), rows["birth_in_generation"].to_numpy()
    group = 2 * pd.factorize(rows["unit"])[0] + young
    decades = np.where(np.isnan(decades), _broadcast_group_means(decades, group), decades)
    # The bins are fixed, so that dropping some respondents moves no other respondent to another bin.
    bin_keys = [
        np.floor(decades),
        np.round(rows["blank_share"] / BLANK_SHARE_BIN_WIDTH),
        np.round(rows["word_mix"] / WORD_MIX_BIN_WIDTH),
    ]
    bins = np.unique(np.nan_to_num(np.column_stack([group, *bin_keys])), axis=0, return_inverse=True)[1]
    rows = rows.assign(birth_in_generation=np.nan_to_num(decades - _broadcast_group_means(decades, young)))
    means = {name: _broadcast_group_means(rows[name].to_numpy(), bins).round(9) + 0.0 for name in columns}
    return rows.assign(**means)


def _logit(rate: np.ndarray) -> np.ndarray:
    return np.log(rate / (1 - rate))


def _broadcast_group_means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Return, for each of `values`, the mean of the non-NaN values in its `group`."""
    return divide_or_nan(np.bincount(group, np.nan_to_num(values)), np.bincount(group, ~np.isnan(values)))[group]

"""Loss and diversity, computed from counts. A `words` parameter is a boolean mask of shape (words,)."""

import numpy as np
import pandas as pd

from dialectloss.data.study import Counts, Study
from dialectloss.io.survey.generations import OLD, OTHER, YOUNG

BOUND_TOLERANCE = 1e-9


def sum_by_group(values: np.ndarray, group: np.ndarray, group_count: int) -> np.ndarray:
    """Sum the rows of `values` by `group` index into `group_count` rows. Negative indices are skipped."""
    order = np.argsort(group, kind="stable")[np.count_nonzero(group < 0) :]
    present, starts = np.unique(group[order], return_index=True)
    sums = np.zeros((group_count, *values.shape[1:]), np.int64)
    if len(order):
        sums[present] = np.add.reduceat(values[order], starts, dtype=np.int32 if values.dtype == bool else np.int64)
    return sums


def divide_or_nan(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide elementwise, with NaN where `denominator` is not positive."""
    return np.divide(numerator, denominator, out=np.full(np.shape(numerator), np.nan), where=denominator > 0)


def snap_to_bounds(loss: np.ndarray) -> np.ndarray:
    """Set each `loss` within BOUND_TOLERANCE of 0 or 1 to exactly that bound."""
    return np.where(np.abs(loss) <= BOUND_TOLERANCE, 0.0, np.where(np.abs(loss - 1) <= BOUND_TOLERANCE, 1.0, loss))


def get_group_indices(respondents: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the unit and the generation of each of `respondents`, as indices into `Study.counts`."""
    return respondents["unit"].array.codes.astype(np.int64), respondents["generation"].array.codes


def count_answers(respondents: pd.DataFrame, answers: np.ndarray) -> Counts:
    """Aggregate `answers`, of shape (respondents, words), to counts of shape (units, 3, words)."""
    unit, generation = get_group_indices(respondents)
    cell, unit_count = (
        np.where(generation < OTHER, unit * 3 + generation, -1),
        len(respondents["unit"].array.categories),
    )
    used, asked = (
        sum_by_group(indicators, cell, unit_count * 3).reshape(unit_count, 3, answers.shape[1])
        for indicators in (answers > 0, answers >= 0)
    )
    return Counts(used, asked)


def get_dialect_mask(study: Study) -> np.ndarray:
    """Return which words of `study` are not standard forms, with shape (words,)."""
    return np.ones(1, bool) if study.words is None else ~study.words["standard"].to_numpy()


def get_matched_mask(counts: Counts) -> np.ndarray:
    """Return where `counts` has trials of both the old and the young, with shape (units, words)."""
    return (counts.asked[:, OLD] > 0) & (counts.asked[:, YOUNG] > 0)


def get_trial_answers(study: Study, words: np.ndarray) -> np.ndarray:
    """Return the answers with shape (respondents, trials).

    A trial is one of `words` or, if `study.by_concept`, a concept, which is used if any of its `words` was given.
    """
    assert study.answers is not None and study.words is not None
    if not study.by_concept:
        return study.answers[:, words]
    concept, names = pd.factorize(study.words["concept"])
    answers = np.where(words, study.answers, np.minimum(study.answers, 0))
    return np.column_stack([answers[:, concept == index].max(axis=1) for index in range(len(names))])


def sum_trials(study: Study, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sum used and asked over the trials among `words` that both generations had, each with shape (units, 3)."""
    assert study.counts
    if study.by_concept and study.respondents is not None:
        counts = count_answers(study.respondents, get_trial_answers(study, words))
        is_counted = get_matched_mask(counts)[:, None]
    else:
        counts, is_counted = study.counts, (get_matched_mask(study.counts) & words)[:, None]
    return counts.used.sum(axis=2, where=is_counted), counts.asked.sum(axis=2, where=is_counted)


def compute_loss(study: Study, words: np.ndarray) -> np.ndarray:
    """Return each unit's loss over `words` by `study.loss_definition`, with NaN where the old use none of them."""
    assert study.counts
    if study.loss_definition == "usage":
        rate = divide_or_nan(*sum_trials(study, words))
        return snap_to_bounds(1 - divide_or_nan(rate[:, YOUNG], rate[:, OLD]))
    is_known = get_matched_mask(study.counts) & words & (study.counts.used[:, OLD] > 0)
    return divide_or_nan((is_known & (study.counts.used[:, YOUNG] == 0)).sum(axis=1), is_known.sum(axis=1))


def compute_diversity(study: Study) -> np.ndarray:
    """Return each unit's unbiased Gini-Simpson index of the young's words, averaged over concepts."""
    if study.counts is None or study.words is None:
        return np.full(len(study.units), np.nan)
    concept, names = pd.factorize(study.words["concept"])
    uses = study.counts.used[:, YOUNG].T
    total, same_pairs = sum_by_group(uses, concept, len(names)), sum_by_group(uses * (uses - 1), concept, len(names))
    simpson_index = 1 - divide_or_nan(same_pairs, total * (total - 1))
    return snap_to_bounds(divide_or_nan(np.nansum(simpson_index, axis=0), (total > 1).sum(axis=0)))

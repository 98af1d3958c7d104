"""The observed share of each form in each unit and generation, with no model. docs/variants.md gives the methods."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from dialectloss.data.loss import divide_or_nan, get_group_indices
from dialectloss.data.study import Study
from dialectloss.io.survey.generations import OTHER


@dataclass(frozen=True, eq=False)
class FormShares:
    """The forms of the concepts that have more than one. The arrays have shape (unit, generation, form).

    Attributes
    ----------
    forms
        Their rows of `Study.words`.
    people
        The number of people asked.
    shares
        The share of them who use the form or, for tokens, the mean of the speakers' shares. NaN if nobody was asked.
    squared_shares
        An unbiased estimate of the squared true share: the mean product of the answers of two people of different
        households. NaN if there is no such pair.
    """

    forms: pd.DataFrame
    people: np.ndarray
    shares: np.ndarray
    squared_shares: np.ndarray


def compute_form_shares(study: Study) -> FormShares | None:
    """Return the shares of the forms of `study`, standard ones included, or None if no concept has two forms."""
    if study.words is None or study.counts is None:
        return None
    is_variant = (study.words["concept"].notna() & study.words["concept"].duplicated(keep=False)).to_numpy()
    if not is_variant.any():
        return None
    if study.has_tokens and study.cohorts is not None and study.cohort_counts:
        used, asked = study.cohort_counts.used[:, is_variant], study.cohort_counts.asked[:, is_variant]
        speakers = study.cohorts.assign(household=study.cohorts.index)
        sums = _sum_over_households(speakers, used / np.maximum(asked, 1), asked > 0)
    elif study.respondents is not None and study.answers is not None and study.respondents["household"].notna().any():
        answers = study.answers[:, is_variant]
        sums = _sum_over_households(study.respondents, answers > 0, answers >= 0)
    else:  # each household is one person, whose answer equals its square
        sums = [counts[..., is_variant].astype(float) for counts in (study.counts.used, study.counts.asked)] * 2
    used, people, used_squares, people_squares = sums
    squared_shares = divide_or_nan(used**2 - used_squares, people**2 - people_squares)
    return FormShares(study.words[is_variant], people, divide_or_nan(used, people), squared_shares)


def compute_masked_mean(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Average `values` over their first axis where `mask` is true. The mean of no values is NaN."""
    return divide_or_nan(values.sum(axis=0, where=mask), mask.sum(axis=0))


def _sum_over_households(people: pd.DataFrame, used: np.ndarray, asked: np.ndarray) -> list[np.ndarray]:
    """Sum `used` and `asked`, of shape (person, form), then their squared household totals, by unit and generation."""
    unit, generation = get_group_indices(people)
    cell, generation_count = unit * (OTHER + 1) + generation, OTHER + 1
    household = pd.factorize(people["household"])[0]
    _, first_members, household = np.unique(np.column_stack([cell, household]), True, True, axis=0)
    unit_count = len(people["unit"].array.categories)

    def sum_rows(values: np.ndarray, group: np.ndarray, group_count: int) -> np.ndarray:
        indices = (group, np.arange(len(group)))
        return sparse.csr_array((np.ones(len(group)), indices), (group_count, len(group))) @ values

    totals = [sum_rows(values, household, len(first_members)) for values in (used, asked)]
    sums = (
        sum_rows(values**power, cell[first_members], unit_count * generation_count)
        for power in (1, 2)
        for values in totals
    )
    return [values.reshape(unit_count, generation_count, -1)[:, :OTHER] for values in sums]

"""Pooling of the stacked rows into cells, whose people share every predictor, so that a fit's cost is bounded."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from dialectloss.data.stacked import StackedWaves
from dialectloss.model.families.base import Family
from dialectloss.model.families.beta_binomial import BetaBinomial
from dialectloss.model.families.binomial import Binomial

MIN_GROUP_LEVELS = 3
MAX_TRIALS = 1000  # larger rows are scaled down, since the variance between rows then dominates
COVARIATE_PREFIX = "covariate_"


class StackedRows(NamedTuple):
    """A model's rows and likelihood, and what its estimands need.

    Attributes
    ----------
    rows
        `unit`, `used`, `asked`, the formula's columns that apply, and columns that only the estimands read.
    shared_error_sd
        For rows that are modelled as independent, the sd of an error in the slope on `time` that all of them share.
    """

    rows: pd.DataFrame
    family: Family
    shared_error_sd: float = 0.0


def build_answer_rows(stack: StackedWaves) -> pd.DataFrame:
    """Return `stack.rows` with `used`, `asked`, the covariates, and the offset `word_mix` for the words answered."""
    used, asked = stack.trials.used, stack.trials.asked
    word_trials = asked.sum(axis=0)
    word_rates = (used.sum(axis=0) + 0.5) / (word_trials + 1)
    row_rates = np.einsum("rw,w->r", asked, word_rates) / asked.sum(axis=1)
    word_mix = logit(row_rates) - logit(np.average(word_rates, weights=word_trials))
    covariates = stack.covariates.set_axis([f"{COVARIATE_PREFIX}{i}" for i in range(stack.covariates.shape[1])], axis=1)
    return stack.rows.assign(used=used.sum(axis=1), asked=asked.sum(axis=1), word_mix=word_mix).join(covariates)


def list_covariates(rows: pd.DataFrame) -> list[str]:
    """Return the columns of `rows` that are respondents' covariates."""
    return [column for column in rows.columns if column.startswith(COVARIATE_PREFIX)]


def pool_cells(rows: pd.DataFrame, keys: list[str], averaged: list[str], rows_are_people: bool) -> StackedRows:
    """Replace the columns `averaged` by their means in each cell of `keys`, and choose the likelihood.

    People keep a row each, and totals are summed. A covariate with two values splits cells, and any other is averaged.
    """
    covariates = list_covariates(rows)
    keys = [*keys, *(name for name in covariates if rows[name].nunique() <= 2)]
    averaged = [name for name in (*averaged, *covariates, "word_mix") if name not in keys]
    cell = rows.groupby(keys).ngroup()
    weights = rows["people"] / rows["people"].groupby(cell).transform("sum")
    means = rows[averaged].mul(weights, axis=0).groupby(cell).transform("sum").round(9) + 0.0
    rows = rows[[*keys, "used", "asked", "people"]].join(means)
    if not rows_are_people:
        totals = rows[["used", "asked", "people"]].groupby(cell).sum()
        rows = rows.groupby(cell).first().assign(**totals)
    # The totals of one or two units cannot show the variance between people, so each person counts as one trial.
    is_saturated = not rows_are_people and rows["unit"].nunique() < MIN_GROUP_LEVELS
    trials = rows["people"] if is_saturated else rows["asked"].clip(upper=MAX_TRIALS)
    rows = rows.assign(used=(rows["used"] / rows["asked"] * trials).round().astype(int), asked=trials.astype(int))
    family = Binomial() if is_saturated or trials.max() == 1 else BetaBinomial()
    return StackedRows(rows.sort_values([*keys, "asked", "used"], ignore_index=True), family)

"""Inverse probability weights that give the old and the young one mix of covariates."""

import numpy as np
import pandas as pd
from scipy.special import expit

IRLS_STEP_COUNT = 10
PRIOR_SD = 2.5  # of each coefficient, which keeps it finite under separation
MAX_WEIGHT = 10
LOG_WEIGHT_STEP = 0.05  # people with about the same weight are then summed into one cell


def compute_balance_weights(covariates: pd.DataFrame, people: pd.DataFrame) -> np.ndarray:
    """Return each person's weight: their generation's share of all people, over its share of people like them.

    Parameters
    ----------
    covariates
        Dummy variables and z-scores, with a row for each of `people`. A missing value is taken to be the mean.
    people
        With the columns `unit` and `band`, which is 1 for the young. In the logistic regression of `band` on
        `covariates`, each generation of each unit has the same total weight, as it has in the pooled rates.
    """
    x = np.column_stack([np.ones(len(people)), (covariates - covariates.mean()).fillna(0).to_numpy(float)])
    young, coefficients = people["band"].to_numpy(), np.zeros(x.shape[1])
    weights = 1 / people.groupby(["unit", "band"])["band"].transform("size").to_numpy()
    weights /= weights.mean()
    for _ in range(IRLS_STEP_COUNT):
        propensity = expit(x @ coefficients)
        information = x.T * (weights * propensity * (1 - propensity)) @ x + np.eye(x.shape[1]) / PRIOR_SD**2
        coefficients += np.linalg.solve(information, weights * (young - propensity) @ x - coefficients / PRIOR_SD**2)
    propensity, share = expit(x @ coefficients), np.average(young, weights=weights)
    balance = np.minimum(np.where(young, share / propensity, (1 - share) / (1 - propensity)), MAX_WEIGHT)
    return np.exp(np.round(np.log(balance) / LOG_WEIGHT_STEP) * LOG_WEIGHT_STEP)

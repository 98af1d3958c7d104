"""Case deletion: the approximate posterior without each unit or district, from the factorization of the full design.

Given the hyperparameters, deleting Gaussian observations is an exact low-rank downdate (the Woodbury identity). The
importance weights of the hyperparameters are then divided by the predictive density of the deleted observations. A
deleted unit stays in the adjacency graph, whereas a refit would remove its edges.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from dialectloss.inference.laplace.approximation import (
    MIN_IMPORTANCE_ESS,
    ConditionalPosterior,
    LaplacePosterior,
    Moments,
    compute_mixture_quantiles,
    mix_moments,
)
from dialectloss.inference.laplace.quadrature import compute_importance_ess, resample_systematically

CELL_BATCH_SIZE = 500  # if a level has more cells, refactorizing is cheaper than downdating
type CellsByLevel = dict[Hashable, np.ndarray]


class _Deletion(NamedTuple):
    """The posterior without one level. Each array has one value per importance point."""

    level: Hashable
    log_weight_change: np.ndarray  # up to a constant
    moments: Moments  # of the baseline term and the focal term


class CaseDeletion(NamedTuple):
    """The posterior without each level, relative to the full one.

    Attributes
    ----------
    shifts : (level, quantile)
        The changes in the focal term's quantiles.
    is_reliable : (level,)
        Whether the importance weights remain reliable.
    moments, full_moments
        The joint moments of the baseline term and the focal term: without each level, and with all of them.
    """

    shifts: pd.DataFrame
    is_reliable: pd.Series
    moments: Moments
    full_moments: Moments


def compute_case_deletion(laplace: LaplacePosterior, levels: pd.Series) -> CaseDeletion:
    """Compute the shift in the focal term's quantiles when the cells of each level are deleted.

    A large design uses only a few importance points, because one level then hardly changes the hyperparameters.

    Parameters
    ----------
    laplace
        The approximate posterior of the full design.
    levels
        The level of each cell of the design.
    """
    max_points = int(np.clip(4e6 / len(laplace.effects) ** 2, 1, len(laplace.weights)))
    points, full_weights = resample_systematically(laplace.weights, max_points)
    if max_points == 1:
        points = np.abs(laplace.hyperparameters / laplace.mode - 1).sum(axis=1).argmin(keepdims=True)
    cells_by_level = levels.groupby(levels.to_numpy()).indices
    has_large_level = max(map(len, cells_by_level.values())) > CELL_BATCH_SIZE
    delete_levels = _delete_by_refactorizing if has_large_level else _delete_by_downdating
    full_quantiles = compute_mixture_quantiles(full_weights, laplace.slope_means[points], laplace.slope_sds[points])
    min_ess = min(MIN_IMPORTANCE_ESS, compute_importance_ess(full_weights) / 2)
    shifts, is_reliable, moments = {}, {}, []
    conditional, hyperparameters = laplace.conditional, laplace.hyperparameters[points]
    full = conditional.compute_slope_pair_moments(hyperparameters)
    for deletion in delete_levels(conditional, hyperparameters, cells_by_level, full):
        weights, (means, covariances) = softmax(np.log(full_weights) + deletion.log_weight_change), deletion.moments
        quantiles = compute_mixture_quantiles(weights, means[:, 1], np.sqrt(covariances[:, 1, 1]))
        shifts[deletion.level] = quantiles - full_quantiles
        is_reliable[deletion.level] = compute_importance_ess(weights) >= min_ess
        moments.append(mix_moments(weights, deletion.moments))
    return CaseDeletion(
        pd.DataFrame(np.array(list(shifts.values())), list(shifts)),
        pd.Series(is_reliable),
        Moments(*map(np.array, zip(*moments, strict=True))),
        mix_moments(full_weights, full),
    )


def _delete_by_refactorizing(
    conditional: ConditionalPosterior, hyperparameters: np.ndarray, cells_by_level: CellsByLevel, full: Moments
) -> Iterator[_Deletion]:
    full_log_density, likelihood = conditional.compute_log_density(hyperparameters), conditional.likelihood
    for level, cells in cells_by_level.items():
        weights = likelihood.weights.copy()
        weights[:, cells] = 0
        row_count = likelihood.row_count - int(np.count_nonzero(likelihood.weights[0, cells]))
        reduced = replace(conditional, likelihood=replace(likelihood, weights=weights, row_count=row_count))
        log_weight_change = reduced.compute_log_density(hyperparameters) - full_log_density
        yield _Deletion(level, log_weight_change, reduced.compute_slope_pair_moments(hyperparameters))


def _delete_by_downdating(
    conditional: ConditionalPosterior, hyperparameters: np.ndarray, cells_by_level: CellsByLevel, full: Moments
) -> Iterator[_Deletion]:
    effect_matrix, likelihood = conditional.approximation.effect_matrix, conditional.likelihood
    weights = conditional.compute_weights(hyperparameters)
    likelihood_weights = weights[:, : len(conditional.observations)]
    # Of shape (point, cell), with each cell's observations pooled into one.
    precision = likelihood_weights @ likelihood.weights
    residuals = likelihood_weights @ (likelihood.weights * conditional.observations) / precision
    # The posterior covariance of each cell's linear predictor with the two terms, and with its level's other cells.
    pair_covariance = np.empty((*precision.shape, 2))
    level_covariance = {
        level: np.empty((len(hyperparameters), len(cells), len(cells))) for level, cells in cells_by_level.items()
    }
    level_matrices = {level: effect_matrix[cells] for level, cells in cells_by_level.items()}
    levels = pd.Series(list(cells_by_level))
    batch_index = levels.map(cells_by_level).map(len).cumsum() // CELL_BATCH_SIZE
    batches = [batch.tolist() for _, batch in levels.groupby(batch_index)]
    for point, point_weights in enumerate(weights):
        factor = conditional.precision_model.factorize(point_weights)
        residuals[point] -= effect_matrix @ factor.mean
        for batch in batches:
            cells = np.concatenate([cells_by_level[level] for level in batch])
            rows = effect_matrix[cells]
            covariance = factor.solve(rows.toarray().T if sparse.issparse(rows) else rows.T)
            pair_covariance[point, cells] = (conditional.approximation.slope_pair_matrix @ covariance).T
            start = 0
            for level in batch:
                stop = start + len(cells_by_level[level])
                level_covariance[level][point] = level_matrices[level] @ covariance[:, start:stop]
                start = stop

    for level, cells in cells_by_level.items():
        residual_covariance = np.eye(len(cells)) / precision[:, cells, None] - level_covariance[level]
        solutions = np.linalg.solve(residual_covariance, np.dstack([residuals[:, cells], pair_covariance[:, cells]]))
        log_determinant = np.linalg.slogdet(residual_covariance)[1] + 2 * np.log(precision[:, cells]).sum(axis=1)
        changes = pair_covariance[:, cells].mT @ solutions
        log_weight_change = (np.vecdot(residuals[:, cells], solutions[..., 0]) - log_determinant) / 2
        yield _Deletion(
            level, log_weight_change, Moments(full.mean - changes[..., 0], full.covariance + changes[..., 1:])
        )

"""The preconditioner: a Gaussian approximation to the conditional posterior of the linear effects.

The Stan programs standardize the effects by it; stan/shared/functions.stan documents each variable built here. It
cannot change a posterior: an inaccurate preconditioner only makes sampling slower.

A *block* is the coefficients or the effects of one group term. Blocks are standardized in sequence, coefficients
first. The *variance components* are 1, the dispersion 1 / (1 + φ), and each block's sd squared.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from dialectloss.model.families.base import Logits


@dataclass(frozen=True)
class EffectBlock:
    """The effects of one group term, which share one sd."""

    level_matrix: sparse.csr_array  # (cell, level)
    basis: sparse.csr_array  # (level, effect)
    prior_variance: np.ndarray  # (effect,), at sd 1
    sort_key: tuple[int, ...]  # blocks are standardized in ascending order of this key
    slope: str = ""
    component_means: sparse.csr_array | None = None  # spatial only: (component, level), averages each component
    projection: sparse.csr_array | None = None  # (effect, level); the transpose of `basis` if None

    @cached_property
    def effect_matrix(self) -> sparse.csr_array:
        """The model matrix, of shape (cell, effect)."""
        return self.level_matrix @ self.basis

    @property
    def variance_inflation(self) -> float:
        """A factor on the assumed variance. With few levels the sd can be large, and estimators must allow for that."""
        return 1 + 100 / len(self.prior_variance)

    @property
    def cell_variance(self) -> np.ndarray:
        """The prior variance that the block adds to each cell's linear predictor, at sd 1."""
        return self.effect_matrix.power(2) @ self.prior_variance


@dataclass(frozen=True)
class _StackedEffects:
    """The effects of all blocks. The coefficients have block index 0 and rank -1."""

    matrix: sparse.csr_array  # (cell, effect)
    prior_variance: np.ndarray  # (effect,)
    block_index: np.ndarray  # (effect,)
    block_rank: np.ndarray  # (effect,): the position of its block in the standardization order


def build_preconditioner(
    logits: Logits, model_matrix: np.ndarray, prior_sds: np.ndarray, blocks: list[EffectBlock]
) -> dict[str, Any]:
    """Build the Stan data `n_effects` and `precond_*`.

    Parameters
    ----------
    logits
        A Gaussian approximation to each cell's response on the logit scale, minus the offset.
    model_matrix
        The intercept and the centred predictors, of shape (cell, coefficient).
    prior_sds
        The prior sd of each coefficient.
    blocks
        The group terms, in the order of the design.
    """
    coefficient_estimator, variances = _build_gls_estimator(logits, model_matrix, blocks)
    noise = logits.noise @ variances[:2]
    rotation = _compute_rotation(coefficient_estimator, noise, prior_sds, blocks, variances)
    ranks = np.argsort(sorted(range(len(blocks)), key=lambda index: blocks[index].sort_key))
    cell_variances = [
        variance * block.variance_inflation * block.cell_variance
        for block, variance in zip(blocks, variances[2:], strict=True)
    ]
    level_estimators = [
        _build_level_estimator(block, noise + sum(cell_variances[later] for later in np.flatnonzero(ranks > rank)))
        for block, rank in zip(blocks, ranks, strict=True)
    ]
    effect_estimators = (
        (block.basis.T if block.projection is None else block.projection) @ level_estimator
        for block, level_estimator in zip(blocks, level_estimators, strict=True)
    )
    rotated_estimator = sparse.csr_array(np.linalg.solve(rotation, coefficient_estimator))
    estimator = sparse.vstack([rotated_estimator, *effect_estimators], format="csr")  # (effect, cell)
    block_sizes = np.array([model_matrix.shape[1], *(len(block.prior_variance) for block in blocks)])
    effect_matrices = [sparse.csr_array(model_matrix @ rotation), *(block.effect_matrix for block in blocks)]
    effects = _StackedEffects(
        matrix=sparse.hstack(effect_matrices, format="csr"),
        prior_variance=np.concatenate([1 / (prior_sds**-2 @ rotation**2), *(block.prior_variance for block in blocks)]),
        block_index=np.arange(len(block_sizes)).repeat(block_sizes),
        block_rank=np.array([-1, *ranks]).repeat(block_sizes),
    )

    error_weights, overlap = _decompose_estimates(estimator, logits, effects, len(variances))
    block_ends = block_sizes.cumsum()
    block_bounds = np.column_stack([block_ends - block_sizes + 1, block_ends])[np.argsort([-1, *ranks])]
    overlaps = [overlap[first - 1 : last] for first, last in block_bounds]
    values, columns, row_starts = map(np.concatenate, zip(*map(convert_to_stan_csr, overlaps), strict=True))
    relative_error = error_weights @ variances / effects.prior_variance
    sd_noise = [np.quantile(relative_error[effects.block_index == index], 0.25) for index in range(1, len(block_sizes))]
    return {
        "n_effects": block_sizes.sum(),
        "precond_sd_noise": np.array(sd_noise),
        "precond_sd_sharpness": np.sqrt(2 * block_sizes[1:]),
        "precond_rotation": rotation,
        "precond_block_bounds": block_bounds,
        "precond_estimates": estimator @ logits.values,
        "precond_error_weights": error_weights,
        "precond_prior_weights": effects.prior_variance,
        "precond_prior_index": np.where(effects.block_index, effects.block_index + 2, 1),
        "precond_n_overlaps": overlap.nnz,
        "precond_overlap_values": values,
        "precond_overlap_columns": columns,
        "precond_overlap_row_starts": row_starts,
        "precond_overlap_ends": np.cumsum([matrix.nnz for matrix in overlaps]),
        **_build_mean_constraints(logits, blocks, ranks, level_estimators, effects),
    }


def convert_to_stan_csr(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the values, column indices and row starts of `matrix`, with one-based indices."""
    return matrix.data, matrix.indices + 1, matrix.indptr + 1


def _build_gls_estimator(
    logits: Logits, model_matrix: np.ndarray, blocks: list[EffectBlock]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the generalized least squares matrix (coefficient, cell), and rough values of the variance components."""
    noise = logits.noise @ (1, logits.dispersion)
    residuals = logits.values - model_matrix @ np.linalg.lstsq(model_matrix, logits.values)[0]
    block_variance = max(residuals.var() - np.median(noise), 0.01) / max(len(blocks), 1)
    weighted = model_matrix / noise[:, None]
    if blocks:  # marginalize the group effects by the Woodbury identity
        prior = np.concatenate([block_variance * block.variance_inflation * block.prior_variance for block in blocks])
        effect_matrix = sparse.hstack([block.effect_matrix for block in blocks], format="csc")
        precision = sparse.csc_array(effect_matrix.T / noise @ effect_matrix + sparse.diags_array(1 / prior))
        weighted -= effect_matrix @ splu(precision).solve(effect_matrix.T @ weighted) / noise[:, None]
    estimator = np.linalg.solve(weighted.T @ model_matrix + 1e-6 * np.eye(model_matrix.shape[1]), weighted.T)
    return estimator, np.array([1, logits.dispersion, *[block_variance] * len(blocks)])


def _compute_rotation(
    estimator: np.ndarray, noise: np.ndarray, prior_sds: np.ndarray, blocks: list[EffectBlock], variances: np.ndarray
) -> np.ndarray:
    """Compute a Cholesky factor of the coefficients' covariance.

    The order is reversed so that the intercept, whose variance depends most on the sds, is eliminated last.
    """
    covariance = estimator * noise @ estimator.T + 1e-12 * np.diag(prior_sds**2)
    for block, variance in zip(blocks, variances[2:], strict=True):
        loadings = estimator @ block.effect_matrix
        covariance += variance * (loadings * block.prior_variance) @ loadings.T
    return np.linalg.cholesky(covariance[::-1, ::-1])[::-1, ::-1]


def _build_level_estimator(block: EffectBlock, noise: np.ndarray) -> sparse.csr_array:
    """Return the matrix (level, cell) that estimates each level separately by weighted least squares."""
    information = block.level_matrix.power(2).T @ (1 / noise) + 1e-9
    if block.component_means is not None:
        # Otherwise one uninformative unit would dominate the error of every spatial effect that involves it.
        information = np.maximum(information, np.median(information) / 20)
    return sparse.csr_array(sparse.csr_array(block.level_matrix.T / noise) / information[:, None])


def _decompose_estimates(
    estimator: sparse.csr_array, logits: Logits, effects: _StackedEffects, component_count: int
) -> tuple[np.ndarray, sparse.csr_array]:
    """Split each estimate's loadings on other blocks: later blocks add to its error, and earlier ones are subtracted.

    Returns
    -------
    The error variances as weights (effect, variance component), and the loadings (effect, effect) on earlier blocks.
    """
    loadings = (estimator @ effects.matrix).tocoo()
    rows, columns, values = loadings.row, loadings.col, loadings.data
    is_later = effects.block_rank[columns] > effects.block_rank[rows]
    is_earlier = effects.block_rank[columns] < effects.block_rank[rows]
    error_weights = np.zeros((estimator.shape[0], component_count))
    error_weights[:, :2] = estimator.power(2) @ logits.noise + (1e-12, 0)
    added_variance = values**2 * effects.prior_variance[columns]
    np.add.at(error_weights, (rows[is_later], effects.block_index[columns[is_later]] + 1), added_variance[is_later])
    overlap = sparse.csr_array((values[is_earlier], (rows[is_earlier], columns[is_earlier])), shape=loadings.shape)
    return error_weights, overlap


def _build_mean_constraints(
    logits: Logits,
    blocks: list[EffectBlock],
    ranks: np.ndarray,
    level_estimators: list[sparse.csr_array],
    effects: _StackedEffects,
) -> dict[str, Any]:
    """Build the data that conditions earlier blocks on the component means of the last spatial block."""
    estimator, constrained_ranks = sparse.csr_array((0, len(logits.values))), []
    for block, rank, level_estimator in zip(blocks, ranks, level_estimators, strict=True):
        if block.component_means is not None and block.component_means.nnz:
            estimator = block.component_means @ level_estimator
            constrained_ranks = [
                other_rank
                for other, other_rank in zip(blocks, ranks, strict=True)
                if other_rank < rank and other.slope == block.slope
            ]
            # If the graph is connected, the coefficients' own estimator already accounts for its mean.
            if block.component_means[[0]].nnz < level_estimator.shape[0]:
                constrained_ranks.append(-1)
    loadings, mean_count = (estimator @ effects.matrix).toarray(), estimator.shape[0]
    covariances = np.zeros((len(constrained_ranks), 2 + len(blocks), mean_count, mean_count))
    for covariance, rank in zip(covariances, constrained_ranks, strict=True):
        noise_components = (logits.noise + np.array([1e-12, 0])).T
        covariance[:2] = [(estimator * noise @ estimator.T).toarray() for noise in noise_components]
        for later in np.flatnonzero(ranks > rank):
            covariance[2 + later] = loadings * effects.prior_variance * (effects.block_index == later + 1) @ loadings.T
    eigenvalues, eigenvectors = np.linalg.eigh(covariances)
    roots = eigenvectors * np.sqrt(eigenvalues.clip(0))[:, :, None]
    constraint_index = [
        constrained_ranks.index(rank) + 1 if rank in constrained_ranks else 0 for rank in range(-1, len(blocks))
    ]
    return {
        "precond_n_means": mean_count,
        "precond_n_constrained_blocks": len(constrained_ranks),
        "precond_constraint_index": np.array(constraint_index),
        "precond_mean_estimates": estimator @ logits.values,
        "precond_mean_loadings": np.array([loadings * (effects.block_rank <= rank) for rank in constrained_ranks]),
        "precond_mean_error_roots": np.array([np.hstack(block_roots) for block_roots in roots]),
        "precond_mean_error_index": np.arange(1, 3 + len(blocks)).repeat(mean_count),
    }

"""A Gaussian in information form whose parameters are weighted sums, evaluated for many sets of weights.

Its unnormalized log density is x'b − ½ x'Qx, with precision Q = Σ weight · matrix and information vector
b = Σ weight · vector.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.linalg.lapack import dpotrf

from dialectloss.model.icar import factorize_symmetric

MAX_DENSE_DIMENSION = 400  # above this, sparse algebra is faster
Matrix = Any  # a dense array up to MAX_DENSE_DIMENSION, else a sparse array


@dataclass(frozen=True)
class CholeskyFactor:
    """The factorized Gaussian at one set of weights."""

    mean: np.ndarray
    solve: Callable[[np.ndarray], np.ndarray]  # multiplies by the covariance Q⁻¹
    transform_noise: Callable[[np.ndarray], np.ndarray]  # multiplies by a square root of Q⁻¹


@dataclass(frozen=True, eq=False)
class PrecisionModel:
    """The components of Q and b. Dimensions are eliminated in the given order, and the last is the focal one."""

    matrices: Sequence[Matrix]  # each (dimension, dimension); all dense or all sparse
    information_vectors: np.ndarray  # (component, dimension)

    def evaluate(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Evaluate the Gaussian for each row of `weights`, of shape (point, component).

        Returns
        -------
        The log normalizing constant ½ b'Q⁻¹b − ½ log |Q|, and the marginal mean and sd of the last dimension. Each
        has shape (point,).
        """
        if self._sparsity_pattern is None:
            diagonals, whitened = self._factorize_bordered(weights)
            quadratic_forms, means = (whitened**2).sum(axis=1), whitened[:, -1] / diagonals[:, -1]
        else:
            vectors = weights @ self.information_vectors
            diagonals, solutions = np.empty((2, *vectors.shape))
            for index, point_weights in enumerate(weights):
                factor = self._factorize_sparse(point_weights)
                diagonals[index] = np.sqrt(factor.U.diagonal()[factor.perm_c])
                solutions[index] = factor.solve(vectors[index])
            quadratic_forms, means = (solutions * vectors).sum(axis=1), solutions[:, -1]
        return quadratic_forms / 2 - np.log(diagonals).sum(axis=1), means, 1 / diagonals[:, -1]

    def factorize(self, weights: np.ndarray) -> CholeskyFactor:
        """Factorize Q at one set of `weights`, of shape (component,)."""
        information_vector = weights @ self.information_vectors
        if self._sparsity_pattern is None:
            upper = cholesky(np.tensordot(weights, self._stacked_values, 1), check_finite=False)
            solve = partial(cho_solve, (upper, False), check_finite=False)
            return CholeskyFactor(solve(information_vector), solve, partial(solve_triangular, upper))
        factor = self._factorize_sparse(weights)

        def transform_noise(noise: np.ndarray) -> np.ndarray:
            return factor.solve((factor.L @ (np.sqrt(factor.U.diagonal())[:, None] * noise))[factor.perm_r])

        return CholeskyFactor(factor.solve(information_vector), factor.solve, transform_noise)

    @cached_property
    def _sparsity_pattern(self) -> Any:
        """The union of the matrices' patterns in CSC format, or None if they are dense."""
        if not sparse.issparse(self.matrices[0]):
            return None
        pattern = sparse.csc_array(sum(abs(matrix) for matrix in self.matrices))
        pattern.sort_indices()
        return pattern

    @cached_property
    def _stacked_values(self) -> np.ndarray:
        """The matrices as (component, dimension, dimension) if dense, or as (component, nonzero) if sparse."""
        if self._sparsity_pattern is None:
            return np.array(self.matrices)
        coordinates = self._sparsity_pattern.tocoo().coords
        return np.array([sparse.csr_array(matrix)[coordinates] for matrix in self.matrices])

    def _factorize_sparse(self, weights: np.ndarray) -> Any:
        pattern = self._sparsity_pattern
        precision = sparse.csc_array((weights @ self._stacked_values, pattern.indices, pattern.indptr), pattern.shape)
        return factorize_symmetric(precision, ordered=True)

    @cached_property
    def _bordered_entries(self) -> tuple[np.ndarray, np.ndarray]:
        """The flat indices of the nonzeros in the upper triangle of [Q b], and each component's values there."""
        bordered = np.concatenate([self._stacked_values, self.information_vectors[:, :, None]], axis=2)
        indices = np.flatnonzero(np.triu(bordered.any(axis=0)))
        return indices, bordered.reshape(len(bordered), -1)[:, indices]

    def _factorize_bordered(self, weights: np.ndarray) -> np.ndarray:
        """Compute the diagonal of Q's Cholesky factor L, and L⁻¹b, as an array of shape (2, point, dimension).

        Factorizing Q bordered by b gives L⁻¹b without a triangular solve. One buffer is reused so that it stays in the
        CPU cache; a batched factorization takes three times as long.
        """
        (indices, values), dimension = self._bordered_entries, self.information_vectors.shape[1]
        buffer, result = np.empty((dimension + 1, dimension + 1)), np.empty((2, len(weights), dimension))
        for index, entries in enumerate(weights @ values):
            buffer.fill(0)
            buffer.ravel()[indices], buffer[-1, -1] = entries, 1e100
            if dpotrf(buffer.T, lower=True, clean=False, overwrite_a=True)[1]:
                raise np.linalg.LinAlgError(f"The precision is not positive definite at weights {weights[index]}.")
            result[0, index], result[1, index] = buffer.diagonal()[:-1], buffer[:-1, -1]
        return result

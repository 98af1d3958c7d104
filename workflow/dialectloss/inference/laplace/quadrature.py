"""Deterministic integration over a few positive hyperparameters whose posterior is roughly Gaussian.

A density function takes an array of shape (point, hyperparameter), so that it evaluates many points in one call.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import chdtri, ndtri, softmax
from scipy.stats import qmc

FINITE_DIFFERENCE_STEP = 0.01  # on the log scale
MAX_NEWTON_STEP = 0.5  # on the log scale
MIN_CURVATURE = 4
PROPOSAL_DEGREES_OF_FREEDOM = 7


def take_newton_step(
    log_density: Callable[[np.ndarray], np.ndarray], point: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Take one damped Newton step towards the mode on the log scale, with finite-difference derivatives.

    Parameters
    ----------
    log_density
        The unnormalized log density of the hyperparameters on their original scale.
    point
        The current values, of shape (hyperparameter,).

    Returns
    -------
    The new point, the covariance there on the original scale, and the squared Newton decrement.
    """
    dimension, identity = len(point), np.eye(len(point))
    rows, columns = np.triu_indices(dimension, 1)
    stencil = np.vstack([np.zeros((1, dimension)), identity, -identity, identity[rows] + identity[columns]])
    log_points = np.log(point) + FINITE_DIFFERENCE_STEP * stencil
    values = log_density(np.exp(log_points)) + log_points.sum(axis=1)
    (central,), forward, backward, mixed = np.split(values, [1, 1 + dimension, 1 + 2 * dimension])
    gradient = (forward - backward) / (2 * FINITE_DIFFERENCE_STEP)
    curvature = np.diag(2 * central - forward - backward)
    curvature[columns, rows] = forward[rows] + forward[columns] - central - mixed
    eigenvalues, eigenvectors = np.linalg.eigh(curvature / FINITE_DIFFERENCE_STEP**2)
    covariance = eigenvectors / np.maximum(np.abs(eigenvalues), MIN_CURVATURE) @ eigenvectors.T
    step = covariance @ gradient
    new_point = point * np.exp(step * MAX_NEWTON_STEP / np.abs(step).max(initial=MAX_NEWTON_STEP))
    return new_point, covariance * np.outer(new_point, new_point), float(gradient @ step)


@cache
def _generate_standard_points(dimension: int, point_count: int) -> np.ndarray:
    """Map fixed Sobol points to a standard multivariate Student-t, giving shape (point_count, dimension)."""
    uniform = qmc.Sobol(dimension + 1, rng=np.random.default_rng(0)).random(point_count)
    chi_squared = chdtri(PROPOSAL_DEGREES_OF_FREEDOM, uniform[:, -1:])
    return ndtri(uniform[:, :-1]) * np.sqrt(PROPOSAL_DEGREES_OF_FREEDOM / chi_squared)


def draw_importance_sample(
    evaluate: Callable[[np.ndarray], tuple[np.ndarray, ...]], mean: np.ndarray, covariance: np.ndarray, point_count: int
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Run two stages of adaptive multiple importance sampling, with Student-t proposals.

    The second proposal has the moments of the first stage. All points are weighted against the mixture of the two.

    Parameters
    ----------
    evaluate
        Returns the unnormalized log density at each point, followed by any other values.
    mean, covariance
        The location and scale matrix of the first proposal.
    point_count
        The number of points proposed over both stages. Points too close to zero are discarded.

    Returns
    -------
    The points, of shape (point, hyperparameter); their normalized weights; and the other values from `evaluate`.
    """
    dimension, degrees = len(mean), PROPOSAL_DEGREES_OF_FREEDOM
    if not dimension:
        return np.empty((1, 0)), np.ones(1), list(evaluate(np.empty((1, 0)))[1:])
    proposals, points = [], np.empty((0, dimension))
    evaluations: list[tuple[np.ndarray, ...]] = []
    for standard_points in np.split(_generate_standard_points(dimension, point_count), [point_count // 2]):
        root = np.linalg.cholesky(covariance)
        proposals.append((mean, np.linalg.inv(root)))
        new_points = mean + standard_points @ root.T
        new_points = new_points[(new_points > 0.02).all(axis=1) | (new_points > mean / 10).all(axis=1)]
        points = np.vstack([points, new_points])
        evaluations.append(evaluate(new_points))
        log_density, *other_values = map(np.concatenate, zip(*evaluations, strict=True))
        proposal_density = sum(
            np.prod(np.diag(whitening))
            * (1 + (((points - location) @ whitening.T) ** 2).sum(axis=1) / degrees) ** -((degrees + dimension) / 2)
            for location, whitening in proposals
        )
        weights = softmax(log_density - np.log(proposal_density))
        # The sample moments are noisy, so they are shrunk towards the proposal's, which count as `dimension` points.
        ess, sample_mean = compute_importance_ess(weights), weights @ points
        sample_weight = ess / (ess + dimension)
        sample_covariance = (points - sample_mean).T * weights @ (points - sample_mean)
        covariance = sample_weight * sample_covariance + (1 - sample_weight) * covariance
        mean = sample_weight * sample_mean + (1 - sample_weight) * mean
    return points, weights, other_values


def compute_importance_ess(weights: np.ndarray) -> float:
    """Compute Kish's effective sample size of the normalized `weights`."""
    return float(1 / (weights @ weights))


def resample_systematically(weights: np.ndarray, max_points: int) -> tuple[np.ndarray, np.ndarray]:
    """Select at most `max_points` of the points with these normalized `weights`; return their indices and weights."""
    if max_points >= len(weights):
        return np.flatnonzero(weights > 0), weights[weights > 0]
    positions = (np.arange(max_points) + 0.5) / max_points
    indices, counts = np.unique(np.searchsorted(weights.cumsum(), positions), return_counts=True)
    return indices, counts / max_points

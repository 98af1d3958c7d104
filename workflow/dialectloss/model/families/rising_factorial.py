"""Approximate sums of log rising factorials by Gauss quadrature, for stan/count.stan.

A cell's sum is Σ_j c_j log(x + j), where c_j rows have a count above j. The term j = 0 is kept exactly. The others form
an integral over log j of a function that is smooth for every x > 0, so a Gauss rule with a few nodes is accurate.
"""

import numpy as np

TOLERANCE = 1e-5  # the absolute error in a cell's log likelihood


def build_rising_factorial_rule(cell_index: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Build for each cell the smallest rule whose Σ weight · log(x + node) is within TOLERANCE of its sum.

    Parameters
    ----------
    cell_index, count : (row,)
        Each row's cell, and the number of factors in its rising factorial x (x + 1) ... (x + count − 1).

    Returns
    -------
    cells, nodes, weights : (node,)
        The rules of all cells, concatenated.
    """
    cell_count, width = cell_index.max() + 1, max(count.max(), 2) + 1
    histogram = np.bincount(cell_index * width + count, minlength=cell_count * width).reshape(cell_count, width)
    rows_above = (histogram.sum(axis=1, keepdims=True) - histogram.cumsum(axis=1))[:, :-1].astype(float)
    steps = np.arange(1.0, width - 1)
    test_points = np.geomspace(0.01, 10 * width, 12)
    exact = rows_above[:, 1:] @ np.log(steps[:, None] + test_points)

    pending = np.arange(cell_count)
    rules = [(pending, np.zeros(cell_count), rows_above[:, 0])]
    for node_count in range(4, min(len(steps), 30)):
        log_nodes, weights = compute_gauss_rules(np.log(steps), rows_above[pending, 1:], node_count)
        nodes = np.exp(log_nodes)
        error = np.einsum("cn,cnp->cp", weights, np.log(nodes[:, :, None] + test_points)) - exact[pending]
        is_done = np.abs(error).max(axis=1) < TOLERANCE
        rules.append((pending[is_done].repeat(node_count), nodes[is_done].ravel(), weights[is_done].ravel()))
        pending = pending[~is_done]
        if not len(pending):
            break
    # The remaining cells keep their exact sums.
    rules.append((pending.repeat(len(steps)), np.tile(steps, len(pending)), rows_above[pending, 1:].ravel()))
    cells, nodes, weights = (np.concatenate(column) for column in zip(*rules, strict=True))
    return cells[weights > 0], nodes[weights > 0], weights[weights > 0]


def compute_gauss_rules(points: np.ndarray, masses: np.ndarray, node_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return nodes and weights for each row of `masses`, by Lanczos iteration and Golub-Welsch.

    `points` has the shape of `masses`, or of one row. Each row's masses sum to 0, or to at least 1.
    """
    total = masses.sum(axis=1, keepdims=True)
    jacobi = np.zeros((len(masses), node_count, node_count))
    previous, current = np.zeros_like(masses), np.sqrt(masses / np.maximum(total, 1))
    norm = np.zeros((len(masses), 1))
    for k in range(node_count):
        jacobi[:, k, k] = np.vecdot(current**2, points)
        residual = (points - jacobi[:, k, k, None]) * current - norm * previous
        norm = np.linalg.norm(residual, axis=1, keepdims=True)
        norm[norm < 1e-8] = 0  # the rule of a cell with fewer points than nodes is already exact
        previous, current = current, residual / np.where(norm > 0, norm, np.inf)
        if k + 1 < node_count:
            jacobi[:, k + 1, k] = norm[:, 0]
    nodes, eigenvectors = np.linalg.eigh(jacobi)
    return nodes, total * eigenvectors[:, 0, :] ** 2

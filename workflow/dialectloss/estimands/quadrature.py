"""Gauss quadrature over the differences between people, with a rule for each posterior draw."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dialectloss.model.families.rising_factorial import compute_gauss_rules

NODE_COUNT = 4  # a rule is exact for polynomials of degree 7, and for a distribution of up to 4 values


class QuadratureRule(NamedTuple):
    """A discrete distribution for each draw. Both arrays have shape (draw, node); each row of `weights` sums to 1."""

    nodes: np.ndarray
    weights: np.ndarray

    def average_rates(self, eta: np.ndarray) -> np.ndarray:
        """Return the mean of the inverse logit of `eta` plus the variable, with the shape (draw, row) of `eta`."""
        terms = zip(self.nodes.T[..., None], self.weights.T[..., None], strict=True)
        return sum((weight * expit(eta + node) for node, weight in terms), np.zeros(1))


def build_normal_rule(sds: np.ndarray) -> QuadratureRule:
    """Return the Gauss-Hermite rule of a centred normal distribution for each of `sds`, of shape (draw,)."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(NODE_COUNT if sds.any() else 1)
    return QuadratureRule(np.outer(sds, nodes), np.tile(weights / weights.sum(), (len(sds), 1)))


def compress_rule(rule: QuadratureRule) -> QuadratureRule:
    """Reduce `rule` to at most NODE_COUNT nodes with the same low moments."""
    if rule.nodes.shape[1] <= NODE_COUNT:
        return rule
    return QuadratureRule(*compute_gauss_rules(*rule, NODE_COUNT))


def convolve_rules(first: QuadratureRule, second: QuadratureRule) -> QuadratureRule:
    """Return the rule of the sum of two independent variables that follow `first` and `second`."""
    nodes, weights = (
        first.nodes[:, :, None] + second.nodes[:, None],
        first.weights[:, :, None] * second.weights[:, None],
    )
    return compress_rule(QuadratureRule(nodes.reshape(len(nodes), -1), weights.reshape(len(nodes), -1)))

import numpy as np
import pytest
from scipy.special import gammaln

from dialectloss.model.families.rising_factorial import build_rising_factorial_rule


@pytest.mark.parametrize(("max_count", "people"), [(1, 5), (3, 40), (90, 1), (90, 12), (200, 400), (3000, 30)])
def test_rising_factorial_rule_matches_log_gamma(max_count, people):
    rng = np.random.default_rng(max_count + people)
    cell = np.arange(6).repeat(people)
    count = rng.binomial(max_count, rng.beta(0.7, 0.7, len(cell))) * (cell > 0)
    node_cells, node, weight = build_rising_factorial_rule(cell, count)
    for x in np.geomspace(1e-4, 1e5, 37):
        exact = np.bincount(cell, gammaln(x + count) - gammaln(x))
        assert np.bincount(node_cells, weight * np.log(x + node), 6) == pytest.approx(exact, abs=5e-5)

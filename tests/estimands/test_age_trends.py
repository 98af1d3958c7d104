import numpy as np
import pytest

from dialectloss.estimands.age_trends import find_clear_trends


def _sample_curves(means, sd, seed=0):
    return means + np.random.default_rng(seed).normal(0, sd, (1000, len(means)))


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ([0.6, 0.4, 0.2], ["falls", "falls", None]),
        ([0.38, 0.39, 0.2, 0.1], [None, "falls", "falls", None]),
        ([0.7, 0.5, 0.9, 0.89], ["falls", "rises", None, None]),
        ([0.5, 0.51, 0.49], [None] * 3),
    ],
)
def test_find_clear_trends_labels_only_changes_beyond_their_interval(means, expected):
    assert find_clear_trends(_sample_curves(np.array(means), 0.02)).tolist() == expected


def test_find_clear_trends_allows_for_choosing_the_years():
    """Among 20 flat years, the highest and the lowest differ by over two standard errors in most samples."""
    samples = np.random.default_rng(1).normal(0.5, 0.02, (60, 20))
    trends = [find_clear_trends(_sample_curves(means, 0.02)) for means in samples]
    assert np.mean(["rises" in trend for trend in trends]) < 0.15

"""A short version of `python -m validation.calibration`."""

import numpy as np
import pandas as pd
import pytest

from dialectloss.inference.stan.compiler import read_program_sources
from validation.calibration import (
    SIGNIFICANCE_LEVEL,
    compute_ranks,
    compute_uniformity_p_values,
    copy_sources_without_jacobian,
)
from validation.generators import GENERATORS


@pytest.mark.slow
@pytest.mark.parametrize("generator_name", GENERATORS)
def test_ranks_are_uniform(generator_name):
    ranks = compute_ranks(generator_name, 50)
    assert len(ranks.dropna()) == 50
    assert compute_uniformity_p_values(ranks).min() >= SIGNIFICANCE_LEVEL


@pytest.mark.parametrize(("mean", "sd"), [(1, 1), (0, 0.3)])
def test_uniformity_p_values_detect_shifted_or_narrow_posterior(mean, sd):
    rng = np.random.default_rng(0)
    ranks = (rng.normal(mean, sd, (50, 99)) < rng.normal(size=(50, 1))).sum(axis=1)
    assert compute_uniformity_p_values(pd.DataFrame({"miscalibrated": ranks})).min() < SIGNIFICANCE_LEVEL


@pytest.mark.parametrize(("transform", "remaining_count"), [("effects", 1), ("sds", 2)])
def test_copy_sources_without_jacobian_changes_only_that_transform(tmp_path, transform, remaining_count):
    sources = read_program_sources("beta", copy_sources_without_jacobian(transform, tmp_path))
    assert sum(text.count("jacobian +=") for text in sources.values()) == remaining_count

import numpy as np
import pytest

from dialectloss.config.analysis import Sampler
from dialectloss.inference.stan.sampler import SamplingJob, run_nuts
from validation.generators import GENERATORS


@pytest.fixture(scope="session")
def base_job():
    """A beta regression on 16 simulated units."""
    return SamplingJob(GENERATORS["base"](np.random.default_rng(1)).design, "test", 1)


@pytest.fixture(scope="session")
def converged_run(base_job):
    return run_nuts(base_job, Sampler(warmup=300, draws=600))

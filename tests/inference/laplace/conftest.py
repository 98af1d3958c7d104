import pytest

from dialectloss.data.simulator import EXAMPLE_SEED, PLAIN_SCENARIO, simulate_study


@pytest.fixture(scope="session")
def example_study():
    return simulate_study(PLAIN_SCENARIO, EXAMPLE_SEED)

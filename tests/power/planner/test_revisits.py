import numpy as np
import pytest

from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.power.planner.revisits import compute_persistent_slopes, condition_on_slope, estimate_pooled_power
from dialectloss.power.simulation import DataGenerator


@pytest.fixture
def posterior(study, make_survey):
    design = make_survey(study, "respondents").design
    return LaplaceApproximation(design).posterior.sample(1000, np.random.default_rng(1))


def test_condition_on_slope_moves_assumed_effect_into_units(posterior):
    slopes = posterior["young:exposure"]
    conditional = condition_on_slope(posterior, slopes.mean() - 1)
    assert conditional["young:exposure"] == pytest.approx(slopes.mean() - 1)
    # The units' observed gaps stay, so their own effects must offset much of the added loss.
    shift = compute_persistent_slopes(conditional).mean() - compute_persistent_slopes(posterior).mean()
    assert -1.05 < shift < -0.3


def test_revisited_units_repeat_their_gaps(posterior):
    design = posterior.design
    frame = design.frame

    def simulate_gaps(revisits_units):
        sampler = DataGenerator(posterior.median, design, revisits_units).create_sampler(0, np.random.default_rng(2))
        rates = [
            (response / frame["asked"]).groupby([frame["unit"], frame["young"]]).mean() for response in sampler(20)
        ]
        return np.array([rate.unstack().diff(axis=1)[1].dropna() for rate in rates])

    assert simulate_gaps(True).var(axis=0).mean() < 0.8 * simulate_gaps(False).var(axis=0).mean()


def test_pooled_power_is_low_if_the_same_units_showed_the_opposite(posterior):
    slope = -np.sign(posterior["young:exposure"].mean()) * 0.3
    assert estimate_pooled_power(condition_on_slope(posterior, slope), posterior.design, slope, 0.2, 1, 1) < 0.3

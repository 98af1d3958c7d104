import numpy as np
import pytest
from statsmodels.stats.power import TTestPower

from dialectloss.power.planner.candidates import Candidate
from dialectloss.power.planner.precision import AnalyticPower
from dialectloss.power.planner.search import CandidateSearch

CANDIDATES = [Candidate(count) for count in np.geomspace(20, 160, 25).astype(int).tolist()]
UNIT_COUNTS = np.array([candidate.unit_count for candidate in CANDIDATES])
ANALYTIC_POWER = AnalyticPower(CANDIDATES, 0.6 / np.sqrt(UNIT_COUNTS)[:, None], UNIT_COUNTS - 2, 1)


def run_search(effect, true_calibration, rng):
    """Return the simulated and the true power of the recommended candidate, or None if there is none."""
    true_power = dict(zip(CANDIDATES, ANALYTIC_POWER.compute_power(effect, true_calibration), strict=True))

    def simulate_power(candidate, seed_name, mcse):
        replicate_count = round(0.16 / mcse**2)
        return {"power": rng.binomial(replicate_count, true_power[candidate]) / replicate_count, "mcse": mcse}

    search = CandidateSearch(ANALYTIC_POWER, effect, 0.8, 0.02, simulate_power)
    search.run_trial(CANDIDATES[0], 0.04)
    recommended = search.find_smallest(CANDIDATES)
    return recommended and (dict(search.trials)[recommended]["power"], true_power[recommended])


@pytest.mark.parametrize("true_calibration", [0.8, 1, 1.4])
def test_search_meets_the_target_despite_miscalibration(true_calibration):
    rng = np.random.default_rng(1)
    promised, actual = np.array([run_search(0.25, true_calibration, rng) for _ in range(30)]).T
    assert promised.min() >= 0.8
    assert abs((promised - actual).mean()) < 0.015
    assert actual.min() > 0.76 and actual.mean() < 0.87


def test_search_returns_none_if_no_candidate_has_the_power():
    assert run_search(0.05, 1, np.random.default_rng(1)) is None


def test_analytic_power_matches_the_t_test():
    flat_prior = AnalyticPower(CANDIDATES, ANALYTIC_POWER.standard_errors, UNIT_COUNTS - 1, np.inf)
    for units, effect in zip(UNIT_COUNTS, flat_prior.compute_detectable_effect(0.8, 1), strict=True):
        assert TTestPower().power(effect / 0.6, units, 0.05) == pytest.approx(0.8, abs=0.005)

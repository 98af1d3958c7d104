import numpy as np
import pytest
from scipy import stats

from dialectloss.power.estimator import PowerEstimate, estimate_power
from dialectloss.power.replicates import ReplicateSet

SD = 0.175


class NormalReplicates:
    """A `ReplicateSource` of normal estimates, whose sd is estimated with `df` degrees of freedom.

    The approximate estimates are biased by `bias` sds. The linear estimates have their own origin, scale and noise.
    """

    def __init__(self, bias=0.0, df=1e9, unit_count=25, seed=0):
        self.bias, self.df, self.unit_count, self.seed = bias, df, unit_count, seed

    def simulate_estimate(self, effect, index, bias, method, auxiliary_count=0):
        rng = np.random.default_rng([self.seed, index, round(1000 * abs(effect))])
        sd = SD * np.sqrt(rng.chisquare(self.df) / self.df)
        linear, residual, noise = SD * rng.standard_normal((1 + auxiliary_count, 3)).T
        mean, half_width = effect + 0.96 * linear[0] + 0.28 * residual[0] + bias * SD, stats.t.ppf(0.975, self.df) * sd
        estimate = {"mean": mean, "sd": sd, "lower": mean - half_width, "upper": mean + half_width}
        return estimate | {"method": method, "linear_estimates": 3 + 0.7 * (linear + 0.1 * noise)}

    def fit_replicates(self, effect, indices, auxiliary_count):
        return [self.simulate_estimate(effect, index, self.bias, "approximation", auxiliary_count) for index in indices]

    def fit_by_nuts(self, replicate_ids):
        return [self.simulate_estimate(effect, index, 0, "nuts") for effect, index in replicate_ids]


def compute_normal_power(effect):
    return stats.norm.cdf(abs(effect) / SD - 1.96) * (1 + (not effect))


def test_estimator_adds_replicates_until_the_target_mcse():
    effects = [0, -0.15, -0.3, 0.5]
    estimate = estimate_power(NormalReplicates(), effects, 0.02)
    for effect in effects:
        assert estimate.summarize_effect(effect)["mcse"] <= 0.02
        assert estimate.summarize_effect(effect)["power"] == pytest.approx(compute_normal_power(effect), abs=0.06)
    assert estimate.estimate_detectable_effect(prior_sd=1e6) == pytest.approx(SD * (1.96 + 0.842), rel=0.05)


def test_estimator_corrects_a_biased_approximation_by_nuts():
    assert compute_normal_power(0.35 + 0.5 * SD) - compute_normal_power(0.35) > 0.15
    row = estimate_power(NormalReplicates(bias=-0.5), [-0.35], 0.02).summarize_effect(-0.35)
    assert row["power"] == pytest.approx(compute_normal_power(0.35), abs=0.06)
    assert 3 <= row["nuts_replicates"] < row["replicates"] / 3


@pytest.mark.parametrize(("units", "df"), [(25, 15), (2500, 2000)])
def test_estimator_matches_a_t_test_with_fewer_fits_by_the_control_variate(units, df):
    rows = [
        estimate_power(NormalReplicates(df=df, unit_count=units, seed=seed), [-0.35], 0.02).summarize_effect(-0.35)
        for seed in range(30)
    ]
    truth = stats.nct.sf(stats.t.ppf(0.975, df), df, 0.35 / SD)
    errors = np.array([(row["power"] - truth) / row["mcse"] for row in rows])
    assert abs(errors.mean()) < 3 / np.sqrt(len(rows))
    assert 0.5 < errors.std() < 1.3
    assert np.mean([row["replicates"] for row in rows]) < 0.25 / 0.02**2


def test_estimator_is_unbiased_with_a_nonlinear_heteroscedastic_control():
    class NonlinearReplicates(NormalReplicates):
        def simulate_estimate(self, effect, index, bias, method, auxiliary_count=0):
            rng = np.random.default_rng([index, 1])
            linear = rng.standard_normal(1 + auxiliary_count)
            # Detected exactly when the linear estimate is positive, with much larger margins on that side.
            upper = -np.where(linear[0] > 0, rng.exponential(3), 0.1) * linear[0] * SD
            slope = {"mean": upper - 2 * SD, "sd": SD, "lower": upper - 4 * SD, "upper": upper}
            return slope | {"method": "nuts", "linear_estimates": linear}

    row = estimate_power(NonlinearReplicates(), [-0.3], 0.01).summarize_effect(-0.3)
    assert row["power"] == pytest.approx(0.5, abs=3 * row["mcse"])


def test_estimator_ignores_the_bias_at_large_effects():
    class ShrunkReplicates(NormalReplicates):
        def fit_replicates(self, effect, indices, auxiliary_count):
            return [
                self.simulate_estimate(effect, index, -0.05 * effect / SD, "approximation", auxiliary_count)
                for index in indices
            ]

    estimate = estimate_power(ShrunkReplicates(unit_count=2500), [0, -3, -5], 0.02)
    assert estimate.summarize_effect(0)["power"] == pytest.approx(0.05, abs=0.04)
    assert estimate.estimate_detectable_effect(prior_sd=1e6) == pytest.approx(SD * (1.96 + 0.842), rel=0.1)


def test_estimator_reuses_known_differences_instead_of_nuts():
    row = estimate_power(NormalReplicates(bias=-0.5), [-0.35], 0.02, known_differences=[-0.5] * 40).summarize_effect(
        -0.35
    )
    assert row["power"] == pytest.approx(compute_normal_power(0.35), abs=0.06)
    assert row["nuts_replicates"] == 0


def test_estimator_counts_failures_and_wrong_signs_as_misses():
    fits = [{"mean": -0.6, "sd": 0.2, "lower": -1, "upper": -0.2}, {"mean": 0.3, "sd": 0.1, "lower": 0.1, "upper": 0.5}]
    actual = PowerEstimate(
        {-0.3: ReplicateSet([fit | {"method": "nuts", "linear_estimates": [0]} for fit in [*fits, {}, {}]])}
    ).summarize_effect(-0.3)
    assert [actual[key] for key in ("power", "failed", "sign_error", "exaggeration")] == pytest.approx(
        [0.25, 2, 0.5, 1.5]
    )

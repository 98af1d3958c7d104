import pytest
from pydantic import ValidationError

from dialectloss.config.analysis import MAX_RETRIES, MAX_TOTAL_DRAWS, MAX_WARMUP, Gates, Sampler


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"draws": 2_000_000_000}, "4 chains of 2,000,000,000 draws exceed the limit of 100,000,000"),
        ({"chains": 1000, "draws": 1_000_000}, "1,000 chains of 1,000,000 draws exceed the limit"),
        ({"warmup": 2_000_000_000}, "less than or equal to 100000000"),
        ({"chains": 1_000_000, "draws": 10}, "less than or equal to 10000"),
        ({"max_treedepth": 31}, "less than or equal to 30"),
        ({"adapt_delta": 1}, "less than 1"),
    ],
)
def test_sampler_rejects_infeasible_settings(settings, message):
    with pytest.raises(ValidationError, match=message):
        Sampler.model_validate(settings)


def test_sampler_accepts_long_feasible_run():
    assert Sampler(chains=64, warmup=1_000_000, draws=1_000_000).draws == 1_000_000


def test_sampler_limits_keep_last_retry_within_int32():
    longest = Sampler(chains=2, warmup=MAX_WARMUP, draws=MAX_TOTAL_DRAWS // 2)
    assert longest.warmup + longest.draws * 2 ** Gates(retries=MAX_RETRIES).retries < 2**31


@pytest.mark.parametrize("key", Gates.model_fields)
@pytest.mark.parametrize("value", [-1, float("inf"), float("nan")])
def test_gates_reject_negative_or_non_finite_limit(key, value):
    with pytest.raises(ValidationError, match=key):
        Gates.model_validate({key: value})

import pytest

from dialectloss.inference.stan.sampler import AdaptationState


def test_adaptation_state_keeps_released_keys():
    stored = {"step_size": 0.3, "inverse_metric": {"coefficients": 1.1, "phi": 0.2}, "start": {"phi": 21.5}}
    state = AdaptationState.from_stored(stored)
    assert state.initial_values == {"phi": 21.5}
    assert state.to_stored() == stored


def test_run_nuts_reads_inverse_metric_at_released_precision(converged_run):
    """The mean over 4 chains of 6-digit values in [0.01, 1) is a multiple of 1e-7 / 4; that of 7-digit ones is not."""
    variance = converged_run.adaptation.inverse_metric["phi"]
    assert 0.01 < variance < 1
    assert variance * 4e7 == pytest.approx(round(variance * 4e7), abs=1e-6)

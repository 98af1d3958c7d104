from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats

from dialectloss.config.analysis import Gates, Sampler
from dialectloss.inference.convergence import compute_rhat_and_ess, diagnose_convergence
from dialectloss.inference.stan.sampler import SamplingJob, run_nuts
from validation.generators import GENERATORS


def _get_failures(run):
    return set(diagnose_convergence(run, Gates()).failures)


def _rerun_with_step_size(job, run, step_size):
    return run_nuts(job, run.settings, replace(run.adaptation, step_size=step_size))


@pytest.mark.parametrize("kind", ["independent", "autocorrelated", "shifted", "wider", "tied"])
def test_compute_rhat_and_ess_matches_arviz(kind):
    draws = np.random.default_rng(3).standard_t(3, (4, 500))
    draws = {
        "independent": draws,
        "autocorrelated": draws.cumsum(axis=1),
        "shifted": draws + np.array([[0], [0], [0], [1]]),
        "wider": draws * [[1], [1], [1], [4]],
        "tied": draws.round(1),
    }[kind]
    expected = (
        array_stats.rhat(draws),
        array_stats.ess(draws),
        array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
    )
    assert compute_rhat_and_ess(draws) == pytest.approx(np.array(expected), rel=1e-6)


def test_gate_passes_converged_run(converged_run):
    assert _get_failures(converged_run) == set()


def test_diagnostics_record_effective_settings(base_job, converged_run):
    adapted = diagnose_convergence(converged_run, Gates())
    fixed = diagnose_convergence(_rerun_with_step_size(base_job, converged_run, 0.25), Gates())
    assert (adapted.warmup, adapted.adapt_delta) == (300, 0.97)
    assert (fixed.warmup, fixed.step_size) == (25, 0.25)
    assert np.isnan(fixed.adapt_delta)


def test_diagnostics_row_has_released_columns(converged_run):
    row = diagnose_convergence(converged_run, Gates(min_ess=1e6)).to_row()
    assert ",".join(row) == (
        "status,chains,warmup,draws,adapt_delta,step_size,max_rhat,min_ess_bulk,min_ess_tail,divergences,"
        "treedepth_hits,min_bfmi,cpu_seconds,failures"
    )
    assert (row["status"], row["failures"]) == ("fail", "ess_bulk ess_tail")


def test_gate_fails_with_too_few_draws(base_job):
    assert {"ess_bulk", "ess_tail"} <= _get_failures(run_nuts(base_job, Sampler(warmup=200, draws=40)))


def test_gate_fails_at_treedepth_limit(base_job):
    assert "treedepth" in _get_failures(run_nuts(base_job, Sampler(warmup=300, draws=600, max_treedepth=2)))


def test_gate_fails_on_funnel():
    """A preconditioner with no estimation error gives the centred parameterization, which is Neal's funnel."""
    job = SamplingJob(GENERATORS["lineage"](np.random.default_rng(1)).design, "funnel", 1)
    job.data["precond_error_weights"][:] = 0
    job.data["precond_error_weights"][:, 0] = 1e-8
    job.data["precond_estimates"][:] = job.data["precond_overlap_values"][:] = 0
    assert {"divergences", "bfmi"} & _get_failures(run_nuts(job, Sampler(warmup=200, draws=300, max_treedepth=7)))


def test_gate_fails_with_nan_on_constant_chains(base_job, converged_run):
    diagnostics = diagnose_convergence(_rerun_with_step_size(base_job, converged_run, 1e3), Gates())
    assert np.isnan(diagnostics.max_rhat)
    assert {"rhat", "ess_bulk", "ess_tail", "divergences"} <= set(diagnostics.failures)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_gate_fails_on_one_non_finite_draw(converged_run, value):
    values = converged_run.posterior.values.copy()
    values[2, 17, -1] = value
    assert "rhat" in _get_failures(replace(converged_run, posterior=replace(converged_run.posterior, values=values)))


@pytest.mark.parametrize(("divergence_count", "passes"), [(1, True), (2, False)])
def test_gate_allows_one_divergence_in_8000(converged_run, divergence_count, passes):
    divergent = (np.arange(8000) < divergence_count).reshape(4, -1)
    assert ("divergences" not in _get_failures(replace(converged_run, divergent=divergent))) == passes

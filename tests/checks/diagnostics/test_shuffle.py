from dataclasses import replace

from dialectloss.data.simulator import Scenario, simulate_study


def test_shuffle_detects_sample_size_bias_without_size_terms(fit_and_check):
    study = replace(simulate_study(Scenario(size_follows_growth=0.8), 1), size_terms=())
    shuffle = fit_and_check(study, "shuffle", robustness={"shuffle": {"replicates": 6}})["shuffle"].iloc[0]
    assert shuffle["failed"] == 0
    assert shuffle["bias"] < -4 * shuffle["mcse"] < 0

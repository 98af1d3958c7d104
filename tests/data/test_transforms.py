import numpy as np
import pandas as pd
import pytest

from dialectloss.data import transforms
from dialectloss.data.trials import build_trial_table


def test_drop_units_preserves_other_units(simulated_study):
    remaining = transforms.drop_units(simulated_study, ["U04", "U13"])
    pd.testing.assert_frame_equal(remaining.units, simulated_study.units.drop(["U04", "U13"]))
    assert build_trial_table(remaining).equals(
        build_trial_table(simulated_study).query("unit not in ['U04', 'U13']").reset_index(drop=True)
    )
    assert remaining.edges.to_numpy().tolist() == [
        pair for pair in simulated_study.edges.to_numpy().tolist() if not {"U04", "U13"} & set(pair)
    ]
    pd.testing.assert_frame_equal(transforms.replace_loss_definition(remaining, "repertoire").units, remaining.units)


def test_filter_respondents_keeps_standardization(simulated_study):
    natives = transforms.filter_respondents(simulated_study, {"native": "yes"})
    assert natives.units["n_young"].sum() == len(
        simulated_study.respondents.query("native == 'yes' and generation == 'young'")
    )
    assert (natives.units["loss"] >= simulated_study.units["loss"]).all()
    assert (natives.units["loss"] > simulated_study.units["loss"]).any()
    mean, sd = simulated_study.standardization["log_n_young"]
    np.testing.assert_allclose(natives.units["log_n_young"], (np.log(natives.units["n_young"]) - mean) / sd)


def test_permute_respondents_preserves_sample_sizes_and_input(simulated_study):
    before = simulated_study.respondents.copy()
    permuted = transforms.permute_respondents(simulated_study, np.random.default_rng(1))
    assert permuted.units[["n_old", "n_young", "exposure"]].equals(
        simulated_study.units[["n_old", "n_young", "exposure"]]
    )
    np.testing.assert_array_equal(permuted.counts.used.sum(axis=0), simulated_study.counts.used.sum(axis=0))
    assert not permuted.units["loss"].equals(simulated_study.units["loss"])
    assert simulated_study.respondents.equals(before)


def test_drop_concept_removes_its_words(simulated_study):
    remaining = transforms.drop_concept(simulated_study, "c07")
    assert set(build_trial_table(remaining)["asked"]) == {87}
    assert "c07" not in set(remaining.words["concept"])
    assert transforms.drop_concept(simulated_study, "none") is None


@pytest.mark.parametrize("years", [-5, 5])
def test_shift_generation_ranges_reassigns_respondents(simulated_study, years):
    shifted = transforms.shift_generation_ranges(simulated_study, years)
    assert shifted.units["n_old"].sum() == (simulated_study.respondents["birth_year"] <= 1953 + years).sum()
    assert shifted.units["n_old"].sum() != simulated_study.units["n_old"].sum()

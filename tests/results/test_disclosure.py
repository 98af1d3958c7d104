"""Attempts to recover what disclosure control protects."""

import numpy as np
import pandas as pd
import pytest

from dialectloss.checks.runner import run_check
from dialectloss.config import Config
from dialectloss.data.simulator import Scenario, build_settings, simulate_study
from dialectloss.data.transforms import drop_respondents
from dialectloss.results.disclosure import choose_loss_step, mask_for_publication, suppress_small_cells
from dialectloss.results.pseudonyms import assign_pseudonyms

CONFIG = Config.model_validate(build_settings(Scenario()))
SMALL_UNITS = ["U00", "U01", "U02"]


def mask_tables(tables, small_units=SMALL_UNITS):
    pseudonyms = assign_pseudonyms([tables["units"]], small_units)
    return mask_for_publication(tables, pseudonyms, CONFIG, choose_loss_step(tables["units"], small_units))


def simulate_regression(rng):
    """Return a census of 25 units, and tables whose coefficients are exactly linear in the losses: the worst case."""
    census = np.column_stack([np.ones(25), rng.normal(size=(25, 6))])
    losses = rng.uniform(0.1, 0.7, 25)
    units = pd.DataFrame({"unit": [f"U{index:02}" for index in range(25)], "loss": losses, "n_old": 5, "n_young": 5})
    terms = ["intercept", "exposure", *(f"covariate{index}" for index in range(5))]
    estimates = pd.DataFrame({"model": "covariate", "term": terms, "mean": np.linalg.pinv(census) @ losses})
    return census, {"units": units.assign(name=units["unit"], district="", excluded=""), "estimates": estimates}


def solve_small_losses(census, tables):
    """Subtract the other units' published losses from each published coefficient, and solve by least squares."""
    coefficients = tables["estimates"]["mean"].to_numpy()
    weights = np.linalg.pinv(census)[np.isfinite(coefficients)]
    others = tables["units"].set_index("unit")["loss"][[f"U{index:02}" for index in range(3, 25)]]
    remainder = coefficients[np.isfinite(coefficients)] - weights[:, 3:] @ others - weights[:, :3].sum(axis=1) * 0.4
    return 0.4 + np.linalg.lstsq(weights[:, :3], remainder)[0]


def test_mask_for_publication_keeps_small_losses_from_being_solved():
    rng, solved_counts = np.random.default_rng(1), {"exact": 0, "published": 0}
    for _ in range(20):
        census, tables = simulate_regression(rng)
        for kind, sent in (("exact", tables), ("published", mask_tables(tables))):
            errors = solve_small_losses(census, sent) - tables["units"]["loss"][:3]
            solved_counts[kind] += bool((errors.abs() < 0.04).all())
    assert solved_counts["exact"] == 20 and solved_counts["published"] <= 1


def test_mask_for_publication_is_idempotent_and_hides_ids_and_positions():
    _, tables = simulate_regression(np.random.default_rng(1))
    cases = ["", "U01", "U05", "U02+U07"]
    checks = {"check": ["model", "leave_one_out", "leave_one_out", "influential_pair"], "case": cases}
    tables["checks"] = pd.DataFrame(checks).assign(model="count", points=[5.0, 1, 4, 2])
    masked = mask_tables(tables)
    assert not any(unit in table.to_csv() for unit in SMALL_UNITS for table in masked.values())
    assert masked["checks"]["points"].fillna(-1).tolist() == [5, 4, -1, -1]
    assert masked["checks"].query("check == 'leave_one_out'")["most_influential"].tolist() == [False, True]
    for name, table in mask_tables(masked, list(masked["units"]["unit"][-3:])).items():
        pd.testing.assert_frame_equal(table, masked[name])


@pytest.mark.parametrize(("shown_count", "expected"), [(6, 10), (22, 5), (200, 2), (1000, 1)])
def test_choose_loss_step_is_finer_with_more_units(shown_count, expected):
    units = pd.DataFrame({"unit": range(shown_count + 1), "loss": 0.5})
    assert choose_loss_step(units, [0]) == expected


def test_suppression_keeps_a_withdrawn_pupils_answers_from_two_reports():
    study = simulate_study(Scenario(units=8, concepts=10, old=14, middle=14, young=14), 1)
    is_pupil = np.arange(len(study.respondents)) == np.flatnonzero(study.respondents["generation"] == "young")[0]
    answers = pd.Series(study.answers[is_pupil][0], study.words.index)
    analyses = [
        run_check(data, CONFIG, "word_odds", {}, {}).tables for data in (study, drop_respondents(study, is_pupil))
    ]

    def count_recovered_answers(is_public):
        before, after = (
            suppress_small_cells(tables, [], is_public)["word_odds"].set_index("word")["pooled"].round(2)
            for tables in analyses
        )
        guesses = np.sign(before - after).map({1: 1, -1: 0}).dropna()
        return (guesses == answers[guesses.index]).sum()

    assert count_recovered_answers(is_public=True) >= len(answers) / 3
    assert count_recovered_answers(is_public=False) == 0

import numpy as np

from dialectloss.checks.registry import CHECKS
from dialectloss.checks.runner import run_check
from dialectloss.estimands.main_fit import fit_model
from validation.outcomes import evaluate_survey


def test_leave_one_out_names_the_unit_that_carries_the_effect(summarize_checks, make_loss_study):
    loss = np.r_[np.random.default_rng(1).normal(0.3, 0.02, 11), 0.8]
    _, summary = summarize_checks(*make_loss_study([0] * 11 + [1], loss), "leave_one_out")
    assert summary["verdict"] == "fragile"
    assert [(row["case"], row["reading"]) for row in summary["against"]] == [("U11", "no_variation")]


def test_leave_one_out_by_case_deletion_agrees_with_nuts(make_loss_study):
    rng = np.random.default_rng(1)
    x = np.r_[rng.normal(size=11), 3]
    study, config = make_loss_study(x, (0.4 + 0.05 * x + rng.normal(0, 0.08, 12)).clip(0.05, 0.95))
    fits = {model: fit_model(study, config, model) for model in CHECKS["leave_one_out"].models}
    exact, approximate = (
        run_check(study, config.model_copy(update={"refit_method": method}), "leave_one_out", fits, {}).tables[
            "leave_one_out"
        ]
        for method in ("nuts", "approximation")
    )
    assert set(exact["method"]) == {"nuts"}
    assert (approximate["method"] == "approximation").sum() >= 10
    assert approximate["unit"].tolist() == exact["unit"].tolist() == study.units.index.tolist()
    assert ((approximate["mean"] - exact["mean"]).abs() < 0.15 * exact["sd"]).all()


def test_leave_one_out_names_an_outlier_that_masks_the_effect():
    assert sum(evaluate_survey("new_town", number, ["outlier_named"])["outlier_named"] for number in range(4)) >= 3

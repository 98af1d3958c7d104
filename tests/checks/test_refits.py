import numpy as np

from dialectloss.checks.registry import CHECKS
from dialectloss.checks.runner import run_check
from dialectloss.config.robustness import Robustness
from dialectloss.data.simulator import Scenario, simulate_study
from dialectloss.estimands.main_fit import fit_model
from dialectloss.model.families.beta import Beta


def test_refits_of_the_example_all_pass(read_example_table):
    checks = read_example_table("checks")
    assert (checks["status"] == "pass").all()
    assert set(checks["check"]) == {
        *("model", "leave_one_out", "merged", "subsets", "precision", "other_loss", "merge_thresholds"),
        *("normal_scores", "adjusted", "curve", "influential_pair"),
        *("leave_district_out", "leave_concept_out", "birth_cuts", "baseline", "prior_refits", "lineage_slopes"),
    }


def test_refits_approximate_a_beta_model_in_a_large_survey(fit_and_check):
    study = simulate_study(Scenario(units=81, districts=4, effect=-0.2), 1)
    assert fit_and_check(study, "baseline")["baseline"]["method"].tolist() == ["approximation"]


def test_refits_use_nuts_for_a_family_without_laplace_methods(make_loss_study, monkeypatch):
    monkeypatch.setattr(Beta, "supports_laplace", False)
    for method in ("compute_working_response", "compute_empirical_logits"):
        monkeypatch.delattr(Beta, method)
    exposure = np.linspace(-1, 1, 9)
    study, config = make_loss_study(exposure, 0.4 + 0.1 * exposure + np.random.default_rng(1).normal(0, 0.05, 9))
    robustness = Robustness(leave_one_out={"max_units": 0, "refits": 1}, power={"effects": [-0.5], "replicates": 3})
    config = config.model_copy(update={"refit_method": "approximation", "robustness": robustness})
    fits = {model: fit_model(study, config, model) for model in CHECKS["leave_one_out"].models}
    for name, row_count in {"leave_one_out": 9, "normal_scores": 1, "power": 1}.items():
        table = run_check(study, config, name, fits, {}).tables[name]
        assert table["method"].tolist() == ["nuts"] * row_count

from dialectloss.checks.runner import run_check
from dialectloss.config import Config
from dialectloss.config.models import BUILT_IN_MODELS
from dialectloss.data.simulator import EXAMPLE_SEED, PLAIN_SCENARIO, build_settings, simulate_study
from dialectloss.estimands.main_fit import fit_model
from dialectloss.results.check_tables import build_check_tables


def test_power_scaling_reports_a_conflicting_prior_on_phi(read_example_table):
    """Diversity varies little between units, so its precision is beyond what the study's Gamma(0.1, 0.1) expects."""
    assert not read_example_table("power_scaling")["fights_data"].any()
    prior = {"priors": {"phi": {"family": "gamma", "shape": 0.1, "rate": 0.1}}, "lead": "base"}
    models = {"models": dict.fromkeys(BUILT_IN_MODELS.keys() - {"base", "diversity"}, False)}
    config, study = (
        Config.model_validate(build_settings(PLAIN_SCENARIO) | prior | models),
        simulate_study(PLAIN_SCENARIO, EXAMPLE_SEED),
    )
    fits = {model: fit_model(study, config, model) for model in BUILT_IN_MODELS}
    scaling = {"power_scaling": run_check(study, config, "power_scaling", fits, {})}
    tables, summary = build_check_tables(study, config, fits, scaling)
    assert tables["power_scaling"].query("fights_data")[["model", "term"]].to_numpy().tolist() == [["diversity", "phi"]]
    assert sum("priors.phi" in notice and "fights the data" in notice for notice in summary["notices"]) == 1

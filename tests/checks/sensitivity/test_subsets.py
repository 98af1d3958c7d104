import pytest

from dialectloss.data.simulator import Scenario, simulate_study


@pytest.mark.slow
def test_subsets_removes_an_effect_caused_by_newcomers(fit_and_check):
    scenario = Scenario(young=20, sd_unit_young=0, newcomer_share=0.3, newcomers_follow_growth=1.2, newcomer_shift=-3)
    tables = fit_and_check(simulate_study(scenario, 1), "subsets")
    natives = tables["subsets"].set_index("model")
    for model, term, sign in (("base", "exposure", 1), ("count", "young:exposure", -1)):
        main_estimate = tables[model].set_index("term").loc[term]
        assert min(sign * main_estimate["lower"], sign * main_estimate["upper"]) > 0
        assert natives.loc[model, "lower"] < 0 < natives.loc[model, "upper"]
        assert abs(natives.loc[model, "mean"]) < abs(main_estimate["mean"]) / 2

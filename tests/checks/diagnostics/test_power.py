import pytest
from scipy import stats

from dialectloss.data.simulator import Scenario, simulate_study


@pytest.mark.slow
@pytest.mark.parametrize(("lead", "term"), [("count", "young:exposure"), ("base", "exposure")])
def test_power_matches_normal_theory_for_the_lead_model(fit_and_check, lead, term):
    study = simulate_study(Scenario(effect=-0.17, sd_unit_young=0.677), 1)
    tables = fit_and_check(study, "power", lead=lead, robustness={"power": {"effects": [0, -0.5], "replicates": 200}})
    table, sd = tables["power"], tables[lead].set_index("term").at[term, "sd"]
    assert set(table["model"]) == {lead, "count"}
    table = table[table["model"] == lead]
    assert ((table["power"] - [0.05, stats.norm.cdf(0.5 / sd - 1.96)]).abs() < 3 * table["mcse"]).all()
    assert table["failed"].sum() == 0
    assert abs(table["points"][0]) < table["points"][1] / 5
    assert 0 < table["supported"][1] < table["power"][1]
    assert table["detectable_points"][0] == pytest.approx(2.8 * sd * table["points"][1] / 0.5, rel=0.25)

import pytest

from dialectloss.data.simulator import Scenario, simulate_study


@pytest.mark.slow
def test_leave_district_out_by_case_deletion_agrees_with_nuts(fit_and_check):
    study = simulate_study(Scenario(units=64, districts=4, concepts=20, effect=-0.2), 1)
    overrides = {"models": {"count": {"formula": "young * exposure + (1 | district) + (1 + young | unit)"}}}
    approximate, exact = (
        fit_and_check(study, "leave_district_out", refit_method=method, **overrides)["leave_district_out"]
        for method in ("auto", "nuts")
    )
    assert "approximation" in set(approximate["method"]) and set(exact["method"]) == {"nuts"}
    assert approximate[["model", "district", "fitted_units"]].equals(exact[["model", "district", "fitted_units"]])
    for column in ("mean", "lower", "upper"):
        assert ((approximate[column] - exact[column]).abs() < 0.3 * exact["sd"]).all()

import pytest
import xarray as xr

from dialectloss.config import Config
from dialectloss.data.simulator import Scenario, build_settings, simulate_study
from dialectloss.estimands.main_fit import fit_model


def test_main_fits_pass_at_the_first_attempt(read_example_table):
    gates = read_example_table("gates").set_index("model")
    assert {"diversity", "diversity_spatial", "spatial", "lineage"} <= set(gates.index)
    assert (gates["status"] == "pass").all()
    assert (gates["attempts"] == 1).all()


@pytest.fixture(scope="module")
def fit_without_variance():
    scenario = Scenario(young_shift=0, sd_unit_young=0, sd_unit=0, sd_district=0, precision=1e6)
    config = Config.model_validate(build_settings(scenario))
    return fit_model(simulate_study(scenario, 1), config, "count", 2)


@pytest.mark.slow
def test_main_fits_take_few_leapfrog_steps_without_variance(fit_without_variance):
    assert fit_without_variance.status == "pass"
    assert fit_without_variance.draws()["sample_stats"]["n_steps"].mean() < 40


@pytest.mark.slow
@pytest.mark.xfail(
    strict=False, reason="Seeds 1, 2 and 3 gave 2, 2 and 0 divergences in 8,000 draws. The gate allows 1, then retries."
)
def test_main_fits_pass_at_the_first_attempt_without_variance(fit_without_variance):
    assert fit_without_variance.tables["attempts"]["status"].tolist() == ["pass"]


def test_main_fits_summarize_their_stored_draws(read_example_table, example_run):
    with xr.open_dataset(example_run / "results/example/fits/base.nc", group="posterior") as posterior:
        draws = posterior["exposure"].to_numpy()
    slope = read_example_table("estimates").query("model == 'base' and term == 'exposure'").iloc[0]
    assert slope[["p_within_005", "p_within_010"]].tolist() == pytest.approx(
        [(abs(draws) <= x).mean() for x in (0.05, 0.1)]
    )
    assert ((draws >= slope["hdi_lower"]) & (draws <= slope["hdi_upper"])).mean() == pytest.approx(0.95, abs=0.001)
    assert slope["hdi_upper"] - slope["hdi_lower"] <= slope["upper"] - slope["lower"] + 1e-3


def test_main_fits_have_a_plain_effect_near_the_logistic_gradient(read_example_table):
    units = read_example_table("units")
    expected = (
        100
        * read_example_table("estimates").query("model == 'base' and term == 'exposure'").iloc[0]["mean"]
        * 0.1
        / units["exposure_raw"].std()
        * units["loss"].mean()
    )
    actual = read_example_table("plain_effects").set_index("model").loc["base", "mean"]
    assert actual == pytest.approx(expected * (1 - units["loss"].mean()), rel=0.2)

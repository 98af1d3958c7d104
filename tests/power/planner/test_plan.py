import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.special import expit

from dialectloss.config import load_config
from dialectloss.config.models import BUILT_IN_MODELS
from dialectloss.inference.fit import estimate_replicate_slope
from dialectloss.inference.stan.sampler import SamplingJob, run_nuts
from dialectloss.model.build import build_design_from_rows
from dialectloss.model.families.beta_binomial import BetaBinomial

REPLICATE_COUNT = 120


def simulate_independently(interviews, draws, effect, rng):
    """Simulate a survey from `interviews` and the model's equations, without the planner's code.

    A revisited unit keeps its fitted effects. Its whole gap between old and young is what the data say, so its own
    effect makes up the difference between the fitted slope and `effect`, as far as the two are correlated.
    """
    draw = draws.isel(chain=rng.integers(draws.sizes["chain"]), draw=rng.integers(draws.sizes["draw"]))
    slopes = draws["young:exposure"]
    regression = ((slopes - slopes.mean()) * draws).mean(["chain", "draw"]) / slopes.var()
    draw = draw + (effect - draw["young:exposure"]) * regression.assign(sd_unit=0, sd_unit_young=0, phi=0)

    def draw_unit_effects(name):
        known = draw[f"effect_{name}"].to_series().reindex(interviews["unit"]).to_numpy()
        return np.where(np.isnan(known), rng.normal(0, float(draw[f"sd_{name}"]), len(known)), known)

    value = {term: float(draw[term]) for term in draw if not term.startswith("effect_")}
    cell = np.arange(2 * len(interviews)).repeat(interviews[["n_old", "n_young"]].to_numpy().ravel())
    unit, young = np.divmod(cell, 2)
    x = interviews["exposure"].to_numpy()[unit]
    level = value["intercept"] + value["exposure"] * x + draw_unit_effects("unit")[unit]
    gap = value["young"] + effect * x + draw_unit_effects("unit_young")[unit]
    mean = expit(level + young * gap)
    used = rng.binomial(90, rng.beta(mean * value["phi"], (1 - mean) * value["phi"]))
    return pd.DataFrame({"unit": unit.astype(str), "used": used, "asked": 90, "young": young, "exposure": x})


@pytest.mark.slow
def test_plan_has_its_promised_power_in_an_independent_simulation(tmp_path, update_config, run_cli):
    directory = tmp_path / "example"
    run_cli("init", directory)
    others = dict.fromkeys(BUILT_IN_MODELS.keys() - {"base"}, False)
    update_config(directory, models=others | {"count": {"formula": "young * exposure + (1 + young | unit)"}})
    run_cli("run", directory, "--to", "fit")
    output = run_cli("plan", directory, "--effect", "0.25", "--mcse", "0.04").stdout
    plan = json.loads((directory / "plans/example/plan.json").read_bytes())
    recommended = plan["recommended"]
    assert plan["limited_by_units"] and "the number of units is the limit" in output
    assert plan["present"]["simulated_power"] < 0.8 <= recommended["simulated_power"]
    assert 0 <= plan["pooled_power"]["present"] < plan["pooled_power"]["recommended"] <= 1
    assert f"Recommended: {recommended['units'] - 25} new units" in output

    interviews, config = pd.read_csv(directory / "plans/example/interviews.csv"), load_config(directory)
    assert (len(interviews), interviews[["n_old", "n_young"]].sum(axis=None)) == (
        recommended["units"],
        recommended["respondents"],
    )
    draws = xr.load_dataset(directory / "results/example/fits/count.nc", group="posterior")
    surveys = [
        simulate_independently(interviews, draws, -0.25, rng) for rng in np.random.default_rng(2).spawn(REPLICATE_COUNT)
    ]
    designs = [build_design_from_rows(config.lead_model, BetaBinomial(), rows, config.priors) for rows in surveys]
    jobs = [SamplingJob(design, f"afresh {index}", 2) for index, design in enumerate(designs)]
    adaptation = run_nuts(
        jobs[0], config.sampler.model_copy(update={"chains": 2, "warmup": 300, "draws": 100})
    ).adaptation
    with ThreadPoolExecutor(2) as pool:
        slopes = pool.map(lambda job: estimate_replicate_slope(job, config, adaptation), jobs)
    actual = np.mean([slope.get("upper", 0) < 0 for slope in slopes])
    assert abs(actual - recommended["simulated_power"]) < 3 * np.hypot(
        recommended["mcse"], np.sqrt(actual * (1 - actual) / REPLICATE_COUNT)
    )


@pytest.mark.slow
def test_plan_varies_only_units_without_a_count_model(finished_analysis, run_cli):
    output = run_cli("plan", finished_analysis, "--effect", "0.05", "--max-units", "12", "--mcse", "0.1").stdout
    assert "Only the number of units was varied" in output
    assert "No survey tried was confirmed to reach 80%" in output
    surveys = pd.read_csv(finished_analysis / "plans/example/surveys.csv")
    assert surveys["units"].tolist() == [9, 10, 11, 12]
    assert not surveys[["more_old", "more_young"]].any(axis=None)


def test_plan_rejects_missing_fits_and_invalid_options(tiny_analysis, finished_analysis, run_cli):
    assert "--to fit" in run_cli("plan", tiny_analysis, status=2).stderr
    assert "example" in run_cli("plan", finished_analysis, "--wave", "exmple", status=2).stderr
    run_cli("plan", finished_analysis, "--effect", "0", status=2)

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dialectloss.config import Config
from dialectloss.config.models import AGE, COUNT
from dialectloss.data.prepare import prepare_study
from dialectloss.data.transforms import drop_units
from dialectloss.estimands.group_effects import build_group_curves, build_group_effects
from dialectloss.estimands.overall_loss import compute_overall_loss
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.model.build import build_design

RATES = {("f", "old"): 0.6, ("f", "young"): 0.3, ("m", "old"): 0.8, ("m", "young"): 0.6}
KEYS = {"file": "counts.csv"} | {name: name for name in ("unit", "generation", "used", "asked")}


@pytest.fixture(scope="module")
def speakers():
    rows = [(unit, *group, rate) for unit, (group, rate), _ in product("ABCD", RATES.items(), range(25))]
    table = pd.DataFrame(rows, columns=["unit", "sex", "generation", "rate"]).reset_index(names="id")
    return table.assign(used=np.random.default_rng(1).binomial(40, table["rate"]), asked=40).drop(columns="rate")


def prepare_design(table, model=COUNT, **keys):
    config = Config.model_validate({"waves": ["one"], "counts": KEYS | keys})
    study = prepare_study(config, {"counts.csv": table})
    return study, build_design(study, model, config.priors)


def build_effects(table, **keys):
    return build_group_effects(*prepare_design(table, **keys))["group_effects"].set_index(["covariate", "level"])


@pytest.mark.parametrize("is_total", [False, True])
def test_group_effects_recover_use_and_loss(speakers, is_total):
    totals = speakers.groupby(["unit", "generation", "sex"], as_index=False)[["used", "asked"]].sum()
    table = build_effects(totals if is_total else speakers, id=None if is_total else "id", covariates=["sex"]).loc[
        "sex"
    ]
    assert table[["old", "young"]].stack().to_dict() == pytest.approx(RATES, abs=0.02)
    assert table["loss"].to_dict() == pytest.approx({"f": 50, "m": 25}, abs=3)
    assert table.loc["m", ["mean", "loss_difference"]].tolist() == pytest.approx([25, -25], abs=3)
    assert table["differs"].tolist() == [False, True] and set(table["reference"]) == {"f"}


def test_group_effects_give_two_valued_number_as_its_values(speakers):
    table = build_effects(speakers.assign(sex=speakers["sex"].map({"f": 1, "m": 2})), id="id", covariates=["sex"])
    assert table.loc["sex", "loss"].to_dict() == pytest.approx({"1": 50, "2": 25}, abs=3)


def test_group_effects_withhold_what_too_few_people_support(speakers):
    is_newcomer = (speakers["generation"] == "young") & (speakers["id"] % 5 == 0)
    origin = np.select([speakers["id"] < 2, is_newcomer], ["abroad", "city"], "local")
    table = build_effects(speakers.assign(origin=origin), id="id", covariates=["sex", "origin"]).loc["origin"]
    assert set(table["reference"]) == {"local"}
    assert table.loc["abroad", ["old", "young", "mean", "loss"]].isna().all()
    assert table.loc["city", ["old", "loss", "loss_difference"]].isna().all()
    assert table.loc["city", "lower"] < 0 < table.loc["city", "upper"]


def test_group_effects_are_absent_without_covariates(speakers):
    assert build_group_effects(*prepare_design(speakers, id="id")) == {}


def test_group_curves_follow_each_group(speakers):
    rng = np.random.default_rng(2)
    age = np.where(speakers["generation"] == "old", 50, 20) + rng.integers(30, size=len(speakers))
    slopes = {"f": 0.05, "m": 0.01}
    table = speakers.assign(age=age, used=rng.binomial(40, expit(speakers["sex"].map(slopes) * (age - 50))))
    curves = build_group_curves(*prepare_design(table, AGE, id="id", age="age", covariates=["sex"]))["group_curves"]
    assert set(curves["level"]) == {"f", "m"}
    np.testing.assert_allclose(curves["mean"], expit(curves["level"].map(slopes) * (curves["age"] - 50)), atol=0.04)


def test_overall_loss_of_totals_is_at_one_mix_of_groups():
    sizes = {("f", "old"): 1000, ("f", "young"): 8000, ("m", "old"): 4000, ("m", "young"): 2000}
    rows = [("A", *group, size, int(size * {"f": 0.3, "m": 0.7}[group[0]])) for group, size in sizes.items()]
    _, design = prepare_design(
        pd.DataFrame(rows, columns=["unit", "sex", "generation", "asked", "used"]), covariates=["sex"]
    )
    posterior = LaplaceApproximation(design).posterior.sample(200, np.random.default_rng(1))
    assert compute_overall_loss(posterior).mean() == pytest.approx(0, abs=1)


def test_drop_units_keeps_covariates_aligned_with_speakers(speakers):
    study, _ = prepare_design(speakers, id="id", covariates=["sex"])
    expected, _ = prepare_design(speakers.query("unit != 'A'"), id="id", covariates=["sex"])
    pd.testing.assert_frame_equal(drop_units(study, ["A"]).respondent_terms, expected.respondent_terms)

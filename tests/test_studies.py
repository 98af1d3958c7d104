"""The reference studies under the original study's three settings, against brms's answers."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from dialectloss.api.studies import make_config, prepare_validated_study
from dialectloss.audit.claims import read_claims, verify_claims
from dialectloss.checks.registry import CHECKS
from dialectloss.checks.runner import run_check
from dialectloss.config.robustness import Robustness
from dialectloss.core.paths import WavePaths
from dialectloss.estimands.main_fit import fit_model
from dialectloss.inference.result import FitResult
from dialectloss.results.check_tables import build_check_tables
from dialectloss.results.model_tables import build_model_table
from dialectloss.storage.tables import write_table

pytestmark = pytest.mark.slow

MAIBARA = "maibara-simulated"
WAVES = {MAIBARA: "2015", "yucatan": "2020", "daghestan": "fieldwork"}


class ReferenceStudy:
    """Each model is fitted once, when it is first asked for."""

    def __init__(self, directory):
        settings = yaml.safe_load((directory / "config/config.yaml").read_bytes())
        district = " + (1 | district)" * ("district" in settings["units"])
        settings |= {
            "lead": "base",
            "models": {"count": {"formula": f"young * exposure{district} + (1 | unit) + (0 + young | unit)"}},
            "priors": {"phi": {"family": "gamma", "shape": 0.1, "rate": 0.1}},
        }
        self.directory, self.config = directory, make_config(settings).resolve_wave(WAVES[directory.name])
        self.study = prepare_validated_study(self.config, directory / "data_raw" / WAVES[directory.name])
        self.fit = cache(lambda model: fit_model(self.study, self.config, model, 2))

    def compare_with_brms(self, actual, name, keys):
        merged = pd.read_csv(self.directory / "expected" / f"{name}.csv").merge(
            actual, "left", keys, suffixes=("_brms", "")
        )
        errors = (merged["mean"] - merged["mean_brms"]) / np.hypot(merged["mcse_mean"], merged["mcse_mean_brms"])
        assert (errors.abs() < 4).all(), merged[keys].assign(errors=errors)
        return merged.assign(sd_relative_error=(merged["sd"] / merged["sd_brms"] - 1).abs())

    def build_results(self, fitted, checks, **changes):
        """Build the tables and the summary from the fits `fitted` and the named `checks` alone."""
        config = self.config.model_copy(update=changes)
        fits = dict.fromkeys(config.declared_models, FitResult("skipped", "switched_off")) | fitted
        return build_check_tables(
            self.study, config, fits, {name: run_check(self.study, config, name, fits, {}) for name in checks}
        )


@pytest.fixture(scope="module")
def reference(studies_directory):
    return cache(lambda name: ReferenceStudy(studies_directory / name))


@pytest.mark.parametrize("name", WAVES)
def test_estimates_agree_with_brms(reference, name):
    study = reference(name)
    models = pd.read_csv(study.directory / "expected/estimates.csv")["model"].unique()
    actual = pd.concat(study.fit(model).tables["estimates"].assign(model=model) for model in models)
    merged = study.compare_with_brms(actual, "estimates", ["model", "term"])
    slopes = merged[merged["term"].isin(["exposure", "young:exposure"])]
    assert (slopes["sd_relative_error"] < np.where(slopes["model"] == "lineage", 0.15, 0.10)).all(), slopes


def test_yucatan_count_agrees_with_maximum_likelihood(reference):
    slope = reference("yucatan").fit("count").tables["estimates"].set_index("term").loc["young:exposure"]
    assert slope["mean"] == pytest.approx(-0.0229, abs=0.001)
    assert slope["sd"] == pytest.approx(0.0103, rel=0.1)


def test_maibara_leave_one_out_agrees_with_brms(reference):
    study = reference(MAIBARA)
    tables, _ = study.build_results({"base": study.fit("base")}, ["leave_one_out"], refit_method="nuts")
    merged = study.compare_with_brms(tables["leave_one_out"], "leave_one_out", ["model", "unit"])
    assert len(merged) == 25
    assert (merged["sd_relative_error"] < 0.10).all()


def list_doubtful_units(summary):
    rows = [*summary["not_holding"], *summary["borderline"]]
    return [row["case"] for row in rows if (row["check"], row["model"]) == ("leave_one_out", "base")]


def test_maibara_is_fragile_and_names_u04(reference):
    """By brms, P(slope > 0) is 0.950 without U04, which is the limit for a refit, and 0.943 for covariate."""
    study = reference(MAIBARA)
    fits = {model: study.fit(model) for model in ("base", "covariate", "spatial", "count")}
    counted = [name for name, check in CHECKS.items() if check.in_verdict and name != "subsets"]
    _, summary = study.build_results(fits, counted)
    assert (summary["verdict"], list_doubtful_units(summary)) == ("fragile", ["U04"])
    assert ("model", "covariate") in [(row["check"], row["model"]) for row in summary["against"]]


def test_documented_claims_all_find_their_number_under_the_study_settings(reference, tmp_path):
    study, paths = reference(MAIBARA), WavePaths(tmp_path)
    fits = {model: study.fit(model) for model in ("base", "covariate", "spatial", "lineage", "count")}
    robustness = Robustness(leave_one_out={"max_units": 0, "refits": 1}, power={"replicates": 6})
    tables, summary = study.build_results(
        fits, ["leave_one_out", "lineage_slopes", "power"], robustness=robustness, refit_method="approximation"
    )
    assert {row["model"] for row in summary["power"]} == {"base"}
    for name, table in (tables | {"estimates": build_model_table(fits, "estimates")}).items():
        write_table(table, paths, name)
    manual = (Path(__file__).parents[1] / "docs/audit.md").read_text(encoding="utf-8")
    text = re.findall(r"(?s)```csv\n(model,term,statistic.*?)```", manual)[-1].replace("ONE_ELDER", "U04")
    for quoted, lineage in zip(("Kansai", "Mino", "Tokyo"), tables["lineage_slopes"]["case"].unique(), strict=True):
        text = text.replace(quoted, lineage)
    (path := tmp_path / "claims.csv").write_text(text, encoding="utf-8")
    claims = read_claims(path, {"2015": paths})
    differences = verify_claims(claims, {"2015": paths}, path.name, other_run=False).differences
    # The answers are simulated, so the numbers differ. Each must still have been found.
    assert sum(claim.check == "power" for claim in claims) == 3
    assert differences and all(re.search(r"but the run has -?\d", line) for line in differences), differences


@pytest.mark.parametrize("seed", [2, 3])
def test_maibara_names_u04_with_other_seeds(reference, seed):
    study = reference(MAIBARA)
    base = fit_model(study.study, study.config.model_copy(update={"seed": seed}), "base", 2)
    assert list_doubtful_units(study.build_results({"base": base}, ["leave_one_out"], seed=seed)[1]) == ["U04"]


def test_refits_use_nuts_if_approximation_misses_main_fit(studies_directory):
    """Yucatán has too many units for NUTS to be the default, and its approximation of base gives no fallback reason."""
    config = make_config(yaml.safe_load((studies_directory / "yucatan/config/config.yaml").read_bytes())).resolve_wave(
        "2020"
    )
    study = prepare_validated_study(config, studies_directory / "yucatan/data_raw/2020")
    fits = {"base": fit_model(study, config, "base", 2), "count": FitResult("skipped", "switched_off")}

    def run_refits(method):
        method_config = config.model_copy(update={"refit_method": method})
        return run_check(study, method_config, "prior_refits", fits, {}).tables["prior_refits"]

    actual, approximate = run_refits("auto"), run_refits("approximation")
    assert set(actual["method"]) == {"nuts"} and set(approximate["method"]) == {"approximation"}
    errors = (approximate[["lower", "upper"]] - actual[["lower", "upper"]]).abs().max(axis=1) / actual["sd"]
    assert errors.median() > 0.3

"""Verification of what other releases wrote. tests/fixtures/README.md describes the files."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import yaml

from dialectloss.audit import releases
from dialectloss.audit.brms import render_r_script
from dialectloss.audit.integrity import hash_installed_stan, hash_stan_programs
from dialectloss.audit.r_script import hash_template
from dialectloss.audit.refits import _is_screened
from dialectloss.audit.releases import RELEASES, DefaultFormula, Redefinition, get_installed_version
from dialectloss.audit.scope import RefitScope
from dialectloss.config.analysis import Analysis
from dialectloss.config.models import BUILT_IN_MODELS
from dialectloss.core.errors import InputError
from dialectloss.core.paths import FORMAT_VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMAT_1 = FIXTURES / "format_1_ja.zip"
FORMAT_2 = FIXTURES / "format_2_bundle.zip"
FORMAT_2_RESPONSES = FIXTURES / "format_2_bundle_with_responses.zip"


@pytest.fixture(scope="module")
def released_directory(studies_directory):
    return studies_directory.parent / "released"


def test_last_release_describes_the_installed_code():
    """If this fails, update the last entry of RELEASES, or add one if that version has been published."""
    release = RELEASES[-1]
    assert (release.version, release.format_version) == (get_installed_version(), FORMAT_VERSION)
    assert release.stan_digest == hash_stan_programs(hash_installed_stan())
    assert release.r_template_digest == hash_template(render_r_script({}, Analysis()), Analysis())
    assert release.formulas == {
        name: DefaultFormula(model.response, model.formula, model.optional_terms)
        for name, model in BUILT_IN_MODELS.items()
    }


def test_format_1_bundle_verifies_with_its_verdict_unchecked(run_cli):
    output = run_cli("verify", FORMAT_1, "--refit", "none").stdout
    assert "unchecked  The verdict and the readings: redefined after dialectloss 0.1.0" in output


@pytest.mark.parametrize("name", ["format_2_bundle", "format_2_directory"])
def test_format_2_verifies_with_its_wording_unchecked(name, run_verify, tmp_path):
    shutil.unpack_archive(FIXTURES / f"{name}.zip", tmp_path / name)
    findings = run_verify(tmp_path / name)
    assert findings["differences"] == ""
    assert "The wording of the report and paper/, which dialectloss 0.2.0 wrote" in findings["unchecked"]


@pytest.mark.slow
def test_format_1_models_are_refitted_with_their_recorded_priors(run_verify):
    findings = run_verify(FORMAT_1, RefitScope.MODELS)
    assert findings["differences"] == ""
    assert "Refitted with seed 2: base, covariate, spatial" in findings["agreements"]


@pytest.mark.slow
def test_format_2_is_refitted_with_its_own_default_formulas(run_verify, monkeypatch):
    for name in ("base", "count"):
        model = BUILT_IN_MODELS[name]
        monkeypatch.setitem(BUILT_IN_MODELS, name, replace(model, formula=model.focal_term, optional_terms="1"))
    findings = run_verify(FORMAT_2_RESPONSES, RefitScope.ALL)
    assert findings["differences"] == ""
    assert re.search("Refitted with seed 2: base, count, age, words.*leave_one_out", findings["agreements"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scope", "is_exempt"),
    [
        ({"columns": ("mean",), "tables": ("overall_loss",)}, True),
        ({"tables": ("overall_loss",), "models": ("base",)}, True),
        ({"columns": ("mean",), "models": ("count",)}, False),
        ({"columns": ("upper",)}, False),
    ],
)
def test_redefinition_exempts_only_its_cells_from_the_refit(unpack_bundle, run_verify, monkeypatch, scope, is_exempt):
    next_release = replace(RELEASES[-1], version="99.0.0", redefinitions=(Redefinition("The loss", **scope),))
    monkeypatch.setattr(releases, "RELEASES", (*RELEASES[:2], next_release))
    forgery = unpack_bundle(FORMAT_2)
    forgery.set_cell("tables/overall_loss.csv", "mean", "-40", model="base")
    findings = run_verify(forgery.pack(), RefitScope.MODELS)
    assert ("overall_loss.csv: base, mean is -40" in findings["differences"]) != is_exempt
    assert "The loss: redefined after dialectloss 0.2.0" in findings["unchecked"]


def test_model_whose_formula_is_now_read_differently_is_unchecked(unpack_bundle, run_verify):
    forgery = unpack_bundle(FORMAT_2)
    settings = yaml.safe_load((path := forgery.wave / "config.yaml").read_bytes())
    settings["models"]["base"] = {"add": "(0 + district | unit)"}
    path.write_text(yaml.safe_dump(settings))
    findings = run_verify(forgery.pack())
    assert findings["differences"] == ""
    assert "The model base and its checks. The reading of its formula was redefined" in findings["unchecked"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["format-1", "format-2", "format-2-directory"])
def test_released_files_verify(released_directory, name, find_differences, tmp_path):
    """Without refits, which the smaller fixtures of the same releases cover."""
    shutil.unpack_archive(released_directory / f"{name}.zip", tmp_path / name)
    analyses = [path.parents[1] for path in tmp_path.glob(f"{name}/*/config/config.yaml")]
    for target in [*analyses, *tmp_path.glob(f"{name}/*/*.zip")] or [tmp_path / name]:
        assert find_differences(target) == ""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["small", "responses"])
def test_next_release_verifies_a_bundle_of_this_one(get_bundle, name, install_next_release, run_verify):
    bundle = get_bundle(name)
    install_next_release()
    findings = run_verify(bundle)
    assert findings["differences"] == ""
    assert f"which dialectloss {RELEASES[-1].version} wrote" in findings["unchecked"]


@pytest.mark.parametrize("version", ["0.0.9", "9.9"])
def test_unknown_release_is_rejected(unpack_bundle, run_verify, version):
    forgery = unpack_bundle(FORMAT_2)
    forgery.update_manifest(release=version)
    with pytest.raises(InputError, match=f"names dialectloss '{version}'"):
        run_verify(forgery.pack())


def test_is_screened_detects_a_check_that_refitted_only_some_cases():
    table = pd.DataFrame({"model": "base", "case": list("abc"), "method": "refit", "candidates": 3})
    assert not _is_screened(table)
    assert _is_screened(table[:2])
    assert _is_screened(table.assign(method=["refit", "screened", "refit"]))


@pytest.mark.slow
def test_format_1_directory_verifies_despite_added_files(released_directory, unpack_bundle, find_differences):
    directory = unpack_bundle(released_directory / "format-1.zip").directory
    results = directory / "results/example"
    shutil.copytree(results / "input", directory / "data_raw/example")
    (directory / "config").mkdir()
    shutil.copy(results / "config.yaml", directory / "config")
    (results / "work/done").mkdir(parents=True)
    for name in ("input/notes.txt", "tables/mine.csv", "paper/tables/mine.tex"):
        (results / name).write_text("0.824")
    assert find_differences(directory) == ""
    (path := results / "paper/numbers.tex").write_text(path.read_text().replace("+0.224", "+0.824"))
    assert "+0.824" in find_differences(directory)


# The edits of one list do not mask one another, so they share a verification.
@pytest.mark.parametrize(
    ("bundle", "edits"),
    [
        (
            FORMAT_1,
            [
                ("paper/numbers.tex", "{+0.224}", "{+0.824}", r"\dlLeadMean is +0.824"),
                ("paper/numbers.tex", "結論なし", "支持", r"\dlVerdict is 支持"),
                ("paper/numbers.tex", "% SIMULATED DATA", r"\def\dlVerdict{supported}", r"\def"),
                ("paper/tables/slopes.tex", "+0.224", "+0.824", "slopes.tex: row 1"),
                ("report.html", "+0.224 [", "+0.824 [", "+0.824 [−0.079, +0.529]"),
                ("report.html", "+0.217 [−0.059", "+0.224 [−0.059", "+0.224 [−0.059"),
                ("report.html", '"n">+0.224<', '"n">+0.824<', "report.html: row 1 of the table slopes"),
                ("refit.R", "models <- list()", "models <- c()", "Do not run it"),
                ("../../stan/beta.stan", "real", "real ", "not the programs of dialectloss 0.1.0"),
                ("models/base.json", '"y": [0.', '"y": [0.0', "base.json: y"),
            ],
        ),
        (
            FORMAT_1,
            [
                ("report.html", "+0.224 [−0.079, +0.529]", "+0.529 [−0.079, +0.224]", "+0.529 [−0.079, +0.224]"),
                ("summary.json", '"inconclusive"', '"supported"', "the lead shows no link"),
                ("tables/merged.csv", "0.2170974783", "0.8170974783", "checks.csv: merged base 5, mean"),
                ("refit.R", "gamma(0.1, 0.1)", "gamma(1, 0.1)", "base does not have the priors of the config"),
            ],
        ),
        (
            FORMAT_2,
            [
                ("report.html", "+20.7 points (95%", "+30.7 points (95%", "+30.7 points (95% interval"),
                ("report.html", "49% to 65%", "49% to 75%", "49% to 75%"),
                ("report.html", '"n">−2.2<', '"n">+2.2<', "of the table models"),
                ("paper/numbers.tex", r"\dlUnits}{7}", r"\dlUnits}{70}", r"\dlUnits is 70"),
                ("paper/numbers.tex", "{inconclusive}", "{supported}", r"\dlVerdict is supported"),
                ("paper/tables/models.tex", "+20.7", r"\textbf{+30.7}", "models.tex: row"),
                ("paper/tables/units.tex", "& 1 &", "& 11 &", "units.tex: row"),
                ("refit.R", "    data = rows,", "    data = print(rows),", "has code that dialectloss does not write"),
                ("models/base.json", '"prior_sd": [2, 3', '"prior_sd": [2, 4', "base.json: prior_sd"),
            ],
        ),
        (
            FORMAT_2,
            [
                ("summary.json", '"verdict": "inconclusive"', '"verdict": "supported"', "verdict"),
                ("refit.R", "compare <- function", "print(1)\ncompare <- function", "Do not run it"),
                ("facts.json", '"dialectloss": "0.2.0"', '"dialectloss": "0.3.0"', "the manifest names 0.2.0"),
            ],
        ),
    ],
)
def test_forged_bundle_of_another_release_is_detected(unpack_bundle, find_differences, bundle, edits):
    forgery = unpack_bundle(bundle)
    for file, old, new, _ in edits:
        forgery.replace_text(file, old, new)
    output = find_differences(forgery.pack())
    assert not [expected for *_, expected in edits if expected not in output], output


def test_forged_workbook_of_another_release_is_detected(unpack_bundle, find_differences):
    forgery = unpack_bundle(FORMAT_1)
    mean = json.loads((forgery.wave / "summary.json").read_bytes())["lead"]["mean"]
    forgery.replace_in_workbook(f"<v>{str(mean)[:9]}", "<v>0.824")
    assert "tables.xlsx: row 1 of the table slopes" in find_differences(forgery.pack())

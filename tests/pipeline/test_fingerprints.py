"""Which steps a change invalidates."""

import os
import shutil

import geopandas
import pytest

from dialectloss.checks.registry import CHECKS
from dialectloss.config.models import BUILT_IN_MODELS
from dialectloss.core.environment import get_versions
from dialectloss.core.resources import PACKAGE_DIRECTORY, get_resource_path
from dialectloss.data.simulator import Scenario, write_survey
from dialectloss.inference.stan import compiler
from dialectloss.pipeline import source_files
from dialectloss.pipeline.directory import AnalysisDirectory

FITS = {f"fit-{model}" for model in BUILT_IN_MODELS}
COUNT_FITS = {"fit-count", "fit-age", "fit-words"}
BETA_FITS = FITS - COUNT_FITS
SHARED_STAN_FILE = min(compiler.read_program_sources("beta").keys() & compiler.read_program_sources("count").keys())


@pytest.fixture
def survey(tmp_path):
    write_survey(Scenario(units=9, districts=3, concepts=4), 1, tmp_path / "survey")
    return tmp_path / "survey"


@pytest.fixture
def package_copy(tmp_path, monkeypatch):
    """A copy of the package, from which fingerprints read the source."""
    package = shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "package", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(source_files, "PACKAGE_DIRECTORY", package)
    yield package
    clear_source_caches()


def clear_source_caches():
    for function in vars(source_files).values():
        if hasattr(function, "cache_clear"):
            function.cache_clear()


def append_comment(path):
    path.write_text(path.read_text(encoding="utf-8") + "\n# changed\n", encoding="utf-8")


def compute_fingerprints(directory):
    clear_source_caches()
    return AnalysisDirectory.load(directory).fingerprints["example"]


def find_stale_steps(before, directory):
    after = compute_fingerprints(directory)
    return {step for step in before | after if before.get(step) != after.get(step)}


def test_fingerprint_changes_with_raw_content_despite_older_mtime(survey):
    before, file = compute_fingerprints(survey), survey / "data_raw/example/responses.csv"
    file.write_bytes(file.read_bytes().replace(b",0,", b",1,", 1))
    os.utime(file, (0, 0))
    assert find_stale_steps(before, survey) == set(before)


def test_fingerprint_ignores_mtime_location_and_unused_files(survey, tmp_path):
    before = compute_fingerprints(survey)
    moved = shutil.copytree(survey, tmp_path / "elsewhere", copy_function=shutil.copy)
    (moved / "data_raw/example/notes.txt").write_text("ask again in May")
    assert compute_fingerprints(moved) == before


def test_fingerprint_covers_shapefile_sidecars(survey, update_config):
    raw = survey / "data_raw/example"
    geopandas.read_file(raw / "units.geojson").to_file(raw / "units.shp")
    update_config(survey, boundaries={"files": ["units.shp"]})
    before = compute_fingerprints(survey)
    (raw / "units.dbf").write_bytes((raw / "units.dbf").read_bytes().replace(b"U1", b"U0"))
    assert find_stale_steps(before, survey) == set(before)


@pytest.mark.parametrize("change", [{"title": "Another title"}, {"language": "ja"}])
def test_presentation_settings_invalidate_only_report(survey, update_config, change):
    before = compute_fingerprints(survey)
    update_config(survey, **change)
    assert find_stale_steps(before, survey) == {"report"}


@pytest.mark.parametrize(
    ("change", "fits"),
    [
        ({"priors": {"phi": {"family": "gamma", "shape": 2, "rate": 0.1}}}, BETA_FITS),
        ({"priors": {"count_phi": {"family": "gamma", "shape": 2, "rate": 0.1}}}, COUNT_FITS),
        ({"priors": {"coefficients": {"family": "normal", "sd": 2}}}, FITS),
        ({"seed": 2}, FITS),
        ({"sampler": {"draws": 1000}}, FITS),
        ({"gates": {"min_ess": 500}}, FITS),
        ({"models": {"lineage": False}}, {"fit-lineage"}),
    ],
)
def test_model_settings_invalidate_dependent_fits(survey, update_config, change, fits):
    before = compute_fingerprints(survey)
    update_config(survey, **change)
    stale = find_stale_steps(before, survey)
    assert stale & FITS == fits
    assert "prepare" not in stale
    assert "report" in stale
    assert ("check-baseline" in stale) == ("fit-base" in fits)


def test_check_settings_invalidate_only_that_check(survey, update_config):
    before = compute_fingerprints(survey)
    update_config(survey, robustness={"shuffle": {"replicates": 7}})
    assert {name for name in find_stale_steps(before, survey) if name.startswith(("check-", "fit-"))} == {
        "check-shuffle"
    }


@pytest.mark.parametrize(
    ("file", "fits"), [("count.stan", COUNT_FITS), ("beta.stan", BETA_FITS), (SHARED_STAN_FILE, FITS)]
)
def test_stan_source_invalidates_its_models(survey, tmp_path, monkeypatch, file, fits):
    stan = shutil.copytree(get_resource_path("stan"), tmp_path / "stan")
    monkeypatch.setattr(compiler, "get_resource_path", lambda _: stan)
    before = compute_fingerprints(survey)
    (stan / file).write_text((stan / file).read_text() + "\n// changed\n")
    assert find_stale_steps(before, survey) & FITS == fits


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("core/errors.py", {"prepare", "fit-base", "tabulate_checks", "report"}),
        ("inference/convergence.py", {"fit-base", "tabulate_checks", "report"}),
        ("results/verdict.py", {"tabulate_checks", "report"}),
        ("report/locales/en/answer.toml", {"report"}),
        ("cli/run.py", set()),
    ],
)
def test_python_source_invalidates_steps_that_import_it(survey, package_copy, file, expected):
    before = compute_fingerprints(survey)
    assert (package_copy / file).exists()
    append_comment(package_copy / file)
    assert find_stale_steps(before, survey) & {"prepare", "fit-base", "tabulate_checks", "report"} == expected


def test_check_source_invalidates_only_checks_that_import_it(survey, package_copy):
    before = compute_fingerprints(survey)
    append_comment(package_copy / "checks/sensitivity/baseline.py")
    assert find_stale_steps(before, survey) == {"check-baseline", "tabulate_checks", "report"}
    append_comment(package_copy / "checks/sensitivity/merged.py")
    assert {"check-merged", "check-merge_thresholds"} < find_stale_steps(before, survey)


@pytest.mark.parametrize("file", ["pipeline/steps/fit.py", "checks/sensitivity/baseline.py", "core/errors.py"])
def test_fingerprint_fails_on_missing_source_file(survey, package_copy, file):
    (package_copy / file).unlink()
    with pytest.raises(ModuleNotFoundError, match=file.removesuffix(".py").replace("/", ".")):
        compute_fingerprints(survey)


def test_base_formula_invalidates_lineage_slopes(survey, update_config):
    before = compute_fingerprints(survey)
    update_config(survey, models={"base": {"formula": "exposure"}})
    assert "check-lineage_slopes" in find_stale_steps(before, survey)


def test_step_names_are_stable(survey):
    step_types = {step.partition("-")[0] for step in compute_fingerprints(survey)}
    expected = {"copy_input", "prepare", "tabulate_units", "fit", "tabulate_fits", "check", "tabulate_checks", "report"}
    assert step_types == expected


def test_library_version_invalidates_all_but_input_copy(survey, monkeypatch):
    before = compute_fingerprints(survey)
    monkeypatch.setattr("dialectloss.pipeline.directory.get_versions", lambda: get_versions() | {"xarray": "99"})
    assert find_stale_steps(before, survey) == set(before) - {"copy_input"}


@pytest.mark.parametrize("disabled", [False, "no", {"enabled": False, "natives": {"native": "yes"}}])
def test_disabled_check_gets_no_job(survey, update_config, disabled):
    update_config(survey, robustness={"merged": False, "subsets": disabled})
    steps = {step.removeprefix("check-") for step in compute_fingerprints(survey) if step.startswith("check-")}
    assert steps == set(CHECKS) - {"merged", "subsets"}

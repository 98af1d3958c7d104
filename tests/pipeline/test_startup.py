"""The start of a run, in a directory whose manifest was lost or whose libraries changed."""

import json
import os
import zipfile

import pytest

from dialectloss.cli.finished import open_finished_analysis
from dialectloss.core.environment import get_versions
from dialectloss.core.paths import Stage, WavePaths
from dialectloss.pipeline.schedule import get_main_output
from dialectloss.pipeline.startup import start_run

MANIFEST_FAULTS = {
    "deleted": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:500]),
    "emptied": lambda path: path.write_text('{"format_version": 2, "records": []}'),
}


@pytest.mark.parametrize("fault", MANIFEST_FAULTS)
def test_lost_manifest_archives_results_and_schedules_every_step(finished_analysis, fault):
    paths = WavePaths(finished_analysis / "results/example")
    report = paths.report.read_bytes()
    (paths.paper / "manuscript.tex").write_text("mine")
    MANIFEST_FAULTS[fault](paths.manifest)
    with start_run(finished_analysis) as analysis:
        assert analysis.list_pending_steps() == analysis.list_steps()
        assert not [step for _, step in analysis.list_steps() if get_main_output(paths, step).exists()]
    assert (paths.history / "1/report.html").read_bytes() == report
    assert not list(paths.root.glob("tables/*"))
    assert (paths.paper / "manuscript.tex").read_text() == "mine"


def test_output_missing_from_manifest_is_not_taken_for_result(finished_analysis):
    paths = WavePaths(finished_analysis / "results/example")
    manifest = json.loads(paths.manifest.read_bytes())
    manifest["records"] = [entry for entry in manifest["records"] if entry["step"] != "tabulate_checks"]
    paths.manifest.write_text(json.dumps(manifest))
    with start_run(finished_analysis):
        assert not paths.summary.exists()
        assert (paths.quarantine / "summary.json").exists()


@pytest.mark.slow
def test_truncated_manifest_and_changed_prior_give_new_summary(finished_analysis, update_config, run_cli):
    paths = WavePaths(finished_analysis / "results/example")
    summary = paths.summary.read_bytes()
    MANIFEST_FAULTS["truncated"](paths.manifest)
    assert "damaged" in run_cli("run", finished_analysis, "--", "--dry-run", status=2).stderr
    update_config(finished_analysis, priors={"coefficients": {"family": "normal", "sd": 0.1}})
    run_cli("run", finished_analysis, "--to", "robustness")
    assert json.loads(paths.summary.read_bytes())["lead"]["mean"] != json.loads(summary)["lead"]["mean"]
    assert (paths.history / "1/summary.json").read_bytes() == summary


def test_newer_library_does_not_stop_plan(finished_analysis, monkeypatch):
    monkeypatch.setattr("dialectloss.pipeline.directory.get_versions", lambda: get_versions() | {"xarray": "9999"})
    with open_finished_analysis(finished_analysis, Stage.FIT, "example", writes=True) as analysis:
        assert analysis.versions["xarray"] == get_versions()["xarray"]


@pytest.mark.slow
def test_newer_library_allows_bundle_and_is_listed_in_history(finished_analysis, run_cli, tmp_path):
    (metadata := tmp_path / "site/xarray-9999.dist-info/METADATA").parent.mkdir(parents=True)
    metadata.write_text("Name: xarray\nVersion: 9999\n")
    search_path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": search_path}
    paths, version = WavePaths(finished_analysis / "results/example"), get_versions()["xarray"]
    exported = paths.environment.read_bytes()

    run_cli("bundle", finished_analysis, "-o", tmp_path / "bundle.zip", env=environment)
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        assert json.loads(bundle.read("manifest.json"))["versions"]["xarray"] == version
    assert "history/1" in run_cli("run", finished_analysis, "--to", "prepare", env=environment).stderr
    assert (paths.history / "1/environment.yml").read_bytes() == exported
    assert f"xarray changed from {version} to 9999" in run_cli("history", finished_analysis).stdout

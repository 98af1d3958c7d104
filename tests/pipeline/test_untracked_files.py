"""Real runs in a directory where the user has added and edited files, or that came from someone else."""

import json
import pickle
import subprocess
import sys
import time
import zipfile

import pandas as pd
import pytest


@pytest.mark.slow
def test_files_saved_during_report_are_neither_bundled_nor_deleted(finished_analysis, update_config, run_cli, tmp_path):
    results = finished_analysis / "results/example"
    user_files = [
        results / name for name in ("notes.txt", "paper/manuscript.tex", "figures/power.pdf", "outdated/draft.txt")
    ]
    update_config(finished_analysis, title="First")
    with subprocess.Popen(
        [sys.executable, "-m", "dialectloss", "run", finished_analysis], stdout=subprocess.DEVNULL
    ) as run:
        while not (results / "work/running/report").exists():
            assert run.poll() is None
            time.sleep(0.01)
        for path in user_files:
            path.write_text("private")
    assert run.returncode == 0
    run_cli("bundle", finished_analysis, "-o", tmp_path / "bundle.zip")
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        assert not [name for name in bundle.namelist() if bundle.read(name) == b"private"]
    update_config(finished_analysis, title="Second")
    run_cli("run", finished_analysis)
    assert [path.read_text() for path in user_files] == ["private"] * 4


def test_edited_result_is_quarantined_and_rebuilt_without_refitting(
    finished_analysis, update_config, run_cli, tmp_path
):
    results = finished_analysis / "results/example"
    units, figure = results / "tables/units.csv", next(results.glob("figures/*map*.png"))
    before = {path: path.read_bytes() for path in (units, figure)}
    fit_mtime = (results / "fits/base.nc").stat().st_mtime_ns
    pd.read_csv(units).sort_values("loss").to_csv(units, index=False)
    edited = units.read_bytes()
    assert "edited" in run_cli("bundle", finished_analysis, "-o", tmp_path / "bundle.zip", status=2).stderr

    update_config(finished_analysis, title="Another title")
    assert "results/example/kept/tables/units.csv" in run_cli("run", finished_analysis).stderr
    assert (results / "kept/tables/units.csv").read_bytes() == edited
    assert {path: path.read_bytes() for path in before} == before
    assert (results / "fits/base.nc").stat().st_mtime_ns == fit_mtime


def test_untracked_file_at_output_path_is_quarantined(tiny_analysis, run_cli):
    user_file = tiny_analysis / "results/example/tables/units.csv"
    user_file.parent.mkdir(parents=True)
    user_file.write_text("mine")
    assert "kept/tables/units.csv" in run_cli("run", tiny_analysis, "--to", "prepare").stderr
    assert (tiny_analysis / "results/example/kept/tables/units.csv").read_text() == "mine"


class PickleTrap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def test_format_1_results_are_archived_without_unpickling(tiny_analysis, run_cli, tmp_path):
    """The layout is that of release 0.1.0, whose list of the report's files could include the user's."""
    results, trap = tiny_analysis / "results/example", pickle.dumps(PickleTrap(tmp_path / "ran"))
    lists = {
        "prepare": ["input/units.csv", "tables/units.csv", "work/study.pickle"],
        "report": ["report.html", "figures/power.pdf", "paper/manuscript.tex"],
    }
    files = {results / name: name.encode() for names in lists.values() for name in names}
    files |= {results / f"work/done/{step}.json": json.dumps({"files": lists[step]}).encode() for step in lists}
    files |= {results / "work/study.pickle": trap, tiny_analysis / ".snakemake/dialectloss/run.pickle": trap}
    for path, content in (files | {results / "outdated/notes.txt": b"outdated/notes.txt"}).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    run_cli("bundle", tiny_analysis, "-o", tmp_path / "bundle.zip", status=2)
    run_cli("plan", tiny_analysis, status=2)
    assert "kept/format-1" in run_cli("run", tiny_analysis, "--to", "prepare").stderr
    assert (results / "paper/manuscript.tex").exists()
    assert not (results / "report.html").exists()
    for name in ("input/units.csv", "tables/units.csv", "report.html", "figures/power.pdf", "outdated/notes.txt"):
        assert (results / "kept/format-1" / name).read_text() == name
    assert not (tmp_path / "ran").exists()
    assert not list(tiny_analysis.rglob("*.pickle"))

"""Real runs after a change: which steps run again, and which results stay current."""

import hashlib
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from dialectloss.config import Config, load_config
from dialectloss.core.resources import get_resource_path
from dialectloss.data.simulator import Scenario, write_wave


def read_mtimes(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*") if path.is_file()}


def find_rewritten_files(before):
    return {path.name for path, mtime in before.items() if not path.exists() or path.stat().st_mtime_ns != mtime}


def run_snakemake(directory, *options):
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        get_resource_path("Snakefile"),
        "--cores",
        "2",
        *options,
    ]
    return subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_results_contain_input_and_resolved_config(tiny_run):
    results, raw = tiny_run / "results/example", tiny_run / "data_raw/example"
    checksums = dict(line.split("  ")[::-1] for line in (results / "input/SHA256SUMS").read_text().splitlines())
    assert set(checksums) == {"units.csv", "responses.csv", "words.csv", "units.geojson"}
    for name, checksum in checksums.items():
        assert (results / "input" / name).read_bytes() == (raw / name).read_bytes()
        assert hashlib.sha256((raw / name).read_bytes()).hexdigest() == checksum
    saved = yaml.safe_load((results / "config.yaml").read_bytes())
    assert saved["sampler"]["adapt_delta"] == 0.97
    assert Config.model_validate(saved) == load_config(tiny_run)


def test_second_run_does_nothing(finished_analysis, run_cli):
    before = read_mtimes(finished_analysis)
    output = run_cli("run", finished_analysis).stdout
    assert "Nothing to do" in output
    assert "Verdict:" in output
    assert "simulated" in output
    process = run_snakemake(finished_analysis)
    assert process.returncode == 0
    assert "Nothing to be done" in process.stdout
    assert not find_rewritten_files(before)


@pytest.mark.slow
def test_snakemake_reruns_only_report_for_new_title(finished_analysis, update_config, run_cli):
    results = finished_analysis / "results/example"
    before = read_mtimes(results / "fits") | read_mtimes(results / "work") | read_mtimes(finished_analysis / "data_raw")
    update_config(finished_analysis, title="A title of its own")
    process = run_snakemake(finished_analysis)
    assert process.returncode == 0, process.stdout
    assert "A title of its own" in (results / "report.html").read_text(encoding="utf-8")
    assert find_rewritten_files(before) == {"answer.txt"}
    assert not (results / "outdated").exists()
    assert not (results / "history").exists()


@pytest.mark.slow
def test_dry_run_changes_nothing_and_lists_pending_jobs(finished_analysis, update_config, run_cli):
    update_config(finished_analysis, robustness={"leave_one_out": {"refits": 3}})
    before = read_mtimes(finished_analysis / "results")
    options = ("--dry-run", "--dag", "--summary", "--list-target-rules")
    output = {option: run_cli("run", finished_analysis, "--", option).stdout for option in options}
    run_snakemake(finished_analysis, "--lint")
    assert read_mtimes(finished_analysis / "results") == before
    assert set(re.findall(r"rule (\w+):", output["--dry-run"])) == {
        "invalidate_stale_results",
        "run_checks",
        "tabulate_checks",
        "report_wave",
        "to_report",
    }
    assert "data_raw" not in output["--dry-run"]
    for node in ("prepare", "model: base", "check: leave_one_out", "report_wave"):
        assert node in output["--dag"]


def test_forceall_lists_every_rule(finished_analysis, run_cli):
    output = run_cli("run", finished_analysis, "--", "--dry-run", "--forceall").stdout
    assert len(set(re.findall(r"rule (\w+):", output))) == 9


def test_snakemake_builds_single_target(tiny_analysis):
    process = run_snakemake(tiny_analysis, "results/example/fits/base.nc")
    assert process.returncode == 0, process.stdout
    assert "data_raw/example/responses.csv" in process.stdout
    assert (tiny_analysis / "results/example/fits/base.nc").exists()
    assert not (tiny_analysis / "results/example/tables").exists()


def test_snakemake_config_option_is_refused(finished_analysis, run_cli):
    assert (
        "only from config/config.yaml" in run_cli("run", finished_analysis, "--", "--config", "seed=2", status=1).stderr
    )


def test_changed_raw_file_with_older_mtime_invalidates_results(finished_analysis, run_cli, read_table_rows):
    results, units = finished_analysis / "results/example", finished_analysis / "data_raw/example/units.csv"
    before = read_table_rows(finished_analysis)
    header, first, *rest = units.read_text().splitlines()
    cells = first.split(",")
    cells[header.split(",").index("pop_2015")] += "0"
    units.write_text("\n".join([header, ",".join(cells), *rest]))
    os.utime(units, (0, 0))
    run_cli("run", finished_analysis, "--to", "prepare")
    assert read_table_rows(finished_analysis)["units"] != before["units"]
    assert set(read_table_rows(finished_analysis)) & {"estimates", "leave_one_out"} == set()
    for name in ("report.html", "summary.json", "fits/base.nc", "tables/estimates.csv"):
        assert not (results / name).exists()
        assert (results / "outdated" / name).exists()


def test_invalid_data_exits_2_and_keeps_report_in_outdated(finished_analysis, run_cli):
    results, units = finished_analysis / "results/example", finished_analysis / "data_raw/example/units.csv"
    report = (results / "report.html").read_bytes()
    units.write_text(units.read_text().replace("U2,", "U1,"))
    message = run_cli("run", finished_analysis, status=2).stderr
    assert "units.csv, row 3, column unit" in message
    assert not (results / "report.html").exists()
    assert (results / "outdated/report.html").read_bytes() == report


def test_invalid_config_exits_2_without_invalidating_fits(finished_analysis, update_config, run_cli):
    results, config = finished_analysis / "results/example", finished_analysis / "config/config.yaml"
    valid_config = config.read_bytes()
    update_config(finished_analysis, sede=2)
    assert "Did you mean 'seed'?" in run_cli("run", finished_analysis, status=2).stderr
    assert not (results / "report.html").exists()
    config.write_bytes(valid_config)
    assert "Nothing to do" in run_cli("run", finished_analysis).stdout
    assert (results / "report.html").exists()


def test_deleted_table_is_rebuilt_without_refitting(finished_analysis, run_cli, read_table_rows):
    results, expected = finished_analysis / "results/example", read_table_rows(finished_analysis)
    before = read_mtimes(results / "fits") | read_mtimes(results / "work/checks")
    (results / "tables/leave_one_out.csv").unlink()
    run_cli("run", finished_analysis, "--to", "robustness")
    assert read_table_rows(finished_analysis)["leave_one_out"] == expected["leave_one_out"]
    assert not find_rewritten_files(before)


@pytest.mark.parametrize("typo", [{"file": "unit.csv"}, {"id": "unti"}])
def test_corrected_typo_restores_results_without_refitting(finished_analysis, update_config, run_cli, typo):
    results, config = finished_analysis / "results/example", finished_analysis / "config/config.yaml"
    valid_config, before = config.read_bytes(), read_mtimes(results / "fits") | read_mtimes(results / "tables")
    update_config(finished_analysis, units=typo)
    assert "Did you mean" in run_cli("run", finished_analysis, status=2).stderr
    assert not (results / "report.html").exists()
    config.write_bytes(valid_config)
    assert "Nothing to do" in run_cli("run", finished_analysis).stdout
    assert not find_rewritten_files(before)
    assert not (results / "outdated").exists()
    assert not (results / "history").exists()


def test_renamed_wave_is_invalidated_and_user_copy_untouched(finished_analysis, update_config, run_cli):
    results = finished_analysis / "results"
    shutil.copytree(results / "example", results / "as submitted")
    before = read_mtimes(results / "as submitted")
    (finished_analysis / "data_raw/example").rename(finished_analysis / "data_raw/2015")
    update_config(finished_analysis, waves=["2015"])
    assert "no longer asks for" in run_cli("run", finished_analysis, "--to", "prepare").stdout
    assert not (results / "example/report.html").exists()
    assert (results / "example/outdated/report.html").exists()
    assert read_mtimes(results / "as submitted") == before


@pytest.mark.slow
def test_added_wave_computes_only_that_wave_and_escapes_names(
    finished_analysis, update_config, run_cli, read_table_rows
):
    wave, names = "令和 7 $(id)", {"U1": "<script>x", "U2": "=1+1", "U3": "$(touch ran)"}
    write_wave(Scenario(units=9, districts=3, concepts=12), 2, finished_analysis / "data_raw" / wave)
    for file in (finished_analysis / "data_raw" / wave).iterdir():
        file.write_text(re.sub("U[123]", lambda unit: names[unit[0]], file.read_text()))
    before = read_mtimes(finished_analysis / "results/example")
    update_config(finished_analysis, waves=["example", wave])
    output = run_cli("run", finished_analysis, "--cores", 2).stdout
    assert not find_rewritten_files(before)
    (base,) = [row for row in read_table_rows(finished_analysis, wave)["estimates"] if row["term"] == "exposure"]
    assert f"{wave}: model base, {float(base['points']):+.1f} points" in output
    assert {"<script>x", "'=1+1", "$(touch ran)"} < {
        row["unit"] for row in read_table_rows(finished_analysis, wave)["leave_one_out"]
    }
    assert not [page for page in finished_analysis.glob("results/*/report.html") if b"<script>x" in page.read_bytes()]
    assert not list(finished_analysis.rglob("ran"))
    assert read_table_rows(finished_analysis, wave)["estimates"] != read_table_rows(finished_analysis)["estimates"]
    comparison = finished_analysis / "results/comparison/report.html"
    assert comparison.exists()

    update_config(finished_analysis, waves=["example"])
    assert "Nothing to do" in run_cli("run", finished_analysis).stdout
    assert not comparison.exists()


@pytest.mark.slow
def test_forced_rerun_replaces_results_without_quarantine_or_history(finished_analysis, run_cli, read_table_rows):
    expected = read_table_rows(finished_analysis)
    before = read_mtimes(finished_analysis / "results/example/fits")
    run_cli("run", finished_analysis, "--", "--forceall")
    assert find_rewritten_files(before) == {"base.nc"}
    assert read_table_rows(finished_analysis) == expected
    assert not {"kept", "history", "outdated"} & {path.name for path in finished_analysis.glob("results/example/*")}

import json
import os
import shutil
import subprocess
import sys

SCIENTIFIC_LIBRARIES = {
    "numpy",
    "scipy",
    "pandas",
    "xarray",
    "geopandas",
    "matplotlib",
    "arviz",
    "cmdstanpy",
    "libpysal",
}


def list_imported_modules(*arguments):
    process = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}


def test_help_imports_no_scientific_library():
    modules = list_imported_modules("-m", "dialectloss", "--help")
    assert "typer" in modules
    assert not modules & {*SCIENTIFIC_LIBRARIES, "snakemake"}


def test_snakefile_and_idle_run_import_no_scientific_library(finished_analysis):
    for arguments in (["-c", "import dialectloss.pipeline.snakefile"], ["-m", "dialectloss", "run", finished_analysis]):
        modules = list_imported_modules(*arguments)
        assert "dialectloss.pipeline.fingerprints" in modules
        assert not modules & SCIENTIFIC_LIBRARIES


def test_run_refuses_missing_directory_without_creating_it(tmp_path, run_cli):
    assert "dialectloss init" in run_cli("run", tmp_path / "typo", status=2).stderr
    assert not (tmp_path / "typo").exists()


def test_run_without_cmdstan_names_remedy_and_keeps_results(finished_analysis, tmp_path, run_cli):
    environment = {key: value for key, value in os.environ.items() if key != "CMDSTAN"} | {"HOME": str(tmp_path)}
    assert "conda install -c conda-forge cmdstan" in run_cli("run", finished_analysis, status=1, env=environment).stderr
    assert (finished_analysis / "results/example/fits/base.nc").exists()


def test_run_summary_quotes_tables(example_run, run_cli, read_table_rows, tmp_path):
    output = run_cli("run", shutil.copytree(example_run, tmp_path / "example")).stdout
    summary = json.loads((example_run / "results/example/summary.json").read_bytes())
    assert f"Verdict: {summary['verdict']}" in output
    assert "(simulated data)" in output
    (slope,) = [row for row in read_table_rows(example_run)["estimates"] if row["model"] == "count" and row["points"]]
    quoted = (f"{float(slope[key]):+.1f}".replace("-", "−") for key in ("points", "points_lower", "points_upper"))
    assert "{} percentage points (95% interval {} to {})".format(*quoted) in output
    assert (example_run / "results/example/report.html").exists()

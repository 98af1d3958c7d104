import csv
import io
import json
import subprocess
import zipfile

import pytest

pytestmark = pytest.mark.slow  # they need a finished run


def read_archive(archive):
    with zipfile.ZipFile(archive) as zip_file:
        return {name: zip_file.read(name) for name in zip_file.namelist()}


def test_bundle_has_the_expected_files_and_passes_sha256sum(get_bundle, unpack_bundle):
    files = read_archive(get_bundle("small"))
    expected = ("config.yaml", "report.html", "summary.json", "refit.R", "tables/units.csv", "models/spatial.json")
    assert {"README.txt", "stan/beta.stan", *(f"results/example/{name}" for name in expected)} <= set(files)
    manifest = json.loads(files["manifest.json"])
    assert (manifest["format_version"], manifest["waves"]["example"]["seed"]) == (3, 1)
    assert {"dialectloss", "cmdstan", "python"} <= set(manifest["versions"])
    assert b"SIMULATED" in files["README.txt"]
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=unpack_bundle("small").directory, check=True)


def test_bundle_includes_responses_only_on_request(get_bundle, small_run):
    plain, full = read_archive(get_bundle("public")), read_archive(get_bundle("responses"))
    added = {name.removeprefix("results/example/") for name in set(full) - set(plain)}
    assert {"input/responses.csv", "models/count.csv", "models/count.json"} <= added
    with (small_run / "data_raw/example/responses.csv").open(encoding="utf-8") as file:
        person = list(csv.DictReader(file))[20]
    for name, data in [*plain.items(), *read_archive(get_bundle("small")).items()]:
        assert not {"input", "work", "logs", "fits"} & set(name.split("/"))
        if name.endswith((".csv", ".json", ".yaml", ".R", ".tex", ".txt")):
            assert person["respondent"].encode() not in data and person["household"].encode() not in data
        if name.endswith(".csv") and name in plain:
            assert not {"unit", "used"} <= set(next(csv.reader(io.StringIO(data.decode("utf-8-sig")))))
    assert not any("/work/" in name for name in full)
    assert "results/example/environment.yml" in full


def test_bundle_omits_untracked_files_and_is_byte_reproducible(finished_analysis, get_bundle, tmp_path, run_cli):
    (finished_analysis / "results/example/tables/my informants.csv").write_text("name\n")
    (archive := tmp_path / "again.zip").write_bytes(get_bundle("small").read_bytes())
    assert "small units included" in run_cli("bundle", finished_analysis, "--for", "reviewer", "-o", archive).stdout
    assert archive.read_bytes() == get_bundle("tiny").read_bytes()


def test_bundle_readme_opens_with_what_can_be_checked(get_bundle):
    expected = {"public": b"THE HEADLINE CANNOT BE CHECKED", "small": b"The headline.", "responses": b"Everything"}
    for kind, text in expected.items():
        assert text in read_archive(get_bundle(kind))["README.txt"].partition(b"HOW TO CHECK IT")[0]


def test_bundle_lists_earlier_analyses(finished_analysis, update_config, run_cli, run_verify, tmp_path):
    update_config(finished_analysis, negligible_points=3)
    run_cli("run", finished_analysis, "--cores", 2)
    run_cli("bundle", finished_analysis, "-o", archive := tmp_path / "b.zip")
    files = read_archive(archive)
    (earlier,) = json.loads(files["results/example/history.json"])
    assert earlier["changes"] == [{"kind": "setting", "name": "negligible_points", "before": 2, "after": 3}]
    assert not any("/history/" in name for name in files)
    assert f"had the verdict {earlier['verdict']}. Changed after it: negligible_points" in run_verify(archive)["notes"]


def test_bundle_rejects_stale_results(finished_analysis, update_config, tmp_path, run_cli):
    update_config(finished_analysis, seed=2)
    assert "dialectloss run" in run_cli("bundle", finished_analysis, "-o", tmp_path / "b.zip", status=2).stderr
    assert not (tmp_path / "b.zip").exists()
    assert (finished_analysis / "results/example/report.html").exists()


def test_bundle_does_not_overwrite_another_file(finished_analysis, tmp_path, run_cli):
    (thesis := tmp_path / "thesis.zip").write_text("years of work")
    run_cli("bundle", finished_analysis, "-o", thesis, status=2)
    assert thesis.read_text() == "years of work"

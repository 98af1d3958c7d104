"""Results that earlier releases stored open whole, and today's files have the same keys."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

import dialectloss
from dialectloss.core.paths import WavePaths
from dialectloss.pipeline.startup import start_run
from dialectloss.storage.artifact_store import ArtifactStore
from dialectloss.storage.history_listing import list_earlier_analyses
from dialectloss.storage.wave import StoredWave

FIXTURES = Path(__file__).parents[1] / "fixtures"


def unpack_archive(archive, directory):
    shutil.unpack_archive(archive, directory)
    return directory


def read_files(directory):
    files = (path for path in directory.rglob("[!.]*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}


def assert_format_2_opens(directory, wave):
    paths, results = WavePaths(directory / "results" / wave), dialectloss.open_results(directory, wave)
    assert set(results.tables) == {path.stem for path in paths.root.glob("tables/*.csv")}
    assert results.summary == json.loads(paths.summary.read_bytes())
    assert results.study.wave == wave
    assert list(results.study.units.index) == list(results.tables["units"]["unit"])
    assert results.study.counts.used.shape == (len(results.study.units), 3, len(results.study.words))
    estimates = results.tables["estimates"].set_index(["model", "term"])
    exposure_draws = results.draws("base").posterior["exposure"]
    assert float(exposure_draws.mean()) == pytest.approx(estimates.at[("base", "exposure"), "mean"], abs=1e-6)
    assert results.figure("fitted_line").axes
    for path in paths.work.glob("fits/*.json"):
        assert StoredWave(paths).read_fit(path.stem).status == json.loads(path.read_bytes())["status"]
    for path in paths.work.glob("checks/*.json"):
        assert StoredWave(paths).read_check(path.stem).tables.keys() == json.loads(path.read_bytes())["tables"].keys()


def assert_format_2_is_archived(directory, waves):
    before = {wave: read_files(directory / "results" / wave) for wave in waves}
    with start_run(directory):
        pass
    for wave, files in before.items():
        paths = WavePaths(directory / "results" / wave)
        expected = {name: files[name] for name in files if not name.startswith(("fits/", "work/", "logs/", "written."))}
        archived = read_files(paths.history / "1")
        assert archived.pop("analysis.json")
        assert archived == expected
        (analysis,) = list_earlier_analyses(paths)
        assert analysis.verdict == json.loads(files["summary.json"]).get("verdict")
        if "facts.json" in files:
            facts = json.loads(files["facts.json"])
            assert f"{analysis.date:%Y-%m-%d %H:%M} UTC" == facts["written"]
            versions = {change.name: change.before for change in analysis.changes}
            assert versions["cmdstanpy"] == facts["software"]["cmdstanpy"]


def convert_format_1_bundle(archive, directory):
    """Lay a format 1 bundle out as the analysis directory that it was made from."""
    results = unpack_archive(archive, directory) / "results/example"
    names = list(read_files(results))
    (results / "work/done").mkdir(parents=True)
    (results / "work/done/report.json").write_text(json.dumps({"files": names}))
    return directory


@pytest.fixture
def format_2_directory(tmp_path):
    return unpack_archive(FIXTURES / "format_2_directory.zip", tmp_path / "analysis")


def test_format_2_fixture_opens_and_is_archived_whole(format_2_directory):
    assert_format_2_opens(format_2_directory, "example")
    assert_format_2_is_archived(format_2_directory, ["example"])


def test_format_2_release_opens_and_is_archived_whole(released_directory, tmp_path):
    directory = unpack_archive(released_directory / "format-2-directory.zip", tmp_path) / "two-waves"
    for wave in ("2015", "2025"):
        assert_format_2_opens(directory, wave)
    assert_format_2_is_archived(directory, ["2015", "2025", "comparison"])


def test_format_2_analysis_left_in_outdated_is_archived(format_2_directory):
    paths = WavePaths(format_2_directory / "results/example")
    report, manifest = paths.report.read_bytes(), json.loads(paths.manifest.read_bytes())
    for entry in manifest["records"]:
        if entry["step"] in ("tabulate_checks", "report"):
            entry["place"] = "outdated"
            for name in entry["files"]:
                (paths.outdated / name).parent.mkdir(parents=True, exist_ok=True)
                (paths.root / name).rename(paths.outdated / name)
    paths.manifest.write_text(json.dumps(manifest))
    with start_run(format_2_directory):
        assert (paths.history / "1/report.html").read_bytes() == report
        assert (paths.history / "1/tables/estimates.csv").exists()


def test_format_1_fixture_opens_and_is_listed_in_history(tiny_analysis):
    results = dialectloss.open_results(convert_format_1_bundle(FIXTURES / "format_1_ja.zip", tiny_analysis))
    paths = WavePaths(tiny_analysis / "results/example")
    assert set(results.tables) == {path.stem for path in paths.root.glob("tables/*.csv")}
    assert results.config.language == "ja"
    verdict = results.summary["verdict"]
    with start_run(tiny_analysis):
        assert [(row.directory, row.verdict) for row in list_earlier_analyses(paths)] == [("kept/format-1", verdict)]


def test_format_1_release_opens_with_its_study(released_directory, tmp_path):
    results = dialectloss.open_results(convert_format_1_bundle(released_directory / "format-1.zip", tmp_path))
    assert results.study.units["loss"].to_numpy() == pytest.approx(results.tables["units"]["loss"].to_numpy())


def test_stored_keys_include_those_of_format_2(format_2_directory, tiny_run):
    def collect_keys(directory):
        paths = WavePaths(directory / "results/example")
        manifest = json.loads(paths.manifest.read_bytes())
        fit = json.loads(paths.get_fit_path("base").read_bytes())
        with zipfile.ZipFile(paths.study) as archive:
            study = json.loads(archive.read("study.json"))["parts"]
        return {
            "manifest": set(manifest),
            "entry": set(manifest["records"][0]),
            "steps": {step.partition("-")[0] for step in ArtifactStore(paths).get_current_entries()},
            "fit": set(fit),
            "adaptation": set(fit["pilot"]),
            "check": set(json.loads(paths.get_check_path("leave_one_out").read_bytes())),
            "study": set(study),
            "counts": set(study["tally"]["tally"]),
            "notice": set(study["notices"]["value"][0]),
        }

    current = collect_keys(tiny_run)
    assert {name: keys - current[name] for name, keys in collect_keys(format_2_directory).items()} == {
        name: set() for name in current
    }

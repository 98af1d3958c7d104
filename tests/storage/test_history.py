"""The history, driven by stand-in steps whose files state their seed."""

import errno
import json
import shutil

import pytest

from dialectloss.core.paths import WavePaths
from dialectloss.storage import artifact_store
from dialectloss.storage.artifact_store import ArtifactStore
from dialectloss.storage.history import supersede_results
from dialectloss.storage.history_listing import list_earlier_analyses
from dialectloss.storage.manifest import RunSpec


@pytest.fixture
def store(tmp_path):
    return ArtifactStore(WavePaths(tmp_path / "wave"))


def build_steps(seed, title="A", numpy="2"):
    """Return the files of each step. Their content serves as the step's fingerprint."""
    return {
        "resolve_config": {"config.yaml": f"seed: {seed}\ntitle: {title}\n"},
        "copy_input": {"input/a.csv": "answers"},
        "fit": {"fits/base.nc": f"{seed} {numpy}", "environment.yml": f"numpy={numpy}"},
        "tabulate_checks": {"summary.json": json.dumps({"verdict": f"verdict {seed}", "numpy": numpy})},
        "report": {"report.html": f"{title} {seed} {numpy}"},
    }


def run_steps(store, seed, last_step="report", title="A", numpy="2"):
    steps = build_steps(seed, title, numpy)
    fingerprints = {step: repr(files) for step, files in steps.items()}
    supersede_results(store, RunSpec(fingerprints=fingerprints, versions={"numpy": numpy}))
    for step in list(steps)[: list(steps).index(last_step) + 1]:
        if step not in store.get_current_entries():
            files = {store.root / name: text.encode() for name, text in steps[step].items()}
            store.publish(step, fingerprints[step], files)
    if "report" in store.get_current_entries():
        store.clear_outdated()


def read_archive(store, number):
    directory = store.paths.history / str(number)
    files = [path for path in directory.rglob("*") if path.is_file() and path.name != "analysis.json"]
    return {path.relative_to(directory).as_posix(): path.read_text() for path in files}


def build_expected_archive(seed, **changes):
    files = {name: text for files in build_steps(seed, **changes).values() for name, text in files.items()}
    return {name: text for name, text in files.items() if not name.startswith("fits/")}


def list_verdicts(store):
    return [analysis.verdict for analysis in list_earlier_analyses(store.paths)]


def test_history_keeps_each_superseded_analysis_whole(store):
    run_steps(store, 1)
    run_steps(store, 2)
    run_steps(store, 2, numpy="3")
    assert [read_archive(store, 1), read_archive(store, 2)] == [build_expected_archive(1), build_expected_archive(2)]
    changes = [[tuple(dict(change).values()) for change in row.changes] for row in list_earlier_analyses(store.paths)]
    assert changes == [[("setting", "seed", 1, 2)], [("software", "numpy", "2", "3")]]


def test_history_keeps_analysis_that_stopped_at_summary_but_not_unfinished_one(store):
    for seed, last_step in [(1, "report"), (2, "fit"), (3, "tabulate_checks"), (4, "fit"), (5, "report")]:
        run_steps(store, seed, last_step)
    assert list_verdicts(store) == ["verdict 1", "verdict 3"]
    assert "report.html" not in read_archive(store, 2)


def test_history_ignores_new_title_but_keeps_report_outdated_by_it(store):
    run_steps(store, 1)
    run_steps(store, 1, title="B")
    run_steps(store, 1, "fit", title="C")
    assert not store.paths.history.exists()
    run_steps(store, 2)
    assert read_archive(store, 1)["report.html"] == "B 1 2"


def test_history_drops_duplicate_when_change_is_undone(store):
    run_steps(store, 1)
    run_steps(store, 2, "fit")
    assert list_verdicts(store) == ["verdict 1"]
    run_steps(store, 1)
    assert not store.paths.history.exists()
    run_steps(store, 3)
    assert read_archive(store, 1) == build_expected_archive(1)


def test_history_keeps_edited_archive_when_change_is_undone(store):
    run_steps(store, 1)
    run_steps(store, 2, "fit")
    (store.paths.history / "1/report.html").write_text("annotated")
    run_steps(store, 1)
    assert read_archive(store, 1) == build_expected_archive(1) | {"report.html": "annotated"}


def test_history_records_return_to_earlier_settings(store):
    for seed in (1, 2, 1):
        run_steps(store, seed)
    assert list_verdicts(store) == ["verdict 1", "verdict 2"]


def test_history_does_not_recreate_deleted_archive(store):
    run_steps(store, 1)
    run_steps(store, 2, "fit")
    shutil.rmtree(store.paths.history)
    run_steps(store, 2)
    assert list_verdicts(store) == []


@pytest.mark.parametrize("is_manifest_writable", [True, False])
def test_history_loses_nothing_on_full_disk(store, monkeypatch, is_manifest_writable):
    def fail_with_full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run_steps(store, 1)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", fail_with_full_disk)
        if not is_manifest_writable:
            patch.setattr(artifact_store, "write_manifest", fail_with_full_disk)
        for seed in (2, 3, 4):
            with pytest.raises(OSError, match="No space"):
                run_steps(store, seed)
    assert not store.paths.report.exists()
    run_steps(store, 2)
    assert read_archive(store, 1) == build_expected_archive(1)
    assert not store.paths.quarantine.exists()

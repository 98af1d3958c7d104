import errno
import json

import pytest

from dialectloss.core.errors import InputError
from dialectloss.core.hashing import hash_file
from dialectloss.core.paths import WavePaths
from dialectloss.storage import artifact_store
from dialectloss.storage.artifact_store import ArtifactStore, SourceFile
from dialectloss.storage.manifest import DamagedManifestError, RunSpec


@pytest.fixture
def store(tmp_path):
    return ArtifactStore(WavePaths(tmp_path / "wave"))


def read_contents(store):
    return {path.relative_to(store.root).as_posix(): path.read_text() for path in store.root.rglob("*.csv")}


def request_fingerprint(store, fingerprint):
    store.invalidate_stale_entries(RunSpec(fingerprints={"step": fingerprint}))


def rerun_step(store, fingerprint, name="a.csv"):
    request_fingerprint(store, fingerprint)
    store.publish("step", fingerprint, {store.root / name: fingerprint.encode()})


def test_invalidation_keeps_first_and_latest_result(store):
    for fingerprint in ("finished", "first", "second", "third"):
        rerun_step(store, fingerprint)
    expected = {"a.csv": "third", "outdated/a.csv": "finished", "outdated/unfinished/a.csv": "second"}
    assert read_contents(store) == expected
    request_fingerprint(store, "finished")
    assert read_contents(store) == {"a.csv": "finished", "outdated/unfinished/a.csv": "third"}
    store.clear_outdated()
    assert read_contents(store) == {"a.csv": "finished"}


def test_invalidation_restores_previous_result(store):
    for fingerprint in ("finished", "first", "second"):
        rerun_step(store, fingerprint)
    request_fingerprint(store, "first")
    assert read_contents(store)["a.csv"] == "first"
    assert read_contents(store)["outdated/a.csv"] == "finished"


def test_edited_files_are_refused_and_quarantined(store):
    for text in ("mine", "mine too"):
        rerun_step(store, "same")
        (store.root / "a.csv").write_text(text)
        with pytest.raises(InputError, match="was changed"):
            store.verify_file(store.root / "a.csv")
    rerun_step(store, "same")
    rerun_step(store, "other")
    next(store.paths.outdated.rglob("a.csv")).write_text("and this")
    store.clear_outdated()
    assert sorted(read_contents(store).values()) == ["and this", "mine", "mine too", "other"]


@pytest.mark.parametrize("name", ["../outside.csv", "link/outside.csv", "{directory}/outside.csv"])
@pytest.mark.parametrize("location", ["", "outdated"])
def test_manifest_entry_cannot_reach_outside_file(store, tmp_path, name, location):
    outside = tmp_path / "outside.csv"
    outside.write_text("raw")
    (store.root / location).mkdir(parents=True)
    (store.root / location / "link").symlink_to(tmp_path)
    files = {name.format(directory=tmp_path): hash_file(outside)}
    entry = {"step": "step", "cause": "old", "place": location, "files": files}
    store.paths.manifest.write_text(json.dumps({"format_version": 2, "records": [entry]}))
    rerun_step(store, "new")
    store.clear_outdated()
    assert outside.read_text() == "raw"


@pytest.mark.parametrize("linked_name", ["paper", "paper/a.csv"])
@pytest.mark.parametrize("invalidates", [True, False])
def test_publish_never_writes_through_external_link(store, tmp_path, linked_name, invalidates):
    rerun_step(store, "first", "paper/a.csv")
    link, target = store.root / linked_name, tmp_path / "elsewhere"
    link.rename(target)
    link.symlink_to(target.relative_to(link.parent, walk_up=True))
    (store.root / "paper/a.csv").write_text("edited")
    if invalidates:
        request_fingerprint(store, "second")
    store.publish("step", "second", {store.root / "paper/a.csv": b"second"})
    assert store.verify_file(store.root / "paper/a.csv").read_text() == "second"
    assert (store.paths.quarantine / "paper/a.csv").read_text() == "edited"
    assert (store.paths.quarantine / linked_name).resolve() == target

    (store.root / "paper/a.csv").write_text("edited again")
    rerun_step(store, "third", "paper/a.csv")
    assert "edited again" in read_contents(store).values()
    assert [path.read_text() for path in (target.iterdir() if target.is_dir() else [target])] == ["edited"]


def test_publish_refuses_source_file_that_changed(store, tmp_path):
    rerun_step(store, "first")
    (raw := tmp_path / "raw").write_text("fingerprinted")
    files = {store.root / "a.csv": b"second", store.root / "b.csv": SourceFile(raw, hash_file(raw))}
    raw.write_text("saved since")
    with pytest.raises(InputError, match="changed after the run started"):
        store.publish("step", "second", files)
    assert read_contents(store) == {"a.csv": "first"}
    assert store.get_current_entries()["step"].fingerprint == "first"


def test_publish_keeps_previous_files_if_manifest_cannot_be_written(store, monkeypatch):
    def fail_with_full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    rerun_step(store, "first")
    monkeypatch.setattr(artifact_store, "write_manifest", fail_with_full_disk)
    with pytest.raises(OSError, match="No space"):
        store.publish("step", "second", {store.root / "a.csv": b"second"})
    assert read_contents(store) == {"a.csv": "first"}


@pytest.mark.parametrize("content", [b"", b'{"format_version": 2, "rec', b"[]", b"{}", b"\xff\xfe\x00"])
def test_damaged_manifest_is_an_error(store, content):
    rerun_step(store, "first")
    store.paths.manifest.write_bytes(content)
    with pytest.raises(DamagedManifestError):
        store.get_current_entries()


def test_manifest_of_later_format_is_refused_and_not_taken_for_damaged(store):
    rerun_step(store, "first")
    store.paths.manifest.write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="format 99") as error:
        store.get_current_entries()
    assert not isinstance(error.value, DamagedManifestError)

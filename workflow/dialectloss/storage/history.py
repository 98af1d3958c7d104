"""history/<n>/: a copy of each finished analysis that a later run superseded, without its draws and work files."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import get_args

from dialectloss.core.atomic import TEMPORARY_PREFIX, write_text_atomically
from dialectloss.core.paths import WavePaths
from dialectloss.storage.artifact_store import ArtifactStore, remove_empty_directories
from dialectloss.storage.manifest import FinishedAnalysis, Location, RunSpec, read_manifest
from dialectloss.storage.migrations.format_1 import RESULT_PATTERN
from dialectloss.storage.migrations.format_2 import read_provenance

RECORD_FILE = "analysis.json"  # a FinishedAnalysis
UNARCHIVED_DIRECTORIES = ("fits/", "work/")
# What a run writes besides the files that RESULT_PATTERN matches.
METADATA_PATTERN = re.compile(r"config\.yaml|environment\.yml|facts\.json|work/.+")


def list_archive_directories(paths: WavePaths) -> list[Path]:
    """Return the numbered directories of history/, oldest first."""
    numbered = [path for path in paths.history.glob("*/") if path.name.isdecimal()]
    return sorted(numbered, key=lambda path: int(path.name))


def read_archive_record(directory: Path) -> FinishedAnalysis | None:
    """Return the record of the archived analysis in `directory`, or None if it is missing or damaged."""
    try:
        return FinishedAnalysis.model_validate_json((directory / RECORD_FILE).read_bytes())
    except OSError, ValueError:
        return None


def supersede_results(store: ArtifactStore, run: RunSpec) -> None:
    """Archive the finished analysis in `store` unless `run` asks for the same one, then invalidate stale entries.

    If the archive cannot be written, as on a full disk, the OSError is raised and no file has been deleted.
    """
    manifest = read_manifest(store.paths)
    if manifest.finished and manifest.finished.fingerprint not in run.fingerprints.values():
        try:
            _archive_analysis(store, manifest.finished)
            with store.edit_manifest() as edited:
                edited.finished = None
        except OSError:
            if not manifest.get_outdated_entries():  # otherwise invalidation could evict one of them
                with suppress(OSError):
                    store.invalidate_stale_entries(run)
            raise
    store.invalidate_stale_entries(run)
    _remove_restored_archives(store)


def archive_untracked_results(store: ArtifactStore) -> None:
    """Move aside, by their names, results whose manifest was lost: to history/ if they finished, else to kept/."""
    paths = store.paths
    files = [path for path in sorted(paths.root.rglob("*")) if path.is_file() and store.contains(path)]
    names = [path.relative_to(paths.root).as_posix() for path in files]
    names = [name for name in names if RESULT_PATTERN.fullmatch(name) or METADATA_PATTERN.fullmatch(name)]
    # These two go last, since they are how a run that follows an interruption detects the loss.
    names.sort(key=lambda name: name in (paths.summary.name, paths.config.name))
    store.quarantine_file(paths.outdated)
    if paths.summary.name not in names:
        for name in names:
            store.quarantine_file(paths.root / name)
        return
    directory = _choose_next_directory(paths)
    date, software = read_provenance(paths.root)
    _write_record(directory, FinishedAnalysis(fingerprint=None, date=date, software=software))
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(paths.root / name, directory / name)


def _archive_analysis(store: ArtifactStore, analysis: FinishedAnalysis) -> None:
    """Copy the files of `analysis`, each from whichever location has it, to a directory that appears atomically."""
    if _find_archives(store.paths, analysis):
        return
    staging = store.paths.history / f"{TEMPORARY_PREFIX}archive"
    shutil.rmtree(staging, ignore_errors=True)
    try:
        staging.mkdir(parents=True)
        copied = {}
        for name, checksum in analysis.files.items():
            if name.startswith(UNARCHIVED_DIRECTORIES) or not _is_inside(staging / name, staging):
                continue
            candidates = (store.root / location / name for location in get_args(Location.__value__))
            if source := next((path for path in candidates if store.has_checksum(path, checksum)), None):
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, staging / name)
                copied[name] = checksum
        if copied:
            _write_record(staging, analysis.model_copy(update={"files": copied}))
            staging.rename(_choose_next_directory(store.paths))
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _remove_restored_archives(store: ArtifactStore) -> None:
    """After a change was undone, remove the archive of the current analysis if every file in it is a duplicate."""
    if (current := read_manifest(store.paths).finished) is None:
        return
    for directory, record in _find_archives(store.paths, current).items():
        if all(
            _is_inside(directory / name, directory)
            and store.has_checksum(store.root / name, checksum)
            and store.has_checksum(directory / name, checksum)
            for name, checksum in record.files.items()
        ):
            for name in (*record.files, RECORD_FILE):
                (directory / name).unlink()
            remove_empty_directories(directory)
            with suppress(OSError):
                store.paths.history.rmdir()


def _find_archives(paths: WavePaths, analysis: FinishedAnalysis) -> dict[Path, FinishedAnalysis]:
    """Return the archives of `analysis` that are not missing a file which it has gained since, such as its report."""
    records = {directory: read_archive_record(directory) for directory in list_archive_directories(paths)}
    report_checksum = analysis.files.get(paths.report.name)
    return {
        directory: record
        for directory, record in records.items()
        if record
        and (record.fingerprint, record.date) == (analysis.fingerprint, analysis.date)
        and report_checksum in (None, record.files.get(paths.report.name))
    }


def _choose_next_directory(paths: WavePaths) -> Path:
    numbers = [int(path.name) for path in paths.history.glob("*") if path.name.isdecimal()]
    return paths.history / str(max(numbers, default=0) + 1)


def _write_record(directory: Path, analysis: FinishedAnalysis) -> None:
    write_text_atomically(directory / RECORD_FILE, analysis.model_dump_json(indent=1))


def _is_inside(path: Path, directory: Path) -> bool:
    return path.resolve().is_relative_to(directory.resolve())

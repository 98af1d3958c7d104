"""The files of one results directory, tracked by checksum in its manifest.

Only a file that has its recorded checksum is ever read, invalidated, bundled or deleted. Any other file is untracked
and belongs to the user: it stays where it is or, if a result needs its path, is quarantined in kept/.
"""

import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from filelock import FileLock

from dialectloss.core.atomic import write_atomically
from dialectloss.core.errors import InputError, Problem
from dialectloss.core.hashing import hash_file
from dialectloss.core.paths import WavePaths
from dialectloss.storage.manifest import (
    ArtifactManifest,
    Location,
    ManifestEntry,
    RunSpec,
    read_manifest,
    write_manifest,
)


@dataclass(frozen=True)
class SourceFile:
    """A file to copy, and the SHA-256 that the copy must have."""

    path: Path
    checksum: str

    def copy_to(self, target: Path) -> None:
        shutil.copyfile(self.path, target)
        if hash_file(target) != self.checksum:
            message = "This file changed after the run started."
            raise InputError([Problem(str(self.path), None, None, message, "Run again.")])


type FileContents = Mapping[Path, bytes | SourceFile]


class ArtifactStore:
    """Publishes, verifies and invalidates the files under `paths.root`."""

    def __init__(self, paths: WavePaths) -> None:
        self.paths, self.root = paths, paths.root

    def get_current_entries(self) -> dict[str, ManifestEntry]:
        """Return the entries that are not outdated, by step. Their files are not verified: see `is_intact`."""
        return read_manifest(self.paths).get_current_entries()

    def is_intact(self, entry: ManifestEntry) -> bool:
        """Return whether every file of `entry` has its recorded checksum."""
        return all(self.has_checksum(path, checksum) for path, checksum in self._resolve_files(entry).items())

    def has_checksum(self, path: Path, checksum: str) -> bool:
        """Return whether `path` is a file inside the results directory whose SHA-256 is `checksum`."""
        return path.is_file() and self.contains(path) and hash_file(path) == checksum

    def contains(self, path: Path) -> bool:
        """Return whether `path` resolves inside the results directory, whose manifest and links may be untrusted."""
        return path.resolve().is_relative_to(self.root.resolve())

    def verify_file(self, path: Path) -> Path:
        """Return `path`, or raise an InputError unless it is a current result with its recorded checksum."""
        if not self._is_tracked(path, read_manifest(self.paths)):
            message = "This is missing, or was changed after dialectloss wrote it, so it cannot be relied on."
            remedy = "`dialectloss run` makes it again, and keeps a changed one in kept/."
            raise InputError([Problem(str(path), None, None, message, remedy)])
        return path

    def publish(self, step: str, fingerprint: str | None, files: FileContents) -> None:
        """Replace the files of `step`. If writing fails, its previous files are left as they were.

        Parameters
        ----------
        step : str
            The step's name, such as `fit-base`.
        fingerprint : str or None
            The digest of the step's inputs, or None for files that never become stale.
        files : mapping
            The content for each path under the results directory. The files appear in this order.
        """
        for path in files:
            self._quarantine_external_link(path)
        with ExitStack() as renames:
            # The stack unwinds in reverse.
            staged = {path: renames.enter_context(write_atomically(path)) for path in reversed(list(files))}
            for path, content in files.items():
                if isinstance(content, SourceFile):
                    content.copy_to(staged[path])
                else:
                    staged[path].write_bytes(content)
            checksums = {path.relative_to(self.root).as_posix(): hash_file(staged[path]) for path in files}
            date = datetime.now(UTC).replace(microsecond=0)
            with self.edit_manifest() as manifest:
                previous = [entry for entry in manifest.entries if entry.step == step and not entry.location]
                replaceable = manifest.model_copy(deep=True)
                manifest.entries.append(ManifestEntry(step=step, fingerprint=fingerprint, files=checksums, date=date))
                write_manifest(self.paths, manifest)
                for path in files:
                    if not self._is_tracked(path, replaceable):
                        self.quarantine_file(path)
                renames.close()
                for entry in previous:
                    self._delete_entry(entry, manifest, except_names=checksums)
                manifest.update_finished_analysis()

    def invalidate_stale_entries(self, run: RunSpec) -> None:
        """Leave current only the intact entries with the fingerprints of `run`, restoring any from outdated/."""
        expected = run.fingerprints
        with self.edit_manifest() as manifest:
            manifest.run = run
            # In reverse, so that the report goes before the results that it shows.
            for entry in reversed([entry for entry in manifest.entries if entry.fingerprint and not entry.location]):
                if entry.fingerprint != expected.get(entry.step) or not self.is_intact(entry):
                    self._invalidate_entry(entry, manifest)
            for entry in manifest.get_outdated_entries():
                is_missing = entry.step not in manifest.get_current_entries()
                if is_missing and entry.fingerprint == expected.get(entry.step) and self.is_intact(entry):
                    self._move_entry(entry, "", manifest)
            manifest.update_finished_analysis()

    def invalidate_steps(self, steps: Collection[str]) -> None:
        """Move the current entries of `steps` to outdated/, whatever their fingerprints."""
        if self.get_current_entries().keys().isdisjoint(steps):
            return
        with self.edit_manifest() as manifest:
            for step, entry in manifest.get_current_entries().items():
                if step in steps:
                    self._invalidate_entry(entry, manifest)

    def clear_outdated(self) -> None:
        """Delete the tracked files in outdated/, and the directories that this leaves empty."""
        if read_manifest(self.paths).get_outdated_entries():
            with self.edit_manifest() as manifest:
                for entry in manifest.get_outdated_entries():
                    self._delete_entry(entry, manifest)
        remove_empty_directories(self.paths.outdated)

    def quarantine_untracked_files(self, paths: Iterable[Path]) -> None:
        """Quarantine each of `paths` that is not a current result with its recorded checksum."""
        manifest = read_manifest(self.paths)
        for path in paths:
            if not self._is_tracked(path, manifest):
                self.quarantine_file(path)

    def quarantine_file(self, path: Path, subdirectory: str = "") -> None:
        """Move whatever is at `path` to an unused name in kept/`subdirectory`, where no run touches it."""
        self._quarantine_external_link(path)
        if not path.exists(follow_symlinks=False) or not self.contains(path.parent):
            return
        preferred = self.paths.quarantine / subdirectory / path.relative_to(self.root)
        candidates = (preferred.with_stem(f"{preferred.stem} ({n})") if n > 1 else preferred for n in count(1))
        target = next(candidate for candidate in candidates if not candidate.exists(follow_symlinks=False))
        # An earlier quarantined link may be among the parents, and nothing is written through it.
        if not target.parent.resolve().is_relative_to(self.paths.quarantine.resolve()):
            self.quarantine_file(path, f"{subdirectory}_")
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():  # recreated, because a relative link would dangle at its new depth
            target.symlink_to(path.resolve())
            path.unlink()
        else:
            shutil.move(path, target)

    @contextmanager
    def edit_manifest(self) -> Iterator[ArtifactManifest]:
        """Yield the manifest under a file lock, since jobs finish concurrently, and write it if it was changed."""
        with FileLock(self.root / ".written.lock"):
            manifest = read_manifest(self.paths)
            yield manifest
            if manifest != read_manifest(self.paths):
                write_manifest(self.paths, manifest)

    def _quarantine_external_link(self, path: Path) -> None:
        """Quarantine a directory link through which `path` leaves the results directory. Its target is untouched."""
        if self.contains(path.parent):
            return
        for parent in reversed(path.parents):
            if self.root in parent.parents and parent.is_symlink() and self.contains(parent.parent):
                self.quarantine_file(parent)

    def _invalidate_entry(self, entry: ManifestEntry, manifest: ArtifactManifest) -> None:
        self._quarantine_conflicts(entry)
        by_location = {other.location: other for other in manifest.entries if other.step == entry.step}
        location: Location = "outdated/unfinished" if "outdated" in by_location else "outdated"
        if occupant := by_location.get(location):
            # The later of two unfinished results is kept, unless the earlier is about to be restored.
            if occupant.fingerprint == manifest.run.fingerprints.get(entry.step):
                self._delete_entry(entry, manifest)
                return
            self._delete_entry(occupant, manifest)
        self._move_entry(entry, location, manifest)

    def _move_entry(self, entry: ManifestEntry, location: Location, manifest: ArtifactManifest) -> None:
        """Record both locations during the move, so that a kill leaves no file untracked."""
        moved = entry.model_copy(update={"location": location})
        manifest.entries.append(moved)
        # On a full disk the renames usually still succeed. The next run repeats the move and finds the files there.
        with suppress(OSError):
            write_manifest(self.paths, manifest)
        self._quarantine_conflicts(moved)
        for source, target in zip(self._resolve_files(entry), self._resolve_files(moved), strict=True):
            if source.is_file() and self.contains(source) and self.contains(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
        manifest.entries.remove(entry)

    def _quarantine_conflicts(self, entry: ManifestEntry) -> None:
        """Quarantine whatever has one of the paths of `entry` and another checksum."""
        for path, checksum in self._resolve_files(entry).items():
            if not self.has_checksum(path, checksum):
                self.quarantine_file(path)

    def _delete_entry(
        self, entry: ManifestEntry, manifest: ArtifactManifest, except_names: Collection[str] = ()
    ) -> None:
        for name, checksum in entry.files.items():
            if name not in except_names and self.has_checksum(path := self.root / entry.location / name, checksum):
                path.unlink()
        manifest.entries.remove(entry)

    def _resolve_files(self, entry: ManifestEntry) -> dict[Path, str]:
        return {self.root / entry.location / name: checksum for name, checksum in entry.files.items()}

    def _is_tracked(self, path: Path, manifest: ArtifactManifest) -> bool:
        name = path.relative_to(self.root).as_posix()
        entries = [entry for entry in manifest.entries if name in entry.files and not entry.location]
        return any(self.has_checksum(path, entry.files[name]) for entry in entries)


def remove_empty_directories(root: Path) -> None:
    """Remove `root` and the directories under it, except those that hold a file."""
    for directory, _, _ in root.walk(top_down=False):
        with suppress(OSError):
            directory.rmdir()

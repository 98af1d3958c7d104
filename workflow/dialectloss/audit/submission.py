"""The input of `verify`: a bundle, an unpacked bundle or an analysis directory, copied into a scratch directory."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from dialectloss.audit.archive import copy_files, list_files, raise_input_error, unpack_archive
from dialectloss.audit.manifest import MANIFEST_FILE, Manifest, read_manifest
from dialectloss.audit.releases import RELEASES, Release, find_latest_release, find_release
from dialectloss.audit.scope import Audience
from dialectloss.config import Config, load_config
from dialectloss.core.errors import CONFIG_FILE, format_list
from dialectloss.core.hashing import read_checksums
from dialectloss.core.paths import COMPARISON_DIRECTORY, FORMAT_VERSION, WavePaths
from dialectloss.report.metadata import METADATA_FILE
from dialectloss.storage.artifact_store import ArtifactStore
from dialectloss.storage.migrations.format_1 import RESULT_PATTERN

UNREAD_DIRECTORIES = ("work/", "fits/")


@dataclass(frozen=True)
class Submission:
    """The files under verification.

    Attributes
    ----------
    source, directory
        The path that the user gave, and the scratch copy.
    releases
        The release that each wave claims to be from.
    manifest, config
        A bundle has a manifest. An analysis directory has its current config instead, and no model data.
    """

    source: Path
    directory: Path
    releases: dict[str, Release]
    manifest: Manifest | None = None
    config: Config | None = None

    @property
    def waves(self) -> dict[str, WavePaths]:
        return {name: WavePaths(self.directory / "results" / name) for name in self.releases}

    @property
    def comparison(self) -> WavePaths:
        return WavePaths(self.directory / "results" / COMPARISON_DIRECTORY)

    @property
    def has_raw_files(self) -> bool:
        return not self.manifest or self.manifest.with_responses

    @property
    def audience(self) -> Audience | None:
        """Whom the values were masked for, or None if none were."""
        return self.manifest.audience if self.manifest and not self.has_raw_files else None

    def get_raw_checksums(self, wave: str) -> dict[str, str]:
        """Return the checksum of each raw file of `wave`, as the run recorded it."""
        return self.manifest.waves[wave].raw_files if self.manifest else read_checksums(self.waves[wave].checksums)


def open_submission(source: Path, directory: Path) -> Submission:
    """Copy `source` into the new `directory`. Raises InputError if it is unsafe, or is of no known kind or release."""
    directory.mkdir()
    if source.is_file():
        unpack_archive(source, directory)
        if len(entries := list(directory.iterdir())) == 1 and entries[0].is_dir():  # it was unpacked and zipped again
            directory = entries[0]
    elif (source / CONFIG_FILE).is_file():
        return _open_analysis(source, directory)
    elif (source / MANIFEST_FILE).exists():
        copy_files(source, list_files(source), directory)
    else:
        message = "This is neither a bundle nor an analysis." if source.exists() else "This does not exist."
        raise_input_error(source, message, "Give a bundle, the directory it was unpacked in, or an analysis directory.")
    manifest = read_manifest(directory, source)
    version = manifest.versions.get("dialectloss", "")
    release = find_release(version) or _raise_unknown_release(source, version)
    return Submission(source, directory, dict.fromkeys(manifest.waves, release), manifest=manifest)


def _open_analysis(source: Path, directory: Path) -> Submission:
    config, releases = load_config(source), {}
    for wave in config.wave_names:
        paths = WavePaths(source / "results" / wave)
        if not paths.get_table_path("estimates").exists():
            raise_input_error(source, f"Wave {wave} has no estimates to verify.", "Run `dialectloss run` first.")
        copy_files(paths.root, _list_result_files(paths), directory / "results" / wave)
        releases[wave] = _detect_release(source, paths)
    if len(config.wave_names) > 1 and (paths := WavePaths(source / "results" / COMPARISON_DIRECTORY)).report.exists():
        copy_files(paths.root, _list_result_files(paths), directory / "results" / COMPARISON_DIRECTORY)
    return Submission(source, directory, releases, config=config)


def _detect_release(source: Path, paths: WavePaths) -> Release:
    """facts.json names the release. Without one, as before the report is written, only the format is known."""
    unreadable = (OSError, ValueError, LookupError, TypeError, RecursionError)
    with suppress(*unreadable):
        version = str(json.loads((paths.root / METADATA_FILE).read_bytes())["software"]["dialectloss"])
        return find_release(version) or _raise_unknown_release(source, version)
    format_version = FORMAT_VERSION
    with suppress(*unreadable):
        if b"\nlead:" not in b"\n" + paths.config.read_bytes():
            format_version = 1
        else:
            format_version = int(json.loads(paths.manifest.read_bytes())["format_version"])
    return find_latest_release(format_version) or _raise_unknown_release(source, f"of format {format_version}")


def _raise_unknown_release(source: Path, version: str) -> NoReturn:
    known = format_list([release.version for release in RELEASES], 20)
    message = f"It names dialectloss {version[:40]!r} as its release, and this installation knows only {known}."
    raise_input_error(source, message, "Verify it with the latest release of dialectloss.")


def _list_result_files(paths: WavePaths) -> list[str]:
    """List the files that `verify` reads: those that the run recorded, or if it recorded none, those named like one."""
    recorded = {name for entry in ArtifactStore(paths).get_current_entries().values() for name in entry.files}
    is_result = recorded.__contains__ if recorded else RESULT_PATTERN.fullmatch
    names = [name for name in list_files(paths.root) if is_result(name)]
    names += [name for name in (paths.config.name, METADATA_FILE) if (paths.root / name).exists()]
    return [name for name in dict.fromkeys(names) if not name.startswith(UNREAD_DIRECTORIES)]

"""The schema of written.json, which records the files that each step wrote in a results directory."""

import json
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from dialectloss.core.atomic import write_text_atomically
from dialectloss.core.errors import InputError, Problem
from dialectloss.core.paths import FORMAT_VERSION, WavePaths
from dialectloss.storage.format_version import read_format_version
from dialectloss.storage.migrations.format_2 import migrate_manifest

# An entry's directory, relative to the results directory. Each step has at most one entry in each: its current
# result, the first one invalidated since the last report, and the latest one invalidated after that.
type Location = Literal["", "outdated", "outdated/unfinished"]


class ManifestEntry(BaseModel):
    """The files of one step. Aliases are the stored keys."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    step: str
    fingerprint: str | None = Field(validation_alias="cause", serialization_alias="cause")  # None: never stale
    files: dict[str, str]  # SHA-256 by relative path
    location: Location = Field(default="", validation_alias="place", serialization_alias="place")
    date: AwareDatetime


class RunSpec(BaseModel):
    """What the latest run resolved when it started. Its jobs read this, so later edits cannot mislabel a result."""

    fingerprints: dict[str, str] = {}  # by step
    raw_checksums: dict[str, str] = {}  # by path under data_raw/<wave>/
    versions: dict[str, str] = {}  # of dialectloss, Python, CmdStan and the libraries
    source_digest: str = ""

    @property
    def software(self) -> dict[str, str]:
        """The versions, and the digest that tells two builds of one dialectloss version apart."""
        return self.versions | ({"dialectloss source": self.source_digest} if self.source_digest else {})


class FinishedAnalysis(BaseModel):
    """An analysis that reached summary.json. `fingerprint` and `date` are those of the step that wrote that file."""

    fingerprint: str | None
    date: AwareDatetime
    software: dict[str, str] = {}
    files: dict[str, str] = {}  # SHA-256 by relative path


class ArtifactManifest(BaseModel):
    """The whole of written.json. `finished` is the latest finished analysis, until it is copied to history/."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    format_version: int = FORMAT_VERSION
    entries: list[ManifestEntry] = Field(default=[], validation_alias="records", serialization_alias="records")
    run: RunSpec = RunSpec()
    finished: FinishedAnalysis | None = None

    def get_current_entries(self) -> dict[str, ManifestEntry]:
        """Return the entries that are not outdated, by step."""
        return {entry.step: entry for entry in self.entries if not entry.location}

    def get_outdated_entries(self) -> list[ManifestEntry]:
        return [entry for entry in self.entries if entry.location]

    def update_finished_analysis(self) -> None:
        """Record the current files in `finished`, if summary.json is among them."""
        current = [entry for entry in self.get_current_entries().values() if entry.fingerprint]
        summary = next((entry for entry in current if "summary.json" in entry.files), None)
        if summary is None:
            return
        if self.finished is None or self.finished.fingerprint != summary.fingerprint:
            self.finished = FinishedAnalysis(
                fingerprint=summary.fingerprint, date=summary.date, software=self.run.software
            )
        # Merged, because a report that is outdated by a new title alone still belongs to this analysis.
        self.finished.files |= {name: checksum for entry in current for name, checksum in entry.files.items()}


class DamagedManifestError(InputError):
    """written.json exists but cannot be parsed."""


def read_manifest(paths: WavePaths) -> ArtifactManifest:
    """Read the manifest of the results directory `paths`. A missing file gives an empty manifest."""
    try:
        content = paths.manifest.read_bytes()
    except FileNotFoundError:
        return ArtifactManifest()
    try:
        document = json.loads(content)
        read_format_version(document, paths.manifest)
        return ArtifactManifest.model_validate(migrate_manifest(document, paths))
    except ValueError, KeyError, TypeError:
        message = "This list of the results' checksums is damaged, so the results cannot be relied on."
        remedy = "`dialectloss run` keeps them in history/ and computes them again."
        raise DamagedManifestError([Problem(str(paths.manifest), None, None, message, remedy)]) from None


def write_manifest(paths: WavePaths, manifest: ArtifactManifest) -> None:
    write_text_atomically(paths.manifest, manifest.model_dump_json(indent=1))

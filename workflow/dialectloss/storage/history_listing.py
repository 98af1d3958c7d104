"""The earlier analyses of a wave as data: when each finished, its verdict, and what changed after it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import AwareDatetime, BaseModel, JsonValue

from dialectloss.core.hashing import read_checksums
from dialectloss.core.paths import WavePaths
from dialectloss.storage.history import list_archive_directories, read_archive_record
from dialectloss.storage.manifest import DamagedManifestError, RunSpec, read_manifest
from dialectloss.storage.migrations.format_1 import ARCHIVE_SUBDIRECTORY
from dialectloss.storage.migrations.format_2 import read_provenance

type ChangeKind = Literal["setting", "input", "software"]
# The values that an analysis depends on. A kind that is unknown for it is empty.
type Dependencies = dict[ChangeKind, Mapping[str, Any]]


class Change(BaseModel):
    """A config key with its values, a raw file with its checksums, or a package with its versions."""

    kind: ChangeKind
    name: str
    before: JsonValue
    after: JsonValue


class EarlierAnalysis(BaseModel):
    """A superseded analysis. `changes` lead from it to the next in the list, or from the last to the current one."""

    directory: str  # relative to results/<wave>/
    date: AwareDatetime
    verdict: str | None
    simulated: bool
    changes: list[Change]


def list_earlier_analyses(paths: WavePaths) -> list[EarlierAnalysis]:
    """Return the superseded analyses in the results directory `paths`, oldest first."""
    directories = [paths.quarantine / ARCHIVE_SUBDIRECTORY, *list_archive_directories(paths)]
    directories = [path for path in directories if WavePaths(path).summary.is_file() or read_archive_record(path)]
    dates, dependencies = [], []
    for directory in directories:
        record = read_archive_record(directory)
        date, software = (record.date, record.software) if record else read_provenance(directory)
        dates.append(date)
        dependencies.append(_read_dependencies(WavePaths(directory), software))
    dependencies.append(_read_current_dependencies(paths))

    analyses = []
    for directory, date, (before, after) in zip(directories, dates, pairwise(dependencies), strict=True):
        summary = _read_summary(WavePaths(directory).summary)
        analyses.append(
            EarlierAnalysis(
                directory=directory.relative_to(paths.root).as_posix(),
                date=date,
                verdict=summary.get("verdict"),
                simulated=bool(summary.get("simulated")),
                changes=list(_find_changes(before, after)),
            )
        )
    return analyses


def _read_current_dependencies(paths: WavePaths) -> Dependencies:
    try:
        run = read_manifest(paths).run
    except DamagedManifestError:
        run = RunSpec()
    return _read_dependencies(paths, run.software) | {"input": run.raw_checksums}


def _read_dependencies(paths: WavePaths, software: Mapping[str, str]) -> Dependencies:
    """The config is read as plain YAML, so that one of any format can be compared."""
    settings = {}
    with suppress(OSError, yaml.YAMLError):
        settings = dict(_flatten_settings(yaml.safe_load(paths.config.read_bytes())))
    checksums = read_checksums(paths.checksums) if paths.checksums.is_file() else {}
    return {"setting": settings, "input": checksums, "software": software}


def _read_summary(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except OSError, ValueError, TypeError:
        return {}


def _flatten_settings(settings: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each leaf of the nested mapping `settings` under its dotted key."""
    for key, value in settings.items() if isinstance(settings, dict) else ():
        if isinstance(value, dict):
            yield from _flatten_settings(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", json.loads(json.dumps(value, default=str))


def _find_changes(before: Dependencies, after: Dependencies) -> Iterator[Change]:
    for kind, old in before.items():
        new = after[kind]
        for name in dict.fromkeys([*old, *new]) if old and new else ():
            # Releases record different sets of libraries, so one that either side omits has not changed.
            is_comparable = kind != "software" or (name in old and name in new)
            if is_comparable and old.get(name) != new.get(name):
                yield Change(kind=kind, name=name, before=old.get(name), after=new.get(name))

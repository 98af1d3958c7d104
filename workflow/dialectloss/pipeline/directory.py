"""An analysis directory: its config, the steps that the config asks for, and which of them are pending."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from dialectloss.config import Config, load_config
from dialectloss.core.environment import get_versions
from dialectloss.core.paths import COMPARISON_DIRECTORY, Stage, WavePaths
from dialectloss.inference.stan.compiler import get_cmdstan_version
from dialectloss.pipeline.fingerprints import fingerprint_comparison, fingerprint_wave, hash_raw_files
from dialectloss.pipeline.schedule import get_step_type
from dialectloss.storage.artifact_store import ArtifactStore
from dialectloss.storage.manifest import read_manifest

STATE_DIRECTORY = Path(".snakemake", "dialectloss")
# A JSON file for each failed job of the current run, since Snakemake passes on neither its status nor its message.
FAILURES_DIRECTORY = STATE_DIRECTORY / "failed"


@dataclass(frozen=True)
class AnalysisDirectory:
    """The directory at `path`, with its config and raw files as they were when first read."""

    path: Path
    config: Config
    recorded_versions: dict[str, str] | None = None

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(path.resolve(), load_config(path))

    def use_recorded_versions(self, wave: str) -> Self:
        """Return a copy in which results are current if only the libraries changed since `wave` was last run."""
        recorded = read_manifest(self.get_wave_paths(wave)).run.versions
        if not recorded:
            return self
        return replace(self, recorded_versions=recorded | {"dialectloss": get_versions()["dialectloss"]})

    def get_wave_paths(self, wave: str) -> WavePaths:
        return WavePaths(self.path / "results" / wave)

    def get_raw_directory(self, wave: str) -> Path:
        return self.path / "data_raw" / wave

    @cached_property
    def versions(self) -> dict[str, str]:
        """The version of each package that the fingerprints depend on."""
        return self.recorded_versions or get_versions() | {"cmdstan": get_cmdstan_version()}

    @cached_property
    def wave_configs(self) -> dict[str, Config]:
        return {wave: self.config.resolve_wave(wave) for wave in self.config.wave_names}

    @cached_property
    def raw_checksums(self) -> dict[str, dict[str, str]]:
        """The SHA-256 of each raw file, by wave."""
        return {
            wave: hash_raw_files(config, self.get_raw_directory(wave)) for wave, config in self.wave_configs.items()
        }

    @cached_property
    def fingerprints(self) -> dict[str, dict[str, str]]:
        """The fingerprint of each step that the config asks for, by subdirectory of results/."""
        fingerprints = {
            wave: fingerprint_wave(config, self.raw_checksums[wave], self.versions)
            for wave, config in self.wave_configs.items()
        }
        if len(fingerprints) > 1:
            waves = list(fingerprints.values())
            fingerprints[COMPARISON_DIRECTORY] = fingerprint_comparison(self.config, waves, self.versions)
        return fingerprints

    def list_steps(self, stage: Stage = Stage.REPORT) -> list[tuple[str, str]]:
        """Return every (wave, step) up to `stage`, in topological order."""
        steps = [(wave, step) for wave, fingerprints in self.fingerprints.items() for step in fingerprints]
        return [(wave, step) for wave, step in steps if stage.includes(get_step_type(step).stage)]

    def list_pending_steps(self, stage: Stage = Stage.REPORT) -> list[tuple[str, str]]:
        """Return each (wave, step) up to `stage` whose result is missing, stale or edited."""
        stores = {wave: ArtifactStore(self.get_wave_paths(wave)) for wave in self.fingerprints}
        entries = {wave: store.get_current_entries() for wave, store in stores.items()}

        def is_current(wave: str, step: str) -> bool:
            entry = entries[wave].get(step)
            return bool(entry and entry.fingerprint == self.fingerprints[wave][step] and stores[wave].is_intact(entry))

        return [(wave, step) for wave, step in self.list_steps(stage) if not is_current(wave, step)]

    def list_waves_with_changed_input(self) -> list[str]:
        """Return the waves whose raw files have changed since `raw_checksums` was first read."""
        latest = replace(self).raw_checksums
        return [wave for wave, checksums in self.raw_checksums.items() if checksums != latest[wave]]

    def read_failures(self) -> list[tuple[int, str]]:
        """Return the distinct (exit status, message) pairs of the jobs that failed in this run."""
        files = sorted((self.path / FAILURES_DIRECTORY).glob("[!.]*"))
        return list(dict.fromkeys(tuple(json.loads(file.read_bytes())) for file in files))

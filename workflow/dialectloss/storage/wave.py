"""A wave's stored results as values."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dialectloss.checks.result import CheckResult
from dialectloss.config import Config
from dialectloss.core.hashing import read_checksums
from dialectloss.core.paths import WavePaths
from dialectloss.data.study import Study
from dialectloss.inference.result import FitResult, Tables
from dialectloss.results.schemas.definition import TableSchema
from dialectloss.storage.artifact_store import ArtifactStore
from dialectloss.storage.migrations.format_1 import is_format_1
from dialectloss.storage.resolved_config import read_resolved_config
from dialectloss.storage.step_results import read_check_result, read_fit_result
from dialectloss.storage.study import read_study
from dialectloss.storage.tables import read_table

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class StoredWave:
    """The results in `paths`. Reading a file that lacks its recorded checksum raises an InputError."""

    paths: WavePaths

    @cached_property
    def config(self) -> Config:
        return read_resolved_config(self._verify_file(self.paths.config))

    @cached_property
    def study(self) -> Study:
        study = read_study(self._verify_file(self.paths.study))
        return study if study.wave else replace(study, wave=self.config.wave_names[0])  # 0.2.0 stored no wave

    @cached_property
    def summary(self) -> dict[str, Any]:
        return json.loads(self._verify_file(self.paths.summary).read_bytes())

    @cached_property
    def input_checksums(self) -> dict[str, str]:
        """The SHA-256 of each raw file."""
        return read_checksums(self._verify_file(self.paths.checksums))

    @cached_property
    def tables(self) -> Tables:
        if is_format_1(self.paths):
            files = list(self.paths.root.glob("tables/*.csv"))
        else:
            entries = ArtifactStore(self.paths).get_current_entries().values()
            files = [self.paths.root / name for entry in entries for name in entry.files if name.startswith("tables/")]
        return {file.stem: read_table(self.paths, self._verify_file(file).stem) for file in sorted(files)}

    def read_tables(self, schemas: Iterable[TableSchema]) -> Tables:
        """Read only the tables of `schemas`, for a step that runs while others may be writing theirs."""
        paths = self.paths
        return {
            schema.name: read_table(paths, self._verify_file(paths.get_table_path(schema.name)).stem)
            for schema in schemas
        }

    def read_draws(self, model: str) -> xr.DataTree:
        import xarray as xr

        with xr.open_datatree(self._verify_file(self.paths.get_draws_path(model)), engine="h5netcdf") as tree:
            return tree.load()

    def read_fit(self, model: str) -> FitResult:
        return read_fit_result(self._verify_file(self.paths.get_fit_path(model)), partial(self.read_draws, model))

    def read_check(self, name: str) -> CheckResult:
        return read_check_result(self._verify_file(self.paths.get_check_path(name)))

    def _verify_file(self, path: Path) -> Path:
        return path if is_format_1(self.paths) else ArtifactStore(self.paths).verify_file(path)  # format 1 has no sums

"""The files of a fit or a check: its JSON record under work/, and a fit's draws as netCDF."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from dialectloss.checks.result import CheckResult
from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.inference.result import FitResult
from dialectloss.storage.format_version import read_format_version

if TYPE_CHECKING:
    import xarray as xr


def serialize_result(result: FitResult | CheckResult) -> bytes:
    """Encode `result` without its draws. The keys are part of the format: `pilot` holds a fit's adaptation state."""
    tables = {name: table.to_dict("list") for name, table in result.tables.items()}
    adaptation = result.adaptation if isinstance(result, FitResult) else None
    record = {"status": result.status, "reason": result.reason, "pilot": adaptation, "tables": tables}
    return json.dumps({"format_version": FORMAT_VERSION, **record}).encode()


def read_fit_result(path: Path, read_draws: Callable[[], xr.DataTree]) -> FitResult:
    """Read a fit's record at `path`. `read_draws` loads its draws on demand."""
    record = _read_record(path)
    return FitResult(record["status"], record["reason"], record["tables"], adaptation=record["pilot"], draws=read_draws)


def read_check_result(path: Path) -> CheckResult:
    record = _read_record(path)
    return CheckResult(record["status"], record["reason"], record["tables"])


def _read_record(path: Path) -> dict[str, Any]:
    record = json.loads(path.read_bytes())
    read_format_version(record, path)
    return record | {"tables": {name: pd.DataFrame(columns) for name, columns in record["tables"].items()}}


def serialize_draws(fit: FitResult) -> bytes:
    """Encode the draws of `fit`. A skipped model gets a file with no draws, since its rule declares that output."""
    import xarray as xr

    attributes = {"format_version": FORMAT_VERSION, "gate": fit.status}
    tree = fit.draws() if fit.draws else xr.DataTree(xr.Dataset(attrs=attributes))
    return bytes(tree.to_netcdf(engine="h5netcdf"))

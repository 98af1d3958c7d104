"""--slurm on a machine with only some of Slurm's programs."""

import pytest

from dialectloss.cli.slurm import build_slurm_options
from dialectloss.core.exit_status import CannotRunError


@pytest.fixture
def install_programs(tmp_path, monkeypatch):
    def install(**statuses):
        for name, status in statuses.items():
            (tmp_path / name).write_text(f"#!/bin/sh\nexit {status}\n")
            (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

    return install


@pytest.mark.parametrize(
    ("programs", "missing"),
    [({}, "sbatch"), ({"sbatch": 0, "squeue": 0}, "sacct"), ({"sbatch": 0, "sacct": 1}, "squeue")],
)
def test_slurm_options_name_missing_program(install_programs, tmp_path, programs, missing):
    install_programs(**programs)
    with pytest.raises(CannotRunError, match=f"Slurm's {missing} was not found"):
        build_slurm_options(tmp_path, ["2015"])


@pytest.mark.parametrize("status", [0, 1])
def test_slurm_options_use_squeue_without_accounting(install_programs, tmp_path, status):
    install_programs(sbatch=0, squeue=0, sacct=status)
    assert ("--slurm-status-command=squeue" in build_slurm_options(tmp_path, ["2015"])) == bool(status)

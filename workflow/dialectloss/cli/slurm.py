"""The options that send a run to Slurm, after checking for what would make it fail or hang."""

import shutil
import subprocess
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from dialectloss.core.exit_status import CannotRunError
from dialectloss.core.resources import get_resource_path

# Snakemake's executor passes names through two shells and sbatch's own patterns, which interpret these characters.
UNSAFE_CHARACTERS = "'\"$`\\%,"


def build_slurm_options(directory: Path, waves: Iterable[str]) -> list[str]:
    """Return Snakemake's options for Slurm. Raise CannotRunError if a name is unsafe or a program is missing."""
    for name in (str(directory), *waves):
        if unsafe := [char for char in name if char in UNSAFE_CHARACTERS or not char.isprintable()]:
            raise CannotRunError(f"Slurm jobs cannot take the character {unsafe[0]!r} in {name}. Rename that folder.")
    _require_program("sbatch")
    _require_program("sacct")  # The executor calls it even on a cluster without accounting.
    if not find_spec("snakemake_executor_plugin_slurm"):
        raise CannotRunError("Snakemake's Slurm executor is missing: `pip install snakemake-executor-plugin-slurm`.")
    # The executor polls sacct for job status, which never reports on a cluster without accounting.
    profile = ["--profile", str(get_resource_path("profiles/slurm"))]
    if not subprocess.run(["sacct", "--noheader"], capture_output=True).returncode:
        return profile
    _require_program("squeue")
    return [*profile, "--slurm-status-command=squeue"]


def _require_program(program: str) -> None:
    if not shutil.which(program):
        raise CannotRunError(f"Slurm's {program} was not found. Run on a cluster's login node, or leave out --slurm.")

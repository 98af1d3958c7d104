"""Find each Stan program's executable: in a platform wheel, or compiled once into a cache that all analyses share.

The Snakefile imports this module, so cmdstanpy is imported only inside the functions that need it.
"""

import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from dialectloss.config.responses import PROGRAMS, Program
from dialectloss.core.atomic import write_atomically
from dialectloss.core.exit_status import CannotRunError
from dialectloss.core.resources import get_resource_path

MIN_CMDSTAN_VERSION = (2, 37)  # required by cmdstanpy 2
STANC_OPTIONS = {"O1": True}
# -O3 samples no faster. Range checks are redundant: the data blocks bound the indices that come from a survey.
CPP_OPTIONS = {"CPPFLAGS_OPTIM": "-O2 -DSTAN_NO_RANGE_CHECKS"}
PRECOMPILED_DIRECTORY = "programs"  # among the resources of a platform wheel
VERSION_FILE = "CMDSTAN_VERSION"
INCLUDE_PATTERN = re.compile(r"""^\s*#include\s+["<]?([^\s">]+)""", re.MULTILINE)


class CmdStanNotFoundError(CannotRunError):
    def __init__(self) -> None:
        super().__init__(
            "CmdStan, which fits the models, was not found. Install it with its compiler by "
            "`conda install -c conda-forge cmdstan` (or with mamba or micromamba) and activate that environment, "
            "or set the environment variable CMDSTAN to the directory of a CmdStan that you have built."
        )


def find_cmdstan() -> Path:
    """Return the directory of the installed CmdStan, or raise CmdStanNotFoundError."""
    if not (directory := os.environ.get("CMDSTAN")):
        import cmdstanpy

        try:
            directory = cmdstanpy.cmdstan_path()
        except ValueError:
            raise CmdStanNotFoundError from None
    if not (Path(directory) / "bin" / "stanc").is_file():
        raise CmdStanNotFoundError
    return Path(directory).resolve()


def get_cmdstan_version() -> str:
    """Return the version of the CmdStan that built, or will build, the executables."""
    if all(_find_precompiled_executable(name) for name in PROGRAMS):
        return (get_resource_path(PRECOMPILED_DIRECTORY) / VERSION_FILE).read_text(encoding="utf-8")
    return _read_installed_version()


def _read_installed_version() -> str:
    """Return the installed CmdStan's version, or raise CannotRunError if it is below MIN_CMDSTAN_VERSION."""
    makefile = find_cmdstan() / "makefile"
    text = makefile.read_text(encoding="utf-8") if makefile.is_file() else ""
    if not (match := re.search(r"^CMDSTAN_VERSION\s*:?=\s*((\d+)\.(\d+)\S*)", text, re.MULTILINE)):
        raise CmdStanNotFoundError
    version, major, minor = match.groups()
    if (int(major), int(minor)) < MIN_CMDSTAN_VERSION:
        required = ".".join(map(str, MIN_CMDSTAN_VERSION))
        raise CannotRunError(
            f"The CmdStan in {makefile.parent} is version {version}, and the models need {required} or later. "
            f'Install a newer one by `conda install -c conda-forge "cmdstan>={required}"`, '
            "or set the environment variable CMDSTAN to the directory of a newer one."
        )
    return version


def read_program_sources(name: Program, source_directory: Path | None = None) -> dict[str, str]:
    """Read <name>.stan and every file that it includes, keyed by path under `source_directory` (default: stan/)."""
    directory = source_directory or get_resource_path("stan")
    sources: dict[str, str] = {}
    pending = [f"{name}.stan"]
    while pending:
        if (path := pending.pop()) not in sources:
            sources[path] = (directory / path).read_text(encoding="utf-8")
            pending += INCLUDE_PATTERN.findall(sources[path])
    return sources


def hash_program_sources(name: Program, source_directory: Path | None = None) -> str:
    """Return a digest of <name>.stan in `source_directory` (default: stan/), its includes and the compiler options."""
    key = (sorted(read_program_sources(name, source_directory).items()), STANC_OPTIONS, CPP_OPTIONS)
    return hashlib.sha256(repr(key).encode()).hexdigest()[:20]


def _find_precompiled_executable(name: Program, source_directory: Path | None = None) -> Path | None:
    """Return the wheel's executable if it was built from exactly these sources, so that an edit takes effect."""
    executable = get_resource_path(PRECOMPILED_DIRECTORY) / hash_program_sources(name, source_directory) / name
    return executable if executable.is_file() else None


def _select_cpp_options() -> dict[str, str]:
    """Prefer the clang of CmdStan's own conda environment, unless the user chose a compiler with CXX.

    It needs less time and memory than the gcc that activating the environment selects.
    """
    clang = find_cmdstan().with_name("clang++")
    is_default_compiler = "-conda-linux-" in os.environ.get("CXX", "-conda-linux-")
    return CPP_OPTIONS | ({"CXX": str(clang)} if is_default_compiler and clang.is_file() else {})


def get_executable_path(name: Program, source_directory: Path | None = None) -> Path:
    """Return the path of the executable of <name>.stan in `source_directory`, whether or not it exists.

    The cache key includes CmdStan's directory, because the executable links to libraries there.
    """
    if executable := _find_precompiled_executable(name, source_directory):
        return executable
    key = (
        hash_program_sources(name, source_directory),
        _select_cpp_options(),
        str(find_cmdstan()),
        _read_installed_version(),
    )
    cache_directory = Path(os.environ.get("DIALECTLOSS_CACHE") or user_cache_path("dialectloss")).resolve()
    return cache_directory / hashlib.sha256(repr(key).encode()).hexdigest()[:20] / name


def compile_program(name: Program, source_directory: Path | None = None) -> Path:
    """Return the executable of <name>.stan in `source_directory` (default: stan/), compiling it if it is not cached."""
    executable = get_executable_path(name, source_directory)
    if not executable.exists():
        executable.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(executable.with_suffix(".lock")):
            if not executable.exists():
                _build_executable(name, read_program_sources(name, source_directory), executable)
    return executable


def _build_executable(name: Program, sources: dict[str, str], executable: Path) -> None:
    import cmdstanpy

    # CmdStan writes next to the source, which may be read-only, and make does not support paths with spaces.
    with tempfile.TemporaryDirectory(prefix="dialectloss-") as build_directory:
        for path, text in sources.items():
            source_path = Path(build_directory, path)
            source_path.parent.mkdir(parents=True, exist_ok=True)
            source_path.write_text(text, encoding="utf-8")
        try:
            built_executable = cmdstanpy.compile_stan_file(
                Path(build_directory, f"{name}.stan"),
                stanc_options={**STANC_OPTIONS, "include-paths": [build_directory]},
                cpp_options=_select_cpp_options(),
            )
        except ValueError as error:
            last_lines = "\n".join(str(error).strip().splitlines()[-8:])
            raise CannotRunError(
                f"CmdStan could not compile {name}.stan. It needs make, a C++ compiler and 3 GB of memory; "
                f"with conda, activate the environment so that they are found. It ended with:\n{last_lines}"
            ) from error
        with write_atomically(executable) as temporary_path:
            shutil.copy(built_executable, temporary_path)

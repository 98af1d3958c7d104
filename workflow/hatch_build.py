"""The build hook of `make wheel`: add the compiled Stan programs to the wheel, with the libraries that they link to."""

import platform
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

from dialectloss.config.responses import PROGRAMS
from dialectloss.inference.stan import compiler

# Everything else that a program links to is part of glibc.
SHARED_LIBRARIES = ("libtbb.so.12", "libstdc++.so.6", "libgcc_s.so.1")
LIBRARY_NOTICE = """The Stan programs here contain code of CmdStan, Stan and Stan Math (BSD-3-Clause; see CmdStan.txt),
Eigen (MPL-2.0), Boost (BSL-1.0) and SUNDIALS (BSD-3-Clause). lib/ has conda-forge's unmodified builds of oneTBB
(Apache-2.0) and of GCC's runtime libraries (GPL-3.0 with the exception in GCC-runtime.txt).
"""


class CompiledProgramsHook(BuildHookInterface):
    """Compiles the programs of the checkout that is being built, and makes the wheel specific to the platform."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform != "linux":
            raise RuntimeError(f"A wheel with compiled programs can be built on Linux only, not on {sys.platform}.")
        self._staging = tempfile.TemporaryDirectory(prefix="dialectloss-wheel-")
        directory = Path(self._staging.name)
        _stage_programs(Path(self.root, "stan"), directory)
        _stage_libraries(compiler.find_cmdstan(), directory)
        build_data["force_include"][str(directory)] = f"dialectloss/shipped/{compiler.PRECOMPILED_DIRECTORY}"
        build_data.update(pure_python=False, tag=f"py3-none-linux_{platform.machine()}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._staging.cleanup()


def _stage_programs(source_directory: Path, directory: Path) -> None:
    """Copy each executable to `directory`, under the digest of its sources, with a relative library path."""
    with ThreadPoolExecutor() as pool:
        executables = pool.map(lambda name: compiler.compile_program(name, source_directory), PROGRAMS)
    for name, executable in zip(PROGRAMS, executables, strict=True):
        target = directory / compiler.hash_program_sources(name, source_directory) / name
        target.parent.mkdir()
        shutil.copy(executable, target)
        subprocess.run(["patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", target], check=True)
    (directory / compiler.VERSION_FILE).write_text(compiler.get_cmdstan_version(), encoding="utf-8")


def _stage_libraries(cmdstan: Path, directory: Path) -> None:
    """Copy the shared libraries and their licences from the conda environment of `cmdstan` to `directory`."""
    prefix = cmdstan.parents[1]
    (directory / "lib").mkdir()
    for name in SHARED_LIBRARIES:
        shutil.copy(prefix / "lib" / name, directory / "lib")
    shutil.copy(cmdstan / "LICENSE", directory / "CmdStan.txt")
    shutil.copy(prefix / "share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION", directory / "GCC-runtime.txt")
    (directory / "NOTICE.txt").write_text(LIBRARY_NOTICE, encoding="utf-8")

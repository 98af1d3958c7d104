"""The source files that a module depends on, found from import statements without importing anything."""

import re
from functools import cache
from pathlib import Path

from dialectloss.core.hashing import hash_file
from dialectloss.core.resources import PACKAGE_DIRECTORY

# Parsing the package with `ast` would double the time of a run that has nothing to do. The tests compare the modules
# that this finds with those of a real parser.
IMPORT_PATTERN = re.compile(
    r"^ *(?:from (dialectloss[\w.]*) import (\([^)]*\)|.*)|import (dialectloss[\w.]*))", re.MULTILINE
)


@cache
def hash_source_files(*modules: str) -> dict[str, str]:
    """Return the SHA-256, by path in the package, of every file that the dotted names `modules` depend on.

    These are the modules, all that they import directly or indirectly (inside functions too), and the data files of
    the top-level packages among them. Raise ModuleNotFoundError if one of them has no source file.
    """
    reached = {_find_module_file(module) for module in modules}
    pending = list(reached)
    while pending:
        imported = _list_imported_files(pending.pop()) - reached
        reached |= imported
        pending += imported
    for package in {path.relative_to(PACKAGE_DIRECTORY).parts[0] for path in reached}:
        reached |= _list_data_files(PACKAGE_DIRECTORY / package)
    return dict(sorted(map(_hash_package_file, reached)))


@cache
def _hash_package_file(path: Path) -> tuple[str, str]:
    return path.relative_to(PACKAGE_DIRECTORY).as_posix(), hash_file(path)


@cache
def _list_imported_files(path: Path) -> frozenset[Path]:
    """Return the files that importing `path` executes directly: its imports, and its package's __init__.py."""
    files = set()
    for package, names, module in IMPORT_PATTERN.findall(path.read_text(encoding="utf-8")):
        files.add(source := _find_module_file(package or module))
        if source.name == "__init__.py":  # the imported names may be submodules
            children = (source.parent / name for name in re.findall(r"\w+", names))
            files |= {file for child in children for file in _list_candidate_files(child) if file.is_file()}
    package_directory = path.parents[path.name == "__init__.py"]
    # The root package is left out. It imports the Python interface, and only on request.
    if PACKAGE_DIRECTORY in package_directory.parents:
        files.add(package_directory / "__init__.py")
    return frozenset(files)


@cache
def _list_data_files(directory: Path) -> frozenset[Path]:
    files = (path for path in directory.rglob("[!.]*") if path.suffix not in (".py", ".pyc"))
    return frozenset(path for path in files if path.is_file() and "__pycache__" not in path.parts)


@cache
def _find_module_file(module: str) -> Path:
    for path in _list_candidate_files(PACKAGE_DIRECTORY.joinpath(*module.split(".")[1:])):
        if path.is_file():
            return path
    raise ModuleNotFoundError(f"Cannot fingerprint {module}: it has no source file in {PACKAGE_DIRECTORY}.")


def _list_candidate_files(stem: Path) -> tuple[Path, Path]:
    return stem / "__init__.py", stem.with_suffix(".py")

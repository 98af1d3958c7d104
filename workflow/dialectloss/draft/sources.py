"""Expands the paths given to `init --from` to the files to copy."""

from collections.abc import Iterable
from pathlib import Path

from dialectloss.config.root import SHAPEFILE_SIDECARS
from dialectloss.config.values import find_matching_files
from dialectloss.core.errors import InputError, Problem
from dialectloss.io import limits


def collect_files(sources: Iterable[Path]) -> dict[str, Path]:
    """Return the files among `sources` or directly in them, with shapefiles' sidecars, by name. Raises InputError."""
    paths, problems = [], []
    for source in sources:
        if source.is_dir():
            paths += [source / name for name in find_matching_files(source, "*")]
        elif not source.is_file():
            problems.append(Problem(str(source), None, None, "There is no such file.", "Check its name and folder."))
        elif source.suffix.lower() == ".shp":
            siblings = (path for path in source.parent.iterdir() if path.stem == source.stem)
            paths += [source, *(path for path in siblings if path.suffix.lower() in SHAPEFILE_SIDECARS)]
        else:
            paths.append(source)
    # Names that differ only in case collide on Windows and macOS.
    by_name: dict[str, Path] = {}
    for path in paths:
        if not (first := by_name.setdefault(path.name.casefold(), path)).samefile(path):
            problems.append(Problem(str(path), None, None, f"{first} has the same name.", "Rename one of them."))
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            message = f"The file is past the limit of {limits.MAX_FILE_BYTES // 10**6:,} MB."
            problems.append(Problem(str(path), None, None, message, limits.REMEDY))
    if problems:
        raise InputError(problems)
    return {path.name: path for path in by_name.values()}

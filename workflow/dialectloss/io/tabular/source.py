"""The source of a wave's tables: its directory, or data frames keyed by the file names in the config."""

from collections.abc import Mapping
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from dialectloss.config.values import find_matching_files, match_glob
from dialectloss.core.errors import suggest_closest_match
from dialectloss.io import limits
from dialectloss.io.tabular.cells import ParseError

DataSource = Path | Mapping[str, pd.DataFrame]


def expand_pattern(source: DataSource, file: str) -> list[str]:
    """Return the names in `source` that match `file` if it contains `*`, and otherwise `file` itself."""
    if "*" not in file:
        return [file]
    names = find_matching_files(source, file) if isinstance(source, Path) else match_glob(file, sorted(source))
    if not names:
        raise ParseError("No file name matches this pattern.", "Put the files in the wave's directory.")
    return names


def resolve_file(source: DataSource, file: str) -> Path | pd.DataFrame:
    """Return the data frame or path called `file` in `source`. Raise ParseError if it is absent or too large."""
    if not isinstance(source, Path):
        if file not in source:
            raise ParseError("No data frame has this name.", suggest_closest_match(file, source))
        if not isinstance(source[file], pd.DataFrame):
            raise ParseError(f"This is a {type(source[file]).__name__}.", "Give a pandas DataFrame.")
        return source[file]
    path = source / file
    if not path.is_file():
        siblings = [sibling.name for sibling in path.parent.glob("*") if sibling.is_file()]
        if normalize("NFC", path.name) in (normalize("NFC", name) for name in siblings):
            raise ParseError("The file's name has its accents stored apart, as on a Mac.", "Rename it by typing.")
        remedy = suggest_closest_match(path.name, siblings) or "Put it in the wave's directory."
        raise ParseError("There is no such file.", remedy)
    max_bytes = limits.MAX_WORKBOOK_BYTES if path.suffix.lower() in limits.WORKBOOK_SUFFIXES else limits.MAX_FILE_BYTES
    if path.stat().st_size > max_bytes:
        raise ParseError(f"The file is past the limit of {max_bytes // 10**6:,} MB.", limits.REMEDY)
    return path

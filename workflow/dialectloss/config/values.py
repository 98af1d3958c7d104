"""Value types of the survey's config keys: labels, ranges, filters and files."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from dialectloss.config.section import ConfigSection


def _format_boolean(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _wrap_in_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _normalize_file_name(name: str) -> str:
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts or not path.parts:
        raise ValueError("Give a file's name inside the wave's folder, data_raw/<wave>/, and copy the file there.")
    return str(PurePosixPath(*path.parts))


def _normalize_encoding(name: str) -> str:
    try:
        codec = codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"The encoding {name!r} is unknown. Give one such as utf-8, cp932 or euc-jp.") from None
    # Windows' Shift JIS is CP932, which has additional characters such as 髙. Readers always drop a byte-order mark.
    return {"shift_jis": "cp932", "utf-8-sig": "utf-8"}.get(codec, codec)


def _join_key_columns(value: Any) -> Any:
    return " + ".join(map(str, value)) if isinstance(value, list | tuple) and value else value


def split_key_columns(key: str) -> list[str]:
    """Return the names of the columns that make up the composite `key`."""
    return key.split(" + ")


def match_glob(pattern: str, names: Iterable[str]) -> list[str]:
    """Return the `names` that match `pattern`, in which * matches any text without a slash."""
    regex = re.compile("[^/]*".join(map(re.escape, re.split(r"\*+", pattern))))
    return [name for name in names if regex.fullmatch(name)]


def find_matching_files(directory: Path, pattern: str) -> list[str]:
    """Return the files in `directory` that match `pattern`, except hidden files and spreadsheets' lock files."""
    paths = directory.glob("/".join("*" if "*" in part or "[" in part else part for part in pattern.split("/")))
    files = (path for path in paths if path.is_file() and not path.name.startswith((".", "~$")))
    return match_glob(pattern, sorted(path.relative_to(directory).as_posix() for path in files))


CompositeKey = Annotated[str, BeforeValidator(_join_key_columns)]
Encoding = Annotated[str, AfterValidator(_normalize_encoding)]
Label = Annotated[str, BeforeValidator(_format_boolean)]
LabelList = Annotated[list[Label], BeforeValidator(_wrap_in_list)]
FileName = Annotated[str, AfterValidator(_normalize_file_name)]
FileNames = Annotated[list[FileName], BeforeValidator(_wrap_in_list), Field(min_length=1)]


class Range(ConfigSection):
    """An inclusive numeric range. An omitted end is unbounded."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    start: float | None = Field(default=None, alias="from")
    to: float | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        return (float("-inf") if self.start is None else self.start, float("inf") if self.to is None else self.to)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if (self.start is None and self.to is None) or self.bounds[0] > self.bounds[1]:
            raise ValueError("A range needs `from`, `to` or both, with `from` no greater than `to`.")
        return self


Selection = Annotated[
    Annotated[Range, Tag("(range)")] | Annotated[LabelList, Tag("(labels)")],
    Discriminator(lambda value: "(range)" if isinstance(value, dict | Range) else "(labels)"),
]
RowFilter = dict[str, Selection]


class TableFormat(ConfigSection):
    """Format options that override what the reader infers from a table's file, and the filter of its rows."""

    sheet: LabelList = Field(default=[])
    encoding: Encoding | None = None
    decimal: Literal[".", ","] | None = None
    missing: LabelList = Field(default=["NA", "N/A", "#N/A"])
    value_labels: bool = True
    where: RowFilter = Field(default={})


class TableFile(TableFormat):
    """A table's file name or glob pattern, and its layout."""

    file: FileName
    second_header: bool | None = None
    transposed: bool | None = None

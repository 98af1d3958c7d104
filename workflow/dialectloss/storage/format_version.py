"""Validation of the format version that every stored JSON document declares."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dialectloss.core.errors import InputError, Problem
from dialectloss.core.paths import FORMAT_VERSION


def read_format_version(document: Mapping[str, Any], path: Path) -> int:
    """Return the `format_version` of `document`. Raise an InputError naming `path` if a later release wrote it."""
    version = int(document["format_version"])
    if version > FORMAT_VERSION:
        message = f"This file has format {version}, and this dialectloss reads formats up to {FORMAT_VERSION}."
        raise InputError(
            [Problem(str(path), None, None, message, "Install the release that wrote it, or a later one.")]
        )
    return version

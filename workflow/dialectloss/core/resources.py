"""Locates the files distributed with the code: the Snakefile, its rules, stan/, config/, profiles/ and the example."""

from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]


def get_resource_path(relative: str) -> Path:
    """Resolve `relative`, a path in the checkout. A wheel has the same tree under dialectloss/shipped/."""
    shipped = PACKAGE_DIRECTORY / "shipped"
    return (shipped if shipped.is_dir() else PACKAGE_DIRECTORY.parents[1]) / relative

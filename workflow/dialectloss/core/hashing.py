"""SHA-256 digests of files, and checksum files in the format of sha256sum."""

import hashlib
from pathlib import Path


def hash_file(path: Path) -> str:
    """Return the hexadecimal SHA-256 digest of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def format_checksums(checksums: dict[str, str]) -> str:
    """Format `checksums`, a digest for each file name, as sha256sum does."""
    return "".join(f"{digest}  {name}\n" for name, digest in checksums.items())


def read_checksums(path: Path) -> dict[str, str]:
    """Read the sha256sum file at `path` into a digest for each file name."""
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n")
    return {line[66:].removeprefix("./").rstrip("\r"): line[:64].lower() for line in lines if line.strip()}

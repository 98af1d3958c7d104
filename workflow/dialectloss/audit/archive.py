"""Packing and unpacking of a bundle's zip file. An archive that is unpacked is untrusted."""

import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NoReturn

from dialectloss.core.atomic import write_atomically
from dialectloss.core.errors import InputError, Problem
from dialectloss.core.hashing import format_checksums, hash_file
from dialectloss.io.limits import MAX_FILE_BYTES

CHECKSUMS_FILE = "SHA256SUMS"
MAX_FILES = 20_000
MAX_TOTAL_BYTES = 4_000_000_000
IGNORED_NAMES = {".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"}  # file managers create these
DEFAULT_REMEDY = "Ask its author to run `dialectloss bundle` again."


def raise_input_error(source: Path, message: str, remedy: str = DEFAULT_REMEDY) -> NoReturn:
    """Raise an InputError with one problem about the file or directory `source`."""
    raise InputError([Problem(str(source), None, None, message, remedy)])


def list_files(directory: Path) -> dict[str, Path]:
    """Return all files under `directory`, by relative path. Symbolic links are listed but not followed."""
    paths = [parent / name for parent, _, names in directory.walk() for name in names]
    return {path.relative_to(directory).as_posix(): path for path in sorted(paths)}


def write_checksums(directory: Path) -> None:
    """Write SHA256SUMS for all other files under `directory`."""
    checksums = {name: hash_file(path) for name, path in list_files(directory).items() if name != CHECKSUMS_FILE}
    (directory / CHECKSUMS_FILE).write_text(format_checksums(checksums), encoding="utf-8")


def pack_archive(directory: Path, archive: Path) -> None:
    """Zip `directory` into `archive` without timestamps, so that the same files give the same bytes."""
    files = list_files(directory)
    check_size_limits(archive, [path.stat().st_size for path in files.values()])
    with write_atomically(archive) as temporary_path, zipfile.ZipFile(temporary_path, "w") as zip_file:
        for name, path in files.items():
            member = zipfile.ZipInfo(name)
            member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, (stat.S_IFREG | 0o644) << 16
            with path.open("rb") as source, zip_file.open(member, "w") as target:
                shutil.copyfileobj(source, target)


def unpack_archive(archive: Path, directory: Path) -> None:
    """Unzip `archive` into `directory`. Raises InputError, before writing, if it is too large or an entry is unsafe."""
    try:
        with zipfile.ZipFile(archive) as zip_file:
            members = [item for item in zip_file.infolist() if not (item.is_dir() or _is_ignored(item.filename))]
            check_size_limits(archive, [member.file_size for member in members])
            for member in members:
                _validate_member(archive, member)
            for member in members:
                path = directory / member.filename
                path.parent.mkdir(parents=True, exist_ok=True)
                with zip_file.open(member) as source, path.open("xb") as target:
                    shutil.copyfileobj(source, target)
    except FileExistsError, NotADirectoryError:
        raise_input_error(archive, "The archive has two entries of one name.")
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, RuntimeError) as error:
        raise_input_error(archive, f"This is not a zip file, or it is damaged ({error}).")


def copy_files(source: Path, names: Iterable[str], directory: Path) -> None:
    """Copy the files `names` from `source` to `directory`, under the same limits as `unpack_archive`."""
    files = {name: source / name for name in names if not _is_ignored(name)}
    for name, path in files.items():
        if path.resolve() != source.resolve() / name or not path.is_file():
            raise_input_error(source, f"{name!r} is a link, or not a regular file.", "Replace it by the file itself.")
    check_size_limits(source, [path.stat().st_size for path in files.values()])
    for name, path in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, directory / name)


def check_size_limits(source: Path, sizes: list[int]) -> None:
    """Raise an InputError about `source` if files of these `sizes`, in bytes, exceed a bundle's limits."""
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_TOTAL_BYTES or max(sizes, default=0) > MAX_FILE_BYTES:
        limits = f"{MAX_FILES:,} files, {MAX_FILE_BYTES // 10**9} GB a file and {MAX_TOTAL_BYTES // 10**9} GB in all"
        raise_input_error(source, f"This exceeds a bundle's limits of {limits}.", "Bundle fewer waves at a time.")


def _is_ignored(name: str) -> bool:
    return not IGNORED_NAMES.isdisjoint(name.split("/"))


def _validate_member(archive: Path, member: zipfile.ZipInfo) -> None:
    name, path = member.filename, PurePosixPath(member.filename)
    if path.is_absolute() or ".." in path.parts or "\\" in name or not path.parts:
        raise_input_error(archive, f"The entry {name!r} would be written outside the bundle.")
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
        raise_input_error(archive, f"The entry {name!r} is a link, or not a regular file.")
    # With these two methods, zipfile never unpacks more than the size that an entry declares.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise_input_error(archive, f"The entry {name!r} uses a compression method that bundles do not.")

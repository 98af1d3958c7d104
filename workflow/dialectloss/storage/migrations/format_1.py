"""Results of format 1, which has no checksums, so that a file edited by the user cannot be told from a result."""

import json
import re
from contextlib import suppress

from dialectloss.core.paths import WavePaths
from dialectloss.storage.artifact_store import ArtifactStore

ARCHIVE_SUBDIRECTORY = "format-1"  # of kept/
# Format 1's file lists can include the user's files. One that is not named like a result stays where it is.
RESULT_PATTERN = re.compile(
    r"report\.html|summary\.json|input/.+|fits/\w+\.nc|tables/[a-z_]+\.csv|figures/[a-z_]+\.(pdf|png)"
    r"|paper/(tables/[a-z_]+\.tex|tables\.xlsx|numbers\.tex|methods\.(tex|txt)|references\.bib)"
)
INTERMEDIATE_PATTERN = re.compile(r"work/(study\.pickle|notices\.json|(fits|checks)/\w+\.json)")


def is_format_1(paths: WavePaths) -> bool:
    return (paths.work / "done").is_dir()


def archive_format_1(paths: WavePaths) -> None:
    """Move the results in `paths`, whole, to kept/format-1/. Only the steps' intermediate files are deleted."""
    store, file_lists = ArtifactStore(paths), sorted(paths.work.glob("done/*.json"))
    names: set[str] = set()
    for file_list in file_lists:
        with suppress(ValueError, KeyError, TypeError):
            names |= {name for name in json.loads(file_list.read_bytes())["files"] if ".." not in name.split("/")}
    for name in ["report.html", *sorted(filter(RESULT_PATTERN.fullmatch, names)), "config.yaml", "outdated"]:
        store.quarantine_file(paths.root / name, ARCHIVE_SUBDIRECTORY)
    for path in [*(paths.root / name for name in names if INTERMEDIATE_PATTERN.fullmatch(name)), *file_lists]:
        if store.contains(path):
            path.unlink(missing_ok=True)
    with suppress(OSError):
        (paths.work / "done").rmdir()
    store.quarantine_file(paths.work / "done", ARCHIVE_SUBDIRECTORY)

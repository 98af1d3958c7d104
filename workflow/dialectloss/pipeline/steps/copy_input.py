"""The step that copies a wave's raw files to input/. No later step reads data_raw/."""

from pathlib import Path

from dialectloss.core.hashing import format_checksums
from dialectloss.pipeline.steps.context import StepContext
from dialectloss.storage.artifact_store import FileContents, SourceFile
from dialectloss.storage.manifest import read_manifest


def copy_raw_files(context: StepContext) -> FileContents:
    """Copy the files that were fingerprinted when the run started. One that has changed since is refused."""
    paths = context.paths
    checksums = read_manifest(paths).run.raw_checksums
    copies: dict[Path, bytes | SourceFile] = {
        paths.input / name: SourceFile(paths.raw_directory / name, checksum) for name, checksum in checksums.items()
    }
    return copies | {paths.checksums: format_checksums(checksums).encode()}

"""The lock that allows one command at a time in an analysis directory."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dialectloss.core.exit_status import CannotRunError
from dialectloss.pipeline.directory import STATE_DIRECTORY


class ReadOnlyError(CannotRunError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} cannot be written to. Copy the analysis to a folder of your own, and run it there.")


@contextmanager
def lock_directory(path: Path) -> Iterator[None]:
    """Lock the analysis directory `path`. The operating system releases the lock when its holder exits or is killed."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path / STATE_DIRECTORY / "lock", thread_local=False, blocking=False))
        except Timeout:
            raise CannotRunError(f"Another run is using {path}. Wait until it ends, or stop it.") from None
        except OSError as error:
            if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
                raise ReadOnlyError(path) from None
            raise
        yield

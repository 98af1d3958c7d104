"""A progress line on stderr. It uses only carriage returns, which terminals and notebooks both understand."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

TICK_SECONDS = 1


class ProgressLine:
    """Shows `label`, a status and the elapsed time, on one line that is rewritten. It prints only if `is_enabled`."""

    def __init__(self, label: str, is_enabled: bool) -> None:
        self._label, self._is_enabled = label, is_enabled
        self._start_time, self._width = time.monotonic(), 0

    def update(self, status: str, end: str = "") -> None:
        line = f"{self._label}: {status} [{time.monotonic() - self._start_time:.0f} s]"
        if self._is_enabled:
            print(f"\r{line:<{self._width}}", end=end, file=sys.stderr, flush=True)
        self._width = len(line)

    def finish(self, status: str) -> None:
        self.update(status, end="\n")

    @contextmanager
    def keep_updating(self, status: str) -> Iterator[None]:
        """Show `status` every TICK_SECONDS from a thread. The body must therefore not fork."""
        is_done = threading.Event()

        def update_until_done() -> None:
            while not is_done.wait(TICK_SECONDS):
                self.update(status)

        self.update(status)
        (thread := threading.Thread(target=update_until_done, daemon=True)).start()
        try:
            yield
        finally:
            is_done.set()
            thread.join()

"""Process management, which ensures that no sampler outlives the run that started it."""

import contextlib
import multiprocessing.connection
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import psutil

from dialectloss.core.exit_status import INTERRUPTED

# The cores go to chains and refits. One BLAS thread also keeps sums, and so tables, identical on any number of cores.
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# `dialectloss run` sets this to its process id, which tells the Snakefile that the run has been started and locked.
PARENT_PID_VARIABLE = "DIALECTLOSS_STARTED_BY"


def count_usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def kill_descendants() -> list[psutil.Process]:
    """Kill and return this process's descendants. Each is suspended first, so that it cannot start another."""
    suspended = [psutil.Process()]
    for parent in suspended:
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in parent.children():
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.suspend()
                    suspended.append(child)
    for process in suspended[1:]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    return suspended[1:]


def exit_with_parent(parent_pid: int) -> None:
    """Exit when the process `parent_pid` does, even by SIGKILL, which it cannot forward."""

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.1)
        kill_descendants()
        os._exit(INTERRUPTED)

    threading.Thread(target=watch_parent, daemon=True).start()


@contextlib.contextmanager
def isolate_sampling_process() -> Iterator[Path]:
    """Set up a process that samples, and yield the directory of its temporary files. Enter before importing numpy.

    A signal, or the exit of the parent process, ends it at once and not by an exception, so that an interrupted chain
    is never recorded as a failed fit.
    """
    os.environ.update(SINGLE_THREAD_ENVIRONMENT, MPLBACKEND="agg")
    with tempfile.TemporaryDirectory(prefix="dialectloss-", ignore_cleanup_errors=True) as temporary_directory:
        tempfile.tempdir = os.environ["TMPDIR"] = temporary_directory
        owner_pid = os.getpid()

        def terminate_process(*_: Any) -> NoReturn:
            kill_descendants()
            if os.getpid() == owner_pid:  # forked workers inherit the handler
                shutil.rmtree(temporary_directory, ignore_errors=True)
            os._exit(INTERRUPTED)

        signal.signal(signal.SIGINT, terminate_process)
        signal.signal(signal.SIGTERM, terminate_process)
        if parent := multiprocessing.parent_process():
            threading.Thread(
                target=lambda: terminate_process(multiprocessing.connection.wait([parent.sentinel])), daemon=True
            ).start()
        import pandas as pd

        # Refits look up a few labels thousands of times, which is several times slower with Arrow's strings.
        pd.options.mode.string_storage = "python"
        yield Path(temporary_directory)

"""The jobs of the rules. Each runs in its own process, forked from a server that has imported the libraries."""

import atexit
import json
import multiprocessing
import os
import resource
import sys
import tempfile
import threading
import traceback
import uuid
from collections.abc import Callable
from functools import cache, partial
from multiprocessing.connection import wait
from multiprocessing.context import ForkServerContext
from pathlib import Path

import psutil

from dialectloss.config.responses import Program
from dialectloss.core.atomic import write_text_atomically
from dialectloss.core.errors import InputError
from dialectloss.core.exit_status import BAD_INPUT, FAILED, CannotRunError
from dialectloss.core.paths import WavePaths
from dialectloss.inference.stan.compiler import compile_program
from dialectloss.pipeline.directory import FAILURES_DIRECTORY
from dialectloss.pipeline.processes import SINGLE_THREAD_ENVIRONMENT, isolate_sampling_process, kill_descendants

# Nearly every job needs these, and importing them takes longer than most jobs do. The fork server ignores a name that
# it cannot import, so a test imports each.
PRELOADED_MODULES = (
    "h5netcdf",
    "dialectloss.pipeline.worker",
    "dialectloss.pipeline.execution",
    "dialectloss.pipeline.steps.check",
    "dialectloss.estimands.fit_tables",
    "dialectloss.inference.datatree",
    "dialectloss.checks.refits",
)
# The fork server's socket lies in the temporary directory, and a socket's path is limited to about 100 bytes.
MAX_TEMPORARY_PATH_BYTES = 70
# Snakemake runs jobs in threads. `Process.start` polls every other child, and an exit status can be read from its pipe
# only once: a second, concurrent reader gets EOF and records status 255.
_PROCESS_LOCK = threading.Lock()

type JobStatus = tuple[int, str]  # the exit status, and the error message or ""


def run_step(wave: str, step: str, threads: int) -> None:
    """Execute `step` for results/`wave`/ in a new process. Raise ChildProcessError if it fails."""
    _run_in_process(partial(_execute_logged_step, wave, step, threads))


def run_compiler(program: Program) -> None:
    """Compile the Stan `program` in a new process. Raise ChildProcessError if it fails."""
    _run_in_process(partial(_compile_program, program))


@cache
def _get_fork_server() -> ForkServerContext:
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)
    if len(os.fsencode(tempfile.gettempdir())) > MAX_TEMPORARY_PATH_BYTES:
        tempfile.tempdir = "/tmp"  # in this process only
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", *PRELOADED_MODULES])
    # Only a process that is waited for counts in the CPU time that `time` or a cluster reports.
    atexit.register(lambda: psutil.wait_procs(kill_descendants()))
    return context


def _run_in_process(job: Callable[[], JobStatus]) -> None:
    with _PROCESS_LOCK:
        process = _get_fork_server().Process(target=_run_job, args=(job,))
        process.start()
    wait([process.sentinel])
    with _PROCESS_LOCK:
        process.join()
        status = process.exitcode
    if status:
        raise ChildProcessError(f"The job exited with status {status}.")


def _run_job(job: Callable[[], JobStatus]) -> None:
    with isolate_sampling_process():
        status, message = job()
    if status:
        print(message, file=sys.stderr)
        write_text_atomically(FAILURES_DIRECTORY / uuid.uuid4().hex, json.dumps([status, message]))
    sys.exit(status)


def _compile_program(program: Program) -> JobStatus:
    try:
        compile_program(program)
    except CannotRunError as error:
        return FAILED, str(error)
    return 0, ""


def _execute_logged_step(wave: str, step: str, threads: int) -> JobStatus:
    from dialectloss.pipeline.execution import execute_step

    paths = WavePaths(Path.cwd() / "results" / wave)
    log_path = paths.get_log_path(step)
    with log_path.open("wb") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    print(f"Threads: {threads}", flush=True)
    try:
        execute_step(paths, step, threads)
    except InputError as error:
        return BAD_INPUT, f"Wave {wave} has {error}"
    except Exception as error:
        traceback.print_exc()
        reason = " ".join(f"{type(error).__name__}: {error}".splitlines()[:2])
        return FAILED, f"Wave {wave}: the step {step} stopped with {reason}\nThe details are in {log_path}"
    print(_format_resource_usage())
    return 0, ""


def _format_resource_usage() -> str:
    usages = [resource.getrusage(scope) for scope in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    megabytes = max(usage.ru_maxrss for usage in usages) / (2**20 if sys.platform == "darwin" else 2**10)
    return f"Took {seconds:.1f} CPU s, and {megabytes:.0f} MB in its largest process."

"""Snakemake as a child process, with its output captured and its failures reported in plain words."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from dialectloss.cli.progress import ProgressDisplay
from dialectloss.core.exit_status import BAD_INPUT, DISK_FULL_MESSAGE, FAILED
from dialectloss.core.paths import Stage
from dialectloss.core.resources import get_resource_path
from dialectloss.pipeline.directory import AnalysisDirectory
from dialectloss.pipeline.processes import PARENT_PID_VARIABLE, kill_descendants

MIN_FREE_BYTES = 5_000_000  # with less, a failure is attributed to a full disk


def build_command(directory: Path, stage: Stage, cores: int, options: list[str]) -> list[str]:
    """Return the command that runs the workflow in `directory` up to `stage`, with Snakemake's further `options`."""
    paths = ["--snakefile", str(get_resource_path("Snakefile")), "--directory", str(directory)]
    profile = ["--workflow-profile", str(get_resource_path("profiles/default"))]
    return [sys.executable, "-P", "-m", "snakemake", f"to_{stage}", *paths, *profile, f"--cores={cores}", *options]


def run_snakemake(command: list[str], analysis: AnalysisDirectory, pending: list[tuple[str, str]]) -> None:
    """Run `command`, showing the progress of the `pending` steps. If it fails, print why and raise typer.Exit."""
    # A killed job cannot remove its temporary files, and a large fit has a gigabyte of them.
    with tempfile.TemporaryDirectory(prefix="dialectloss-", ignore_cleanup_errors=True) as temporary_directory:
        environment = os.environ | {PARENT_PID_VARIABLE: str(os.getpid()), "TMPDIR": temporary_directory}
        process = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        try:
            with ProgressDisplay(analysis, pending) as progress:
                # Bad data is reported at once, without waiting for a compiler.
                while process.returncode is None and all(status != BAD_INPUT for status, _ in analysis.read_failures()):
                    _poll_output(process, 0.2)
                    progress.update()
        finally:
            output = _stop_process(process)
        if process.returncode or analysis.read_failures():
            raise typer.Exit(_report_failure(analysis, process.returncode, output.decode(errors="replace")))


def _poll_output(process: subprocess.Popen[bytes], timeout: float) -> bytes:
    """Wait up to `timeout` seconds for `process` to exit, and return all its output so far."""
    try:
        return process.communicate(timeout=timeout)[0]
    except subprocess.TimeoutExpired as expired:
        return expired.output or b""


def _stop_process(process: subprocess.Popen[bytes]) -> bytes:
    """Give Snakemake one SIGINT, unless the terminal has, and time to cancel its cluster jobs. Return its output."""
    with contextlib.suppress(KeyboardInterrupt):
        if b"Terminating processes" not in _poll_output(process, 0.3):
            process.send_signal(signal.SIGINT)
        _poll_output(process, 30 if b"SLURM" in _poll_output(process, 0.3) else 0.5)
    kill_descendants()
    return process.communicate()[0]


def _report_failure(analysis: AnalysisDirectory, returncode: int, output: str) -> int:
    """Print why the run failed, and return the exit status for it."""
    failures = analysis.read_failures()
    messages = [message for _, message in failures]
    if any(status == BAD_INPUT for status, _ in failures):
        print(*messages, sep="\n", file=sys.stderr)
        return BAD_INPUT
    free_bytes = min(shutil.disk_usage(path).free for path in (analysis.path / "results", tempfile.gettempdir()))
    if free_bytes < MIN_FREE_BYTES or "No space left on device" in "".join([output, *messages]):
        messages = [DISK_FULL_MESSAGE]
    elif returncode < 0:
        messages = ["Snakemake was killed. The same command will go on from here."]
    elif not messages:
        messages = [*output.splitlines()[-25:], f"The run failed. Its logs are in {analysis.path / '.snakemake/log'}"]
    print(*messages, sep="\n", file=sys.stderr)
    return FAILED

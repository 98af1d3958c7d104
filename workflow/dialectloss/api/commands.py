"""`dialectloss run` and `dialectloss plan`, from Python.

Each runs as a child process. The commands install signal handlers and kill their descendants when they stop, which
must not happen in a notebook's kernel.
"""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TextIO

import pandas as pd

from dialectloss.api.arguments import NoResultError, select_wave
from dialectloss.api.results import FinishedWave, open_results
from dialectloss.config import load_config
from dialectloss.core.errors import InputError, Problem
from dialectloss.core.exit_status import BAD_INPUT, FAILED_GATE, CannotRunError
from dialectloss.power.planner.advice import format_advice
from dialectloss.power.planner.plan import SurveyPlan

INTERRUPT_GRACE_SECONDS = 2


@dataclass(frozen=True, repr=False)
class Plan(SurveyPlan):
    """What `dialectloss plan` wrote. Its repr is the command's advice."""

    def __repr__(self) -> str:
        return "\n".join([*["Simulated data."] * self.summary["simulated"], *format_advice(self)])


def run(
    directory: str | Path, wave: str | None = None, cores: int | None = None, progress: bool = True
) -> FinishedWave:
    """Bring every wave of the analysis `directory` up to date, and return the results of `wave`, by default the last.

    A model that fails the convergence gate raises nothing: `summary["failed_models"]` lists it.

    Parameters
    ----------
    cores
        The number of cores to use, by default all.
    progress
        Whether to print the command's output.
    """
    wave = _select_wave_or_last(directory, wave)
    _run_command("run", directory, {"cores": cores}, progress)
    return open_results(directory, wave)


def plan(
    directory: str | Path,
    wave: str | None = None,
    *,
    effect: float | None = None,
    power: float | None = None,
    max_units: int | None = None,
    mcse: float | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> Plan:
    """Plan the next survey from the fitted `wave` of the analysis `directory`, by default the last.

    The keyword arguments are the options of `dialectloss plan`, and None is an option's default. With `progress`, the
    command's output is printed.
    """
    wave = _select_wave_or_last(directory, wave)
    options = {"effect": effect, "power": power, "max-units": max_units, "mcse": mcse, "seed": seed, "cores": cores}
    if message := _run_command("plan", directory, {"wave": wave, **options}, progress):
        raise NoResultError(message)
    output_directory = Path(directory, "plans", wave)
    surveys = pd.read_csv(output_directory / "surveys.csv")
    interviews = pd.read_csv(output_directory / "interviews.csv", converters={"unit": str})
    return Plan(json.loads((output_directory / "plan.json").read_bytes()), surveys, interviews)


def _select_wave_or_last(directory: str | Path, wave: str | None) -> str:
    waves = load_config(Path(directory)).wave_names
    return waves[-1] if wave is None else select_wave(waves, wave)


def _run_command(name: str, directory: str | Path, options: dict[str, Any], progress: bool) -> str | None:
    """Run the command `name` on `directory`, with those `options` that are not None.

    Return its error output if a model failed the convergence gate, and raise an error if it failed otherwise.
    """
    flags = [f"--{key}={value}" for key, value in options.items() if value is not None]
    command = [sys.executable, "-P", "-X", "utf8", "-m", "dialectloss", name, *flags, str(Path(directory).resolve())]
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with (
        subprocess.Popen(command, encoding="utf-8", errors="replace", **pipes) as process,
        ThreadPoolExecutor(2) as pool,
    ):
        # A notebook shows only what goes through sys.stdout and sys.stderr, so the pipes cannot be inherited.
        pool.submit(_forward_lines, process.stdout, sys.stdout if progress else None)
        error_output = pool.submit(_forward_lines, process.stderr, sys.stderr if progress else None)
        try:
            process.wait()
        finally:
            _interrupt_process(process)
    message = error_output.result().strip()
    if process.returncode == BAD_INPUT:
        problems = [line.removeprefix("- ") for line in message.splitlines() if line.startswith("- ")] or [message]
        raise InputError(Problem(None, None, None, problem, "") for problem in problems)
    if process.returncode not in (0, FAILED_GATE):
        raise CannotRunError(message or f"`dialectloss {name}` ended with status {process.returncode}.")
    return message if process.returncode == FAILED_GATE else None


def _forward_lines(source: IO[str] | None, target: TextIO | None) -> str:
    """Copy `source` to `target`, if there is one, as its lines arrive. Return all of it."""
    lines = []
    for line in source or ():
        lines.append(line)
        if target:
            print(line, end="", file=target, flush=True)
    return "".join(lines)


def _interrupt_process(process: subprocess.Popen[str]) -> None:
    """Stop `process` if it is running. It may have received the caller's SIGINT, and a second would cut its cleanup."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(INTERRUPT_GRACE_SECONDS)
    process.send_signal(signal.SIGINT)
    process.wait()

"""Measurement of a command's time and memory, and formatting of the results as Markdown."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
import yaml

from dialectloss.core.errors import CONFIG_FILE

DIALECTLOSS = (sys.executable, "-m", "dialectloss")
TABLE_HEADER = "| Measure | Ours | Beside | Its figure | Ratio | Target |\n|---|--:|---|--:|--:|---|"
MEMORY_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class BenchmarkContext:
    """The argument of each module's `run_benchmark`."""

    output_directory: Path  # empty, and used by this benchmark only
    peer_prefix: list[str]  # the command prefix that enters the peers' environment
    seed_count: int
    studies: list[Path]
    appendices: list[str]  # further tables, printed at the end


@dataclass(frozen=True)
class Comparison:
    """One row of the table: two costs, or two rates if `is_rate`. A ratio above 1 favours dialectloss."""

    measure: str
    value: float
    baseline_name: str
    baseline_value: float
    target_ratio: float | None = None
    is_rate: bool = False

    def __str__(self) -> str:
        ratio = self.value / self.baseline_value if self.is_rate else self.baseline_value / self.value
        target = ""
        if self.target_ratio:
            target = f"{self.target_ratio:.3g}: {'met' if ratio >= self.target_ratio else '**missed**'}"
        value, baseline_value, ratio_text = map(format_number, (self.value, self.baseline_value, ratio))
        return f"| {self.measure} | {value} | {self.baseline_name} | {baseline_value} | {ratio_text} | {target} |"


@dataclass(frozen=True)
class ResourceUsage:
    """The resources used by a process and its descendants."""

    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the summed proportional set size, which counts shared pages once


def format_number(value: float) -> str:
    return "" if pd.isna(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_markdown_table(table: pd.DataFrame, index_header: str) -> str:
    rows = ([str(name), *map(format_number, values)] for name, values in table.iterrows())
    lines = [[index_header, *table.columns], ["---", *["--:"] * table.shape[1]], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def measure_command(*command: object, **popen_options: Any) -> ResourceUsage:
    """Run `command` and measure it. Raise CalledProcessError if it fails."""
    start_time, finished, memory_samples = time.perf_counter(), threading.Event(), [0]
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **popen_options)

    def poll_memory(root: psutil.Process) -> None:
        while not finished.wait(MEMORY_POLL_SECONDS):
            with suppress(psutil.Error):
                processes = (root, *root.children(recursive=True))
                memory_samples.append(sum(member.memory_full_info().pss for member in processes))

    threading.Thread(target=poll_memory, args=(psutil.Process(process.pid),), daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    finished.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return ResourceUsage(time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime, max(memory_samples) / 1e6)


def update_config(directory: Path, **sections: Any) -> None:
    """Replace the top-level `sections` in the config of the analysis `directory`."""
    path = directory / CONFIG_FILE
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_bytes()) | sections), encoding="utf-8")

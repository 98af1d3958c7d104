"""The layout of results/, its format version, and the stages of a run."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

FORMAT_VERSION = 3  # of results and bundles
CONFIG_FORMAT = 1
COMPARISON_DIRECTORY = "comparison"  # the subdirectory of results/ for the comparison of waves


class Stage(StrEnum):
    """The stages of a run, in order."""

    PREPARE = "prepare"
    FIT = "fit"
    ROBUSTNESS = "robustness"
    REPORT = "report"

    def includes(self, other: Stage) -> bool:
        """Return whether a run up to this stage also runs `other`."""
        return list(Stage).index(self) >= list(Stage).index(other)


@dataclass(frozen=True)
class WavePaths:
    """Paths under `root`, which is results/<wave>/. Files in work/ are intermediate, and their format is private."""

    root: Path

    @property
    def input(self) -> Path:
        return self.root / "input"

    @property
    def checksums(self) -> Path:
        return self.input / "SHA256SUMS"

    @property
    def config(self) -> Path:
        return self.root / "config.yaml"

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def raw_directory(self) -> Path:
        """The wave's directory under data_raw/."""
        return self.root.parents[1] / "data_raw" / self.root.name

    @property
    def history(self) -> Path:
        return self.root / "history"

    @property
    def outdated(self) -> Path:
        return self.root / "outdated"

    @property
    def quarantine(self) -> Path:
        return self.root / "kept"

    @property
    def manifest(self) -> Path:
        return self.root / "written.json"

    @property
    def environment(self) -> Path:
        return self.root / "environment.yml"

    @property
    def study(self) -> Path:
        return self.work / "study.zip"

    @property
    def notices(self) -> Path:
        return self.work / "notices.json"

    @property
    def answer(self) -> Path:
        return self.work / "answer.txt"

    @property
    def figures(self) -> Path:
        return self.root / "figures"

    @property
    def paper(self) -> Path:
        return self.root / "paper"

    @property
    def adjacency_map(self) -> Path:
        return self.root / "neighbours.png"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def summary(self) -> Path:
        return self.root / "summary.json"

    def get_draws_path(self, model: str) -> Path:
        return self.root / "fits" / f"{model}.nc"

    def get_fit_path(self, model: str) -> Path:
        return self.work / "fits" / f"{model}.json"

    def get_check_path(self, name: str) -> Path:
        return self.work / "checks" / f"{name}.json"

    def get_progress_path(self, step: str) -> Path:
        return self.work / "running" / step

    def get_log_path(self, step: str) -> Path:
        return self.root / "logs" / f"{step}.log"

    def get_table_path(self, name: str) -> Path:
        return self.root / "tables" / f"{name}.csv"

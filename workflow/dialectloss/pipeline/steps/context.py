"""What a step is given."""

from dataclasses import dataclass
from functools import cached_property

from dialectloss.config import Config
from dialectloss.core.paths import WavePaths
from dialectloss.storage.wave import StoredWave


@dataclass(frozen=True)
class StepContext:
    """The step's results directory, its model or check (`subject`, else empty), and the threads that it may use."""

    paths: WavePaths
    subject: str
    threads: int

    @cached_property
    def stored(self) -> StoredWave:
        return StoredWave(self.paths)

    @property
    def config(self) -> Config:
        """The config as it was resolved when the run started."""
        return self.stored.config

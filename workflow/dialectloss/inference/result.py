"""The stored outcome of a model's main fit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

type Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class FitResult:
    """The outcome of a model's main fit.

    Attributes
    ----------
    status
        `pass`, `fail` or `skipped`.
    reason
        For a skipped model, a key of `core.applicability.SKIP_REASONS`.
    tables
        The model's rows of each result table.
    adaptation
        The sampler's `AdaptationState` in its stored form.
    draws
        Builds or loads the draws on demand.
    """

    status: str
    reason: str = ""
    tables: Tables = field(default_factory=dict)
    adaptation: dict[str, Any] | None = None
    draws: Callable[[], xr.DataTree] | None = None

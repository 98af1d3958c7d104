"""Posterior draws of a design's parameters, indexed by name."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dialectloss.model.design import Design


@dataclass(frozen=True)
class Posterior:
    """Draws of every parameter of `design`.

    `values` has shape (chain, draw, parameter). Its last axis holds `design.parameter_names`, then the effects of each
    group term.
    """

    design: Design
    values: np.ndarray

    @cached_property
    def columns(self) -> dict[str, int | slice]:
        """The index in `values` of each scalar parameter, and the slice of each `effect_<group>`."""
        columns: dict[str, int | slice] = {name: index for index, name in enumerate(self.design.parameter_names)}
        start = len(columns)
        for group_name, levels in self.design.levels.items():
            columns[f"effect_{group_name}"] = slice(start, start + len(levels))
            start += len(levels)
        return columns

    def __getitem__(self, name: str) -> np.ndarray:
        """Return a view of a scalar parameter as (chain, draw), or of `effect_<group>` as (chain, draw, level)."""
        return self.values[:, :, self.columns[name]]

    @property
    def draw_count(self) -> int:
        """The number of draws over all chains."""
        return self.values.shape[0] * self.values.shape[1]

    @property
    def flat_values(self) -> np.ndarray:
        """`values` with the chains concatenated, of shape (draw, parameter)."""
        return self.values.reshape(-1, self.values.shape[2])

    @cached_property
    def median(self) -> Posterior:
        """A single draw with each parameter at its marginal median."""
        return Posterior(self.design, np.median(self.values, axis=(0, 1), keepdims=True))

    def thin(self, max_draws: int) -> Posterior:
        """Keep evenly spaced draws of each chain: `max_draws` in total at most, up to rounding in each chain."""
        return Posterior(self.design, self.values[:, :: math.ceil(self.draw_count / max_draws)])

    def stack_chains(self, name: str) -> np.ndarray:
        """Return the draws of `name` with the chains concatenated, of shape (draw, 1) or (draw, level)."""
        return self[name].reshape(self.draw_count, -1)

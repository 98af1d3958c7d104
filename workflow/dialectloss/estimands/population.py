"""Regression standardization: the survey's mix of people, over which a model's rates are averaged."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dialectloss.estimands.prediction_grid import LinearMap
from dialectloss.estimands.quadrature import QuadratureRule, compress_rule
from dialectloss.inference.posterior import Posterior
from dialectloss.model.design import Design


class Deviations(NamedTuple):
    """The linear predictor of each profile of a Mix minus that of its centre, and the profiles' shares."""

    predictor: LinearMap
    shares: np.ndarray

    def build_rule(self, posterior: Posterior) -> QuadratureRule:
        """Return the distribution of the deviations in each draw of `posterior`."""
        nodes = posterior.flat_values @ self.predictor[0].T + self.predictor[1]
        return compress_rule(QuadratureRule(nodes, np.broadcast_to(self.shares, nodes.shape)))


@dataclass(frozen=True, eq=False)
class Mix:
    """The distinct combinations of some inputs, as the rows of `profiles`, and the share of people with each."""

    profiles: pd.DataFrame
    shares: np.ndarray

    @property
    def centre(self) -> dict[str, Any]:
        """The mean of each numeric input, and the label of the most frequent profile for any other."""
        return {
            str(name): values @ self.shares if pd.api.types.is_numeric_dtype(values) else values[self.shares.argmax()]
            for name, values in self.profiles.items()
        }

    def build_deviations(self, row: pd.DataFrame, build_predictor: Callable[[pd.DataFrame], LinearMap]) -> Deviations:
        """Apply `build_predictor` to one `row` at the centre, and to copies of it with each profile."""
        centred = row.iloc[np.zeros(len(self.shares), int)].reset_index(drop=True)
        matrix, offset = build_predictor(centred.assign(**self.profiles))
        centre_matrix, centre_offset = build_predictor(centred)
        return Deviations((matrix - centre_matrix, offset - centre_offset), self.shares)


def get_row_sizes(rows: pd.DataFrame) -> pd.Series:
    """Return the number of people in each of `rows`: the `group_size` of a group's totals, and otherwise 1."""
    return rows["group_size"] if "group_size" in rows else pd.Series(1, rows.index)


def tabulate_mix(rows: pd.DataFrame, inputs: list[str]) -> Mix:
    """Return the mix of the columns `inputs` among the people of `rows`. With no inputs it has one profile."""
    if not inputs:
        return Mix(pd.DataFrame(index=[0]), np.ones(1))
    counts = get_row_sizes(rows).groupby([rows[name] for name in inputs], observed=True).sum()
    return Mix(counts.index.to_frame(index=False), counts.to_numpy() / counts.sum())


def list_personal_inputs(design: Design, excluded: Collection[str]) -> list[str]:
    """Return the inputs of `design`, other than `excluded`, that differ between the people of some unit."""
    by_unit = design.cells.groupby("unit")
    names = (name for name in design.design_info.inputs if name not in (*excluded, "unit"))
    return [name for name in names if by_unit[name].nunique().max() > 1]

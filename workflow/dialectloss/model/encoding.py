"""Turn a formula's terms into the columns of a design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from dialectloss.config.formula import FormulaError, Term, Variable
from dialectloss.data.study import Standardization
from dialectloss.model.contrasts import ColumnBlock, choose_contrasts
from dialectloss.model.encoders import Encoder, FactorEncoder, fit_encoder


@dataclass(frozen=True, eq=False)
class DesignInfo:
    """The state needed to build a design's columns for any rows.

    Attributes
    ----------
    terms
        The fitted terms, with column sets expanded.
    encoders
        The fitted encoder of each variable.
    standardization
        The raw mean and sd of each input that is a z-score.
    """

    terms: Sequence[Term] = ()
    encoders: Mapping[Variable, Encoder] = field(default_factory=dict)
    standardization: Standardization = field(default_factory=dict)

    @property
    def inputs(self) -> list[str]:
        """The columns from which the design's columns are built."""
        return list(dict.fromkeys(column for term in self.terms for column in term.columns))

    @cached_property
    def column_blocks(self) -> dict[Term, list[ColumnBlock]]:
        """The coding of each term that is not an offset."""
        return {term: choose_contrasts(term, self.terms, self.encoders) for term in self.terms if term.kind != "offset"}

    def count_columns(self, term: Term) -> int:
        """Return the number of columns of `term` without listing them."""
        if term.kind == "offset":
            return 1
        blocks = self.column_blocks[term]
        return sum(prod(len(self.encoders[v].column_names) - start for v, start in block) for block in blocks)

    def get_column_names(self, term: Term) -> list[str]:
        """Return the names of the columns of `term`. A group intercept has one column, named ""."""
        if term.kind == "offset":
            return [str(term)]
        return [
            ":".join(names)
            for block in self.column_blocks[term]
            for names in product(*(self.encoders[variable].column_names[start:] for variable, start in block))
        ]

    def compute_columns(self, frame: pd.DataFrame) -> list[tuple[str, np.ndarray | pd.Series]]:
        """Return the name and values of each term's columns, and of each crossed grouping factor, for `frame`."""
        encoded = {variable: encoder.transform(frame) for variable, encoder in self.encoders.items()}
        columns: list[tuple[str, np.ndarray | pd.Series]] = []
        for term in self.terms:
            if term.kind == "offset":
                columns.append((str(term), self._compute_offset(term.variables[0], frame)))
            elif term.variables:
                values = (
                    np.prod(parts, axis=0)
                    for block in self.column_blocks[term]
                    for parts in product(*(encoded[variable][start:] for variable, start in block))
                )
                columns += zip(self.get_column_names(term), values, strict=True)
            if len(term.factors) > 1:
                first, *others = (frame[factor].astype(str) for factor in term.factors)
                columns.append((":".join(term.factors), first.str.cat(others, sep=":")))
        return columns

    def transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `frame` with the design's columns added, or recomputed from its `inputs`."""
        # An input that is itself a design column keeps its dtype: `young` stays an integer.
        inputs = self.inputs
        columns = {name: values for name, values in self.compute_columns(frame) if name not in inputs}
        remaining = frame.drop(columns=list(columns), errors="ignore")
        return pd.concat([remaining, pd.DataFrame(columns, frame.index)], axis=1)

    def _compute_offset(self, variable: Variable, frame: pd.DataFrame) -> np.ndarray:
        """An offset is on the raw scale unless the formula calls `scale`."""
        encoder = self.encoders[variable]
        if variable.function == "scale":
            return encoder.transform(frame)[0]
        raw = encoder.unstandardize(frame[variable.column].to_numpy(float))
        return np.log(raw) if variable.function == "log" else raw


def fit_encoders(
    terms: Sequence[Term], frame: pd.DataFrame, standardization: Standardization, known: Mapping[Variable, Encoder]
) -> DesignInfo:
    """Fit an encoder for each variable of `terms`.

    Parameters
    ----------
    terms
        Terms whose column sets have been expanded.
    frame
        The fitted rows, with `unit` and every column of `terms`.
    standardization
        The raw mean and sd of each column of `frame` that is a z-score.
    known
        Encoders of a reference design, which are reused and not fitted again.

    Raises
    ------
    FormulaError
        If a variable cannot be computed from its column.
    """
    encoders = {
        variable: known.get(variable) or fit_encoder(variable, frame, standardization.get(variable.column, (0, 1)))
        for variable in dict.fromkeys(variable for term in terms for variable in term.variables)
    }
    for encoder in encoders.values():
        encoder.validate_domain(frame)
    for term in terms:
        if term.kind == "offset" and isinstance(encoders[term.variables[0]], FactorEncoder):
            raise FormulaError(term, "needs numbers, but its column holds labels.")
    return DesignInfo(terms, encoders, standardization)

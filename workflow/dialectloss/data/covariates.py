"""Encoding of users' covariates as numeric columns."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from dialectloss.data.names import assign_term_names
from dialectloss.data.study import Standardization
from dialectloss.data.unit_statistics import compute_mean_and_sd


def encode_covariates(
    raw: pd.DataFrame, is_fitted: np.ndarray, taken: Collection[str] = ()
) -> tuple[pd.DataFrame, Standardization, dict[str, str]]:
    """Encode numeric columns as z-scores, and factors as dummy variables with the first level as reference.

    Parameters
    ----------
    raw
        Columns of floats or labels, under their names in the file.
    is_fitted
        Shape (rows,): the rows from which means, standard deviations and levels are computed. A row with a level that
        none of them has gets NaN.
    taken
        Names that the encoded columns must not have, in addition to the derived names.

    Returns
    -------
    tuple
        The encoded columns under their term names, the standardization of the numeric ones, and the reference level
        of each factor.
    """
    levels = {
        str(column): pd.Index(sorted(values[is_fitted].dropna().unique()))
        for column, values in raw.items()
        if not pd.api.types.is_float_dtype(values)
    }
    endings = {column: [f"[{level}]" for level in levels[column][1:]] if column in levels else [""] for column in raw}
    frames, standardization, reference_levels = [raw[[]]], {}, {}
    for column, name in assign_term_names(endings, taken).items():
        if column in levels:
            codes = levels[column].get_indexer(raw[column])
            dummies = (codes[:, None] == np.arange(1, len(levels[column]))).astype(float)
            dummies[codes < 0] = np.nan
            reference_levels[name] = next(iter(levels[column]), "")
            frames.append(pd.DataFrame(dummies, raw.index, [name + ending for ending in endings[column]], copy=False))
        else:
            mean, sd = standardization[name] = compute_mean_and_sd(raw[column].to_numpy()[is_fitted])
            frames.append(((raw[column] - mean) / sd).to_frame(name))
    return pd.concat(frames, axis=1), standardization, reference_levels

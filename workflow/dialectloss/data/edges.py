"""The neighbour graph as a table of edges."""

import numpy as np
import pandas as pd


def build_edge_table(pairs: np.ndarray, ids: pd.Index) -> pd.DataFrame:
    """Convert `pairs` of indices into the sorted `ids` to a sorted table of distinct edges, without self-loops."""
    pairs = np.unique(np.sort(pairs.reshape(-1, 2), axis=1), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    return pd.DataFrame({"unit_a": ids[pairs[:, 0]], "unit_b": ids[pairs[:, 1]]})


def get_edge_indices(edges: pd.DataFrame, ids: pd.Index) -> np.ndarray:
    """Return `edges` as indices into `ids`, with shape (edges, 2)."""
    return np.column_stack([ids.get_indexer(edges["unit_a"]), ids.get_indexer(edges["unit_b"])])

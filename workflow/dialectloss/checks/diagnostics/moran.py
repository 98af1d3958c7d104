"""Moran's I test of spatial autocorrelation in each model's unit residuals."""

import numpy as np
import pandas as pd

from dialectloss.checks.context import CheckContext
from dialectloss.core.applicability import NotApplicableError
from dialectloss.core.seeds import create_rng
from dialectloss.estimands.marginal_effects import compute_unit_residuals
from dialectloss.inference.result import Tables

MIN_CONNECTED_UNITS = 4
DRAW_COUNT = 1000


def run(context: CheckContext) -> Tables:
    if (edges := context.study.edges) is None:
        raise NotApplicableError("no_map")
    rows, residual_tables = [], []
    for model in context.get_passed_models():
        residuals = compute_unit_residuals(context.load_posterior(model).thin(DRAW_COUNT))
        table = residuals.reset_index()
        table.insert(0, "model", model.name)
        residual_tables.append(table)
        pairs = edges[edges.isin(list(table["unit"])).all(axis=1)]
        directed_pairs = pd.concat([pairs.set_index("unit_a")["unit_b"], pairs.set_index("unit_b")["unit_a"]])
        neighbours = directed_pairs.groupby(level=0).agg(list)
        if len(neighbours) >= MIN_CONNECTED_UNITS:
            seed = int(create_rng(context.inference.seed, f"moran {model.name}").integers(2**32))
            rows.append({"model": model.name, **_compute_morans_i(residuals["residual"], neighbours, seed)})
    if not rows:
        raise NotApplicableError("few_neighbours")
    return {"moran": pd.DataFrame(rows), "residuals": pd.concat(residual_tables)}


def _compute_morans_i(residuals: pd.Series, neighbours: pd.Series, seed: int) -> dict[str, float]:
    """Test `residuals` by permutation, with row-standardized weights from each unit's list of `neighbours`."""
    # These imports take over a second, which a survey with no map does not have to spend.
    from esda import Moran
    from libpysal.weights import W

    weights = W(neighbours.to_dict(), id_order=list(neighbours.index), silence_warnings=True)
    np.random.seed(seed)  # esda uses NumPy's global random state
    moran = Moran(residuals[neighbours.index].to_numpy(), weights)
    return {
        "morans_i": moran.I,
        "expected": moran.EI,
        "z": moran.z_rand,
        "p_two_sided": min(2 * moran.p_sim, 1),
        "units": len(neighbours),
    }

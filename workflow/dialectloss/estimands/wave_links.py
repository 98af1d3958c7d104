"""The link between the exposure and loss over all waves, and its change between two."""

import numpy as np
import pandas as pd
from scipy.special import expit

from dialectloss.estimands.real_time import MAX_DRAWS, compute_unit_weights, list_cells, predict_logits
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import summarize_draws, summarize_points
from dialectloss.model.stacked.build import StackedDesign
from dialectloss.model.stacked.link_rows import OLD_BAND, YOUNG_BAND


def build_link_tables(stacked: StackedDesign, posterior: Posterior, rng: np.random.Generator) -> Tables:
    """Summarize the focal term, and the same in points of loss: the mean over waves, or the later less the earlier."""
    model, cells, thinned = posterior.design.model, list_cells(posterior), posterior.thin(MAX_DRAWS)
    points = [
        _compute_loss(thinned, wave, 0.5) - _compute_loss(thinned, wave, -0.5)
        for _, wave in cells.groupby("period")
        if {OLD_BAND, YOUNG_BAND} <= set(wave["band"])
    ]
    effect = points[1] - points[0] if "time" in model.response_spec.change_columns else np.mean(points, axis=0)
    row = summarize_draws(posterior[model.focal_term]) | summarize_points(effect) | {"units": cells["unit"].nunique()}
    return {"wave_links": pd.DataFrame([row])}


def _compute_loss(posterior: Posterior, cells: pd.DataFrame, exposure: float) -> np.ndarray:
    """Return the draws of the usage loss in points if all `cells` had `exposure`, which moves both generations."""
    rates = []
    for young, band in ((-0.5, OLD_BAND), (0.5, YOUNG_BAND)):
        group = cells[cells["band"] == band].assign(young=young, exposure=exposure)
        rates.append(expit(predict_logits(posterior, group)) @ compute_unit_weights(group))
    return 100 * (1 - rates[1] / rates[0])

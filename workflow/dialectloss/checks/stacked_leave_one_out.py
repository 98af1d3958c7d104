"""Leave each unit out of a link model of the stacked waves."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dialectloss.config.analysis import InferenceSettings
from dialectloss.inference.fit import Fit, NutsFit, refit_design
from dialectloss.inference.laplace.approximation import (
    MIN_APPROXIMATION_UNITS,
    QUANTILE_PROBABILITIES,
    LaplaceApproximation,
)
from dialectloss.inference.laplace.case_deletion import compute_case_deletion
from dialectloss.inference.stan.sampler import SamplingJob
from dialectloss.inference.summaries import summarize_columns

MAX_NUTS_REFITS = MIN_APPROXIMATION_UNITS


def leave_each_unit_out(job: SamplingJob, fit: Fit, settings: InferenceSettings) -> pd.DataFrame:
    """Return the focal term of the passed `fit` of `job` without each unit, in all waves at once.

    Case deletion shifts the quantiles of `fit`. Where it is unreliable, the most influential units are refitted by
    NUTS, unless `settings.refit_method` forbids that.
    """
    design, laplace = job.design, LaplaceApproximation(job.design).posterior
    assert fit.posterior
    deletion = compute_case_deletion(laplace, design.cells["unit"])
    quantiles = np.quantile(fit.posterior[design.model.focal_term], QUANTILE_PROBABILITIES)
    table = summarize_columns((deletion.shifts + quantiles).T).assign(status="pass", method="approximation")

    has_few_units = len(table) < MIN_APPROXIMATION_UNITS
    needs_nuts = ~deletion.is_reliable | has_few_units | (not laplace.converged) | (settings.refit_method == "nuts")
    influence = deletion.shifts.mean(axis=1).abs()[needs_nuts & (settings.refit_method != "approximation")]
    adaptation = fit.run.adaptation if isinstance(fit, NutsFit) else None
    rows = table.to_dict("index")
    for unit in influence.index if settings.refit_method == "nuts" else influence.nlargest(MAX_NUTS_REFITS).index:
        reduced = design.replace_rows(design.frame[design.frame["unit"] != unit])
        refit = refit_design(replace(job, design=reduced, name=f"{job.name} without {unit}"), settings, adaptation)
        rows[unit] = {**refit.slope_summary, "status": refit.status, "method": refit.method}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("unit").reset_index()

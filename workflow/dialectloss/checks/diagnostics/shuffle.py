"""The bias of the base model's slope from unequal sample sizes, by permuting respondents among units."""

from functools import partial

import numpy as np
import pandas as pd

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec
from dialectloss.config.models import ModelSpec
from dialectloss.config.robustness import ShuffleSettings
from dialectloss.core.applicability import NotApplicableError
from dialectloss.core.seeds import create_rng
from dialectloss.data.transforms import permute_respondents
from dialectloss.inference.fit import estimate_replicate_slope
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import summarize_draws


def run(context: CheckContext[ShuffleSettings]) -> Tables:
    if context.study.respondents is None:
        raise NotApplicableError("no_respondents")
    (base,) = context.get_passed_models()
    replicates = range(1, context.settings.replicates + 1)
    slopes = pd.DataFrame(context.map_parallel(partial(_fit_permutation, context, base), replicates))
    slopes = slopes.assign(replicate=replicates).reindex(columns=["replicate", "mean", "sd", "method"])
    fitted, observed_draws = slopes.dropna(), context.load_posterior(base)[base.focal_term]
    # A permutation also removes the real variation between units, so only z scores are comparable.
    z_scores, observed_z = fitted["mean"] / fitted["sd"], observed_draws.mean() / observed_draws.std(ddof=1)
    summary = {
        "model": base.name,
        "bias": fitted["mean"].mean(),
        "mcse": fitted["mean"].sem(),
        "replicates": len(slopes),
        "failed": len(slopes) - len(fitted),
        "observed_z": observed_z,
        "shuffled_z_mean": z_scores.mean(),
        "shuffled_z_sd": z_scores.std(),
        "share_as_extreme": (np.abs(z_scores) >= abs(observed_z)).mean(),
    }
    return {"shuffle": pd.DataFrame([summary]), "shuffle_slopes": slopes}


def _fit_permutation(context: CheckContext, model: ModelSpec, replicate: int) -> dict[str, object]:
    """Return the slope of `model` in the permutation `replicate`. It has no `mean` if it could not be fitted."""
    settings = context.inference
    study = partial(permute_respondents, context.study, create_rng(settings.seed, f"shuffle {replicate}"))
    try:
        design = RefitSpec(model, str(replicate), study).build_design(settings.priors)
    except NotApplicableError:
        return {}
    if settings.refit_method != "nuts" and design.family.supports_laplace:
        approximation = LaplaceApproximation(design).posterior
        if not approximation.fallback_reason:
            return {**summarize_draws(approximation.slope_quantiles), "method": "approximation"}
    # Permuted losses are far less dispersed than the observed ones, so the main fit's adaptation is not reused.
    return {**estimate_replicate_slope(context.create_job(design, replicate), settings, None), "method": "nuts"}

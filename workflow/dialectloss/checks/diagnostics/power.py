"""The power of the lead model, and of count if base leads, in this survey's design, by simulation."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec
from dialectloss.checks.sensitivity.adjusted import build_adjusted_spec
from dialectloss.checks.sensitivity.normal_scores import build_normal_scores_spec
from dialectloss.config.models import ModelSpec
from dialectloss.config.robustness import PowerSettings
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.merging import merge_small_units
from dialectloss.estimands.marginal_effects import convert_slopes_to_points
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.model.design import Design
from dialectloss.model.families.beta_binomial import BetaBinomial
from dialectloss.power.estimator import estimate_power
from dialectloss.power.simulation import ReplicateSimulator
from dialectloss.power.supported import estimate_supported_share

UNDERDISPERSION_LEVEL = 0.01


def run(context: CheckContext[PowerSettings]) -> Tables:
    tables: Tables = {}
    parts = []
    for model in context.get_passed_models():
        medians = context.load_posterior(model).median
        parts.append(_tabulate_power(context, medians))
        tables |= _tabulate_dispersion(medians.design)
    return {"power": pd.concat(parts, ignore_index=True)} | tables


def _tabulate_power(context: CheckContext[PowerSettings], medians: Posterior) -> pd.DataFrame:
    """Simulate from the posterior `medians` of one model. From draws of the sds, replicates would be less precise."""
    model, settings = medians.design.model, context.settings
    design, adaptation = medians.design, context.get_adaptation_state(model)
    simulator = ReplicateSimulator(medians, design, context.inference, "power", context.map_parallel, adaptation)
    # `effects` has the count model's sign, where more loss is negative. Adding 0.0 turns -0.0 into 0.0.
    slopes = list(dict.fromkeys(-model.loss_sign * effect + 0.0 for effect in settings.effects))
    estimate = estimate_power(simulator, slopes, settings.mcse, settings.replicates)

    detectable_effect = estimate.estimate_detectable_effect(design.priors.coefficients.width)
    all_slopes = np.array([*slopes, model.loss_sign * detectable_effect])
    *points, detectable_points = convert_slopes_to_points(medians, all_slopes)
    table = pd.DataFrame([{"model": model.name, **estimate.summarize_effect(slope)} for slope in slopes])
    shares = [np.nan] * len(slopes)  # only the lead has a verdict, and only the approximation can replay its refits
    if model.name == context.inputs.fitted_models[0] and design.family.supports_laplace:
        refits, replayed = _build_refit_approximations(context, design), context.inputs.other_settings
        deletions = {"deletes_units": "leave_one_out" in replayed, "deletes_pair": "influential_pair" in replayed}
        shares = [
            estimate_supported_share(simulator, slope, estimate.compute_margins(slope), refits, **deletions)
            for slope in slopes
        ]
    return table.assign(
        points=points,
        supported=table["power"] * shares,
        detectable_points=detectable_points,
        detectable_effect=detectable_effect,
    )


def _iter_replayed_specs(context: CheckContext, lead: ModelSpec) -> Iterator[RefitSpec]:
    """Yield the refits of the replayed checks and models. The inputs hold only those that count toward the verdict."""
    study, settings = context.study, context.inputs.other_settings
    if "normal_scores" in settings:
        yield build_normal_scores_spec(study, lead)
    if "adjusted" in settings:
        with suppress(NotApplicableError):
            yield build_adjusted_spec(study, lead)
    if "merged" in settings:
        yield RefitSpec(lead, "", partial(merge_small_units, study, settings["merged"].min_old))
    for model in context.inputs.models.values():
        if model.name not in context.inputs.fitted_models:
            yield RefitSpec(model, "", study)


def _build_refit_approximations(context: CheckContext, lead_design: Design) -> list[LaplaceApproximation]:
    """Prepare the replayed refits that have the rows of `lead_design`, and so accept its simulated responses."""
    approximations, column = [], lead_design.response_column
    for spec in _iter_replayed_specs(context, lead_design.model):
        with suppress(NotApplicableError):
            design = spec.build_design(context.inference.priors, lead_design)
            if design.frame[column].equals(lead_design.frame[column]):
                approximations.append(LaplaceApproximation(design))
    return approximations


def _tabulate_dispersion(design: Design) -> Tables:
    """Tabulate Pearson's dispersion within cells. A beta-binomial cannot simulate a value below 1."""
    if not isinstance(design.family, BetaBinomial):
        return {}
    cell_index, used, asked = design.cell_index, design.frame["used"], design.frame["asked"]
    rate = (np.bincount(cell_index, used) / np.bincount(cell_index, asked))[cell_index]
    is_interior = (rate > 0) & (rate < 1)
    if (df := int(is_interior.sum()) - len(np.unique(cell_index[is_interior]))) < 1:
        return {}
    statistic = ((used - asked * rate)[is_interior] ** 2 / (asked * rate * (1 - rate))[is_interior]).sum()
    is_underdispersed = bool(stats.chi2.cdf(statistic, df) < UNDERDISPERSION_LEVEL)
    return {
        "dispersion": pd.DataFrame([{"dispersion": statistic / df, "df": df, "under_dispersed": is_underdispersed}])
    }

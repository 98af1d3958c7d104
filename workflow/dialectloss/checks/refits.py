"""Refit a model to changed data or assumptions, by NUTS through the gate or by the Laplace approximation.

Under `refit_method: auto` the approximation is used where it is reliable and NUTS is expensive, unless its error could
change the verdict.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from dialectloss.checks.context import CheckContext
from dialectloss.checks.registry import CHECKS
from dialectloss.config.models import ModelSpec
from dialectloss.config.priors import Priors
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.study import Study
from dialectloss.estimands.approximate_effects import approximate_deletion_refits
from dialectloss.estimands.fit_tables import build_attempt_rows
from dialectloss.estimands.slope import summarize_fit_slope
from dialectloss.inference.criteria import compute_refit_margin, compute_retained_slope_margin
from dialectloss.inference.fit import Fit, refit_design
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.laplace.fit import approximate_design
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import Estimate, summarize_draws
from dialectloss.model.build import build_design
from dialectloss.model.design import Design

SMALL_SURVEY_UNIT_COUNT = 60
BOUND_ERROR_TOLERANCE = 0.3  # the largest expected error of an approximate interval bound, in posterior sds

type Row = dict[str, Any]


@dataclass(frozen=True)
class RefitSpec:
    """The specification of one refit.

    Attributes
    ----------
    model
        The model to fit.
    label
        The value of the `case` column. It also enters the refit's seed.
    study
        The data, or a function that builds it on demand and returns None if too few units remain.
    columns
        Further constant columns of the refit's row.
    priors
        Priors that replace those of the config.
    summarize
        Computes further columns from the refit's draws.
    use_nuts
        True to require NUTS, False to try the approximation first, None to decide by the cost of NUTS.
    """

    model: ModelSpec
    label: str
    study: Study | Callable[[], Study | None]
    columns: Row = field(default_factory=dict)
    priors: Priors | None = None
    summarize: Callable[[Posterior], Row] | None = None
    use_nuts: bool | None = None

    def build_design(self, default_priors: Priors, reference_design: Design | None = None) -> Design:
        """Build the refit's design, with the standardization, levels and knots of `reference_design`."""
        if (study := self.study() if callable(self.study) else self.study) is None:
            raise NotApplicableError("too_few_units")
        return build_design(study, self.model, self.priors or default_priors, reference_design)


def run_refits(context: CheckContext, specs: Sequence[RefitSpec], needs_slope: bool = True) -> Tables:
    """Run the refits `specs` in parallel.

    Parameters
    ----------
    needs_slope
        False if the check reads no slope from the refits, so that an approximation that misplaces the slope's
        interval is still acceptable.

    Returns
    -------
    A table named after the check, with one row for each spec, and `attempts`, with one row for each NUTS run.
    """
    fitted_names = {spec.model.name for spec in specs} & set(context.fits)
    main_designs = {name: context.build_design(context.inputs.models[name]) for name in fitted_names}
    nuts_only_names = {
        name for name, design in main_designs.items() if needs_slope and _disagrees_with_main_fit(context, design)
    }

    def run_refit(spec: RefitSpec) -> tuple[Row, list[Row]]:
        keys = {"model": spec.model.name, "case": spec.label}
        row = {**keys, **spec.columns, "term": spec.model.focal_term}
        try:
            design = spec.build_design(context.inference.priors, main_designs.get(spec.model.name))
        except NotApplicableError as error:
            return row | {"status": "skipped", "reason": str(error)}, []
        row |= {"term": design.model.focal_term, "fitted_units": design.frame["unit"].nunique()}
        if context.record_design:
            context.record_design(spec.label, design)
            return row | {"status": "skipped"}, []
        if spec.model.name not in nuts_only_names and (estimate := _try_approximation(context, spec, design)):
            return row | estimate, []
        job = context.create_job(design, spec.label)
        fit = refit_design(job, context.inference, context.get_adaptation_state(spec.model))
        row |= _summarize_refit(spec, fit)
        return row, [keys | attempt for attempt in build_attempt_rows(fit)]

    results = context.map_parallel(run_refit, specs)
    return {
        context.name: pd.DataFrame([row for row, _ in results]),
        "attempts": pd.DataFrame([attempt for _, attempts in results for attempt in attempts]),
    }


def _disagrees_with_main_fit(context: CheckContext, design: Design) -> bool:
    """Return whether the approximation to a beta model's main `design` misses a bound of its NUTS interval.

    A beta likelihood can be far from Gaussian without triggering any of the approximation's own diagnostics.
    """
    model = design.model
    if context.inference.refit_method != "auto" or context.fits[model.name].status != "pass":
        return False
    if model.program != "beta" or not design.family.supports_laplace:
        return False
    approximate = summarize_draws(LaplaceApproximation(design).posterior.slope_quantiles)
    sampled = context.get_slope(model)
    error = max(abs(approximate[bound] - sampled[bound]) for bound in ("lower", "upper"))
    return error > BOUND_ERROR_TOLERANCE * sampled["sd"]


def _try_approximation(context: CheckContext, spec: RefitSpec, design: Design) -> Row | None:
    """Return the refit's estimate columns by the Laplace approximation, or None if it needs NUTS."""
    method, is_counted = context.inference.refit_method, context.counts_toward_verdict(spec.model)
    is_small_survey = len(context.study.units) <= SMALL_SURVEY_UNIT_COUNT
    prefers_nuts = spec.use_nuts is None and is_small_survey and (is_cheap_to_sample(design) or is_counted)
    if spec.use_nuts or method == "nuts" or (method == "auto" and prefers_nuts) or not design.family.supports_laplace:
        return None
    fit = approximate_design(context.create_job(design, spec.label))
    if not fit.passed or (method == "auto" and is_counted and can_change_verdict(context, summarize_fit_slope(fit))):
        return None
    return _summarize_refit(spec, fit)


def _summarize_refit(spec: RefitSpec, fit: Fit) -> Row:
    extra_columns = spec.summarize(fit.posterior) if spec.summarize and fit.posterior else {}
    return {**summarize_fit_slope(fit), "status": fit.status, "method": fit.method, **extra_columns}


def compute_deletion_rows(context: CheckContext, posterior: Posterior, factor: str) -> pd.DataFrame:
    """Approximate the main fit `posterior` without each level of `factor` by case deletion.

    Returns
    -------
    Rows for a table of refits, indexed by level, with the further columns of `approximate_deletion_refits`.
    """
    design = posterior.design
    rows = approximate_deletion_refits(context.approximate_posterior(design.model), factor, posterior)
    units = design.cells["unit"]
    remaining_count = units.nunique() - units.groupby(design.cells[factor]).nunique()
    return rows.assign(
        model=design.model.name,
        case=rows.index,
        term=design.model.focal_term,
        fitted_units=remaining_count,
        status="pass",
        method="approximation",
    )


def is_cheap_to_sample(design: Design) -> bool:
    """Return whether NUTS refits `design` in a fraction of a second when the survey is small."""
    return design.model.program == "beta" and design.icar is None


def can_change_verdict(context: CheckContext, slope: Estimate | pd.Series) -> bool:
    """Return whether an approximation error in `slope`, the estimate of a counted refit, could change the verdict."""
    if (lead := context.lead_slope) is None:
        return False
    bound = context.negligible_bound
    is_near_bound = abs(abs(slope["points"]) - bound) < BOUND_ERROR_TOLERANCE * slope["points_sd"]
    if lead["points_bound"] <= bound and is_near_bound:
        return True
    return context.is_lead_clear and abs(compute_holding_margin(context, slope)) < BOUND_ERROR_TOLERANCE


def compute_holding_margin(context: CheckContext, slope: Estimate | pd.Series) -> float:
    """Return by how many sds `slope` meets the criterion of the check. It is negative if it fails that criterion."""
    if CHECKS[context.name].criterion == "interval":
        return compute_refit_margin(slope)
    assert context.lead_slope is not None
    return float(compute_retained_slope_margin(slope["mean"], context.lead_slope["mean"]) / slope["sd"])

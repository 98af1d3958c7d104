"""Refit the lead model with the unit covariates as further predictors of the change between generations."""

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.config.models import ModelSpec
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.study import Study
from dialectloss.inference.result import Tables


def run(context: CheckContext) -> Tables:
    if not len(context.study.covariates.columns):
        raise NotApplicableError("no_covariates")
    (lead,) = context.get_passed_models()
    return run_refits(context, [build_adjusted_spec(context.study, lead)])


def build_adjusted_spec(study: Study, lead: ModelSpec) -> RefitSpec:
    """Specify the refit of `lead`. For a model of the loss it would duplicate the covariate model, and is skipped."""
    if not lead.response_spec.compares_generations:
        raise NotApplicableError("not_the_lead")
    return RefitSpec(lead.adjust_for("covariates"), "", study)

"""Refit the lead model on the normal scores of the exposure's ranks, which removes the leverage of extreme units."""

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.config.models import ModelSpec
from dialectloss.data.study import Study
from dialectloss.inference.result import Tables


def run(context: CheckContext) -> Tables:
    (lead,) = context.get_passed_models()
    return run_refits(context, [build_normal_scores_spec(context.study, lead)])


def build_normal_scores_spec(study: Study, lead: ModelSpec) -> RefitSpec:
    return RefitSpec(lead.transform_exposure("normal_scores(exposure)"), "", study)

"""Refit the base model with the old generation's rate of use as a covariate."""

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.core.applicability import NotApplicableError
from dialectloss.inference.result import Tables


def run(context: CheckContext) -> Tables:
    if context.study.units["old_rate"].isna().all():
        raise NotApplicableError("no_counts")
    (base,) = context.get_passed_models()
    return run_refits(context, [RefitSpec(base.adjust_for("old_rate"), "", context.study)])

"""Refit the lead model with the units and people that the config leaves out by `without_units` or `where`."""

from dataclasses import replace

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.core.applicability import NotApplicableError
from dialectloss.inference.result import Tables


def run(context: CheckContext) -> Tables:
    study = context.study
    if not (study.unfiltered or any(model.without_units for model in context.inputs.models.values())):
        raise NotApplicableError("nothing_to_restore")
    (lead,) = context.get_passed_models()
    columns = {"restores_filters": study.unfiltered is not None}
    return run_refits(context, [RefitSpec(replace(lead, without_units=()), "", study.unfiltered or study, columns)])

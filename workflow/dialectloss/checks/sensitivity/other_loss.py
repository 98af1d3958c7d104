"""Refit the base model with the other definition of loss: usage for repertoire, or the reverse."""

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.study import LossDefinition
from dialectloss.data.transforms import replace_loss_definition
from dialectloss.inference.result import Tables


def run(context: CheckContext) -> Tables:
    definition: LossDefinition = "usage" if context.study.loss_definition == "repertoire" else "repertoire"
    if (study := replace_loss_definition(context.study, definition)) is None:
        raise NotApplicableError("no_words")
    (base,) = context.get_passed_models()
    return run_refits(context, [RefitSpec(base, definition, study, {"definition": definition})])

"""Refit with the birth years that separate the generations shifted earlier and later."""

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.config.robustness import BirthCutsSettings
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.transforms import shift_generation_ranges
from dialectloss.inference.result import Tables


def run(context: CheckContext[BirthCutsSettings]) -> Tables:
    specs = []
    for label, shift in (("earlier", -context.settings.years), ("later", context.settings.years)):
        if (study := shift_generation_ranges(context.study, shift)) is None:
            raise NotApplicableError("no_birth_years")
        specs += [RefitSpec(model, label, study, {"years": shift}) for model in context.get_passed_models()]
    return run_refits(context, specs)

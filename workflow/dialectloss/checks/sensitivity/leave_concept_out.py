"""Refit the base model without each concept, or without each of the most influential ones."""

from functools import partial

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.checks.screening import select_most_influential
from dialectloss.config.robustness import LeaveGroupOutSettings
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.transforms import drop_concept
from dialectloss.inference.result import Tables


def run(context: CheckContext[LeaveGroupOutSettings]) -> Tables:
    study = context.study
    if study.words is None or study.words["concept"].nunique() < 2:
        raise NotApplicableError("no_concepts")
    (base,) = context.get_passed_models()
    concepts = sorted(study.words["concept"].dropna().unique())
    specs = [
        RefitSpec(base, name, partial(drop_concept, study, name), {"concept": name, "candidates": len(concepts)})
        for name in concepts
    ]
    return run_refits(context, select_most_influential(context, specs, context.settings.refits))

"""Refit the lead model with every blank answer recoded as "no"."""

from dataclasses import replace

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.unit_statistics import recount_answers
from dialectloss.inference.result import Tables


def run(context: CheckContext) -> Tables:
    study = context.study
    if study.respondents is None or study.answers is None:
        raise NotApplicableError("no_respondents")
    if not (study.answers[study.respondents["generation"].isin(["old", "young"])] < 0).any():
        raise NotApplicableError("no_blanks")
    (lead,) = context.get_passed_models()
    recoded_study = recount_answers(replace(study, answers=study.answers.clip(0)))  # a blank is stored as negative
    return run_refits(context, [RefitSpec(lead, "", recoded_study)])

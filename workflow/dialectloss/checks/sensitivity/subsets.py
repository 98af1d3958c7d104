"""Refit on each named subset of the respondents, such as the natives."""

from functools import partial

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.config.values import RowFilter
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.transforms import filter_respondents
from dialectloss.inference.result import Tables


def run(context: CheckContext[dict[str, RowFilter]]) -> Tables:
    if not context.settings:
        raise NotApplicableError("no_subsets")
    if context.study.respondents is None:
        raise NotApplicableError("no_respondents")
    specs = [
        RefitSpec(model, name, partial(filter_respondents, context.study, row_filter), {"subset": name})
        for name, row_filter in context.settings.items()
        for model in context.get_passed_models()
    ]
    return run_refits(context, specs)

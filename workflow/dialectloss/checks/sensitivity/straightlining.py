"""Refit without the respondents who gave one answer throughout. The main fit keeps them: they may be truthful."""

from typing import Any

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.straightlining import find_straightliners
from dialectloss.data.transforms import drop_respondents
from dialectloss.estimands.overall_loss import compute_overall_loss
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import summarize_draws


def run(context: CheckContext) -> Tables:
    if context.study.respondents is None:
        raise NotApplicableError("no_respondents")
    is_all_yes, is_all_no = find_straightliners(context.study)
    if not (is_all_yes | is_all_no).any():
        raise NotApplicableError("no_straightlining")
    study = drop_respondents(context.study, is_all_yes | is_all_no)
    columns = {"all_yes": int(is_all_yes.sum()), "all_no": int(is_all_no.sum())}
    specs = [RefitSpec(model, "", study, columns, summarize=_summarize_loss) for model in context.get_passed_models()]
    return run_refits(context, specs)


def _summarize_loss(posterior: Posterior) -> dict[str, Any]:
    summary = summarize_draws(compute_overall_loss(posterior))
    return {f"loss_{key}": summary[key] for key in ("mean", "lower", "upper")}

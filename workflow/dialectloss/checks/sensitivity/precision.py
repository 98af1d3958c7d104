"""Refit the base model with a beta precision that is a power of the unit's sample size."""

from dataclasses import replace
from typing import Any

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.core.applicability import NotApplicableError
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import summarize_draws


def run(context: CheckContext) -> Tables:
    if context.study.units[["n_old", "n_young"]].isna().all().any():
        raise NotApplicableError("no_sizes")
    (base,) = context.get_passed_models()
    model = replace(base, precision_terms=("log_size",))
    return run_refits(context, [RefitSpec(model, "", context.study, summarize=_summarize_exponent)])


def _summarize_exponent(posterior: Posterior) -> dict[str, Any]:
    return {f"exponent_{key}": value for key, value in summarize_draws(posterior["precision_log_size"]).items()}

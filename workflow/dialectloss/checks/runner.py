"""Run one check on the inputs that it declares."""

from collections.abc import Mapping
from importlib import import_module

from dialectloss.checks.context import CheckContext, ProgressCallback
from dialectloss.checks.inputs import get_check_inputs
from dialectloss.checks.registry import CHECKS
from dialectloss.checks.result import SWITCHED_OFF, CheckResult
from dialectloss.config.analysis import Analysis
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.study import Study
from dialectloss.inference.result import FitResult


def run_check(
    study: Study,
    config: Analysis,
    name: str,
    fits: Mapping[str, FitResult],
    upstream_results: Mapping[str, CheckResult],
    threads: int = 1,
    progress: ProgressCallback | None = None,
) -> CheckResult:
    """Run the check `name` on `study`.

    Parameters
    ----------
    config
        The check receives only the values that it declares.
    fits
        Main fits by model name. It must include every model that the check declares.
    upstream_results
        Results by check name. A declared check that is missing is treated as switched off.
    threads, progress
        See `CheckContext`.
    """
    inputs = get_check_inputs(config, name)
    declared_fits = {model: fits[model] for model in inputs.fitted_models}
    declared_results = {other: upstream_results.get(other, SWITCHED_OFF) for other in inputs.upstream_checks}
    return run_in_context(CheckContext(inputs, study, declared_fits, declared_results, threads, progress))


def run_in_context(context: CheckContext) -> CheckResult:
    """Import and run the check that `context` is for. Its status is `done`, or `skipped` with a reason."""
    if CHECKS[context.name].needs_exposure and not context.study.exposure_kind:
        return CheckResult("skipped", "no_exposure")
    try:
        return CheckResult("done", tables=import_module(CHECKS[context.name].module).run(context))
    except NotApplicableError as error:
        return CheckResult("skipped", str(error))

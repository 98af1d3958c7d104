"""The step that runs one check, and the reading of checks by later steps."""

from collections.abc import Iterable

from dialectloss.checks.inputs import get_check_inputs
from dialectloss.checks.result import CheckResult
from dialectloss.checks.runner import run_check
from dialectloss.pipeline.schedule import list_checks_to_run
from dialectloss.pipeline.steps.context import StepContext
from dialectloss.pipeline.steps.fit import read_fits
from dialectloss.storage.artifact_store import FileContents
from dialectloss.storage.step_results import serialize_result
from dialectloss.storage.wave import StoredWave


def execute_check(context: StepContext) -> FileContents:
    name, stored = context.subject, context.stored

    def report_progress(done: int, total: int) -> None:
        context.paths.get_progress_path(f"check-{name}").write_text(f"{done}/{total}")

    inputs = get_check_inputs(context.config, name)
    fits, upstream = read_fits(stored, inputs.fitted_models), read_checks(stored, inputs.upstream_checks)
    result = run_check(stored.study, context.config, name, fits, upstream, context.threads, report_progress)
    return {context.paths.get_check_path(name): serialize_result(result)}


def read_checks(stored: StoredWave, names: Iterable[str]) -> dict[str, CheckResult]:
    """Return the result of each check in `names` that had a job."""
    scheduled = list_checks_to_run(stored.config)
    return {name: stored.read_check(name) for name in names if name in scheduled}

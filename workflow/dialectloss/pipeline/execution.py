"""Execution of one step in the current process."""

from importlib import import_module

from dialectloss.core.atomic import write_text_atomically
from dialectloss.core.environment import get_versions
from dialectloss.core.errors import InputError, Problem
from dialectloss.core.exit_status import CannotRunError
from dialectloss.core.paths import WavePaths
from dialectloss.inference.stan.compiler import get_cmdstan_version
from dialectloss.pipeline.schedule import REPORT_STEPS, get_step_type, split_step_name
from dialectloss.pipeline.steps.context import StepContext
from dialectloss.storage.artifact_store import ArtifactStore
from dialectloss.storage.manifest import read_manifest


def execute_step(paths: WavePaths, step: str, threads: int) -> None:
    """Compute `step` on `threads` cores, and publish its files in `paths` under the run's fingerprint for it."""
    run, store = read_manifest(paths).run, ArtifactStore(paths)
    if step not in run.fingerprints:
        raise InputError([Problem(None, None, None, f"The config does not ask for {step}.", "")])
    for name, version in (get_versions() | {"cmdstan": get_cmdstan_version()}).items():
        if version != run.versions.get(name):
            raise CannotRunError(f"The run started with {name} {run.versions.get(name)}, but this job has {version}.")
    step_type = get_step_type(step)
    write_text_atomically(paths.get_progress_path(step), "")
    try:
        compute_files = getattr(import_module(step_type.module), step_type.function)
        files = compute_files(StepContext(paths, split_step_name(step)[1], threads))
        store.publish(step, run.fingerprints[step], files)
        if step in REPORT_STEPS:
            store.clear_outdated()
    finally:
        paths.get_progress_path(step).unlink(missing_ok=True)

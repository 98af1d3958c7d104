"""The step that fits one main model, and the reading of fits by later steps."""

from collections.abc import Iterable

from dialectloss.estimands.main_fit import fit_model
from dialectloss.inference.result import FitResult
from dialectloss.pipeline.schedule import list_models_to_fit
from dialectloss.pipeline.steps.context import StepContext
from dialectloss.storage.artifact_store import FileContents
from dialectloss.storage.step_results import serialize_draws, serialize_result
from dialectloss.storage.wave import StoredWave


def fit_main_model(context: StepContext) -> FileContents:
    model, paths = context.subject, context.paths
    result = fit_model(context.stored.study, context.config, model, context.threads)
    return {paths.get_draws_path(model): serialize_draws(result), paths.get_fit_path(model): serialize_result(result)}


def read_fits(stored: StoredWave, models: Iterable[str] | None = None) -> dict[str, FitResult]:
    """Return the result of each of `models`, by default of all. One that had no job is skipped, with its reason."""
    config = stored.config
    scheduled = list_models_to_fit(config)
    return {
        name: stored.read_fit(name) if name in scheduled else fit_model(stored.study, config, name)
        for name in (config.declared_models if models is None else models)
    }

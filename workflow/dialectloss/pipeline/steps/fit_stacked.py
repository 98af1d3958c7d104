"""The step that fits the models of the stacked waves: for the comparison, or for a wave that spans years."""

from dialectloss.core.paths import WavePaths
from dialectloss.inference.datatree import build_datatree
from dialectloss.inference.fit import NutsFit
from dialectloss.pipeline.steps.context import StepContext
from dialectloss.results.comparability import build_comparability_table
from dialectloss.results.stacked_fits import DRAWS_PREFIX, build_stacked_tables, fit_stacked_cases, list_stacked_cases
from dialectloss.storage.artifact_store import FileContents
from dialectloss.storage.dated_study import read_dated_study
from dialectloss.storage.tables import serialize_tables
from dialectloss.storage.wave import StoredWave


def fit_stacked_models(context: StepContext) -> FileContents:
    paths, config = context.paths, context.config
    stored = [StoredWave(WavePaths(paths.root.with_name(name))) for name in config.wave_names]
    waves = [read_dated_study(wave, config.panel) for wave in stored]
    config = config.model_copy(update={"simulated": any(wave.config.simulated for wave in stored)})
    cases = list_stacked_cases(waves, config)
    fits = fit_stacked_cases(cases, config, context.threads)
    tables = build_stacked_tables(cases, fits, config)
    if len(waves) > 1:
        tables["comparability"] = build_comparability_table(waves, config)
    draws = {
        paths.get_draws_path(DRAWS_PREFIX + name): bytes(
            build_datatree(fit, config.simulated).to_netcdf(engine="h5netcdf")
        )
        for name, fit in fits.items()
        if isinstance(fit, NutsFit)
    }
    return draws | serialize_tables(paths, tables)

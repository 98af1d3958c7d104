"""A stored wave as an input of the stacked models."""

from dialectloss.data.prepare import prepare_study
from dialectloss.data.stacked import DatedStudy
from dialectloss.storage.artifact_store import ArtifactStore
from dialectloss.storage.wave import StoredWave


def read_dated_study(wave: StoredWave, with_ids: bool) -> DatedStudy:
    """Return the study and year of `wave`. study.zip holds no ids, so `with_ids` reads the copied input again."""
    if not with_ids:
        return DatedStudy(wave.study, wave.config.wave_year)
    for name in wave.input_checksums:
        ArtifactStore(wave.paths).verify_file(wave.paths.input / name)
    config = wave.config.model_copy(update={"panel": True})
    return DatedStudy(prepare_study(config, wave.paths.input, config.formula_columns), config.wave_year)

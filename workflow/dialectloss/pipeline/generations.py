"""The generations of a wave whose config gives birth years and no ranges."""

import math
from pathlib import Path

from dialectloss.config import Config
from dialectloss.config.questionnaire import GenerationsConfig
from dialectloss.core.errors import InputError


def resolve_generations(config: Config, raw_directory: Path) -> Config:
    """Return a wave's `config` with the thirds of the birth years in `raw_directory` as its `generations`.

    It is returned unchanged if it defines the generations, or if the files have errors, which `prepare` then reports.
    """
    if not config.uses_thirds:
        return config
    # Imported lazily, so that a run with nothing to do loads no scientific library.
    from dialectloss.data.prepare import prepare_study

    try:
        study = prepare_study(config, raw_directory)
    except InputError:
        return config
    print(*(notice.text for notice in study.notices if notice.kind == "generations_by_thirds"))
    ranges = {
        name: {key: int(year) for key, year in (("from", first), ("to", last)) if math.isfinite(year)}
        for name, (first, last) in (study.generation_ranges or {}).items()
        if first <= last
    }
    return config.model_copy(update={"generations": GenerationsConfig.model_validate(ranges)})

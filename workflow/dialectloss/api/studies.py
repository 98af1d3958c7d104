"""Configs and studies, from files or from data frames."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from dialectloss.api.arguments import select_wave
from dialectloss.config import Config, load_config
from dialectloss.config.load import build_config
from dialectloss.data.prepare import prepare_study
from dialectloss.data.study import Study
from dialectloss.io.tabular.source import DataSource
from dialectloss.model.validation import validate_models


def make_config(settings: Mapping[str, Any]) -> Config:
    """Validate `settings`, which has the keys of config/config.yaml. `waves` is optional."""
    return build_config({"waves": ["survey"], **settings})


def prepare_validated_study(config: Config, source: DataSource) -> Study:
    """Prepare the study in `source` for one wave's `config`. Raise an InputError if a formula does not suit it."""
    study = prepare_study(config, source, config.formula_columns)
    validate_models(study, config.declared_models.values(), config.priors)
    return study


def make_study(config: Config, tables: Mapping[str, pd.DataFrame], wave: str | None = None) -> Study:
    """Prepare the study of `wave` from `tables`, which has a data frame for each file name in `config`."""
    return prepare_validated_study(config.resolve_wave(select_wave(config.wave_names, wave)), tables)


def read_study(directory: str | Path, wave: str | None = None) -> Study:
    """Prepare the study of `wave` from the raw files in the analysis `directory`. Nothing is written."""
    config = load_config(Path(directory))
    wave = select_wave(config.wave_names, wave)
    return prepare_validated_study(config.resolve_wave(wave), Path(directory, "data_raw", wave))

import tempfile
from pathlib import Path

import pytest

from dialectloss.config import Config
from dialectloss.data.prepare import prepare_study


@pytest.fixture(scope="session")
def prepare_tables():
    """Return a function that prepares a Study from data frames, keyed by their config sections."""

    def prepare(tables, **settings):
        config = {"waves": ["one"], "exposure": {"growth": ["start", "end"]}, "adjust_for_sample_size": False}
        config |= {"responses": {"unit": "unit", "generation": "generation"}} | settings
        with tempfile.TemporaryDirectory() as directory:
            for key, table in tables.items():
                table.to_csv(Path(directory) / f"{key}.csv", index=False)
                config[key] = config.get(key, {}) | {"file": f"{key}.csv"}
            return prepare_study(Config.model_validate(config), Path(directory))

    return prepare

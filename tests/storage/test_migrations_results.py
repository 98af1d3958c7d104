import json
import shutil
from pathlib import Path

import pandas as pd
import yaml

from dialectloss.core.paths import FORMAT_VERSION, WavePaths
from dialectloss.storage.migrations.results import MIGRATIONS, StoredResults, migrate_results
from dialectloss.storage.tables import read_table


def test_migrations_cover_every_format_step():
    assert list(MIGRATIONS) == list(range(1, FORMAT_VERSION))


def test_migrate_results_keeps_every_value_of_format_1(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/format_1_ja.zip", tmp_path)
    paths = WavePaths(tmp_path / "results/example")
    tables = {path.stem: read_table(paths, path.stem) for path in paths.root.glob("tables/*.csv")}
    stored = StoredResults(yaml.safe_load(paths.config.read_bytes()), tables, json.loads(paths.summary.read_bytes()))

    migrated = migrate_results(stored, 1)

    assert migrated.settings == stored.settings | {"lead": "base"}
    assert migrated.summary == stored.summary | {"format_version": FORMAT_VERSION}
    assert migrated.tables["estimates"]["points"].isna().all()
    assert len(tables) > 30
    for name, table in tables.items():
        pd.testing.assert_frame_equal(migrated.tables[name][table.columns], table)

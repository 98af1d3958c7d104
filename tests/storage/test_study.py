import zipfile
from dataclasses import asdict, fields, replace

import numpy as np
import pandas as pd
import pytest

from dialectloss import read_study as read_raw_study
from dialectloss.core.errors import InputError
from dialectloss.data.simulator import Scenario, simulate_study
from dialectloss.data.study import Counts, Study
from dialectloss.storage.study import COUNTS_FIELDS, STUDY_FIELDS, read_study, serialize_study


def assert_round_trip(study, path):
    path.write_bytes(serialize_study(study))
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(path).namelist()} == {"parquet", "json"}
    restored = read_study(path)
    for field in fields(study):
        expected, actual = getattr(study, field.name), getattr(restored, field.name)
        assert type(expected) is type(actual), field.name
        if isinstance(expected, pd.DataFrame):
            pd.testing.assert_frame_equal(
                expected, actual, check_exact=True, check_column_type=len(expected.columns) > 0
            )
        elif isinstance(expected, pd.Series):
            pd.testing.assert_series_equal(expected, actual)
        elif isinstance(expected, np.ndarray):
            np.testing.assert_array_equal(expected, actual, strict=True)
        elif isinstance(expected, Counts):
            np.testing.assert_equal(asdict(expected), asdict(actual))
        else:
            assert expected == actual


def test_study_round_trip_keeps_unit_without_respondents(tmp_path):
    study = simulate_study(Scenario(concepts=4, single_elder=True), 1)
    keep = (study.respondents["unit"] != "U02").to_numpy()
    subset = replace(study, respondents=study.respondents[keep].reset_index(drop=True), answers=study.answers[keep])
    assert_round_trip(subset, tmp_path / "study.zip")


@pytest.mark.parametrize("name", ["maibara-simulated", "yucatan", "daghestan"])
def test_study_round_trip_of_reference_studies(studies_directory, tmp_path, name):
    assert_round_trip(read_raw_study(studies_directory / name), tmp_path / "study.zip")


def test_study_keys_cover_every_field():
    assert sorted(STUDY_FIELDS.values()) == sorted(field.name for field in fields(Study))
    assert sorted(COUNTS_FIELDS.values()) == sorted(field.name for field in fields(Counts))


def test_read_study_refuses_later_format(tmp_path):
    with zipfile.ZipFile(tmp_path / "study.zip", "w") as archive:
        archive.writestr("study.json", '{"format_version": 99, "parts": {}}')
    with pytest.raises(InputError, match="format 99"):
        read_study(tmp_path / "study.zip")

import pandas as pd
import pytest

from dialectloss.config import Config
from dialectloss.core.errors import InputError
from dialectloss.data.prepare import prepare_study


def test_data_frames_match_files(wave, clean_study):
    responses = wave.responses.astype({"a": bool, "b": float, "generation": "category"})
    study = prepare_study(
        Config(**wave.settings), {"units.csv": wave.units.set_index("unit"), "responses.csv": responses}
    )
    pd.testing.assert_frame_equal(study.units, clean_study.units, check_exact=True)
    pd.testing.assert_frame_equal(study.covariates, clean_study.covariates, check_exact=True)


def test_data_frames_are_validated(wave):
    wave.responses.loc[4, "a"] = 7
    with pytest.raises(InputError) as error_info:
        prepare_study(Config(**wave.settings), {"units.csv": wave.units, "responses.csv": wave.responses})
    assert error_info.value.problems == wave.get_problems()
    with pytest.raises(InputError, match=r"No data frame has this name\. Did you mean 'unit\.csv'"):
        prepare_study(Config(**wave.settings), {"unit.csv": wave.units, "responses.csv": wave.responses})


def test_resolve_file_explains_decomposed_name(wave):
    wave.save_file("テ\u3099ータ.csv", wave.units)
    wave.settings["units"]["file"] = "データ.csv"
    if not (wave.directory / "データ.csv").exists():
        assert "accents stored apart" in wave.get_error_text()

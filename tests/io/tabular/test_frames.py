from pathlib import Path

import numpy as np
import pyreadstat
import pytest
import rdata

from dialectloss.core.errors import ValidationReport
from dialectloss.io.tabular.table import inspect_tables


@pytest.mark.parametrize("suffix", ["sav", "zsav", "dta"])
def test_read_labelled_sheet_applies_labels_and_missing_values(wave, suffix):
    wave.responses["a"] = wave.responses["a"].mask(wave.responses.index == 0)
    expected = wave.read_study()
    coded = wave.responses.rename(columns={"generation": "v3"})
    coded["v3"] = coded["v3"].map({"old": 1, "middle": 2, "young": 3})
    options = {
        "column_labels": {"v3": "Generation"},
        "variable_value_labels": {"v3": {1: "old", 2: "middle", 3: "young"}, "b": {0: "No", 1: "Yes"}},
    }
    path = wave.directory / f"responses.{suffix}"
    if suffix == "dta":
        coded["a"] = coded["a"].astype(object).fillna("a")
        pyreadstat.write_dta(coded, path, missing_user_values={"a": ["a"]}, **options)
    else:
        pyreadstat.write_sav(coded.fillna(9), path, compress=suffix == "zsav", missing_ranges={"a": [9]}, **options)
    wave.settings["responses"] |= {"file": path.name}
    wave.assert_reads_as(expected)
    assert np.count_nonzero(expected.answers < 0) == 1
    wave.settings["responses"]["value_labels"] = False
    wave.settings["generations"] = {"old": 1, "middle": 2, "young": 3}
    wave.assert_reads_as(expected)


def test_read_labelled_sheet_reports_corrupt_file(wave):
    wave.save_file("responses.sav", "id,unit")
    wave.settings["responses"]["file"] = "responses.sav"
    assert "cannot be opened as a file of SPSS" in wave.get_error_text()


def test_read_r_sheets_converts_column_classes():
    report = ValidationReport()
    answers, places = inspect_tables(Path(__file__).parent / "data", "survey.RData", report)
    assert not report.problems
    assert (answers.sheet_name, answers.header) == (
        "answers",
        ["village", "born", "met", "ticked", "count", "note", "coded"],
    )
    assert answers.texts[answers.codes].tolist() == [
        ["柏原", "1950-01-01", "2015-01-01", "True", "1", "na", "old"],
        ["須川", "", "2015-07-01", "", "", "", "young"],
        ["", "2001-12-31", "", "False", "3", "NA", "<missing>"],
    ]
    assert places.texts[places.codes].tolist() == [["柏原", "410"], ["須川", "820"]]


def test_read_r_sheets_matches_csv(wave, clean_study):
    units, responses = (
        table.astype(
            dict.fromkeys(table.select_dtypes(int), float) | dict.fromkeys(table.select_dtypes("str"), "category")
        )
        for table in (wave.units, wave.responses)
    )
    rdata.write_rds(wave.directory / "responses.rds", responses)
    wave.settings["responses"]["file"] = "responses.rds"
    wave.assert_reads_as(clean_study)
    rdata.write_rda(wave.directory / "survey.RData", {"units": units, "responses": responses})
    wave.settings["units"]["file"] = wave.settings["responses"]["file"] = "survey.RData"
    wave.assert_reads_as(clean_study)


def test_read_r_sheets_reports_file_without_data_frame(wave):
    rdata.write_rds(wave.directory / "responses.rds", np.arange(3.0))
    wave.settings["responses"]["file"] = "responses.rds"
    assert "holds no data frame" in wave.get_error_text()
    wave.save_file("responses.rds", "id,unit")
    assert "cannot be opened as a file of R" in wave.get_error_text()

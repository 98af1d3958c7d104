import csv
import gzip

import pytest


def test_read_delimited_sheet_splits_on_spaces(wave, clean_study):
    wave.save_file("units.csv", wave.units.to_string(index=False))
    r_options = {"sep": " ", "quoting": csv.QUOTE_NONNUMERIC, "index_label": False}
    wave.save_file("responses.csv", wave.responses.to_csv(**r_options))
    wave.assert_reads_as(clean_study)
    wave.save_file("units.csv", wave.units.to_string(index=False).replace("1200", ""))
    assert "row 2: The header has 6 cells, but this row has 5. Where spaces separate" in wave.get_error_text()


@pytest.mark.parametrize("closed", ['R7,02,old,"', 'R7,02"'])
def test_spans_rows_detects_stray_quotes(wave, closed):
    wave.responses.insert(3, "memo", "")
    wave.settings["responses"]["ignore"] = "memo"
    text = wave.responses.to_csv(index=False).replace("R2,01,old,", 'R2,01,old,"')
    wave.save_file("responses.csv", text.replace(closed[:-1], closed))
    assert "row 4" in wave.get_error_text() and "quotation mark" in wave.get_error_text()


def test_spans_rows_accepts_multiline_cell(wave, clean_study):
    wave.responses["memo"] = "met twice, at home\nhard of hearing"
    wave.settings["responses"]["ignore"] = "memo"
    wave.assert_reads_as(clean_study)


def test_read_delimited_sheet_keeps_literal_quotes_in_tsv(wave):
    names = ['"mebo', 'ho"kas', '"otSin', 'a"', "b", "c"]
    wave.save_file("units.csv", wave.units.assign(name=names).to_csv(sep="\t", index=False, quoting=csv.QUOTE_NONE))
    assert wave.read_study().units["name"].tolist() == names
    wave.save_file("units.csv", wave.units.assign(name=names).to_csv(sep="\t", index=False))
    assert wave.read_study().units["name"].tolist() == names


def test_read_delimited_sheet_explains_compressed_file(wave):
    (wave.directory / "responses.csv.gz").write_bytes(gzip.compress(b"id,unit"))
    wave.settings["responses"]["file"] = "responses.csv.gz"
    assert "unpack it" in wave.get_error_text() and "UTF-8" not in wave.get_error_text()

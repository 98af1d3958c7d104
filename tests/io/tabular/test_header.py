import openpyxl
import pytest

WORDS = list("abcd")


def format_rows(table):
    return table.to_csv(index=False, header=False)


@pytest.mark.parametrize(
    "header",
    [
        "id,unit,generation,sty,,discard,\n,,,a,b,c,d\n",
        "id,unit,generation,sty,sty,discard,discard\n,,,a,b,c,d\n",
        "id,unit,generation,sty,,discard,\n,Response,Response,a,b,c,d\n",
        ",,,sty,,discard,\nid,unit,generation,a,b,c,d\n",
    ],
)
def test_find_header_joins_two_rows(wave, clean_study, header):
    wave.save_file("responses.csv", "A title\n" + header + format_rows(wave.responses))
    wave.assert_reads_as(clean_study)
    assert wave.read_study().words.index.tolist() == WORDS


@pytest.mark.parametrize("header", ["id,unit,generation,p,,q,\n,,,x,y,x,y\n", ",,,p,,q,\nid,unit,generation,x,y,x,y\n"])
def test_find_header_qualifies_repeated_names(wave, clean_study, header):
    wave.save_file("responses.csv", header + format_rows(wave.responses))
    wave.assert_reads_as(clean_study)
    assert wave.read_study().words.index.tolist() == ["p x", "p y", "q x", "q y"]


def test_find_header_joins_merged_cells(wave, clean_study):
    sheet = (workbook := openpyxl.Workbook()).active
    for row in [["id", "unit", "generation", "sty"], ["", "", "", *WORDS], *wave.responses.to_numpy().tolist()]:
        sheet.append(row)
    for cells in ("A1:A2", "B1:B2", "C1:C2", "D1:G1"):
        sheet.merge_cells(cells)
    workbook.save(wave.directory / "responses.xlsx")
    wave.settings["responses"]["file"] = "responses.xlsx"
    wave.assert_reads_as(clean_study)


def test_find_header_follows_second_header(wave, clean_study):
    wave.save_file(
        "responses.csv", "id,unit,generation,sty,,discard,\nNo.,Village,Age,a,b,c,d\n" + format_rows(wave.responses)
    )
    wave.assert_reads_as(clean_study)
    wave.settings["responses"]["second_header"] = False
    assert "`second_header: true`" in wave.get_error_text() and "quotes" not in wave.get_error_text()
    wave.settings["responses"]["second_header"] = True
    wave.assert_reads_as(clean_study)


def test_find_header_keeps_first_row_without_traits(wave):
    wave.responses.loc[0, ["id", "unit", "generation"]] = ""
    assert "row 2, column id: The respondent has no id" in wave.get_error_text()


def test_find_header_keeps_first_row_with_missing_date(wave, clean_study):
    wave.responses["StartDate"] = "NA"
    wave.settings["responses"]["ignore"] = "StartDate"
    wave.assert_reads_as(clean_study)


@pytest.mark.parametrize("labels", [",,,stye,eye,discard,throw", "No.,Village,Age group,stye,eye,discard,throw"])
def test_find_header_skips_label_row(wave, clean_study, labels):
    wave.save_file("responses.csv", f"id,unit,generation,a,b,c,d\n{labels}\n" + format_rows(wave.responses))
    wave.assert_reads_as(clean_study)
    assert wave.read_study().words.index.tolist() == WORDS


def test_find_header_suggests_second_header_for_uncertain_labels(wave, clean_study):
    header, rows = wave.units.to_csv(index=False).split("\n", 1)
    wave.save_file("units.csv", f"{header}\n,,,people,people,per cent\n{rows}")
    assert "set `second_header: true`" in wave.get_error_text()
    wave.settings["units"]["second_header"] = True
    wave.assert_reads_as(clean_study)


def test_find_header_takes_second_header_from_above(wave, clean_study):
    wave.save_file("responses.csv", ",,,sty,,discard,\n" + wave.responses.to_csv(index=False))
    wave.settings["responses"]["second_header"] = True
    wave.assert_reads_as(clean_study)


def test_find_header_refuses_data_above_header(wave):
    wave.save_file("responses.csv", format_rows(wave.responses[:2]) + wave.responses[2:].to_csv(index=False))
    assert "Row 1 looks like data, but it is above the header in row 3" in wave.get_error_text()

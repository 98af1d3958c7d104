import pandas as pd
import pytest


@pytest.mark.parametrize("columns", [[], ["unit"]])
def test_select_layouts_joins_one_sheet_per_unit(wave, clean_study, columns):
    sheets = {unit: rows.drop(columns=columns) for unit, rows in wave.responses.groupby("unit")}
    wave.save_sheets({"About": pd.DataFrame({"Notes": ["2015"]}), **sheets})
    wave.assert_reads_as(clean_study)
    sheets["03"].iloc[1, -1] = 7
    wave.save_sheets(sheets)
    assert "responses.xlsx, sheet 03, row 3, column d" in wave.get_error_text()


def test_select_layouts_refuses_two_sheets_of_one_unit(wave):
    sheets = dict(list(wave.responses.groupby("unit")))
    wave.save_sheets(sheets | {"2025": sheets["01"].assign(id=lambda rows: rows["id"] + "n")})
    assert "Several sheets" in wave.get_error_text()


def test_select_layouts_requires_choice_between_drafts(wave, clean_study):
    with pd.ExcelWriter(wave.directory / "survey.xlsx", engine="openpyxl") as workbook:
        pd.DataFrame({"Notes": ["Collected in 2015"]}).to_excel(workbook, sheet_name="about", index=False)
        wave.units.to_excel(workbook, sheet_name="集落", index=False, startrow=2, startcol=1)
        wave.responses.astype({"a": bool}).to_excel(workbook, sheet_name="回答", index=False)
        wave.responses.assign(a=0).to_excel(workbook, sheet_name="draft", index=False)
    wave.settings["units"]["file"] = wave.settings["responses"]["file"] = "survey.xlsx"
    assert "Several sheets could be the table: 回答, draft" in wave.get_error_text()
    wave.settings["responses"]["sheet"] = "drafts"
    assert "Did you mean 'draft'" in wave.get_error_text()
    wave.settings["responses"]["sheet"] = "回答"
    wave.assert_reads_as(clean_study)


def test_select_layouts_refuses_similar_header(wave, clean_study):
    sheets = {"August": wave.responses[:20], "September": wave.responses[20:].rename(columns={"id": "no"})}
    wave.save_sheets(sheets)
    assert "Several sheets could be the table: August, September" in wave.get_error_text()
    wave.settings["responses"]["sheet"] = ["August", "September"]
    assert "responses.xlsx, sheet September, column id: There is no such column" in wave.get_error_text()
    wave.save_sheets(sheets | {"September": wave.responses[20:].iloc[:, ::-1]})
    wave.assert_reads_as(clean_study)


def test_select_layouts_reads_hidden_sheet_only_by_name(wave, clean_study):
    wave.save_sheets({"new": pd.DataFrame({"番号": [1]}), "old": wave.responses}, hidden=["old"])
    assert "fits the config best is old (hidden)" in wave.get_error_text()
    wave.save_sheets({"new": wave.responses.rename(columns={"id": "no"}), "old": wave.responses}, hidden=["old"])
    assert "new, old (hidden)" in wave.get_error_text()
    wave.settings["responses"]["sheet"] = "old"
    wave.assert_reads_as(clean_study)


@pytest.mark.parametrize("columns", [["id", "c", "d"], ["c", "d"]])
def test_select_layouts_refuses_sheet_that_continues_words(wave, columns):
    wave.save_sheets({"first": wave.responses.drop(columns=["c", "d"]), "second": wave.responses[columns]})
    assert "The sheet second looks like more data of the sheet first" in wave.get_error_text()
    wave.settings["responses"]["sheet"] = "first"
    assert "not used (not named by `sheet`): second" in "".join(wave.read_study().sources)


def test_select_layouts_skips_codebook(wave, clean_study):
    codebook = pd.DataFrame({"variable": wave.responses.columns, "meaning": "see the questionnaire"})
    wave.save_sheets({"codebook": codebook, "data": wave.responses})
    wave.assert_reads_as(clean_study)

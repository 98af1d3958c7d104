import zipfile

import openpyxl
import pandas as pd
import pytest
import xlwt


def save_workbook(wave, key, suffix, table):
    path = wave.directory / f"{key}.{suffix}"
    wave.settings[key]["file"] = path.name
    if suffix != "xls":
        table.to_excel(path, index=False, engine="odf" if suffix == "ods" else "openpyxl")
        return path
    sheet = (workbook := xlwt.Workbook()).add_sheet("one")
    for row, cells in enumerate([table.columns, *table.to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            sheet.row(row).set_cell_error(column, 7) if cell == "#DIV/0!" else sheet.write(row, column, cell)
    workbook.save(path)
    return path


def patch_archive(path, *changes):
    with zipfile.ZipFile(path) as workbook:
        members = {name: workbook.read(name) for name in workbook.namelist()}
    with zipfile.ZipFile(path, "w") as workbook:
        for old, new in changes:
            assert any(old in content for content in members.values())
            members = {name: content.replace(old, new) for name, content in members.items()}
        for name, content in members.items():
            workbook.writestr(name, content)


def test_workbook_keeps_row_numbers_and_fills_merged_cells(wave, clean_study):
    path = wave.directory / "units.xlsx"
    wave.units.to_excel(path, index=False, startrow=2, startcol=1, engine="openpyxl")
    workbook = openpyxl.load_workbook(path)
    workbook.active.merge_cells("D4:D6")
    workbook.active.merge_cells("D7:D9")
    workbook.save(path)
    wave.settings["units"]["file"] = "units.xlsx"
    wave.assert_reads_as(clean_study)
    workbook.active["E5"] = "many"
    workbook.save(path)
    assert [(problem.row, problem.column) for problem in wave.get_problems()] == [(5, "start")]


def test_workbook_error_cell_is_not_empty(wave):
    path = wave.directory / "answers.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as workbook:
        workbook.book.add_worksheet("about").write_formula("A1", "=1/0", None, "#DIV/0!")
        wave.responses.replace(0, None).to_excel(workbook, sheet_name="回答", index=False, startrow=1, startcol=24)
        workbook.sheets["回答"].write_formula("AC4", "=Z0", None, "#REF!")
        workbook.sheets["回答"].write_formula("AE38", "=NA()", None, "#N/A")
    wave.settings["responses"] |= {"file": "answers.xlsx", "blank": "no"}
    assert [(problem.row, problem.column) for problem in wave.get_problems()] == [(4, "b")]
    wave.settings["responses"]["missing"] = ["#REF!", "#N/A"]
    assert wave.get_notices()["not_asked"].values == {"count": 2}


@pytest.mark.parametrize("suffix", ["xlsx", "xlsm", "xls", "ods"])
def test_workbook_formats(wave, clean_study, suffix):
    save_workbook(wave, "units", suffix, wave.units)
    save_workbook(wave, "responses", suffix, wave.responses)
    wave.assert_reads_as(clean_study)


def test_workbook_strict_open_xml(wave, clean_study):
    usual, strict = b"http://schemas.openxmlformats.org/", b"http://purl.oclc.org/ooxml/"
    patch_archive(
        save_workbook(wave, "units", "xlsx", wave.units),
        (usual + b"officeDocument/2006/relationships", strict + b"officeDocument/relationships"),
        (usual + b"spreadsheetml/2006/main", strict + b"spreadsheetml/main"),
    )
    wave.assert_reads_as(clean_study)


@pytest.mark.parametrize(("suffix", "cell"), [("xls", "#DIV/0!"), ("xlsx", "#DIV/0!"), ("xlsx", "=1+0")])
def test_workbook_reports_errors_and_uncomputed_formulas(wave, suffix, cell):
    table = wave.responses.astype(object)
    table.loc[3, "d"] = cell
    save_workbook(wave, "responses", suffix, table)
    [problem] = wave.get_problems()
    assert (problem.row, problem.column) == (5, "d")
    assert ("no saved value" if cell == "=1+0" else cell) in problem.message


@pytest.mark.parametrize(
    ("cell", "expected_message"),
    [
        ('table:formula="of:=1+1"/>', "no saved value"),
        (
            'xmlns:c="urn:calcext" table:formula="of:=1/0" office:value-type="float" office:value="0" '
            'c:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell>',
            "'#DIV/0!' is not a number",
        ),
    ],
)
def test_ods_reports_errors_and_uncomputed_formulas(wave, cell, expected_message):
    path = save_workbook(wave, "units", "ods", wave.units.replace(1.5, "HERE"))
    with zipfile.ZipFile(path) as workbook:
        before, _, after = workbook.read("content.xml").partition(b"HERE</text:p></table:table-cell>")
    old = before[before.rindex(b"<table:table-cell") :] + b"HERE</text:p></table:table-cell>"
    patch_archive(path, (old, b"<table:table-cell " + cell.encode()))
    problem = wave.get_problems()[0]
    assert after and (problem.row, problem.column) == (3, "slope") and expected_message in problem.message


def test_ods_fills_merged_cells(wave, clean_study):
    wave.units.set_index(["district", "unit"]).to_excel(wave.directory / "units.ods", engine="odf")
    wave.settings["units"]["file"] = "units.ods"
    wave.assert_reads_as(clean_study)


@pytest.mark.parametrize("cell", ["XFD1048576", "XFD3", "K5"])
def test_workbook_error_names_stray_cell(wave, cell):
    wave.save_sheets({"回答": wave.responses})
    workbook = openpyxl.load_workbook(wave.directory / "responses.xlsx")
    workbook.active[cell] = "x"
    workbook.save(wave.directory / "responses.xlsx")
    assert f"cell {cell}" in wave.get_error_text() and "sheet 回答" in wave.get_error_text()


def test_workbook_parts_outside_xl_directory(wave, clean_study):
    path = save_workbook(wave, "units", "xlsx", wave.units)
    with zipfile.ZipFile(path) as archive:
        members = {name.removeprefix("xl/"): archive.read(name).replace(b"xl/", b"") for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    wave.assert_reads_as(clean_study)


def test_workbook_inconsistent_zip_timestamps(wave, clean_study):
    path = save_workbook(wave, "units", "xlsx", wave.units)
    content = bytearray(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            content[member.header_offset + 10] ^= 1
    path.write_bytes(content)
    wave.assert_reads_as(clean_study)

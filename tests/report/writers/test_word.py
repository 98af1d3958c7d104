import io
import shutil
import subprocess
import zipfile

import docx
import pytest

from dialectloss.report.figures.drawing import render_figure
from dialectloss.report.wave_report import build_wave_document
from dialectloss.report.writers import word


@pytest.fixture(scope="module")
def manuscript(wave_paths):
    return docx.Document(wave_paths.root / word.MANUSCRIPT_FILE)


def list_texts(manuscript, style):
    return ["".join(p._p.xpath(".//w:t/text()")) for p in manuscript.paragraphs if p.style.name == style]


def test_manuscript_has_sections_and_numbered_captions(manuscript, wave_paths):
    assert list_texts(manuscript, "Heading 1") == ["Methods", "Results", "References", "Tables", "Figures"]
    paragraphs = [*list_texts(manuscript, "Normal")[:-1], *list_texts(manuscript, "Bibliography")]
    assert "\n\n".join(paragraphs) + "\n" == (wave_paths.paper / "methods.txt").read_text(encoding="utf-8")
    for style, label, items in (
        ("Table Caption", "Table", manuscript.tables),
        ("Caption", "Figure", manuscript.inline_shapes),
    ):
        captions = list_texts(manuscript, style)
        assert [text.partition(".")[0] for text in captions] == [f"{label} {i + 1}" for i in range(len(items))]
        assert len(items) >= 3 and all(text.endswith("Simulated data.") for text in captions)
    assert "Simulated data" in manuscript.sections[0].header.paragraphs[0].text


def test_manuscript_tables_have_estimates_and_fit_page(manuscript, context):
    lead_row = [cell.text for cell in manuscript.tables[0].rows[1].cells]
    expected = [context.lead[key] for key in ("points", "points_lower", "points_upper")]
    assert [float(text.replace("−", "-")) for text in lead_row[1:4]] == pytest.approx(expected, abs=0.051)
    for table in manuscript.tables:
        assert table.style.name == word.TABLE_STYLE
        assert sum(column.width for column in table.columns) <= word.PAGE_WIDTH - 2 * word.MARGIN


def test_manuscript_keeps_users_text_literal_and_hides_small_unit(manuscript, context, unit_names, override_config):
    assert list_texts(manuscript, "Title") == [context.config.title]
    cells = {cell.text for table in manuscript.tables for row in table.rows for cell in row.cells}
    assert {"=HYPERLINK(A1)", "<img src=x>"} <= cells
    assert {field.split()[0] for field in manuscript.element.xpath("//w:fldSimple/@w:instr")} == {"SEQ"}
    assert unit_names["U04"] not in manuscript.element.xml

    document = build_wave_document(override_config(context, title="a\x0bb" + "c" * 300))
    content = word.render_files(document, {})[word.MANUSCRIPT_FILE]
    assert list_texts(docx.Document(io.BytesIO(content)), "Title") == ["a b" + "c" * 300]


def test_manuscript_bytes_are_reproducible(context, files):
    content = word.render_files(build_wave_document(context), {})[word.MANUSCRIPT_FILE]
    assert content == files[word.MANUSCRIPT_FILE]
    assert {member.date_time[0] for member in zipfile.ZipFile(io.BytesIO(content)).infolist()} == {1980}


@pytest.mark.slow
def test_manuscript_converts_to_pdf(scenarios, override_config, require_resource, tmp_path):
    require_resource(shutil.which("soffice") and shutil.which("pdftotext"), "LibreOffice or Poppler is not installed")
    expected_texts = {"en": ("butitisnotrobust", "Table1.", "Figure1."), "ja": ("頑健ではない", "表1", "図1")}
    for language in expected_texts:
        document = build_wave_document(override_config(scenarios["fragile"], language=language))
        figures = {name: render_figure(document.figures[name], "") for name in ("overview", "fitted_line")}
        (tmp_path / f"{language}.docx").write_bytes(word.render_files(document, figures)[word.MANUSCRIPT_FILE])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", "en.docx", "ja.docx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=600)
    for language, texts in expected_texts.items():
        pdf_text = subprocess.check_output(["pdftotext", f"{language}.pdf", "-"], cwd=tmp_path, encoding="utf-8")
        assert "+12.0" in pdf_text.split()  # a table cell, which must not wrap
        assert not [text for text in (*texts, "+8.0", "Vehtari") if text not in "".join(pdf_text.split())]

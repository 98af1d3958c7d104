"""Word writer: the manuscript, with native styles, tables and caption fields."""

import io
import re
import zipfile
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import docx
from docx.document import Document as WordDocument
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.table import WD_TABLE_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor, Twips
from docx.text.paragraph import Paragraph

from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.report.blocks import Document, Figure, Table
from dialectloss.report.catalog import CODE_SPAN, strip_markup
from dialectloss.report.figures.drawing import RenderedFigure
from dialectloss.report.writers.column_widths import distribute_width, measure_columns

MANUSCRIPT_FILE = "paper/manuscript.docx"
MAX_TABLE_ROWS = 100  # a longer table is only in tables.xlsx and paper/tables/
PAGE_WIDTH, PAGE_HEIGHT, MARGIN = Mm(210), Mm(297), Mm(25)
TABLE_FONT_SIZE, CELL_PADDING = Pt(9), Pt(4)
MAX_FONT_WIDTH_RATIO = 1.3  # to the estimated widths, for a reader whose program substitutes a wide font
# By script. With Japanese as the language of Latin text, its words would be broken at any letter.
LANGUAGE_TAGS = {"val": "en-GB", "eastAsia": "ja-JP"}
FONTS = {"ascii": "Times New Roman", "hAnsi": "Times New Roman", "cs": "Times New Roman", "eastAsia": "MS Mincho"}
# For each paragraph style: the font size, and the space before and after, in points.
PARAGRAPH_STYLES = {
    "Normal": (11, 0, 8),
    "Title": (18, 0, 4),
    "Subtitle": (11, 0, 12),
    "Heading 1": (13, 16, 6),
    "Header": (9, 0, 0),
    "Caption": (10, 6, 6),
    "Bibliography": (10, 0, 4),
    "Figure": (11, 14, 0),
    "Table Caption": (10, 18, 4),
    "Table Text": (TABLE_FONT_SIZE.pt, 1.5, 1.5),
    "Table Number": (TABLE_FONT_SIZE.pt, 1.5, 1.5),
}
TABLE_STYLE, CODE_STYLE = "Manuscript Table", "Inline Code"
NON_XML_CHARACTER = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def render_files(document: Document, figures: Mapping[str, RenderedFigure]) -> dict[str, bytes]:
    """Return MANUSCRIPT_FILE. A figure that is not in `figures` has its caption and an empty run for its picture."""
    manuscript, messages, output = document.manuscript, document.messages, _create_document(document)
    _add_text(output.add_paragraph(style="Title"), document.title)
    _add_text(output.add_paragraph(style="Subtitle"), document.subtitle)
    sections = (
        ("methods.title", manuscript.methods, None),
        ("manuscript.results", [messages.join_sentences(manuscript.results.values())], None),
        ("references.title", [reference.to_plain_text() for reference in manuscript.references], "Bibliography"),
    )
    for heading_key, paragraphs, style in sections:
        output.add_heading(messages(heading_key))
        for text in filter(None, paragraphs):
            _add_text(output.add_paragraph(style=style), text)

    tables = [document.tables[name] for name in manuscript.table_names if name in document.tables]
    tables = [table for table in tables if 0 < len(table.frame) <= MAX_TABLE_ROWS]
    if tables:
        output.add_heading(messages("manuscript.tables")).paragraph_format.page_break_before = True
    for number, table in enumerate(tables, 1):
        _add_caption(output.add_paragraph(style="Table Caption"), document, table, number)
        _add_table(output, document, table)
    blocks = [document.figures[name] for name in manuscript.figure_names if name in document.figures]
    if blocks:
        output.add_heading(messages("manuscript.figures")).paragraph_format.page_break_before = True
    for number, block in enumerate(blocks, 1):
        run = output.add_paragraph(style="Figure").add_run()
        if block.name in figures:
            properties = run.add_picture(io.BytesIO(figures[block.name].png))._inline.docPr
            properties.attrib.update({"name": block.name, "descr": _to_xml_text(strip_markup(block.alt_text))})
        _add_caption(output.add_paragraph(style="Caption"), document, block, number)
    return {MANUSCRIPT_FILE: _save_reproducibly(output)}


def _create_document(document: Document) -> WordDocument:
    output = docx.Document()
    properties, section = output.core_properties, output.sections[0]
    properties.title = _to_xml_text(document.title)[:255]  # the limit of a core property
    properties.language = document.messages.language
    properties.author = properties.last_modified_by = ""
    properties.comments = f"Written by dialectloss, format {FORMAT_VERSION}."
    properties.created = properties.modified = datetime(2000, 1, 1)
    section.page_width, section.page_height = PAGE_WIDTH, PAGE_HEIGHT
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = MARGIN
    _define_text_styles(output)
    _define_table_style(output)
    if document.is_simulated:
        section.header.paragraphs[0].text = document.messages("page.simulated")
    return output


def _define_text_styles(output: WordDocument) -> None:
    styles = output.styles
    defaults = styles.element.xpath("w:docDefaults/w:rPrDefault/w:rPr")[0]
    defaults.replace(defaults.find(qn("w:rFonts")), _create_element("rFonts", **FONTS))
    defaults.replace(defaults.find(qn("w:lang")), _create_element("lang", **LANGUAGE_TAGS))
    for name, (size, space_before, space_after) in PARAGRAPH_STYLES.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=name == "Bibliography")
            styles[name].base_style = styles["Normal"]
        style = styles[name]
        # The template's theme fonts, letter spacing and rules would override the document's defaults.
        for element in style.element.xpath("w:rPr/* | w:pPr/w:pBdr"):
            element.getparent().remove(element)
        style.font.size, style.font.color.rgb = Pt(size), RGBColor(0, 0, 0)
        style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(space_before), Pt(space_after)
        style.paragraph_format.line_spacing = 1.15 if name == "Normal" else 1
    styles["Title"].font.bold = styles["Heading 1"].font.bold = True
    styles["Table Caption"].base_style = styles["Caption"]
    for name in ("Table Caption", "Figure"):
        styles[name].paragraph_format.keep_with_next = True
    styles["Figure"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    bibliography = styles["Bibliography"].paragraph_format
    bibliography.left_indent, bibliography.first_line_indent = Mm(8), Mm(-8)
    styles.add_style(CODE_STYLE, WD_STYLE_TYPE.CHARACTER).font.name = "Courier New"


def _define_table_style(output: WordDocument) -> None:
    """Add a style with a rule above the table, below its first row and below its last."""

    def create_rule(side: str, size: int) -> Any:
        return _create_element(side, val="single", sz=size, space=0, color="000000")

    margins = (_create_element(side, w=CELL_PADDING.twips, type="dxa") for side in ("left", "right"))
    borders = _create_element("tblBorders", create_rule("top", 8), create_rule("bottom", 8))
    header_properties = _create_element("tcPr", _create_element("tcBorders", create_rule("bottom", 4)))
    style = output.styles.add_style(TABLE_STYLE, WD_STYLE_TYPE.TABLE).element
    style.append(_create_element("tblPr", borders, _create_element("tblCellMar", *margins)))
    style.append(_create_element("tblStylePr", header_properties, type="firstRow"))


def _add_table(output: WordDocument, document: Document, table: Table) -> None:
    headings, rows = table.format_headings(document.messages), table.format_print_rows(document.messages)
    padding = 2 * CELL_PADDING
    text_width = PAGE_WIDTH - 2 * MARGIN - padding * len(headings)
    widths = distribute_width(measure_columns(headings, rows), text_width / (MAX_FONT_WIDTH_RATIO * TABLE_FONT_SIZE))
    grid = output.add_table(0, len(headings), TABLE_STYLE)
    grid.alignment, grid.autofit = WD_TABLE_ALIGNMENT.CENTER, False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Twips(int((width / sum(widths) * text_width + padding) / Twips(1)))
    style_ids = [output.styles["Table Number" if flag else "Table Text"].style_id for flag in table.is_numeric]
    for index, texts in enumerate([headings, *rows]):
        row = grid.add_row()
        row_properties = row._tr.get_or_add_trPr()
        row_properties.extend(map(_create_element, ("cantSplit", "tblHeader") if index == 0 else ("cantSplit",)))
        for cell, text, style_id in zip(row.cells, texts, style_ids, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style_id  # the public setter searches every style for each cell
            _add_text(paragraph, text)


def _add_caption(paragraph: Paragraph, document: Document, block: Table | Figure, number: int) -> None:
    """Write the caption of `block`. Its `number` is a SEQ field, which Word can cross-reference and renumber."""
    prefix, _, suffix = document.messages(f"page.{block.kind}_number", number="\0").partition("\0")
    paragraph.add_run(prefix, "Strong")
    field = _create_element("fldSimple", instr=rf"SEQ {prefix.strip()} \* ARABIC")
    field.append(paragraph.add_run(str(number), "Strong")._r)
    paragraph._p.append(field)
    paragraph.add_run(f"{suffix} ", "Strong")
    _add_text(paragraph, document.format_caption(block))


def _add_text(paragraph: Paragraph, text: str) -> None:
    for index, part in enumerate(CODE_SPAN.split(text)):
        if part:
            paragraph.add_run(_to_xml_text(part), CODE_STYLE if index % 2 else None)


def _to_xml_text(text: str) -> str:
    return NON_XML_CHARACTER.sub(" ", text)


def _create_element(tag: str, *children: Any, **attributes: object) -> Any:
    """Create the WordprocessingML element `tag`, for which python-docx has no interface."""
    element = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    element.extend(children)
    return element


def _save_reproducibly(output: WordDocument) -> bytes:
    """Serialize `output` without the current time, which python-docx gives every archive member."""
    saved, result = io.BytesIO(), io.BytesIO()
    output.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            compression = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
            target.writestr(zipfile.ZipInfo(name), source.read(name), compression)
    return result.getvalue()

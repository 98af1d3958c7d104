"""Excel writer: one workbook, with a sheet per table."""

import io
import math
from collections.abc import Mapping
from datetime import datetime

import pandas as pd
import xlsxwriter
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.report.blocks import Document
from dialectloss.report.catalog import strip_markup
from dialectloss.report.figures.drawing import RenderedFigure
from dialectloss.report.formatting import (
    format_decimal,
    get_column_format,
)
from dialectloss.results.schemas.definition import NumberFormat


def render_files(document: Document, figures: Mapping[str, RenderedFigure]) -> dict[str, bytes]:
    """Return paper/tables.xlsx. Each sheet has its caption in row 1 and its headings in row 2."""
    buffer, messages = io.BytesIO(), document.messages
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # fixed, so that the output is reproducible
        workbook.set_custom_property("dialectloss format", FORMAT_VERSION)
        heading_format = workbook.add_format({"bold": True, "bottom": 1, "text_wrap": True})
        for table in document.tables.values():
            sheet = workbook.add_worksheet(table.name)
            sheet.write_string(0, 0, strip_markup(document.format_caption(table)))
            sheet.freeze_panes(2, 0)
            columns = zip(table.format_headings(messages), table.translate_values(messages).items(), strict=True)
            for column, (heading, (name, values)) in enumerate(columns):
                number_format, decimals = _convert_format(get_column_format(str(name)))
                sheet.set_column(column, column, 13 if table.is_numeric[column] else 26)
                sheet.write_string(1, column, strip_markup(heading), heading_format)
                _write_column(sheet, column, values, workbook.add_format({"num_format": number_format}), decimals)
    return {"paper/tables.xlsx": buffer.getvalue()}


def _convert_format(spec: str) -> tuple[str, int | None]:
    """Return the Excel format for the NumberFormat `spec`, and its number of decimals if that is fixed."""
    if spec == NumberFormat.GENERAL:
        return "General", None
    if spec == NumberFormat.PROBABILITY:  # rounding would make one exactly 0 or 1
        return "0.000", None
    digits, is_percent = int(spec[-2]), spec.endswith("%")
    pattern = ("#,##0" if "," in spec else "0") + ("." + "0" * digits if digits else "") + "%" * is_percent
    return pattern, digits + 2 * is_percent


def _write_column(
    sheet: Worksheet, column: int, values: pd.Series, number_format: Format, decimals: int | None
) -> None:
    """A number has only the digits that the report shows. `write_string` keeps text from becoming a formula or link."""
    for row, value in enumerate(values, 2):
        if pd.isna(value):
            continue
        if isinstance(value, str):
            sheet.write_string(row, column, strip_markup(value))
        elif math.isfinite(value):
            sheet.write_number(
                row, column, float(f"{value:.6g}") if decimals is None else round(float(value), decimals), number_format
            )
        else:
            sheet.write_string(row, column, format_decimal(value))

"""Workbook details that calamine does not report: uncomputed formulas, stray cells, and merged cells in .ods."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from dialectloss.io.tabular.cells import UNCOMPUTED_FORMULA

# The text of cells that calamine reports as empty or 0, by row index and column index.
type CellOverrides = dict[int, dict[int, str]]
# The (row, column) indices of the first and last cell of each merged range.
type MergedRanges = list[tuple[tuple[int, int], tuple[int, int]]]

# A formula whose cached value is the empty string has t="str".
FORMULA_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[vif]')


def _get_attributes(element: ElementTree.Element) -> dict[str, str]:
    """Return the attributes of `element` without their namespaces."""
    return {key.rpartition("}")[2]: value for key, value in element.items()}


def _resolve_relationship(archive: zipfile.ZipFile, part: str, attribute: str, value: str) -> str:
    """Return the member that `part` refers to by the relationship whose `attribute` has the last segment `value`."""
    directory, name = posixpath.split(part)
    relationships = ElementTree.fromstring(archive.read(posixpath.join(directory, "_rels", f"{name}.rels")))
    targets = {entry.attrib[attribute].rpartition("/")[2]: entry.attrib["Target"] for entry in relationships}
    return posixpath.normpath(posixpath.join("/", directory, targets[value])).lstrip("/")


def _iter_row_chunks(path: Path, sheet_name: str) -> Iterator[bytes]:
    """Yield an .xlsx sheet's XML in chunks of whole rows. An XML parser would be several times slower than calamine."""
    with zipfile.ZipFile(path) as archive:
        main_part = _resolve_relationship(archive, "", "Type", "officeDocument")
        sheets = map(_get_attributes, ElementTree.fromstring(archive.read(main_part)).iterfind(".//{*}sheet"))
        relationship_id = {sheet["name"]: sheet["id"] for sheet in sheets}[sheet_name]
        with archive.open(_resolve_relationship(archive, main_part, "Id", relationship_id)) as member:
            remainder = b""
            while chunk := member.read(2**24):
                rows, _, remainder = (remainder + chunk).rpartition(b"</row>")
                yield rows


def find_uncomputed_formulas(path: Path, sheet_name: str) -> CellOverrides:
    """Return the formulas with no cached value in the sheet `sheet_name` of the .xlsx file `path`."""
    overrides: CellOverrides = {}
    for rows in _iter_row_chunks(path, sheet_name):
        for letters, row_number in FORMULA_WITHOUT_VALUE.findall(rows) if b"</f>" in rows or b"<f " in rows else ():
            column_number = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
            overrides.setdefault(int(row_number) - 1, {})[column_number - 1] = UNCOMPUTED_FORMULA
    return overrides


def find_outermost_cells(path: Path, sheet_name: str) -> list[str]:
    """Return the addresses of the rightmost and lowest filled cells in the sheet `sheet_name` of an .xlsx file."""
    outermost: list[tuple[bytes, bytes]] = []
    for rows in _iter_row_chunks(path, sheet_name):
        if cells := [*outermost, *FILLED_CELL.findall(rows)]:
            outermost = [max(reversed(cells), key=lambda cell: (len(cell[0]), cell[0])), cells[-1]]
    return list(dict.fromkeys(b"".join(cell).decode() for cell in outermost))


def scan_ods_sheet(path: Path, sheet_name: str) -> tuple[CellOverrides, MergedRanges]:
    """Return the uncomputed or failed formulas, and the merged ranges, in the sheet `sheet_name` of an .ods file."""
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    overrides: CellOverrides = {}
    merged_ranges: MergedRanges = []
    if b":formula=" not in content and b"rows-spanned=" not in content:
        return overrides, merged_ranges
    tables = ElementTree.fromstring(content).iterfind(".//{*}table")
    table = next(table for table in tables if _get_attributes(table).get("name") == sheet_name)
    top = 0
    for row in table.iterfind(".//{*}table-row"):
        left, height = 0, int(_get_attributes(row).get("number-rows-repeated", 1))
        for cell in row:
            attributes = _get_attributes(cell)
            width = int(attributes.get("number-columns-repeated", 1))
            # LibreOffice can save an error with the value 0.
            is_error, has_value = "error" in cell.attrib.values(), "value-type" in attributes or len(cell)
            if "formula" in attributes and (is_error or not has_value):
                texts = dict.fromkeys(range(left, left + width), "".join(cell.itertext()) or UNCOMPUTED_FORMULA)
                for row_index in range(top, top + min(height, 1000)):
                    overrides.setdefault(row_index, {}).update(texts)
            if row_span := attributes.get("number-rows-spanned"):
                merged_ranges.append(((top, left), (top + int(row_span) - 1, left)))
            left += width
        top += height
    return overrides, merged_ranges

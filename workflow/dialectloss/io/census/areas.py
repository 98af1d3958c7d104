"""Codes of the Japanese census's small areas, and the table that assigns areas to units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dialectloss.config.geography import AreasConfig
from dialectloss.core.errors import ValidationReport
from dialectloss.io.tabular.columns import IdIndex
from dialectloss.io.tabular.source import DataSource
from dialectloss.io.tabular.table import read_table

# Codes are hierarchical. These are the lengths of the prefixes for a prefecture, a municipality, a town (大字・町)
# and a subarea (字・丁目).
PREFECTURE_DIGITS, MUNICIPALITY_DIGITS, TOWN_DIGITS, SUBAREA_DIGITS = 2, 5, 9, 11


def restore_leading_zero(code: str) -> str:
    """Undo a spreadsheet's conversion of a municipality's or a small area's `code` to a number."""
    match = re.fullmatch(r"(\d{4,5}|\d{8,11})(\.0)?", code)
    return match[1].zfill(len(match[1]) | 1) if match else code


def is_small_area(code: str) -> bool:
    """Return whether `code` has the form of a town's or a subarea's code."""
    return len(code) in (TOWN_DIGITS, SUBAREA_DIGITS) and code.isdecimal()


def list_parent_codes(code: str) -> list[str]:
    """Return the codes of the town and the municipality that contain the area `code`, innermost first."""
    return [code[:end] for end in (TOWN_DIGITS, MUNICIPALITY_DIGITS) if end < len(code)] if is_small_area(code) else []


@dataclass(frozen=True)
class AreaTable:
    """The listed areas. `units` has the unit id of each code in `code_index`."""

    code_index: IdIndex
    units: np.ndarray

    def find_indices(self, codes: Sequence[str]) -> np.ndarray:
        """Return the index of each of `codes`, or -1. An undivided town matches with or without the suffix 00."""
        index_by_code = {code: self.code_index.find_index(code) for code in set(codes)}
        full_codes = {
            code: full_code for code in index_by_code if is_small_area(full_code := restore_leading_zero(code))
        }
        area_counts = Counter(code[:TOWN_DIGITS] for code in full_codes.values())
        for code, full_code in full_codes.items():
            if (
                index_by_code[code] < 0
                and area_counts[full_code[:TOWN_DIGITS]] == 1
                and full_code[TOWN_DIGITS:] in ("", "00")
            ):
                index_by_code[code] = self.code_index.find_index(
                    full_code[:TOWN_DIGITS] if full_code[TOWN_DIGITS:] else f"{full_code}00"
                )
        return np.array([index_by_code[code] for code in codes], int)

    def find_containing_indices(self, codes: Sequence[str]) -> np.ndarray:
        """Like `find_indices`, but an unlisted code matches a listed parent that is not itself among `codes`."""
        indices = self.find_indices(codes)
        present = {-1, *indices}
        for index in np.flatnonzero(indices < 0).tolist():
            parents = map(self.code_index.find_index, list_parent_codes(restore_leading_zero(codes[index])))
            indices[index] = next((parent for parent in parents if parent not in present), -1)
        return indices


def read_areas(
    spec: AreasConfig | None, source: DataSource, units: IdIndex, report: ValidationReport
) -> AreaTable | None:
    """Read the table `spec`, without areas that have no unit. If `spec` is None, the ids of `units` are the codes."""
    ids = np.array(units.ids, object)
    if spec is None:
        return AreaTable(units, ids)
    table = read_table(source, spec.file, spec, [spec.id, spec.unit], report)
    if table is None or not table.require_columns(spec.id, spec.unit):
        return None
    table = table.drop_rows(table.get_texts(spec.unit) == "", "the area has no unit")
    pairs = pd.DataFrame({"code": table.get_texts(spec.id), "unit": units.read_indices(table, spec.unit)})
    is_empty = (pairs["code"] == "").to_numpy()
    is_rounded = pairs["code"].astype("str").str.fullmatch(r"\d[.,]\d+[eE]\+\d+").to_numpy(bool)
    is_shared = (pairs["code"].duplicated() & ~pairs.duplicated()).to_numpy() & ~is_empty & ~is_rounded
    table.add_row_errors(is_empty, spec.id, "The area has no code.", "Fill it in, or remove the row.")
    remedy = "Format the column as text and enter the codes again."
    table.add_row_errors(is_rounded, spec.id, "A spreadsheet has rounded this code to {}.", remedy)
    table.add_row_errors(is_shared, spec.id, "The area {} is given to two units.", "Keep one of its rows.")
    pairs = pairs[(pairs["unit"] >= 0) & ~is_empty & ~is_rounded].drop_duplicates("code").sort_values("code")
    return AreaTable(IdIndex(pairs["code"], "area", spec.file), ids[pairs["unit"]])

"""Drafts `boundaries` and `neighbours`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dialectloss.config.geography import BoundariesConfig
from dialectloss.draft.document import Draft
from dialectloss.draft.profiles import Column, Table, compute_coverage
from dialectloss.draft.questions import create_single_choice
from dialectloss.io.geo.map_files import read_layers
from dialectloss.io.geo.maps import get_field_texts
from dialectloss.io.tabular.cells import normalize_label
from dialectloss.io.tabular.source import resolve_file


def read_map_fields(directory: Path, file: str) -> dict[str, set[str]]:
    """Return the normalized values of each field of the map `file` in `directory`. Raises ParseError."""
    fields: dict[str, set[str]] = {}
    for frame in read_layers(resolve_file(directory, file), BoundariesConfig(files=[file], id="")).values():
        for name in frame.columns.drop(frame.geometry.name):
            texts = get_field_texts(frame, name)
            fields.setdefault(str(name), set()).update(map(normalize_label, () if texts is None else pd.unique(texts)))
    return fields


def draft_boundaries(
    draft: Draft, maps: dict[str, dict[str, set[str]]], unit_ids: set[str], tables: Sequence[Table]
) -> Table | None:
    """Add `boundaries` for `maps`, the fields of each map file, and return the table of areas among `tables`, if any.

    The map's id is the field that holds the most `unit_ids`, or else the most codes of a table that has them too.
    """
    names = dict.fromkeys(name for fields in maps.values() for name in fields)
    values = {name: {value for fields in maps.values() for value in fields.get(name, ())} for name in names}
    candidates: list[tuple[set[str], Table | None, dict[str, str]]] = [(unit_ids, None, {})]
    for table in tables:
        if unit := next((column for column in table.columns if _holds_units(column, unit_ids)), None):
            codes = (column for column in table.columns if column is not unit and column.is_unique)
            candidates += [(code.keys, table, {"id": code.title, "unit": unit.title}) for code in codes]
    draft.set_value("boundaries.files", list(maps))
    draft.findings += [f"{file}: a map." for file in maps]
    for keys, areas, columns in candidates:
        coverage = {name: compute_coverage(keys, field_values) for name, field_values in values.items()}
        best = [name for name in coverage if coverage[name] == max(coverage.values()) > 0.5]
        # Fields of serial numbers can each hold every numeric id, for different shapes.
        if len(best) > 1 and all(key.isdecimal() for key in keys):
            _ask_map_id(draft, best)
        elif best:
            draft.set_value("boundaries.id", best[0], f"It holds {coverage[best[0]]:.0%} of the ids.")
        else:
            continue
        if areas:
            draft.set_value("boundaries.areas", areas.location | columns)
            draft.findings.append(f"{areas}: the areas of the map that make up each place.")
        return areas
    _ask_map_id(draft, list(values) or ["id"])
    return None


def _ask_map_id(draft: Draft, fields: list[str]) -> None:
    text = "Which field of the map holds the ids of the places?"
    draft.ask("boundaries.id", create_single_choice(text, {field: field for field in fields}))


def _holds_units(column: Column, unit_ids: set[str]) -> bool:
    return compute_coverage(column.keys, unit_ids) > 0.5


def draft_neighbours(draft: Draft, unit_ids: set[str], tables: Sequence[Table]) -> Table | None:
    """Add `neighbours` for the first of `tables` that relates `unit_ids` to each other, and return that table."""
    for table in tables:
        is_list = len(table.columns) > 1 and all(_holds_units(column, unit_ids) for column in table.columns[:2])
        is_matrix = compute_coverage(unit_ids, {normalize_label(column.title) for column in table.columns}) > 0.5
        if is_list or is_matrix:
            draft.set_value("neighbours", table.location)
            draft.findings.append(f"{table}: which places are neighbours.")
            return table
    return None

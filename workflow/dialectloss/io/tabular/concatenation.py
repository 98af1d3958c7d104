"""Concatenation of the files or sheets of one table."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from dialectloss.core.errors import format_list
from dialectloss.io import limits
from dialectloss.io.tabular.cells import ABSENT_CELL, normalize_header
from dialectloss.io.tabular.raw_table import RawTable

# What sync tools, file managers and spreadsheets add to the name of a copy.
COPY_MARKER = re.compile(r"conflict|konflikt|conflit|競合|\bcop(y|ie|ia)\b|kopie|コピー|\(\d+\)$")
MIN_IDENTICAL_SHARE = 0.8
MIN_DISTINCT_ROWS = 3
MAX_COMPARED_ROWS = 200


def get_part_name(table: RawTable) -> str:
    """Return the sheet name of `table` if its file has several parts, and otherwise the file's stem."""
    is_sheet = table.file.endswith(f", sheet {table.sheet_name}")
    return str(table.sheet_name) if is_sheet else PurePosixPath(table.file).stem


def report_copies(tables: list[RawTable]) -> None:
    """Report each of `tables` that is a copy of another, by its name or by nearly identical rows."""
    names = {table.file: get_part_name(table).casefold() for table in tables}
    first_files: dict[tuple[int, tuple[str, ...]], str] = {}
    for table in sorted(tables, key=lambda table: len(table.file)):
        name, rows = names[table.file], list(map(tuple, table.texts[table.codes[:MAX_COMPARED_ROWS]]))
        row_sources = Counter(first_files.setdefault(numbered_row, table.file) for numbered_row in enumerate(rows))
        originals = [file for file, count in row_sources.items() if count >= MIN_IDENTICAL_SHARE * len(rows)]
        if len(set(rows)) < MIN_DISTINCT_ROWS:
            originals = []
        if COPY_MARKER.search(name):
            originals += [file for file, other in names.items() if other in name and not COPY_MARKER.search(other)]
        if original := next((file for file in originals if file != table.file), None):
            message = f"This looks like a copy of {original}, such as a sync conflict, so its rows would count twice."
            table.add_error(message, "Remove one of the two. If they hold different people, join them in one table.")


def concatenate_tables(file: str, tables: list[RawTable]) -> RawTable:
    """Concatenate the rows of `tables` by column name. The cells of a column that a part lacks are ABSENT_CELL."""
    text_codes, texts = pd.factorize(np.concatenate([[ABSENT_CELL], *(table.texts for table in tables)], dtype=object))
    header: list[str] = []
    aliases: list[tuple[str, ...]] = []
    column_maps = []
    for table in tables:
        by_title = {title: index for index, title in enumerate(header) if title}
        by_key = {normalize_header(title): index for title, index in by_title.items() if title not in table.header}
        column_map: list[int] = []
        for title, column_aliases in zip(table.header, table.aliases, strict=True):
            index = by_title.pop(title) if title in by_title else by_key.pop(normalize_header(title), len(header))
            column_map.append(index)
            if index == len(header):
                header.append(title)
                aliases.append(column_aliases)
        column_maps.append(column_map)
    report, row_counts = tables[0].report, [len(table) for table in tables]
    if sum(row_counts) * len(header) > limits.MAX_LONG_CELLS:
        report.add_error(file, f"The table is past the limit of {limits.MAX_ANSWERS:,} answers.", limits.REMEDY)
        return tables[0]
    codes, row_offset, text_offset = np.zeros((sum(row_counts), len(header)), np.int32), 0, 1
    for table, column_map in zip(tables, column_maps, strict=True):
        codes[row_offset : row_offset + len(table), column_map] = text_codes[text_offset:][table.codes]
        row_offset, text_offset = row_offset + len(table), text_offset + len(table.texts)
    shared = set.intersection(*map(set, column_maps))
    if uneven := sorted(title for index, title in enumerate(header) if title and index not in shared):
        text = f"These columns are in only some parts of {file}, and count as not asked in the rest"
        report.add_notice("uneven_columns", f"{text}: {format_list(uneven)}.", columns=uneven)
    return replace(
        tables[0],
        file=file,
        header=header,
        aliases=aliases,
        texts=texts,
        codes=codes,
        row_numbers=np.concatenate([table.row_numbers for table in tables]),
        origins=np.repeat(np.array([table.file for table in tables], object), row_counts),
    )

"""Selection of the sheets of a file that make up a table."""

from pathlib import Path

import pandas as pd

from dialectloss.config.questionnaire import PersonColumns
from dialectloss.config.values import TableFormat, match_glob, split_key_columns
from dialectloss.core.errors import format_list, suggest_closest_match
from dialectloss.io import limits
from dialectloss.io.tabular.cells import ParseError, normalize_header, normalize_label
from dialectloss.io.tabular.delimited import read_delimited_sheet
from dialectloss.io.tabular.frames import (
    LABELLED_FORMATS,
    R_SUFFIXES,
    convert_frame,
    read_labelled_sheet,
    read_r_sheets,
)
from dialectloss.io.tabular.layout import Layout
from dialectloss.io.tabular.raw_table import RawTable
from dialectloss.io.tabular.read_log import ReadLog
from dialectloss.io.tabular.sheet import Sheet
from dialectloss.io.tabular.workbook import read_workbook_sheets


def open_sheets(
    file: str, content: Path | pd.DataFrame, file_format: TableFormat, keys: set[str], log: ReadLog
) -> list[Sheet]:
    """Return the sheets of `content` that `file_format.sheet` names, or else all. A pattern matches no hidden sheet."""

    def select_names(is_hidden: dict[str, bool]) -> list[str]:
        names: list[str] = []
        for pattern in file_format.sheet:
            candidates = [name for name in is_hidden if not (is_hidden[name] and "*" in pattern)]
            matches = [name for name in candidates if match_glob(normalize_header(pattern), [normalize_header(name)])]
            if not matches:
                raise ParseError(f"There is no sheet {pattern!r}.", suggest_closest_match(pattern, is_hidden))
            names += [pattern] if pattern in matches else matches
        names = list(dict.fromkeys(names or is_hidden))
        log.skipped_sheets |= {(file, name): "not named by `sheet`" for name in is_hidden if name not in names}
        return names

    if not isinstance(content, Path):
        return [convert_frame(content, file_format)]
    if (suffix := content.suffix.lower()) in limits.WORKBOOK_SUFFIXES:
        return read_workbook_sheets(content, file_format, select_names)
    if suffix in R_SUFFIXES:
        sheets = {sheet.name or content.stem: sheet for sheet in read_r_sheets(content, file_format)}
        return [sheets[name] for name in select_names(dict.fromkeys(sheets, False))]
    if suffix in LABELLED_FORMATS:
        return [read_labelled_sheet(content, file_format)]
    return [read_delimited_sheet(content, file_format, keys)]


def select_layouts(
    file: str, layouts: list[Layout], file_format: TableFormat, id_column: str | None, log: ReadLog
) -> list[Layout]:
    """Return the `layouts` to read, and record the others in `log`.

    Unless the config names sheets, these are the one with the most configured columns, and all with a similar header.
    """
    selected = [layout for layout in layouts if layout.header.titles] or layouts[:1]
    if len(selected) > 1 and not file_format.sheet:
        best = max(selected, key=lambda layout: (_count_keys(layout), not layout.is_transposed))
        others = [layout for layout in selected if not _has_similar_header(layout, best)]
        selected = [layout for layout in selected if _has_similar_header(layout, best)]
        has_answers = isinstance(file_format, PersonColumns)
        for layout in others:
            if _continues_rows(layout, best) or (has_answers and _continues_answers(layout, best, id_column)):
                log.data_like_sheets.append((file, str(layout.sheet.name)))
    if not file_format.sheet and any(layout.sheet.is_hidden for layout in selected):
        raise create_ambiguity_error(selected)
    for layout in layouts:
        if layout.sheet.name and any(layout is chosen for chosen in selected):
            log.used_sheets.add((file, layout.sheet.name))
        elif layout.sheet.name:
            log.skipped_sheets[file, layout.sheet.name] = (
                "other columns than this table's" if layout.preview else "empty"
            )
    return selected


def _count_keys(layout: Layout) -> int:
    return len(layout.keys & layout.header.keys)


def _has_similar_header(layout: Layout, best: Layout) -> bool:
    # A codebook lists the column names down its first column, as a transposed table does.
    if layout.is_transposed != best.is_transposed:
        return False
    first, second = ({normalize_header(title) for title in item.header.titles if title} for item in (layout, best))
    min_shared = max(len(first), len(second)) * (0.5 if len(first) == len(second) else 0.75)
    return _count_keys(layout) == _count_keys(best) or len(first & second) >= min_shared


def _continues_rows(layout: Layout, best: Layout) -> bool:
    """Return whether most rows of `layout`, under another header or none, fit the columns of `best`."""
    rows = [row for row in layout.preview if any(row)]
    return 2 * sum(map(best.profiles.resembles_data, rows)) >= len(rows)


def _continues_answers(layout: Layout, best: Layout, id_column: str | None) -> bool:
    """Return whether `layout` has the respondent ids of `best`, or mostly cells that are answers in `best`."""
    if id_column and layout.is_transposed == best.is_transposed and normalize_header(id_column) in layout.header.keys:
        return True
    columns = [
        counts for index, counts in enumerate(best.profiles.value_counts) if index not in best.profiles.key_columns
    ]
    answers = {value for counts in columns for value, count in counts.items() if count > 1}
    cells = [normalize_label(cell) for row in layout.preview[layout.header.end :] for cell in row if cell]
    return len(cells) > 3 and 2 * sum(cell in answers for cell in cells) >= len(cells)


def create_ambiguity_error(layouts: list[Layout]) -> ParseError:
    """Return the error that asks the user to choose among the sheets of `layouts`."""
    names = format_list(f"{layout.sheet.name}{' (hidden)' * layout.sheet.is_hidden}" for layout in layouts)
    if len(layouts) == 1:
        return ParseError(f"The sheet that fits the config best is {names}.", "If you mean it, name it as `sheet`.")
    remedy = "Name one as `sheet` in the config, or list there all that hold its rows. Copy further columns into one."
    return ParseError(f"Several sheets could be the table: {names}.", remedy)


def has_one_unit_each(tables: list[RawTable], unit_column: str | None) -> bool:
    """Return whether each of `tables` holds one unit of its own. Other sheets may be drafts or other years."""
    if unit_column is None:
        return False
    # A sheet with no unit column is named after its unit, which the table of units has to confirm.
    names = split_key_columns(unit_column)
    tables = [table for table in tables if all(len(table.find_columns(name)) == 1 for name in names)]
    units = [set(zip(*(map(normalize_label, table.get_texts(n)) for n in names), strict=True)) for table in tables]
    return all(len(ids) == 1 for ids in units) and len(set().union(*units)) == len(tables)

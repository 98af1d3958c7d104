"""Header detection: which rows of a sheet name its columns, and which are data."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, zip_longest
from statistics import median_low

from dialectloss.io.tabular.cells import clean_text, normalize_header, normalize_label, parse_boolean
from dialectloss.io.tabular.sheet import Row, count_filled_cells

# SurveyMonkey writes these below a question that has only one column.
PLACEHOLDER_LABELS = {"", "response", "open-endedresponse"}
# The third header row of Qualtrics' text files.
IMPORT_ID = re.compile(r"""\{ ?["']ImportId["']""")
NUMERAL = re.compile(r"[-+]?\d[\d.,]*")
MIN_LABEL_COUNT = 3
MIN_MATCHING_SHARE = 0.75


@dataclass(frozen=True)
class Header:
    """The 0-based rows from `start` up to `end`. A column is found by its title or by any of its aliases.

    `may_continue` is true if the first data row is unlike the others, and so may hold labels.
    """

    start: int
    end: int
    titles: list[str]
    aliases: list[tuple[str, ...]]
    may_continue: bool = False

    @property
    def keys(self) -> set[str]:
        return {normalize_header(name) for names in (self.titles, *self.aliases) for name in names if name}


class ColumnProfiles:
    """The values and formats in each column of the sample `rows`, for testing whether another row is data.

    `key_columns` are the indices of the columns that the config names.
    """

    def __init__(self, rows: Sequence[Row], key_columns: Iterable[int]) -> None:
        rows = [row for row in rows if any(row)]
        self.row_count, self.key_columns = len(rows), set(key_columns)
        self.value_counts = [Counter(map(normalize_label, column)) for column in zip_longest(*rows, fillvalue="")]

    def match_cells(self, row: Row) -> list[bool | None]:
        """Return whether each cell of `row` fits its column, or None where the sample gives no evidence."""
        cells = [*map(normalize_label, row), *[""] * len(self.value_counts)]
        return [self._match_cell(cell, counts) for cell, counts in zip(cells, self.value_counts, strict=False)]

    def _match_cell(self, cell: str, counts: Counter[str]) -> bool | None:
        values = counts.keys() - {""}
        if not cell or not values:
            return None if "" in counts else False
        if cell in values or (parse_boolean(cell) is not None and None not in map(parse_boolean, values)):
            return True
        if 2 * len(values) <= self.row_count - counts[""]:
            return False
        # The values are mostly distinct, so only a format with numerals, such as S01 or a date, is evidence.
        formats = {NUMERAL.sub("9", value) for value in values}
        if NUMERAL.search(cell) and NUMERAL.sub("9", cell) in formats:
            return True
        return False if all("9" in text for text in formats) else None

    def match_key_cells(self, row: Row) -> list[bool | None]:
        """Return `match_cells(row)` for the key columns only."""
        return [match for index, match in enumerate(self.match_cells(row)) if index in self.key_columns]

    def resembles_data(self, row: Row) -> bool:
        """Return whether most cells of `row` fit their columns, and no key column lacks its usual value."""
        matches = self.match_cells(row)
        if any(matches[i] is False and not "".join(row[i : i + 1]) for i in self.key_columns if i < len(matches)):
            return False
        return matches.count(True) >= max(2, MIN_MATCHING_SHARE * (len(matches) - matches.count(None)))

    def find_labels(self, row: Row) -> set[str]:
        """Return the distinct cells of `row` that contain letters and do not fit their columns."""
        pairs = zip(row, self.match_cells(row), strict=False)
        return {cell for cell, match in pairs if match is False and any(map(str.isalpha, cell))}


def count_key_matches(rows: Iterable[Row], keys: set[str]) -> int:
    """Return the largest number of the normalized column names `keys` that one of `rows` contains."""
    return max((len(keys.intersection(map(normalize_header, set(row)))) for row in rows), default=0)


def extract_item(question: str) -> str:
    """Return the item of a grid's `question`: `Say? [item]`, `Say? - item` or `Say? (choice=item)`. Otherwise ""."""
    match = re.fullmatch(r"(?s).*\(choice=(.+)\)|.*?\[(.+)\]|.* - (.+)", question)
    return match[match.lastindex or 0].strip() if match else ""


def find_header(rows: Sequence[Row], keys: set[str], has_two_rows: bool | None, labels: Sequence[str] = ()) -> Header:
    """Find the header among the first `rows` of a sheet.

    Parameters
    ----------
    keys
        The normalized names of the columns that the config names.
    has_two_rows
        The config's `second_header`. If None, it is inferred.
    labels
        A second name for each column, from the file's metadata.
    """
    rows = [[clean_text(cell) for cell in row] for row in rows]
    main = _find_main_row(rows, keys)
    above, middle, below, third = (rows[i] if 0 <= i < len(rows) else [] for i in range(main - 1, main + 3))
    key_columns = [index for index, title in enumerate(middle) if normalize_header(title) in keys]
    profiles = ColumnProfiles(rows[main + 2 :], key_columns)
    below_is_data = any(profiles.match_key_cells(below))

    start, end = main, main + 2
    if has_two_rows is False:
        end, names = main + 1, [middle, list(labels)]
    elif _has_import_ids(third) or (not has_two_rows and _is_label_row(middle, below, profiles, keys)):
        names = [middle, below] if all(middle[1:]) or _has_import_ids(third) else _join_rows(middle, below)
    elif _is_subheader(middle, below, keys) or (has_two_rows and not below_is_data):
        names = _join_rows(middle, below)
    elif _has_import_ids(below) and any(above):
        start, end, names = main - 1, main + 1, [above, middle]
    elif ((has_two_rows and any(above)) or _is_superheader(above, middle, keys)) and not profiles.resembles_data(above):
        start, end, names = main - 1, main + 1, _join_rows(above, middle) + [above] * all(above)
    else:
        end, names = main + 1, [middle, list(labels)]
    may_continue = has_two_rows is None and end == main + 1 and len(profiles.find_labels(below)) > 1

    titles = names[0].copy()
    while titles and not titles[-1]:
        titles.pop()
    columns = list(zip_longest(*names, fillvalue=""))[: len(titles)]
    aliases = [tuple(sorted({*column[1:], *map(extract_item, column)} - {"", column[0]})) for column in columns]
    return Header(start, end + any(map(_has_import_ids, rows[end : end + 1])), titles, aliases, may_continue)


def _find_main_row(rows: Sequence[Row], keys: set[str]) -> int:
    """Return the index of the first row that has the most `keys` and is as wide as the table."""
    key_counts = [count_key_matches([row], keys) for row in rows]
    max_key_count, widths = max(key_counts, default=0), [count_filled_cells(row) for row in rows]
    candidates = [index for index, count in enumerate(key_counts) if count == max_key_count and widths[index]]
    for index in candidates:
        typical_width = median_low([width for width in widths[index + 1 :] if width] or [0])
        # The first column may have no name.
        if max_key_count > 1 or widths[index] + (not rows[index][0]) >= max(typical_width, 2):
            return index
    return max(candidates, key=widths.__getitem__, default=0)


def _has_import_ids(row: Row) -> bool:
    return any(IMPORT_ID.match(cell) for cell in row[:3])


def _is_label_row(upper: Row, lower: Row, profiles: ColumnProfiles, keys: set[str]) -> bool:
    """Return whether `lower` holds glosses or question texts: several labels, and no cell that could be data."""
    if any(profiles.match_cells(lower)) or len(profiles.find_labels(lower)) < MIN_LABEL_COUNT:
        return False
    repeat_count = sum(normalize_header(a) == normalize_header(b) != "" for a, b in zip(upper, lower, strict=False))
    is_certain = None not in profiles.match_key_cells(lower) or repeat_count > 1
    return is_certain and upper != lower and not (all(upper) and _is_subheader(upper, lower, keys))


def _is_subheader(upper: Row, lower: Row, keys: set[str]) -> bool:
    """Return whether `lower` subdivides the names of `upper`. It then has no value in any key column."""
    pairs = [(normalize_header(a), normalize_header(b)) for a, b in zip_longest(upper, lower, fillvalue="")]
    key_pairs = [(above, below) for above, below in pairs if above in keys]
    has_span = any(below and above in ("", left) for (left, _), (above, below) in pairwise(pairs))
    has_no_values = all(below in PLACEHOLDER_LABELS or below == above for above, below in key_pairs)
    return bool(key_pairs) and has_no_values and upper != lower and (has_span or any(below for _, below in key_pairs))


def _is_superheader(upper: Row, lower: Row, keys: set[str]) -> bool:
    """Return whether `upper` is needed to tell the repeated names of `lower` apart, or gives every column a code."""
    name_counts = Counter(filter(None, map(normalize_header, lower)))
    is_needed = any(count > 1 for count in name_counts.values()) or (all(upper) and len(upper) == len(lower))
    return is_needed and not keys.isdisjoint(name_counts) and count_filled_cells(upper) > 1


def _join_rows(upper: Row, lower: Row) -> list[Row]:
    """Return the titles of a two-row header, then three rows of aliases. An upper name spans the gaps to its right."""
    pairs = [
        (above, "" if normalize_header(below) in PLACEHOLDER_LABELS or below == above else below)
        for above, below in zip_longest(upper, lower, fillvalue="")
    ]
    items = [below for _, below in pairs]
    spanned: Iterable[str] = accumulate((above for above, _ in pairs), lambda left, above: above or left)
    groups = [group if any(pair) else "" for group, pair in zip(spanned, pairs, strict=True)]
    full_names = [f"{group} {item}".strip() for group, item in zip(groups, items, strict=True)]
    short_names = [item or group for group, item in zip(groups, items, strict=True)]
    name_counts, group_sizes = Counter(short_names), Counter(groups)
    titles = [short if name_counts[short] == 1 else full for short, full in zip(short_names, full_names, strict=True)]
    return [titles, full_names, items, [group if group_sizes[group] == 1 else "" for group in groups]]

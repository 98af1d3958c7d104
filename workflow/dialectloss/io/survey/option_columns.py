"""Exports with a column for each answer option of a word, such as `メボ - I say it` and `メボ - I never say it`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from dialectloss.core.errors import format_list
from dialectloss.io.tabular.cells import ParseError, parse_boolean
from dialectloss.io.tabular.raw_table import RawTable

SEPARATOR = re.compile(r" - | ?\(choice=| ?[(\[]|[/_.: ] ?")
NEGATION = re.compile(
    r"\b(no|not|never|none|don['’]?t|nie|nicht|jamais|nunca)\b|ない|ません|なし|不使用", re.IGNORECASE
)
# The last option of a list of tick boxes.
NO_WORD_OPTION = re.compile(
    r"\b(none of (the above|these|them)|(never|don['’]?t|do not) (say|use) (it|any|these|them)\b)"
    r"|(どれも|いずれも)\w+(ない|ません)|該当なし",
    re.IGNORECASE,
)


def _iter_splits(title: str) -> Iterable[tuple[str, str]]:
    """Yield each way of splitting `title` into a stem and an option, the longest option first."""
    for match in SEPARATOR.finditer(title, 1):
        if option := title[match.end() :].rstrip(")]"):
            yield title[: match.start()], option


def merge_option_columns(table: RawTable, titles: list[str], parse: Callable[[str], int]) -> tuple[RawTable, list[str]]:
    """Merge those of `titles` whose stem has several options that `parse` accepts as answers.

    Returns
    -------
    The table, in which the first column of each stem is named after it and holds the ticked option; and the titles
    of the stems' other columns.
    """
    options: dict[str, list[tuple[int, str, int]]] = {}
    for title in titles:
        for stem, option in _iter_splits(title):
            try:
                # Numbers after a stem, as in Q3_1, are not options.
                if len(option) > 1 and not option.isdigit() and not table.is_missing(option):
                    options.setdefault(stem, []).append((parse(option), option, table.find_columns(title)[0]))
                    break
            except ParseError:
                continue
    options = {stem: sorted(columns) for stem, columns in options.items() if len(columns) > 1}
    if not options:
        return table, []
    header, aliases, codes, merged_titles = table.header.copy(), table.aliases.copy(), table.codes.copy(), []
    new_texts = ["", *(option for columns in options.values() for _, option, _ in columns)]
    texts = pd.Index(pd.unique(np.concatenate([table.texts, np.array(new_texts, object)])), dtype=object)
    is_tick = np.array([not table.is_missing(text) and parse_boolean(text) is not False for text in table.texts])
    for stem, columns in options.items():
        first, *others = sorted(index for *_, index in columns)
        codes[:, first] = texts.get_loc("")
        for _, option, index in columns:  # in ascending order of meaning, so that "used" wins
            # A cell that repeats its option is a tick, even if the option is "no".
            cells = table.codes[:, index]
            codes[is_tick[cells] | (cells == texts.get_loc(option)), first] = texts.get_loc(option)
        header[first], aliases[first] = stem, (header[first],)
        merged_titles += [header[index] for index in others]
        table.log.used_columns.update(others)
    return replace(table, header=header, aliases=aliases, texts=texts.to_numpy(), codes=codes), merged_titles


def report_option_columns(table: RawTable, titles: list[str], answers: np.ndarray) -> None:
    """Report the `titles` that are answer options and not words. `answers` has shape (respondents, titles).

    An option recurs after several stems, and either is a negation, or excludes the stem's other options.
    """
    splits = [list(_iter_splits(title)) for title in titles]
    option_counts = Counter(option for title_splits in splits for _, option in title_splits)
    stems: dict[str, dict[str, int]] = {}
    suspects = {title for title in titles if NO_WORD_OPTION.search(title)}
    for index, title_splits in enumerate(splits):
        shared = [(stem, option) for stem, option in title_splits if option_counts[option] > 1]
        if shared and len(shared[0][1]) > 1 and not any(map(str.isdigit, shared[0][1])):
            stems.setdefault(shared[0][0], {})[shared[0][1]] = index
    for stem, columns in stems.items():
        if len(columns) > 1 or stem in titles:
            suspects |= {
                titles[index] for option, index in columns.items() if NEGATION.search(option.replace("_", " "))
            }
    grids = [list(columns.values()) for columns in stems.values() if len(columns) > 1]
    if len(grids) > 1 and all((answers[:, indices] > 0).sum(axis=1).max() <= 1 for indices in grids):
        suspects |= {titles[index] for indices in grids for index in indices}
    if suspects:
        message = (
            f"These columns are options of an answer, but would count as words: {format_list(sorted(suspects), 4)}."
        )
        remedy = (
            "Say what each option means under `responses.answers` (used, not_used), or list the columns in "
            "`responses.ignore`. If they are words, list the words in a table of `words`."
        )
        table.add_error(message, remedy)

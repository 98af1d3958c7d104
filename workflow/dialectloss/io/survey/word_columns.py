"""Selection of the columns of a wide table that are words."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from dialectloss.config.questionnaire import ColumnRange
from dialectloss.core.errors import format_list, suggest_closest_match
from dialectloss.io.survey.exports import find_tool_columns
from dialectloss.io.survey.words import WordList, create_word_table
from dialectloss.io.tabular.ages import AGE_COLUMN_NAMES
from dialectloss.io.tabular.cells import ABSENT_CELL, normalize_header
from dialectloss.io.tabular.raw_table import MAX_REPORTED_ERRORS, RawTable
from dialectloss.io.tabular.summary_rows import is_summary_label

# The normalized names of columns that describe a respondent, and may hold only 0 and 1.
TRAIT_NAMES = """
    sex gender male female native nativespeaker local born bornhere birthplace birthyear resident migrant newcomer moved
    education occupation employed student married household urban rural bilingual l1 mothertongue interviewer
    fieldworker consent finished complete completed valid pilot wave weight population
    性別 性 男 女 男性 女性 男女 生年 出身 出身地 生え抜き はえぬき 地元 地元出身 転入 移住 外住歴 居住歴 居住年数
    職業 学歴 学年 世帯 同居 既婚 調査員 調査者 同意 完了 人口 性别 성별 geschlecht sexe sexo sesso género geslacht пол
"""
TRAIT_KEYS = {*TRAIT_NAMES.split(), *AGE_COLUMN_NAMES}
# The group that a form designer puts before a question's name, as in person/native.
GROUP_PREFIX = re.compile(r".+[/.-](?=.)")


def is_trait_name(title: str) -> bool:
    """Return whether `title` names a trait or a total, also as `Q1. Sex (1 = female)`, `is_male` or `person/native`."""
    name = re.sub(r"^(?:[qf問]\d+[.:)]?|\d+[.:)]|is(?=...))|[(\[:].*$|[?]$", "", normalize_header(title))
    return not TRAIT_KEYS.isdisjoint([name, re.split(r"[/.-]", name)[-1]]) or is_summary_label(title)


def select_word_columns(
    table: RawTable, named: list[str], word_list: WordList | None, span: ColumnRange | None, config_key: str
) -> pd.DataFrame:
    """Return the words whose columns `table` has, as a frame like `WordList.words`.

    They are those of `word_list`; else the columns in `span`; else all but the columns `named` in the section
    `config_key` and those that a survey tool adds.
    """
    if word_list is not None:
        words = word_list.words
        absent = [word for word in words.index if not table.find_columns(word)]
        unused = report_unlisted_columns(table, named, word_list.unfiltered["form"].tolist())
        for word in absent[:MAX_REPORTED_ERRORS]:
            remedy = (
                f"{suggest_closest_match(word, unused)} Add the column, or remove the word from that table.".strip()
            )
            table.add_error("The table of words lists this word, but there is no such column.", remedy, column=word)
        if omitted := absent[MAX_REPORTED_ERRORS:]:
            table.add_error(f"These words have no column either: {format_list(omitted)}.", "Correct them likewise.")
        return words.drop(absent)

    first, last = 0, len(table.header) - 1
    if span:
        if not table.require_columns(*filter(None, [span.start, span.to])):
            return create_word_table([])
        first = table.find_columns(span.start)[0] if span.start else first
        last = table.find_columns(span.to)[0] if span.to else last
    candidates = table.list_other_columns([*named, *_log_tool_columns(table)])
    titles = set(candidates) & set(table.header[first : last + 1])
    table.log_skipped_columns(set(candidates) - titles, f"outside `{config_key}.words`")
    for title in sorted(_find_trait_columns(table, titles, named)) if span is None else ():
        remedy = (
            f"List it in `{config_key}.ignore`, or name the columns of words as "
            f"`{config_key}.words: {{from: FIRST, to: LAST}}`."
        )
        table.add_error("By its name this column is no word, but it would be read as one.", remedy, column=title)
        titles.remove(title)
    for index in [index for index in range(first, last + 1) if not table.header[index]]:
        cells = table.texts[table.codes[:, index]]
        cells = cells[cells != ABSENT_CELL]
        # Row numbers, as R and pandas write them, differ in every row.
        if any(cells) and len(np.unique(cells)) < len(cells):
            remedy = "Name it, or remove it. If the header has two rows, set `second_header: true`."
            table.add_error(f"Column number {index + 1} has values but no name.", remedy)
    if not titles:
        table.add_error("No column is left to be a word.", "Add a column for each word, or name the `word` column.")
    return create_word_table(titles)


def _find_trait_columns(table: RawTable, titles: set[str], named: list[str]) -> set[str]:
    """Return the `titles` that have a trait's name or label, or share a group with the `named` columns."""
    prefixes = {title: match[0] if (match := GROUP_PREFIX.match(title)) else "" for title in (*titles, *named)}
    group_sizes = Counter(prefixes[title] for title in titles)
    trait_groups = {prefixes[name] for name in named if 2 * group_sizes[prefixes[name]] < len(titles)} - {""}
    labelled = {
        title for title, names in zip(table.header, table.aliases, strict=True) if any(map(is_trait_name, names))
    }
    # An alias may be a word's gloss, so it counts only beside a title that is a question's code.
    labelled = {title for title in labelled if re.fullmatch(r"[A-Za-z]{1,3}\d[\d_]*", title)}
    return {title for title in titles if is_trait_name(title) or prefixes[title] in trait_groups or title in labelled}


def _log_tool_columns(table: RawTable) -> list[str]:
    titles = find_tool_columns(table)
    table.log_skipped_columns(titles, "added by a survey or statistics tool")
    return titles


def report_unlisted_columns(table: RawTable, named: list[str], listed: list[str]) -> list[str]:
    """Add a notice of the columns that are neither `named` in the config nor `listed` as words, and return them."""
    unused = sorted(table.list_other_columns([*named, *listed, *_log_tool_columns(table)]))
    table.log_skipped_columns(unused, "not in the table of words")
    table.log_skipped_columns(listed, "left out of the table of words by `where`")
    if unused:
        text = f"These columns of {table.file} are not in the table of words, and are not used: {format_list(unused)}."
        table.report.add_notice("unused_columns", text, columns=unused)
    return unused

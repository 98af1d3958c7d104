"""Readers for yes-or-no answers, from a wide or a long table, as an array of shape (respondents, words)."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from dialectloss.config.questionnaire import AnswerCoding, ResponsesConfig
from dialectloss.io import limits
from dialectloss.io.survey.option_columns import merge_option_columns, report_option_columns
from dialectloss.io.survey.respondents import RespondentRows
from dialectloss.io.survey.word_columns import select_word_columns
from dialectloss.io.survey.words import WordList, read_word_indices
from dialectloss.io.tabular.cells import ABSENT_CELL, ParseError, normalize_label, parse_boolean
from dialectloss.io.tabular.raw_table import RawTable

# An answer is 1 (used), 0 (not used) or one of these. The blanks, MISSING_CODE and EMPTY, are resolved later.
NOT_ASKED, MISSING_CODE, EMPTY = -1, -2, -3
MAX_COLUMN_ERRORS = 12
# The answers, and the words that their columns stand for.
type Answers = tuple[np.ndarray, pd.DataFrame]


def classify_missing(text: str) -> int:
    """Return the answer for the missing value `text`. NA is how R writes an empty cell."""
    return EMPTY if text in ("", "NA") else NOT_ASKED if text == ABSENT_CELL else MISSING_CODE


def create_answer_parser(table: RawTable, coding: AnswerCoding | None, config_key: str) -> Callable[[str], int]:
    """Return a function from a cell of `table` to its answer, under the `coding` of the section `config_key`."""
    values: dict[str, int] = {}
    for value, labels in ((1, coding.used), (0, coding.not_used), (NOT_ASKED, coding.missing)) if coding else ():
        for key in map(normalize_label, labels):
            if values.setdefault(key, value) != value:
                table.report.add_config_error(
                    f"{config_key}.answers", f"{key!r} has two meanings.", "Keep it under one."
                )

    @cache
    def parse_answer(text: str) -> int:
        if normalize_label(text) in values:
            return values[normalize_label(text)]
        if table.is_missing(text):
            return classify_missing(text)
        if values or (is_used := parse_boolean(text)) is None:
            remedy = (
                f"Correct it, or say what it means under `{config_key}.answers` (used, not_used, missing). "
                f"If the column is no word, list it in `{config_key}.ignore`."
            )
            raise ParseError(f"The answer {text!r} is not understood.", remedy)
        return int(is_used)

    return parse_answer


def check_answer_limit(rows: RespondentRows, word_count: int) -> bool:
    """Return whether the respondents times `word_count` are within the limit, and report it if not."""
    if (respondent_count := len(rows.people)) * word_count <= limits.MAX_ANSWERS:
        return True
    size = f"{respondent_count:,} respondents by {word_count:,} words"
    rows.answers.add_error(f"{size} is past the limit of {limits.MAX_ANSWERS:,} answers.", limits.REMEDY)
    return False


def read_wide_answers(rows: RespondentRows, config: ResponsesConfig, word_list: WordList | None) -> Answers | None:
    """Read the answers of `rows` from a column for each word."""
    parse_answer = create_answer_parser(rows.answers, config.answers, "responses")
    reserved = [*rows.named_columns, *([] if word_list is None else word_list.words.index)]
    table, merged_titles = merge_option_columns(rows.answers, rows.answers.list_other_columns(reserved), parse_answer)
    words = select_word_columns(table, [*rows.named_columns, *merged_titles], word_list, config.words, "responses")
    if words.empty or not check_answer_limit(rows, len(words)):
        return None
    problems, problem_count = table.report.problems, len(table.report.problems)

    def read_word(word: str) -> np.ndarray:
        # Survey tools write a ticked box as its own label. An answer coding replaces that meaning too.
        index = table.find_columns(word)[0]
        labels = () if config.answers else (table.header[index], *table.aliases[index])
        ticks = {label: 1 for label in labels if not label.isdigit() and parse_boolean(label) is None}
        if any("(choice=" in label for label in labels):  # REDCap
            ticks |= {"Checked": 1, "Unchecked": 0}
        return table.parse_column(
            word, lambda text: ticks[text] if text in ticks else parse_answer(text), NOT_ASKED, np.int8
        )

    answers = np.column_stack([read_word(word) for word in words.index])
    # One unknown answer that is in every column is one error, not hundreds.
    if (omitted_count := len(problems) - problem_count - MAX_COLUMN_ERRORS) > 0:
        del problems[problem_count + MAX_COLUMN_ERRORS :]
        table.add_error(f"The word columns have {omitted_count:,} more such problems.", "Correct those above first.")
    if word_list is None:
        report_option_columns(table, words.index.tolist(), answers)
    return answers, words


def read_long_answers(rows: RespondentRows, config: ResponsesConfig, word_list: WordList | None) -> Answers | None:
    """Read the answers of `rows` from a long table. A word with no row is EMPTY; without `used`, a row is a use."""
    table, respondent_index, name = rows.answers, rows.respondent_index, str(config.word)
    if not config.used:
        # A row with no word stands for a respondent who uses none.
        has_word = table.parse_column(name, lambda text: text not in ("", "NA"), True, bool)
        table, respondent_index = table.select_rows(has_word), respondent_index[has_word]
    word_index, words = read_word_indices(table, name, word_list)
    values = np.ones(len(table), np.int8)
    if config.used:
        values = table.parse_column(
            config.used, create_answer_parser(table, config.answers, "responses"), NOT_ASKED, np.int8
        )
    if words.empty or not check_answer_limit(rows, len(words)):
        return None
    is_known, no_row = word_index >= 0, EMPTY - 1
    answers = np.full((len(rows.people), len(words)), no_row, np.int8)
    answers[respondent_index[is_known], word_index[is_known]] = values[is_known]
    if config.used and np.count_nonzero(answers != no_row) < np.count_nonzero(is_known):
        is_repeat = pd.Index(np.where(is_known, respondent_index * len(words) + word_index, -1)).duplicated() & is_known
        remedy = (
            "If each row is a token, put `counts` in place of `responses` in the config, with the same `id`, `word` "
            "and `used`. Otherwise remove the row that was entered twice."
        )
        table.add_row_errors(is_repeat, name, "This respondent has already answered {}.", remedy)
    return np.maximum(answers, EMPTY), words

"""Reader for the forms given for each concept, from a wide or a long table, as (respondents, words)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from dialectloss.config.questionnaire import FormsConfig, ResponsesConfig, WordsConfig
from dialectloss.core.errors import ValidationReport, format_list
from dialectloss.io.survey.answers import EMPTY, NOT_ASKED, Answers, check_answer_limit, classify_missing
from dialectloss.io.survey.form_parser import FormParser, compile_piece_pattern, iter_without_notes
from dialectloss.io.survey.respondents import RespondentRows
from dialectloss.io.survey.word_columns import report_unlisted_columns
from dialectloss.io.survey.words import WordList, create_word_table, is_case_significant
from dialectloss.io.tabular.cells import ParseError, normalize_label, normalize_spelling
from dialectloss.io.tabular.columns import IdIndex
from dialectloss.io.tabular.raw_table import RawTable
from dialectloss.io.tabular.source import DataSource
from dialectloss.io.tabular.table import read_table


class Question(NamedTuple):
    """A concept, the rows that answer it, their column of forms, and each row's respondent."""

    concept: str
    table: RawTable
    column: str
    respondent_index: np.ndarray


def read_form_answers(
    rows: RespondentRows, config: ResponsesConfig, words_config: WordsConfig, word_list: WordList, source: DataSource
) -> Answers | None:
    """Read the forms that `rows` give. A concept that was answered counts as asked for each of its forms."""
    forms_config, report = config.forms or FormsConfig(), rows.answers.report
    words, listed = (frame[frame["concept"].notna()] for frame in (word_list.words, word_list.unfiltered))
    if words.empty or not check_answer_limit(rows, len(words)):
        return None
    variants = _read_variants(forms_config, source, listed, report)
    forms_by_concept = dict(list(listed.groupby(listed["concept"].map(normalize_label))))
    if config.word:
        questions = list(_split_by_concept(rows, config, words_config, words, listed))
    else:
        report_unlisted_columns(rows.answers, rows.named_columns, listed["concept"].unique().tolist())
        questions = [
            Question(name, rows.answers, name, rows.respondent_index) for name in sorted(set(words["concept"]))
        ]
    cells = {text for question in questions for text in question.table.factorize_column(question.column)[0]}
    pattern = compile_piece_pattern(forms_config)
    pieces = {piece.strip() for text in cells for piece in pattern.findall(text)}
    match_case = is_case_significant([*listed["form"], *(list(iter_without_notes(piece))[-1] for piece in pieces)])
    match_case |= any(forms["form"].str.casefold().duplicated().any() for forms in forms_by_concept.values())

    columns: dict[str, np.ndarray] = {}
    unlisted_concepts: dict[str, str] = {}
    for concept, table, column, respondent_index in questions:
        forms = forms_by_concept[normalize_label(concept)]
        spellings = variants.get("", {}) | variants.get(normalize_label(concept), {})
        if forms_config.unlisted == "refuse":
            keys = set(forms["form"].map(normalize_label))
            spellings = {text: form for text, form in spellings.items() if normalize_label(form) in keys}
        parsed, codes = _parse_cells(
            table, column, FormParser(forms_config, forms, spellings, match_case, table.is_missing)
        )
        unlisted = {form for cell in parsed if isinstance(cell, frozenset) for form in cell} - set(forms["form"])
        unlisted_concepts |= {f"{concept}:{form}": concept for form in unlisted}
        if not check_answer_limit(rows, len(words) + len(unlisted_concepts)):
            return None
        for form in {*forms["form"], *unlisted}:
            values = np.array([cell if isinstance(cell, int) else form in cell for cell in parsed], np.int8)[codes]
            columns[f"{concept}:{form}"] = np.full(len(rows.people), EMPTY, np.int8)
            np.maximum.at(columns[f"{concept}:{form}"], respondent_index, values)

    new_words = create_word_table(unlisted_concepts)
    new_words["concept"] = pd.array([unlisted_concepts[word] for word in new_words.index], dtype="str")
    words = pd.concat([words.drop(columns=["form", "code"]), new_words]).sort_index()
    if unlisted_concepts:
        text = f"These forms are not in the table of words, and count as dialect: {format_list(new_words.index)}."
        report.add_notice("unlisted_forms", text, count=len(new_words))
        keys_by_word = words.index.str.casefold()
        is_case_variant = keys_by_word.duplicated(keep=False) & keys_by_word.isin(new_words.index.str.casefold())
        if len(similar := words.index[is_case_variant]):
            text = f"These count as different forms: {format_list(similar)}. A table of variants can join them."
            report.add_notice("forms_by_case", text, count=len(similar))
    return np.column_stack([columns[word] for word in words.index]), words


def _parse_cells(table: RawTable, column: str, parser: FormParser) -> tuple[list[frozenset[str] | int], np.ndarray]:
    """Return the forms, or the kind of blank, of each distinct cell in `column`; and each row's index into them."""
    parsed: list[frozenset[str] | int] = [NOT_ASKED]

    def parse_cell(text: str) -> int:
        forms = parser.parse_cell(text)
        parsed.append(classify_missing(text) if forms is None else forms)
        return len(parsed) - 1

    return parsed, table.parse_column(column, parse_cell, 0, np.int32)


def _split_by_concept(
    rows: RespondentRows, config: ResponsesConfig, words_config: WordsConfig, words: pd.DataFrame, listed: pd.DataFrame
) -> Iterator[Question]:
    """Split a long table by its column of concepts or, if it has none, by the concept that lists each form."""
    table, column, respondent_index = rows.answers, str(config.word), rows.respondent_index
    concepts = IdIndex(
        words["concept"].unique(), "concept", "the table of words", unfiltered_ids=listed["concept"].unique()
    )
    concepts_by_form = listed.groupby(listed["form"].map(normalize_spelling))["concept"].agg(list).to_dict()

    def find_concept(text: str) -> int:
        keys = map(normalize_spelling, iter_without_notes(text))
        names: list[str] = next((concepts_by_form[key] for key in keys if key in concepts_by_form), [])
        if len(names) != 1:
            message = f"{text!r} is listed under {format_list(names) or 'no concept'}, so its concept is unknown."
            raise ParseError(message, "Name the column of concepts as `responses.concept`, or correct the form.")
        return concepts.find_index(names[0])

    name = config.concept or (words_config.concept if table.find_columns(str(words_config.concept)) else None)
    # A row with neither concept nor form stands for a respondent who gave none.
    is_filled = np.zeros(len(table), bool)
    for title in filter(None, [column, name]):
        is_filled |= table.parse_column(
            title, lambda text: text not in ("", "NA") or text in concepts_by_form, True, bool
        )
    table, respondent_index = table.select_rows(is_filled), respondent_index[is_filled]
    concept_index = (
        concepts.read_indices(table, name) if name else table.parse_column(column, find_concept, -1, np.int32)
    )
    if not name:
        table.log_skipped_rows(concept_index < 0, "the concept is left out of the table of words by `where`")
    order = np.argsort(concept_index, kind="stable")
    starts = np.searchsorted(concept_index[order], np.arange(len(concepts.ids) + 1))
    for index, concept in enumerate(concepts.ids):
        selected = order[starts[index] : starts[index + 1]]
        yield Question(concept, table.take_rows(selected), column, respondent_index[selected])


def _read_variants(
    forms_config: FormsConfig, source: DataSource, listed: pd.DataFrame, report: ValidationReport
) -> dict[str, dict[str, str]]:
    """Return the form that each spelling stands for, by normalized concept. The concept "" applies to all."""
    if (config := forms_config.variants) is None:
        return {}
    if (
        table := read_table(source, config.file, config, [config.variant, config.word, config.concept], report)
    ) is None:
        return {}
    forms = IdIndex(listed["form"].unique(), "form", "the table of words")
    if forms_config.unlisted == "refuse":
        forms.read_indices(table, config.word)
    concepts = map(normalize_label, table.get_texts(config.concept) if config.concept else [""] * len(table))
    variants: dict[str, dict[str, str]] = {}
    is_conflict = []
    for concept, spelling, text in zip(
        concepts, table.get_texts(config.variant), table.get_texts(config.word), strict=True
    ):
        form = forms.ids[index] if (index := forms.find_index(text)) >= 0 else text
        spellings = variants.setdefault(concept, {})
        is_conflict.append(bool(spelling) and spellings.setdefault(normalize_spelling(spelling), form) != form)
    remedy = "Keep one, or add a `concept` column."
    table.add_row_errors(np.array(is_conflict), config.variant, "{} stands for two forms.", remedy)
    return variants

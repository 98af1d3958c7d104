"""Reader for the table of words."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dialectloss.config.questionnaire import WordsConfig
from dialectloss.config.survey import SurveyConfig
from dialectloss.core.errors import ValidationReport, format_list
from dialectloss.io.tabular.cells import ParseError, normalize_label, normalize_spelling, parse_boolean
from dialectloss.io.tabular.columns import IdIndex, read_predictor
from dialectloss.io.tabular.raw_table import RawTable
from dialectloss.io.tabular.source import DataSource
from dialectloss.io.tabular.table import read_table

STANDARD_LABELS = {"standard": True, "標準語": True, "共通語": True, "dialect": False, "方言": False, "": False}


@dataclass(frozen=True)
class WordList:
    """The table of words.

    Attributes
    ----------
    words
        The concept, lineage and standard flag by word id. With forms, also form and code, and the id is concept:form.
    predictors
        Further columns by word id.
    unfiltered
        The form, concept and code of every row, including those that `where` drops.
    """

    words: pd.DataFrame
    predictors: pd.DataFrame
    unfiltered: pd.DataFrame


def create_word_table(ids: Iterable[str]) -> pd.DataFrame:
    """Return a frame like `WordList.words` for `ids`, of which nothing else is known."""
    index = pd.Index(sorted(ids), dtype="str", name="word")
    unknown = pd.array([None] * len(index), dtype="str")
    return pd.DataFrame({"concept": unknown, "lineage": unknown, "standard": False}, index=index)


def is_case_significant(forms: Iterable[str]) -> bool:
    """Return whether capitals mark sounds in `forms`, as in bOl, and not how someone typed.

    One form with an inner capital, such as McLeod, is evidence only if another differs from it in case alone.
    """
    spellings = set(forms)
    marked = [form for form in spellings if re.search("[a-z][A-Z]", form)]
    spelling_counts = Counter(map(str.casefold, spellings))
    return len(marked) > 1 or any(spelling_counts[form.casefold()] > 1 for form in marked)


def read_word_indices(table: RawTable, name: str, word_list: WordList | None) -> tuple[np.ndarray, pd.DataFrame]:
    """Return each row's word index from the column `name`, and the words: those of `word_list`, or of the column."""
    texts, codes = table.factorize_column(name)
    listed = [] if word_list is None else word_list.unfiltered["form"].tolist()
    key = normalize_spelling if is_case_significant([*texts, *listed]) else normalize_label
    if word_list is None:
        by_frequency = sorted(zip(-np.bincount(codes, minlength=len(texts)), texts, strict=True), reverse=True)
        # The comparison is exact, because the word na is not the marker NA.
        spellings = {key(text): text for _, text in by_frequency if text and text not in table.file_format.missing}
        words = create_word_table(spellings.values())
    else:
        words = word_list.words
    return IdIndex(words.index, "word", "the table of words", key, listed).read_indices(table, name), words


def read_words(
    survey: SurveyConfig, source: DataSource, report: ValidationReport, columns: Collection[str]
) -> WordList | None:
    """Read `survey.words`. Those of the further `columns` that the table has are read as predictors."""
    config, by_concept = survey.words, survey.by_concept
    assert config
    names = [config.id, config.concept, config.lineage, config.standard, config.code, *config.predictors]
    table = read_table(source, config.file, config, names, report, id_column=config.id)
    if table is None or not table.require_columns(*filter(None, names)):
        return None
    words = _read_forms(table, config)
    words["lineage"] = pd.array(
        table.get_labels(config.lineage) if config.lineage else [None] * len(table), dtype="str"
    )
    words["standard"] = table.parse_column(config.standard, _parse_standard, False, bool) if config.standard else False
    words["word"] = words["concept"].fillna("") + ":" + words["form"] if by_concept else words["form"]
    is_empty, is_duplicate = (words["form"] == "").to_numpy(), words["word"].duplicated().to_numpy()
    table.add_row_errors(is_empty, config.id, "The word has no id.", "Fill it in, or remove the row.")
    message = "Duplicate word: {} is also in an earlier row."
    table.add_row_errors(is_duplicate & ~is_empty, config.id, message, "Keep one row.")
    if by_concept:
        _check_forms(table, config, words, bool(survey.responses and survey.responses.allows_no_form))
    forms_config = survey.responses and survey.responses.forms
    if words["standard"].all() and not (forms_config and forms_config.unlisted == "dialect"):
        table.add_error("Every word is marked as standard.", "Mark only the standard forms.", column=config.standard)
    for key in ("concept", "lineage"):
        lacking = sorted(words.loc[words[key].isna() & ~words["standard"], "word"])
        if getattr(config, key) and lacking and not (by_concept and key == "concept"):
            text = f"These words have no {key}, and count in all but the analyses by {key}: {format_list(lacking)}."
            report.add_notice(f"words_without_{key}", text, count=len(lacking))
    predictor_names = dict.fromkeys([*config.predictors, *sorted(filter(table.find_columns, columns))])
    predictors = pd.DataFrame(
        {name: read_predictor(table, name, name in survey.factors) for name in predictor_names}, pd.Index(words["word"])
    )
    is_valid = ~is_empty & ~is_duplicate
    words = words[is_valid].set_index("word").sort_index()
    unfiltered = (
        words[["form", "concept", "code"]] if table.unfiltered is None else _read_forms(table.unfiltered, config)
    )
    return WordList(words if by_concept else words.drop(columns=["form", "code"]), predictors[is_valid], unfiltered)


def _read_forms(table: RawTable, config: WordsConfig) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "form": pd.array(table.get_texts(config.id), dtype="str"),
            "concept": pd.array(
                table.get_labels(config.concept) if config.concept else [None] * len(table), dtype="str"
            ),
            "code": table.get_texts(config.code) if config.code else "",
        }
    )


def _parse_standard(text: str) -> bool:
    # R writes NA for an empty cell.
    is_standard = False if text == "NA" else STANDARD_LABELS.get(normalize_label(text), parse_boolean(text))
    if is_standard is None:
        raise ParseError(f"{text!r} is neither yes nor no.", "Write yes or 1 for a standard form, else no or nothing.")
    return is_standard


def _check_forms(table: RawTable, config: WordsConfig, words: pd.DataFrame, allows_no_form: bool) -> None:
    remedy = "Give the name of its column in the responses."
    table.add_row_errors(words["concept"].isna().to_numpy(), str(config.concept), "The form has no concept.", remedy)
    if config.code:
        codes = words[["concept"]].assign(code=words["code"].map(normalize_label))
        is_duplicate = (codes.duplicated() & (codes["code"] != "")).to_numpy()
        table.add_row_errors(
            is_duplicate, config.code, "The code {} stands for two forms of one concept.", "Change one."
        )
    if not words["standard"].any() and not allows_no_form:
        message = "No form is marked as standard, so every answer would count as dialect and no loss could show."
        remedy = "Mark each concept's standard form with yes or 1. For a checklist, set `responses.blank: no`."
        table.add_error(message, remedy, column=config.standard)

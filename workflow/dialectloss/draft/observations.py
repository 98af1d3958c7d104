"""Drafts `responses` or `counts`, and `words`: the layout of the answers, and the roles of the other columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from dialectloss.core.errors import format_list
from dialectloss.draft.answers import MAX_SCALE_LABELS, draft_coding, draft_word_range, find_word_columns, is_trait
from dialectloss.draft.document import Draft
from dialectloss.draft.generations import holds_years
from dialectloss.draft.profiles import Column, Table, compute_coverage
from dialectloss.draft.questions import create_single_choice
from dialectloss.io.tabular.cells import normalize_label, parse_boolean

MAX_COVARIATE_LEVELS = 6
# A respondent who lacks a covariate is dropped from the main model, so a trait with more gaps is not made one.
MAX_COVARIATE_BLANK_SHARE = 0.02


@dataclass(frozen=True)
class Observations:
    """The table of `answers`, and the table of `people`, which is the same one unless the speakers have their own.

    `person_columns` maps the config keys id, unit, generation, birth_year and age to columns of `people`.
    `speaker_id` is the column of `answers` that refers to a separate table of `people`.
    """

    answers: Table
    people: Table
    person_columns: dict[str, Column]
    speaker_id: Column | None = None


def draft_observations(draft: Draft, observations: Observations, other_tables: Sequence[Table]) -> Table | None:
    """Add the keys for `observations` to `draft`, and return the table of words among `other_tables`, if any."""
    table = observations.answers
    assigned = [*observations.person_columns.values(), *filter(None, [observations.speaker_id])]
    word = table.find_column("word", lambda column: not (column.is_boolean or column.is_unique), assigned)
    count_columns = _find_count_columns(table, [*assigned, word])
    answer = word and table.find_column("answer", exclude=[*assigned, word])
    person_keys = _get_person_keys(observations, is_long=bool(word))
    key_cells = pd.DataFrame({column.title: column.cells for column in (*assigned, word) if column in table.columns})
    has_token_rows = bool(answer and "id" in person_keys and key_cells.duplicated().mean() > 0.1)

    count_candidates = [] if count_columns or answer else _list_count_candidates(table, [*assigned, word])

    section = "counts" if count_columns or count_candidates or has_token_rows else "responses"
    for key, value in (table.location | person_keys).items():
        draft.set_value(f"{section}.{key}", value)
    if "unit" not in person_keys:
        draft.set_value(f"{section}.unit", None, "No column of places was found. If there is one, add `unit: NAME`.")
    words_table = _draft_words_table(draft, table, word, other_tables)
    if word:
        draft.set_value(f"{section}.word", word.title, f"{len(word.keys):,} words: {format_list(word.frequencies)}.")

    if count_columns:
        layout = "counts of uses"
        for key, column in count_columns.items():
            draft.set_value(f"counts.{key}", column.title)
    elif count_candidates:
        layout = "counts of uses"
        _ask_count_columns(draft, count_candidates)
    elif answer:
        layout = "a row for each token" if has_token_rows else "a row for each answer"
        draft.set_value(f"{section}.used", answer.title)
        draft_coding(draft, section, [answer])
    elif word:
        layout = "a row for each form given"
        if concept := table.find_column("concept", exclude=[*assigned, word]):
            draft.set_value("responses.concept", concept.title)
    else:
        layout = "a row for each respondent"
        assigned += _draft_wide_layout(draft, table, assigned, words_table)
    if section == "responses":
        _draft_traits(draft, observations.people, [*assigned, word, answer], is_wide=not word)
    draft.findings.append(f"{table}: the answers, with {layout} ({len(table):,} rows).")
    return words_table


def _get_person_keys(observations: Observations, is_long: bool) -> dict[str, object]:
    columns = observations.person_columns
    keys: dict[str, object] = {key: column.title for key, column in columns.items()}
    if observations.speaker_id:
        speakers = observations.people.location | {"id": columns["id"].title}
        return keys | {"id": observations.speaker_id.title, "speakers": speakers}
    if "id" in columns and "unit" in columns:
        pair_count = len(pd.DataFrame({key: columns[key].cells for key in ("unit", "id")}).drop_duplicates())
        # Numbering that restarts in each place. A few repeated ids are left for `validate` to report.
        if pair_count > 1.5 * len(columns["id"].keys) and (is_long or pair_count == len(observations.people)):
            keys["id"] = [columns["unit"].title, columns["id"].title]
    return keys


def _find_count_columns(table: Table, assigned: list[Column | None]) -> dict[str, Column]:
    """Return two of the columns used, not_used and asked, or none."""
    columns: dict[str, Column] = {}
    for role in ("not_used", "used", "asked"):
        exclude = [*assigned, *columns.values()]
        if column := table.find_column(role, lambda column: column.is_numeric and not column.is_boolean, exclude):
            columns[role] = column
    return dict(list(columns.items())[-2:]) if len(columns) > 1 else {}


def _list_count_candidates(table: Table, assigned: list[Column | None]) -> list[str]:
    """Return the titles of the columns of varied whole numbers, if they are several and no column holds answers."""
    columns = [column for column in table.columns if column not in assigned and not holds_years(column)]
    titles = [
        column.title for column in columns if len(column.keys) > MAX_SCALE_LABELS and column.has_type(str.isdecimal)
    ]
    has_answers = len(find_word_columns(table, list(filter(None, assigned)))) > 1
    return titles if len(titles) > 1 and not has_answers else []


def _ask_count_columns(draft: Draft, titles: list[str]) -> None:
    def ask(key: str, text: str, options: dict[str, str | None]) -> object:
        return draft.ask(f"counts.{key}", create_single_choice(text, options))

    options: dict[str, str | None] = {title: title for title in titles}
    used = ask("used", "Which column counts the uses of the dialect?", options)
    options = {title: title for title in titles if title != used or draft.open_questions.get("counts.used")}
    no_total = "none: another column counts the non-uses, and is named as `not_used`"
    if not ask("asked", "Which column is the total, of uses and non-uses together?", options | {no_total: None}):
        ask("not_used", "Which column counts the non-uses?", options)


def _draft_wide_layout(draft: Draft, table: Table, assigned: list[Column], words_table: Table | None) -> list[Column]:
    """Draft a table with a column for each word or concept, and return those columns."""
    if words_table:
        for key in ("id", "concept"):
            listed = [column for column in words_table.columns if column.title == draft.get_value(f"words.{key}")]
            if columns := [column for column in table.columns if listed and _get_names(column) & listed[0].keys]:
                if key == "id":
                    draft.set_value("responses.words", None, f"The {len(columns):,} words are those under `words`.")
                    draft_coding(draft, "responses", columns)
                elif not draft.get_value("responses.forms"):
                    draft.set_value("responses.forms", True, f"{len(columns):,} concepts, with the forms in the cells.")
                return columns
    if columns := find_word_columns(table, assigned):
        draft_word_range(draft, "responses", columns)
        draft_coding(draft, "responses", columns)
        return columns
    columns = [column for column in table.columns if column not in assigned and not is_trait(column, table)]
    text = (
        "No column holds yes-or-no answers or a shared scale. If the cells hold counts or the forms given, see "
        "docs/data.md for the keys that describe them. Otherwise, which columns are the words?"
    )
    span = {"from": columns[0].title, "to": columns[-1].title} if columns else {}
    draft.ask("responses.words", create_single_choice(text, {"all the remaining columns": span}))
    return columns


def _get_names(column: Column) -> set[str]:
    return set(map(normalize_label, (column.title, *column.aliases)))


def _draft_words_table(draft: Draft, answers: Table, word: Column | None, tables: Sequence[Table]) -> Table | None:
    """Find the table that lists the words or concepts of `answers`, and draft `words` from it."""
    known = word.keys if word else {name for column in answers.columns for name in _get_names(column)}
    for table in tables:
        concept = table.find_column("concept")
        matches = (column for column in table.columns if compute_coverage(column.keys, known) > 0.5)
        key = next((column for column in matches if column is not concept), None)
        if key is None and concept and compute_coverage(concept.keys, known) > 0.5:
            key = table.find_column("word", exclude=[concept])
        columns = {role: table.find_column(role, exclude=[key]) for role in ("concept", "lineage", "code")}
        columns["standard"] = table.find_column("standard", lambda column: column.is_boolean, [key])
        # A codebook also lists the titles of the answers, but with the respondents' traits among them.
        if key and (key.has_role_name("word") or any(columns.values())) and not _lists_traits(key, answers):
            titles = {role: column.title for role, column in ({"id": key} | columns).items() if column}
            for name, value in (table.location | titles).items():
                draft.set_value(f"words.{name}", value)
            standard = columns["standard"]
            if (
                standard
                and not (standard.blank_count or draft.get_value("counts.file"))
                and all(map(parse_boolean, standard.frequencies))
            ):
                comment = "Only standard forms are listed, so every other form counts as dialect."
                draft.set_value("responses.forms", {"unlisted": "dialect"}, comment)
            draft.findings.append(f"{table}: the list of words ({len(table):,} rows).")
            return table
    return None


def _lists_traits(key: Column, answers: Table) -> bool:
    traits = (column for column in answers.columns if column.is_unique or is_trait(column, answers))
    return any(_get_names(column) & key.keys for column in traits)


def _draft_traits(draft: Draft, people: Table, assigned: list[Column | None], is_wide: bool) -> None:
    """Make the remaining columns of `people` subsets and covariates, and state which are unused."""
    covariates, unused = [], []
    subsets: dict[str, dict[str, list[str]]] = {}
    for column in people.columns:
        if column in assigned or column.title in people.tool_titles:
            continue
        yes_labels = [text for text in column.frequencies if parse_boolean(text)]
        is_complete = column.blank_count <= MAX_COVARIATE_BLANK_SHARE * len(people)
        if column.has_role_name("native") and column.is_boolean and len(column.keys) > 1 and not subsets:
            subsets["natives"] = {column.title: yes_labels}
        elif column.has_role_name("covariate") and 1 < len(column.keys) <= MAX_COVARIATE_LEVELS and is_complete:
            covariates.append(column)
        else:
            unused.append(column.title)
    if covariates:
        comment = "Traits of the respondents that the main model allows for."
        draft.set_value("responses.covariates", [column.title for column in covariates], comment)
        if factors := [column.title for column in covariates if column.is_numeric and len(column.keys) > 2]:
            draft.set_value("factors", factors, "Their numbers are read as labels of categories, not as amounts.")
    if subsets:
        draft.set_value("robustness.subsets", subsets, "As a check, the models are fitted again to these respondents.")
    if unused:
        comment = "Columns that are not used. A trait can move to `covariates`; a household can be `household: NAME`."
        if is_wide:
            draft.set_value("responses.ignore", unused, comment)
        else:
            draft.set_value("responses.ignore", None, f"{comment} They are: {format_list(unused, 30)}.")

"""Drafts the keys that say which columns are words, and how their answers are coded."""

from collections import Counter
from collections.abc import Sequence

from dialectloss.core.errors import format_list
from dialectloss.draft.document import Draft
from dialectloss.draft.profiles import Column, Table
from dialectloss.draft.questions import create_multiple_choice, create_single_choice
from dialectloss.io.survey.word_columns import is_trait_name
from dialectloss.io.tabular.cells import parse_boolean

MAX_SCALE_LABELS = 8
BLANK_QUESTION = create_single_choice(
    "What does an empty answer mean?",
    {"the person does not use the word, as on a checklist": "no", "the word was not asked": "not_asked"},
)


def find_word_columns(table: Table, assigned: Sequence[Column]) -> list[Column]:
    """Return the columns of the wide `table`, apart from `assigned` ones, that hold answers about words.

    They are the yes-or-no columns, and any group of at least three that share one short scale of answers.
    """
    candidates = [column for column in table.columns if column not in assigned and not is_trait(column, table)]
    short = [column for column in candidates if 0 < len(column.keys) <= MAX_SCALE_LABELS]
    columns_by_key = Counter(key for column in short for key in column.keys)
    scale = {key for key, count in columns_by_key.items() if count >= 3}
    words = [
        column
        for column in candidates
        if column.is_boolean or (column in short and len(column.keys & scale) > len(column.keys) / 2)
    ]
    # On a checklist, a word that nobody ticked has an empty column.
    return [column for column in candidates if column in words or (words and not column.keys)]


def is_trait(column: Column, table: Table) -> bool:
    """Return whether `column` of `table` is, by its name, about the respondent or the interview instead of a word."""
    is_note = column.has_role_name("note") and not column.is_boolean
    return is_note or column.title in table.tool_titles or is_trait_name(column.title)


def draft_word_range(draft: Draft, section: str, words: Sequence[Column]) -> None:
    """Set the range of the word columns `words` under `section`."""
    comment = f"{len(words):,} words: {format_list((column.title for column in words), 20)}."
    draft.set_value(f"{section}.words", {"from": words[0].title, "to": words[-1].title}, comment)


def draft_coding(draft: Draft, section: str, columns: Sequence[Column]) -> None:
    """State the coding of the answer `columns` under `section`, or ask for it if it is not yes and no."""
    frequencies: Counter[str] = Counter()
    for column in columns:
        frequencies.update({text: count for text, count in column.frequencies.items() if not _is_tick(text, column)})
    meanings = {text: parse_boolean(text) for text, _ in frequencies.most_common()}
    if all(column.is_boolean or not column.keys for column in columns):
        used, not_used = ([text for text in meanings if meanings[text] is value] for value in (True, False))
        comment = (
            f"Answers that mean used: {format_list(used) or 'the word itself'}. "
            f"Not used: {format_list(not_used) or 'none'}."
        )
        draft.set_value(f"{section}.answers", None, comment)
        has_no = bool(not_used)
    else:
        _ask_scale(draft, f"{section}.answers", list(meanings))
        has_no = len(meanings) > 1
    if section == "responses":
        _draft_blank(draft, sum(column.blank_count for column in columns), has_no)


def _is_tick(text: str, column: Column) -> bool:
    return text in (column.title, *column.aliases) and parse_boolean(text) is None


def _ask_scale(draft: Draft, key: str, labels: list[str]) -> None:
    question = create_multiple_choice("Which answers mean that the person uses the word?", labels)
    used = draft.ask(key, question)
    entry, others = draft.entries[key], [label for label in labels if label not in used]
    entry.value = {"used": used, "not_used": others}
    entry.comment += " If an answer means that the word was not asked, move it to a third list, `missing`."
    if entry.question:
        entry.question = create_single_choice(question.text, {"an example: sort the answers yourself": entry.value})


def _draft_blank(draft: Draft, blank_count: int, has_no: bool) -> None:
    if not has_no:
        draft.ask("responses.blank", BLANK_QUESTION)
    elif blank_count:
        comment = f"Empty answers count as not asked ({blank_count:,} in all). If they mean no, add `blank: no` here."
        draft.set_value("responses.blank", None, comment)
    else:
        draft.set_value("responses.blank", None, "No answer is empty.")

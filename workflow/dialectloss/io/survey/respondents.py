"""Matching of answer rows to respondents, whose traits are in the same table or in a table of speakers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dialectloss.config.questionnaire import ResponsesConfig
from dialectloss.config.values import RowFilter
from dialectloss.core.errors import ValidationReport
from dialectloss.io import limits
from dialectloss.io.survey.exports import find_test_rows
from dialectloss.io.tabular.cells import normalize_label
from dialectloss.io.tabular.columns import IdIndex, validate_ids
from dialectloss.io.tabular.filters import check_labels, filter_rows
from dialectloss.io.tabular.raw_table import RawTable
from dialectloss.io.tabular.source import DataSource
from dialectloss.io.tabular.table import read_table

DUPLICATE_ID_REMEDY = (
    "Give each their own id. If numbering restarts in each place, name both columns, as in `id: [village, no]`."
)
EXCLUSION_REASONS = {
    "preview": "the survey tool marks them as previews or tests",
    "filtered": "they, or their unit, do not pass `where`",
    "ignored": "their generation is one to ignore",
    "unanswered": "they answered nothing",
    "no_generation": "their year of birth or age is empty, or in no range",
}


@dataclass(frozen=True)
class RespondentRows:
    """The rows that pass the filters.

    Attributes
    ----------
    respondent_index
        The row of `people` for each row of `answers`.
    named_columns
        The columns to which the config gives a role other than that of a word.
    """

    answers: RawTable
    respondent_index: np.ndarray
    people: RawTable
    named_columns: list[str]


def report_exclusion(report: ValidationReport, reason: str, count: int) -> None:
    """Add a notice that `count` respondents are left out for `reason`, a key of EXCLUSION_REASONS."""
    if count:
        text = f"Respondents left out because {EXCLUSION_REASONS[reason]}: {count:,}."
        report.add_notice("respondents_left_out", text, reason=reason, count=count)


def read_respondent_rows(
    config: ResponsesConfig,
    subsets: Mapping[str, RowFilter],
    optional_columns: Sequence[str],
    source: DataSource,
    units: IdIndex | None,
    report: ValidationReport,
) -> RespondentRows | None:
    """Read the responses and any speakers, and drop the rows that a filter or the survey tool excludes.

    The columns of `subsets` are required. `optional_columns` are further traits, if the table has them.
    """
    traits = [config.unit, config.generation, config.birth_year, config.age, config.interview_year]
    traits += [config.household, *config.covariates]
    traits = [name for name in (*traits, *(name for where in subsets.values() for name in where)) if name]
    answer_columns = [config.id, config.word, config.used, config.concept]
    table = read_table(
        source,
        config.file,
        config,
        answer_columns if config.speakers else [*answer_columns, *traits, *config.where],
        report,
        max_cells=limits.MAX_LONG_CELLS if config.word else limits.MAX_WIDE_CELLS,
        unit_column=None if config.speakers else config.unit,
        id_column=config.id,
        apply_where=False,
    )
    people, speaker_id = table, str((config.speakers and config.speakers.id) or config.id)
    if speakers := config.speakers:
        people = read_table(
            source,
            speakers.file,
            speakers,
            [speaker_id, *traits],
            report,
            unit_column=config.unit,
            id_column=speaker_id,
        )
    elif table is not None and not any(map(table.find_columns, filter(None, traits))):
        remedy = "If another table does, name it as `responses.speakers`."
        table.add_error("No column says who the respondents are.", remedy)
    if table is None or people is None:
        return None
    if (config.word or speakers) and not (table.require_columns(str(config.id)) and people.require_columns(speaker_id)):
        return None
    for name, where in subsets.items():
        check_labels(people, f"robustness.subsets.{name}", where)
    table.log_skipped_columns(config.ignore, "listed under `ignore`")

    def count_respondents(rows: RawTable) -> int:
        return len(set(map(normalize_label, rows.factorize_column(str(config.id))[0]))) if config.word else len(rows)

    def filter_people(rows: RawTable, where: RowFilter) -> RawTable:
        rows = filter_rows(rows, where, "responses.where", config.birth_year)
        return rows.select_rows(~units.log_excluded_rows(rows, config.unit)) if units and config.unit else rows

    if (is_test := find_test_rows(table)).any():
        report_exclusion(report, "preview", count_respondents(table.select_rows(is_test)))
        table = table.drop_rows(is_test, "the survey tool marks a preview or test")
    initial_count = count_respondents(table)
    if speakers:
        # A condition applies to the speakers if they have its column, and otherwise to the rows of answers.
        speaker_where = {name: selection for name, selection in config.where.items() if people.find_columns(name)}
        all_ids = (people.unfiltered or people).factorize_column(speaker_id)[0]
        table, respondent_index, people = _join_speakers(
            config, table, filter_people(people, speaker_where), speaker_id, all_ids
        )
        final_count = count_respondents(table)
    else:
        people = table = filter_people(table, config.where)
        final_count, respondent_index = count_respondents(table), np.arange(len(table))
        if config.word:
            present_traits = [*filter(None, traits), *filter(table.find_columns, optional_columns)]
            respondent_index, is_first_row = read_respondent_indices(table, str(config.id), present_traits)
            people = table.select_rows(is_first_row)
        elif config.id and table.require_columns(config.id):
            is_valid = validate_ids(table, config.id, "respondent", DUPLICATE_ID_REMEDY, keep_zeros=False)
            people = table = table.select_rows(is_valid)
            respondent_index = np.arange(len(table))
    report_exclusion(report, "filtered", initial_count - final_count)
    named = [name for name in (*answer_columns, *traits, *optional_columns, *config.where, *config.ignore) if name]
    if not len(table) and not report.problems:
        table.add_error("No respondent is left.", "Check `where`, and that the rows are not all previews.")
    return RespondentRows(table, respondent_index, people, named) if len(table) else None


def read_respondent_indices(table: RawTable, name: str, traits: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's respondent from the id column `name`, and a mask of each respondent's first row.

    Ids that differ only in case or zeros are one respondent. Each of `traits` must be equal in a respondent's rows.
    """
    texts, codes = table.factorize_column(name)
    keys = np.array([normalize_label(text) for text in texts], object)
    table.add_row_errors((keys == "")[codes], name, "The id is empty.", "Fill it in on every row.")
    respondent_index = pd.factorize(keys)[0][codes]
    # Respondents are numbered in order of appearance, so each one's first row raises the running maximum.
    is_first_row = np.diff(np.maximum.accumulate(respondent_index), prepend=-1) > 0
    for trait in traits:
        trait_codes = table.factorize_column(trait)[1]
        if (trait_codes != trait_codes[is_first_row][respondent_index]).any():
            labels = table.get_labels(trait)
            remedy = f"Make it the same in all their rows. If they are two people: {DUPLICATE_ID_REMEDY}"
            differs = labels != labels[is_first_row][respondent_index]
            table.add_row_errors(differs, trait, "{} differs from this respondent's first row.", remedy)
    return respondent_index, is_first_row


def _join_speakers(
    config: ResponsesConfig, table: RawTable, speakers: RawTable, speaker_id: str, all_ids: list[str]
) -> tuple[RawTable, np.ndarray, RawTable]:
    """Return the rows of `table` that `speakers` gave, each row's respondent, and the respondents' rows of `speakers`.

    `all_ids` are the ids in the column `speaker_id` before the speakers were filtered.
    """
    name = str(config.id)
    speakers = speakers.select_rows(validate_ids(speakers, speaker_id, "speaker", DUPLICATE_ID_REMEDY))
    index = IdIndex(speakers.get_texts(speaker_id), "speaker", speakers.file, unfiltered_ids=all_ids)
    has_rows = np.isin(np.arange(len(speakers)), [index.find_index(text) for text in table.factorize_column(name)[0]])
    row_where = {column: selection for column, selection in config.where.items() if not speakers.find_columns(column)}
    table = filter_rows(table, row_where, "responses.where", None)
    speaker_index = index.read_indices(table, name)
    if not config.word:
        is_duplicate = pd.Index(speaker_index).duplicated() & (speaker_index >= 0)
        table.add_row_errors(
            is_duplicate, name, "Duplicate respondent: {} is also in an earlier row.", DUPLICATE_ID_REMEDY
        )
        speaker_index[is_duplicate] = -1
    respondent_index, selected = pd.factorize(speaker_index[speaker_index >= 0])
    if config.word and config.blank == "not_used":
        # With a row for each tick, someone who ticked nothing has no row.
        selected = np.concatenate([selected, np.flatnonzero(~has_rows)])
    else:
        report_exclusion(table.report, "unanswered", int(np.count_nonzero(~has_rows)))
    speakers.log_skipped_rows(~np.isin(np.arange(len(speakers)), selected), "no row of answers")
    return table.select_rows(speaker_index >= 0), respondent_index, speakers.take_rows(selected)

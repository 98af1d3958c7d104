"""Reader for tables of counts: numbers of people or of tokens, or a row for each token."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dialectloss.config.questionnaire import CountColumns, CountsConfig
from dialectloss.config.survey import SurveyConfig
from dialectloss.core.errors import ValidationReport
from dialectloss.io import limits
from dialectloss.io.survey.answers import create_answer_parser
from dialectloss.io.survey.births import AGE_COLUMNS, GenerationRanges, read_births
from dialectloss.io.survey.generations import EXCLUDED, GENERATION_NAMES, MIDDLE, OTHER
from dialectloss.io.survey.respondents import read_respondent_indices
from dialectloss.io.survey.responses import read_covariate
from dialectloss.io.survey.word_columns import select_word_columns
from dialectloss.io.survey.words import WordList, read_word_indices
from dialectloss.io.tabular.cells import normalize_label
from dialectloss.io.tabular.columns import IdIndex, read_unit_indices, read_whole_numbers
from dialectloss.io.tabular.raw_table import RawTable
from dialectloss.io.tabular.source import DataSource
from dialectloss.io.tabular.summary_rows import MIN_DISTINCTIVE_SUM, is_summary_label, match_sums
from dialectloss.io.tabular.table import read_table


@dataclass(frozen=True)
class CountTable:
    """Counts of use.

    Attributes
    ----------
    cells
        The indices unit, generation, word and cohort, with the counts used and asked. Without `words`, word is 0.
    cohorts
        A row for each speaker, or else for the people of one unit and generation who have one age or age band
        and the same covariates.
    covariates
        `counts.covariates`, with a row for each cohort.
    cuts
        Each generation's years of birth, if those define it.
    """

    cells: pd.DataFrame
    cohorts: pd.DataFrame
    covariates: pd.DataFrame
    words: pd.DataFrame | None
    units: IdIndex
    cuts: GenerationRanges | None


def read_counts(
    survey: SurveyConfig,
    source: DataSource,
    units: IdIndex | None,
    word_list: WordList | None,
    report: ValidationReport,
    wave_year: int | None = None,
    keep_ids: bool = False,
) -> CountTable | None:
    """Read `survey.counts`. The parameters and the result None are as for `read_responses`."""
    config = survey.counts
    assert config
    count_columns = [name for columns in config.columns.values() or [config] for name in columns.column_names]
    traits = [
        name for name in (config.unit, config.generation, config.birth_year, config.age, config.interview_year) if name
    ]
    traits += config.covariates
    named = [name for name in (config.id, *traits, config.word, *count_columns, *config.where) if name]
    table = read_table(
        source,
        config.file,
        config,
        named,
        report,
        max_cells=5 * limits.MAX_ANSWERS,
        unit_column=config.unit,
        id_column=config.id,
    )
    if table is None or (config.id and not table.require_columns(config.id)) or (survey.words and word_list is None):
        return None
    table.log_skipped_columns(config.ignore, "listed under `ignore`")
    if units and config.unit:
        table = table.select_rows(~units.log_excluded_rows(table, config.unit))
    unit, units = read_unit_indices(table, config.unit, units)
    speaker, is_first_row = np.zeros(len(table), int), None
    if config.id:
        speaker, is_first_row = read_respondent_indices(table, config.id, traits)
    births, ranges = pd.DataFrame(np.nan, range(len(table)), ["generation", "birth_year", *AGE_COLUMNS]), None
    if config.lacks_ages:
        births["generation"] = MIDDLE
    elif not config.columns:
        births, ranges = read_births(table, config, survey.generations, wave_year, is_first_row)
    if keep_ids:
        births["person"] = table.parse_column(str(config.id), normalize_label, "", object)
    people = births.assign(unit=unit, speaker=speaker)
    covariates = pd.DataFrame({name: read_covariate(table, name, survey) for name in config.covariates}, people.index)
    keys = pd.concat([people, covariates], axis=1, ignore_index=True)
    cohort = keys.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
    generation, word, words = births["generation"].to_numpy(), np.zeros(len(table), int), None
    if config.word:
        word, words = read_word_indices(table, config.word, word_list)
    if not config.has_token_rows:
        _report_duplicates(table, config, unit, word, speaker)

    blocks: list[tuple[np.ndarray | int, np.ndarray | int, dict[str, np.ndarray]]]
    if config.has_word_columns:
        words = select_word_columns(table, [*named, *config.ignore], word_list, config.words, "counts")
        word_columns = [CountColumns(used=name, asked=config.asked) for name in words.index]
        blocks = [
            (generation, index, _read_count_columns(table, columns)) for index, columns in enumerate(word_columns)
        ]
    elif config.columns:
        blocks = [
            (GENERATION_NAMES.index(name), word, _read_count_columns(table, columns))
            for name, columns in config.columns.items()
        ]
    else:
        blocks = [(generation, word, (_read_tokens if config.has_token_rows else _read_count_columns)(table, config))]
    if not blocks:
        return None
    cells = pd.concat(
        pd.DataFrame({"unit": unit, "generation": generation_index, "word": word_index, "cohort": cohort, **counts})
        for generation_index, word_index, counts in blocks
    )
    cells = cells[(cells[["unit", "generation", "word"]] >= 0).all(axis=1)]
    is_empty, is_other = cells[["used", "asked"]].isna().any(axis=1), cells["generation"] == OTHER
    table.log_skipped_rows(generation == EXCLUDED, "the generation is one to ignore")
    has_count = np.isin(np.arange(len(table)), cells.index[~is_empty])
    table.log_skipped_rows(np.isin(np.arange(len(table)), cells.index) & ~has_count, "no count")
    if count := int((is_empty | is_other).sum()):
        ids = sorted({units.ids[index] for index in cells.loc[is_empty | is_other, "unit"].unique()})
        text = f"Counts that are empty or in no generation, and so taken as not asked: {count:,}, in {{units}}."
        report.add_notice("empty_counts", text, ids, count=count)
    cells = cells[~is_empty].astype(np.int64)
    for key, name, index in (("unit", config.unit, unit), ("word", config.word, word)):
        if name:
            _report_totals(table, name, index, cells, key)
    cohorts, covariates = (
        frame[~pd.Index(cohort).duplicated()].reset_index(drop=True)
        for frame in (people.drop(columns="speaker"), covariates)
    )
    if len(cohorts) * (1 if words is None else len(words)) > limits.MAX_ANSWERS:
        message = f"Speakers or ages times words is past the limit of {limits.MAX_ANSWERS:,} answers."
        table.add_error(message, limits.REMEDY)
    return CountTable(cells.reset_index(drop=True), cohorts, covariates, words, units, ranges)


def _report_duplicates(
    table: RawTable, config: CountsConfig, unit: np.ndarray, word: np.ndarray, speaker: np.ndarray
) -> None:
    """Report rows with the same labels. Rows with different labels for one generation are valid, and are summed."""
    traits = (config.generation, config.birth_year, config.age, config.interview_year, *config.covariates)
    names = [] if config.id else [name for name in traits if name]
    if not table.require_columns(*filter(None, [*names, config.word])):
        return
    labels = [table.parse_column(name, normalize_label, "", object) for name in names]
    is_duplicate = pd.DataFrame(dict(enumerate([unit, word, speaker, *labels]))).duplicated().to_numpy()
    remedy = (
        "If the rows are for different words, places or speakers, name their column as `counts.word`, `unit` or `id`. "
        "If they are for groups, such as men and women, list their column under `counts.covariates`. "
        "If each row is a token, name `id` and `used` alone. Otherwise keep one row."
    )
    column = config.id or config.unit or next(iter(names), config.word) or table.header[0]
    table.add_row_errors(is_duplicate & (unit >= 0) & (word >= 0), column, "Duplicate count for {}.", remedy)


def _report_totals(table: RawTable, name: str, row_index: np.ndarray, cells: pd.DataFrame, key: str) -> None:
    """Report a unit or word (`key`) in the column `name` that is a total, by its counts or by its name."""
    sums = cells.groupby([key, "generation"])[["used", "asked"]].sum().unstack(fill_value=0)
    values = sums.to_numpy(float)
    is_total = (match_sums(values, np.zeros(len(values))) | (values == 0)).all(axis=1) & values.any(axis=1)
    is_total &= (np.count_nonzero(values, axis=1) > 2) | (values.max(axis=1, initial=0) >= MIN_DISTINCTIVE_SUM)
    is_summary = np.isin(row_index, sums.index[is_total])
    if key == "unit":
        is_summary |= table.parse_column(name, is_summary_label, False, bool) & (row_index >= 0) & (len(sums) > 1)
    table.add_row_errors(
        is_summary, name, f"{{}} is a summary row, not a {key}.", "Remove it, or leave it out by `where`."
    )


def _read_tokens(table: RawTable, config: CountsConfig) -> dict[str, np.ndarray]:
    """Return used (0 or 1; NaN if missing) and asked (1) for a table with a row for each token."""
    problem_count = len(table.report.problems)
    used = table.parse_column(str(config.used), create_answer_parser(table, config.answers, "counts"), -1, np.int8)
    if 0 not in used and len(table.report.problems) == problem_count:
        remedy = "Include the tokens of the other variants. If they are empty, set `answers: {used: 1, not_used: ''}`."
        table.add_error("No token is a no, so no loss could show.", remedy, column=config.used)
    return {"used": np.where(used < 0, np.nan, used), "asked": np.ones(len(table))}


def _read_count_columns(table: RawTable, columns: CountColumns) -> dict[str, np.ndarray]:
    """Return used and asked from two or three of the `columns` used, not_used and asked."""
    values = {name: read_whole_numbers(table, name) for name in columns.column_names}
    name = str(columns.used or columns.not_used)
    if not columns.asked:
        not_used = values[str(columns.not_used)]
        if table.require_columns(*columns.column_names):
            is_partial = np.isnan(values[name]) != np.isnan(not_used)
            table.add_row_errors(is_partial, name, "Only one of used and not used is filled in.", "Write 0 for nobody.")
        return {"used": values[name], "asked": values[name] + not_used}
    asked = values[columns.asked]
    message = f"{{}} is more than the number asked, in column {columns.asked}."
    table.add_row_errors(values[name] > asked, name, message, "Correct it, and check that the columns are not swapped.")
    if columns.used and columns.not_used:
        is_inconsistent = np.abs(values[name] + values[columns.not_used] - asked) > 0
        remedy = "Correct the row, or name only two of the three columns."
        table.add_row_errors(is_inconsistent, columns.asked, "Used and not used do not add up to {}.", remedy)
    return {"used": values[name] if columns.used else asked - values[name], "asked": asked}

"""Reader for the respondents and their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dialectloss.config.questionnaire import ResponsesConfig
from dialectloss.config.survey import SurveyConfig
from dialectloss.config.values import Range, RowFilter
from dialectloss.core.errors import ValidationReport
from dialectloss.io.survey.answers import read_long_answers, read_wide_answers
from dialectloss.io.survey.births import AGE_COLUMNS, GenerationRanges, read_births
from dialectloss.io.survey.blanks import resolve_blanks
from dialectloss.io.survey.forms import read_form_answers
from dialectloss.io.survey.generations import EXCLUDED, GENERATION_NAMES, OTHER
from dialectloss.io.survey.plausibility import reject_implausible
from dialectloss.io.survey.respondents import EXCLUSION_REASONS, RespondentRows, read_respondent_rows, report_exclusion
from dialectloss.io.survey.words import WordList
from dialectloss.io.tabular.ages import is_age_column, read_bands
from dialectloss.io.tabular.cells import normalize_label
from dialectloss.io.tabular.columns import IdIndex, read_predictor, read_unit_indices
from dialectloss.io.tabular.filters import get_attribute_name, read_range_values
from dialectloss.io.tabular.raw_table import RawTable
from dialectloss.io.tabular.source import DataSource


@dataclass(frozen=True)
class ResponseTable:
    """The respondents, in an order that depends only on their values. Their ids are kept only on request.

    Attributes
    ----------
    respondents
        The unit, generation, birth_year, ages and household, and the columns that filters name.
    covariates, columns
        `responses.covariates`, and the further columns that were requested.
    answers
        Shape (respondents, words): 1 for used, 0 for not used and -1 for not asked.
    cuts
        Each generation's years of birth, if those define it.
    """

    respondents: pd.DataFrame
    covariates: pd.DataFrame
    columns: pd.DataFrame
    answers: np.ndarray
    words: pd.DataFrame
    units: IdIndex
    cuts: GenerationRanges | None


def read_responses(
    survey: SurveyConfig,
    subsets: Mapping[str, RowFilter],
    source: DataSource,
    units: IdIndex | None,
    word_list: WordList | None,
    report: ValidationReport,
    columns: Sequence[str] = (),
    wave_year: int | None = None,
    keep_ids: bool = False,
) -> ResponseTable | None:
    """Read `survey.responses`, or return None if errors in `report` prevent it.

    Parameters
    ----------
    subsets
        Filters whose columns are kept with the respondents.
    units, word_list
        The tables of units and words, if the survey has them.
    columns
        Further columns to read as predictors, if the respondents have them and they are not listed words.
    wave_year
        The latest possible year of birth, if known.
    keep_ids
        Whether to keep the normalized ids, as the column `person`.
    """
    config = survey.responses
    assert config
    columns = [name for name in columns if word_list is None or name not in word_list.words.index]
    rows = read_respondent_rows(config, subsets, columns, source, units, report)
    if rows is None:
        return None
    problem_count = len(report.problems)
    if survey.words and word_list is None:
        result = None
    elif survey.by_concept and survey.words and word_list is not None:
        result = read_form_answers(rows, config, survey.words, word_list, source)
    else:
        result = (read_long_answers if config.word else read_wide_answers)(rows, config, word_list)
    is_parsed = len(report.problems) == problem_count

    unit_index, units = read_unit_indices(rows.people, config.unit, units)
    births, ranges = read_births(rows.people, config, survey.generations, wave_year)
    if keep_ids:
        id_column = str((config.speakers and config.speakers.id) or config.id)
        births["person"] = rows.people.parse_column(id_column, normalize_label, "", object)
    traits = _read_traits(rows.people, config, [config.where, *subsets.values()])
    people = pd.concat([pd.DataFrame({"unit": unit_index}), births, traits], axis=1)
    covariates, further_columns = (
        pd.DataFrame({name: read_covariate(rows.people, name, survey) for name in names}, index=people.index)
        for names in (config.covariates, list(filter(rows.people.find_columns, columns)))
    )
    if result is None:
        return None
    answers, words = result
    answers = resolve_blanks(answers, words, rows, people, config, survey.by_concept, validate=is_parsed)
    mask = _select_respondents(rows, people, answers)
    table = ResponseTable(people[mask], covariates[mask], further_columns[mask], answers[mask], words, units, ranges)
    return _sort_respondents(table) if mask.any() else None


def _read_traits(table: RawTable, config: ResponsesConfig, filters: list[RowFilter]) -> pd.DataFrame:
    """Return the household, and the columns that `filters` name."""
    households = table.get_labels(config.household) if config.household else [None] * len(table)
    traits = pd.DataFrame({"household": pd.array(households, dtype="str")})
    numeric = {name for where in filters for name, selection in where.items() if isinstance(selection, Range)}
    for name in dict.fromkeys(name for where in filters for name in where if table.find_columns(name)):
        if name in numeric or name == config.birth_year:
            traits[get_attribute_name(name)] = read_range_values(table, name, config.birth_year)
        else:
            traits[get_attribute_name(name)] = pd.Categorical(table.get_labels(name))
    return traits


def read_covariate(table: RawTable, name: str, survey: SurveyConfig) -> np.ndarray:
    """Return the respondents' column `name` as labels or floats. An age band is read as its lower bound."""
    observations = survey.responses or survey.counts
    assert observations
    if name not in survey.factors and (name == observations.birth_year or is_age_column(table, name)):
        return reject_implausible(table, name, read_bands(table, name)[:, 0])
    return read_predictor(table, name, name in survey.factors)


def _select_respondents(rows: RespondentRows, people: pd.DataFrame, answers: np.ndarray) -> np.ndarray:
    """Return a mask of the `people` to analyse, and record why the others are left out."""
    report, mask = rows.answers.report, (people["unit"] >= 0).to_numpy().copy()
    exclusions = {"ignored": (people["generation"] == EXCLUDED).to_numpy(), "unanswered": (answers < 0).all(axis=1)}
    for reason, is_excluded in exclusions.items():
        if (is_excluded := is_excluded & mask).any():
            report_exclusion(report, reason, int(is_excluded.sum()))
            rows.people.log_skipped_rows(is_excluded, EXCLUSION_REASONS[reason])
            rows.answers.log_skipped_rows(is_excluded[rows.respondent_index], EXCLUSION_REASONS[reason])
            mask &= ~is_excluded
    # These stay in the table, because moving the ranges can bring them into a generation.
    report_exclusion(report, "no_generation", int((people["generation"][mask] == OTHER).sum()))
    if not mask.any() and not report.problems:
        rows.answers.add_error("No respondent with an answer is left.", "Check the answers, and `responses.where`.")
    if count := int(np.count_nonzero(answers[mask] < 0)):
        text = f"Answers that are empty or missing, and so count as not asked: {count:,}."
        report.add_notice("not_asked", text, count=count)
    return mask


def _sort_respondents(table: ResponseTable) -> ResponseTable:
    """Sort `table` by its values, number the households, and convert units and generations to categoricals."""
    people, answers = table.respondents, table.answers
    answer_bytes = np.ascontiguousarray(answers).view(f"V{answers.shape[1]}").ravel()
    keys = [people["unit"], people["generation"], np.unique(answer_bytes, return_inverse=True)[1]]
    last_columns = ["household", *AGE_COLUMNS]
    for frame in (people.drop(columns=last_columns), table.covariates, table.columns, people[last_columns]):
        keys += [pd.factorize(values, sort=True)[0] for _, values in frame.items()]
    order = np.lexsort(keys[::-1])
    people = people.iloc[order].reset_index(drop=True)
    if people["household"].notna().any():
        # Households are numbered within a unit, and someone with none lives alone.
        groups = people.groupby(["unit", "household"]).ngroup().fillna(pd.Series(-1 - people.index))
        people["household"] = pd.array([f"h{code + 1:06}" for code in pd.factorize(groups)[0]], dtype="str")
    people["unit"] = pd.Categorical.from_codes(people["unit"], pd.Index(table.units.ids, dtype="str"))
    people["generation"] = pd.Categorical.from_codes(people["generation"], pd.Index(GENERATION_NAMES))
    covariates, columns = (frame.iloc[order].reset_index(drop=True) for frame in (table.covariates, table.columns))
    return replace(table, respondents=people, covariates=covariates, columns=columns, answers=answers[order])

"""Builds a Study from a wave's raw files."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from dialectloss.config import Config
from dialectloss.core.errors import InputError, ValidationReport, format_list
from dialectloss.data.covariates import encode_covariates
from dialectloss.data.design_checks import check_designs, check_units, check_variation, compares_units
from dialectloss.data.edges import build_edge_table
from dialectloss.data.loss import count_answers, get_dialect_mask, get_group_indices
from dialectloss.data.notices import add_unit_notices
from dialectloss.data.study import Counts, Study
from dialectloss.data.unit_statistics import compute_mean_and_sd, compute_unit_statistics, has_variation
from dialectloss.io.survey.births import AGE_COLUMNS, OPTIONAL_PERSON_COLUMNS
from dialectloss.io.survey.counts import CountTable
from dialectloss.io.survey.generations import GENERATION_NAMES, OLD, OTHER, YOUNG
from dialectloss.io.survey.responses import ResponseTable
from dialectloss.io.tabular.filters import match_conditions
from dialectloss.io.tabular.source import DataSource
from dialectloss.io.wave import WaveTables, read_wave

SIZE_TERMS = ("log_n_young", "log_n_old")


def prepare_study(config: Config, source: DataSource, columns: Collection[str] = ()) -> Study:
    """Read and validate one wave.

    Parameters
    ----------
    config
        The config, resolved for that wave.
    source
        The wave's directory, or a data frame for each file name in the config.
    columns
        Additional columns of the units, respondents or words to keep. A name that no table has is ignored.

    Raises
    ------
    InputError
        With every problem found.
    """
    study = _read_study(config, source, columns)
    if (unfiltered_config := _remove_filters(config)) is None:
        return study
    try:
        unfiltered = _read_study(unfiltered_config, source, columns)
    except InputError:
        return study
    # The refit's slope must be per sd of the same exposure.
    standardization = unfiltered.standardization | {
        name: study.standardization[name] for name in ("exposure", *SIZE_TERMS)
    }
    unfiltered = replace(unfiltered, standardization=standardization, edges=study.edges, geometry=None, notices=[])
    return replace(study, unfiltered=compute_unit_statistics(unfiltered))


def _remove_filters(config: Config) -> Config | None:
    """Return `config` without its filters of units and people and without its map, or None if it has no such filter."""
    settings = config.model_dump(mode="json", by_alias=True) | {"boundaries": None, "neighbours": None}
    tables = [
        settings["units"],
        settings["responses"],
        settings["counts"],
        (settings["responses"] or {}).get("speakers"),
    ]
    filters = [table.pop("where") for table in tables if table]
    return Config.model_validate(settings) if config.exposure and any(filters) else None


def _read_study(config: Config, source: DataSource, columns: Collection[str]) -> Study:
    report = ValidationReport()
    tables = read_wave(config, source, report, columns)
    if report.problems:
        check_units(config, tables.units, np.ones(len(tables.units.values), bool), report)
        raise InputError(report.problems)

    study = _add_geography(_create_study(config, tables, report), config, tables, report)
    raw_covariates = pd.DataFrame()
    match tables.observations:
        case ResponseTable() as responses:
            study, raw_covariates = _add_responses(study, responses, config), responses.covariates
        case CountTable() as counts:
            study, raw_covariates = _add_counts(study, counts, config)
    study = compute_unit_statistics(_add_word_columns(study, config, tables, report))
    if config.lacks_ages:
        return _finish_study_without_ages(study, raw_covariates, report)
    study = _add_respondent_terms(_add_covariates(study, tables), raw_covariates, config, tables, report)
    study = _add_size_terms(study, config, report)

    _check_study(study, config, tables, report)
    if report.problems:
        raise InputError(report.problems)
    add_unit_notices(study, config, report)
    return replace(study, notices=report.notices, sources=tuple(dict.fromkeys(report.sources)))


def _finish_study_without_ages(study: Study, raw_covariates: pd.DataFrame, report: ValidationReport) -> Study:
    """No unit has a loss, so none is excluded for lacking one, and the exposure is standardized over all."""
    if report.problems:
        raise InputError(report.problems)
    terms, standardization = encode_covariates(raw_covariates, np.ones(len(raw_covariates), bool))[:2]
    mean, sd = standardization["exposure"] = compute_mean_and_sd(study.units["exposure_raw"].to_numpy(float))
    return replace(
        study,
        units=study.units.assign(exposure=(study.units["exposure_raw"] - mean) / sd, excluded=""),
        respondent_terms=terms if terms.size else None,
        standardization=study.standardization | standardization,
        notices=report.notices,
        sources=tuple(dict.fromkeys(report.sources)),
    )


def _create_study(config: Config, tables: WaveTables, report: ValidationReport) -> Study:
    units = tables.units.values[["name", "district", "loss", "n_old", "n_young", "start", "end", "exposure_raw"]]
    exposure_kind = config.exposure.kind if config.exposure and compares_units(config, tables.units) else None
    if config.exposure and not exposure_kind:
        report.add_notice("one_place", "There is only one unit, so the exposure is not used.")
    return Study(
        units=units.assign(x=np.nan, y=np.nan),
        covariates=units[[]],
        size_terms=(),
        standardization={},
        exposure_kind=exposure_kind,
        loss_definition="given",
        unit_columns=tables.units.columns,
        wave=config.wave_names[0],
    )


def _add_geography(study: Study, config: Config, tables: WaveTables, report: ValidationReport) -> Study:
    pairs = tables.neighbour_pairs
    if tables.shapes is not None:
        # Imported lazily, so that a survey with no map does not load geopandas.
        from dialectloss.data.locations import locate_units

        locations = locate_units(config, tables.shapes, study.units.index, report)
        units = study.units.assign(x=locations.centres[:, 0], y=locations.centres[:, 1])
        study = replace(study, units=units, geometry=locations.geometry, crs=locations.crs)
        pairs = locations.pairs if pairs is None else pairs
    return study if pairs is None else replace(study, edges=build_edge_table(pairs, study.units.index))


def _add_responses(study: Study, table: ResponseTable, config: Config) -> Study:
    return replace(
        study,
        loss_definition=config.loss.definition or "repertoire",
        respondents=table.respondents,
        respondent_columns=table.columns,
        answers=table.answers,
        words=table.words,
        counts=count_answers(table.respondents, table.answers),
        by_concept=config.by_concept,
        generation_ranges=table.cuts,
    )


def _add_counts(study: Study, table: CountTable, config: Config) -> tuple[Study, pd.DataFrame]:
    """Return `study` with the counts of `table`, and the raw covariates of its cohorts."""
    word_count = 1 if table.words is None else len(table.words)
    has_tokens = bool(config.counts and config.counts.id)
    cells = table.cells[table.cells["generation"] != OTHER]
    counts = _sum_cells(cells, ["unit", "generation"], (len(study.units), 3, word_count))
    sample_sizes = counts.asked.max(axis=2)
    covariates = table.covariates
    has_ages = table.cohorts.filter(["birth_year", "age_from", "interview_year"]).notna().any(axis=None)
    if has_tokens or has_ages or config.respondent_covariates:
        cohorts, covariates, cohort_counts = _build_cohorts(table, word_count)
        study = replace(
            study, cohorts=cohorts, cohort_counts=cohort_counts, has_tokens=has_tokens, generation_ranges=table.cuts
        )
        if has_tokens:
            sample_sizes = np.zeros((len(study.units), len(GENERATION_NAMES)), np.int64)
            np.add.at(sample_sizes, get_group_indices(cohorts), 1)
    units = study.units
    if not (config.units and config.units.n_old):
        units = units.assign(n_old=sample_sizes[:, OLD], n_young=sample_sizes[:, YOUNG])
    definition = config.loss.definition or ("usage" if table.words is None or has_tokens else "repertoire")
    return replace(study, units=units, loss_definition=definition, words=table.words, counts=counts), covariates


def _sum_cells(cells: pd.DataFrame, keys: list[str], shape: tuple[int, ...]) -> Counts:
    """Sum `cells` into arrays of `shape`, indexed by the columns `keys` and then by word."""
    counts = Counts(np.zeros(shape, np.int64), np.zeros(shape, np.int64))
    indices = tuple(cells[key].to_numpy() for key in (*keys, "word"))
    np.add.at(counts.used, indices, cells["used"].to_numpy())
    np.add.at(counts.asked, indices, cells["asked"].to_numpy())
    return counts


def _build_cohorts(table: CountTable, word_count: int) -> tuple[pd.DataFrame, pd.DataFrame, Counts]:
    """Return the cohorts that have any trial, sorted by content, with their covariates and counts."""
    counts = _sum_cells(table.cells, ["cohort"], (len(table.cohorts), word_count))
    cohorts = table.cohorts.filter(["unit", "generation", "birth_year", *AGE_COLUMNS, *OPTIONAL_PERSON_COLUMNS])
    keys = [pd.factorize(values, sort=True)[0] for _, values in table.covariates.items()]
    order = np.lexsort(
        [*keys, *counts.used.T, *counts.asked.T, *cohorts.select_dtypes("number").to_numpy(float).T[::-1]]
    )
    order = order[counts.asked[order].any(axis=1)]
    cohorts = cohorts.iloc[order].reset_index(drop=True)
    cohorts["unit"] = pd.Categorical.from_codes(cohorts["unit"], pd.Index(table.units.ids, dtype="str"))
    cohorts["generation"] = pd.Categorical.from_codes(cohorts["generation"], pd.Index(GENERATION_NAMES))
    return cohorts, table.covariates.iloc[order].reset_index(drop=True), Counts(counts.used[order], counts.asked[order])


def _add_word_columns(study: Study, config: Config, tables: WaveTables, report: ValidationReport) -> Study:
    if not config.words or tables.word_columns is None or study.words is None:
        return study
    columns = tables.word_columns.reindex(study.words.index)
    check_variation(columns.loc[get_dialect_mask(study), config.words.predictors], config.words.file, report)
    return replace(study, word_columns=columns, word_predictors=tuple(config.words.predictors))


def _add_covariates(study: Study, tables: WaveTables) -> Study:
    covariates, standardization, _ = encode_covariates(
        tables.units.covariates, (study.units["excluded"] == "").to_numpy()
    )
    return replace(study, covariates=covariates, standardization=study.standardization | standardization)


def _add_respondent_terms(
    study: Study, raw: pd.DataFrame, config: Config, tables: WaveTables, report: ValidationReport
) -> Study:
    """Encode the covariates `raw`, which have a row for each respondent or else for each cohort."""
    people = study.cohorts if study.respondents is None else study.respondents
    observations = config.responses or config.counts
    if people is None or not (observations and observations.covariates):
        return study
    is_compared = people["generation"].isin(["old", "young"]).to_numpy()
    check_variation(raw[is_compared], observations.file, report)
    taken = [*tables.units.covariates.columns, *study.covariates.columns]
    terms, standardization, reference_levels = encode_covariates(raw, is_compared, taken)
    standardization = study.standardization | standardization
    return replace(study, respondent_terms=terms, standardization=standardization, reference_levels=reference_levels)


def _add_size_terms(study: Study, config: Config, report: ValidationReport) -> Study:
    has_sizes = study.counts or (config.units and config.units.n_old)
    if not (study.exposure_kind and config.adjust_for_sample_size and has_sizes):
        return study
    fitted_units = study.units[study.units["excluded"] == ""]
    size_terms = tuple(
        term for term in SIZE_TERMS if has_variation(fitted_units[term.removeprefix("log_")].to_numpy(float))
    )
    if constant := [term.removeprefix("log_") for term in SIZE_TERMS if term not in size_terms]:
        text = f"Every unit has the same {' and '.join(constant)}, so the models need not adjust for it."
        report.add_notice("equal_sample_sizes", text, columns=constant)
    return replace(study, size_terms=size_terms)


def _check_study(study: Study, config: Config, tables: WaveTables, report: ValidationReport) -> None:
    is_fitted = (study.units["excluded"] == "").to_numpy()
    check_units(config, tables.units, is_fitted, report)
    if report.problems:
        for reason, group in study.units[~is_fitted].groupby("excluded"):
            message = f"{len(group)} units cannot be analysed, as {reason}: {format_list(group.index)}."
            remedy = "This alone is no error, but it may be the cause of one."
            report.add_error(tables.units.id_index.source, message, remedy)
    elif study.exposure_kind:
        check_designs(study, config, report)
    for name, conditions in config.robustness.subsets.items():
        if study.respondents is None or not match_conditions(study.respondents, conditions).any():
            message = "The subset keeps no respondent." if config.responses else "A subset needs `responses`."
            report.add_config_error(f"robustness.subsets.{name}", message, "Change it, or remove it.")

"""Transforms of a Study for refits. Each keeps the standardization, and returns None where it does not apply."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from dialectloss.config.values import RowFilter
from dialectloss.data.loss import get_dialect_mask, get_group_indices
from dialectloss.data.study import Counts, LossDefinition, Study
from dialectloss.data.unit_statistics import compute_unit_statistics, recount_answers
from dialectloss.io.survey.generations import GENERATION_NAMES, assign_generations
from dialectloss.io.tabular.filters import match_conditions


def _select_respondents(study: Study, is_kept: np.ndarray) -> Study:
    assert study.respondents is not None and study.answers is not None
    terms, columns = study.respondent_terms, study.respondent_columns
    return replace(
        study,
        respondents=study.respondents[is_kept].reset_index(drop=True),
        respondent_terms=None if terms is None else terms[is_kept].reset_index(drop=True),
        respondent_columns=None if columns is None else columns[is_kept].reset_index(drop=True),
        answers=study.answers[is_kept],
    )


def drop_units(study: Study, ids: Iterable[str]) -> Study:
    """Remove the units `ids` with their observations and edges. No edge is added between their neighbours."""
    dropped_ids = list(ids)
    is_kept = ~study.units.index.isin(dropped_ids)
    units, edges = study.units[is_kept], study.edges

    def renumber_units(people: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        unit = get_group_indices(people)[0]
        renumbered = pd.Categorical.from_codes(
            np.where(is_kept, is_kept.cumsum() - 1, -1)[unit], units.index.rename(None)
        )
        return people.assign(unit=renumbered), is_kept[unit]

    if study.respondents is not None:
        respondents, is_row_kept = renumber_units(study.respondents)
        study = _select_respondents(replace(study, respondents=respondents), is_row_kept)
    if study.cohorts is not None and study.cohort_counts:
        cohorts, is_row_kept = renumber_units(study.cohorts)
        cohort_counts = Counts(study.cohort_counts.used[is_row_kept], study.cohort_counts.asked[is_row_kept])
        study = replace(study, cohorts=cohorts[is_row_kept].reset_index(drop=True), cohort_counts=cohort_counts)
        if study.respondent_terms is not None:
            study = replace(study, respondent_terms=study.respondent_terms[is_row_kept].reset_index(drop=True))
    return replace(
        study,
        units=units,
        covariates=study.covariates[is_kept],
        unit_columns=None if study.unit_columns is None else study.unit_columns[is_kept],
        edges=None if edges is None else edges[~edges.isin(dropped_ids).any(axis=1)].reset_index(drop=True),
        geometry=None if study.geometry is None else study.geometry[is_kept],
        counts=study.counts and Counts(study.counts.used[is_kept], study.counts.asked[is_kept]),
    )


def filter_respondents(study: Study, where: Mapping[str, Any]) -> Study | None:
    """Keep the respondents who match `where`, whose columns must be among those of the config's filters."""
    if study.respondents is None:
        return None
    return recount_answers(
        _select_respondents(study, match_conditions(study.respondents, TypeAdapter(RowFilter).validate_python(where)))
    )


def drop_respondents(study: Study, is_dropped: np.ndarray) -> Study:
    """Remove the respondents for whom `is_dropped`, of shape (respondents,), is true."""
    return recount_answers(_select_respondents(study, ~is_dropped))


def permute_respondents(study: Study, rng: np.random.Generator) -> Study | None:
    """Permute the respondents' units within each generation using `rng`, which preserves all sample sizes."""
    if study.respondents is None:
        return None
    unit, generation = get_group_indices(study.respondents)
    for index in np.unique(generation):
        unit[generation == index] = rng.permutation(unit[generation == index])
    permuted = pd.Categorical.from_codes(unit, dtype=study.respondents["unit"].dtype)
    return recount_answers(replace(study, respondents=study.respondents.assign(unit=permuted)))


def drop_concept(study: Study, concept: str) -> Study | None:
    """Remove the words of `concept`. Returns None if it has none, or if no dialect word would remain."""
    if study.words is None or study.counts is None:
        return None
    is_kept = (study.words["concept"] != concept).to_numpy()
    if is_kept.all() or not (is_kept & get_dialect_mask(study)).any():
        return None
    answers = None if study.answers is None else study.answers[:, is_kept]
    counts, cohort_counts = (
        None if source is None else Counts(source.used[..., is_kept], source.asked[..., is_kept])
        for source in (study.counts, study.cohort_counts)
    )
    columns = None if study.word_columns is None else study.word_columns[is_kept]
    changes = {"words": study.words[is_kept], "word_columns": columns, "answers": answers}
    return compute_unit_statistics(replace(study, counts=counts, cohort_counts=cohort_counts, **changes))


def replace_loss_definition(study: Study, definition: LossDefinition) -> Study | None:
    """Recompute the losses by `definition`. Repertoire loss needs words, and a given loss cannot be recomputed."""
    if study.counts is None or definition == "given" or (definition == "repertoire" and study.words is None):
        return None
    return compute_unit_statistics(replace(study, loss_definition=definition))


def shift_generation_ranges(study: Study, years: int) -> Study | None:
    """Add `years` to every generation's range. Returns None unless birth years define the generations."""
    if study.respondents is None or study.generation_ranges is None:
        return None
    ranges = {name: (low + years, high + years) for name, (low, high) in study.generation_ranges.items()}
    generation = pd.Categorical.from_codes(
        assign_generations(study.respondents["birth_year"].to_numpy(), ranges), pd.Index(GENERATION_NAMES)
    )
    return recount_answers(
        replace(study, respondents=study.respondents.assign(generation=generation), generation_ranges=ranges)
    )

"""Long tables of a Study's trials and losses, for models and checks."""

import numpy as np
import pandas as pd

from dialectloss.config.questionnaire import GENERATIONS
from dialectloss.data.adjustments import bin_adjustments, compute_sampling_error, compute_word_mix, compute_word_spread
from dialectloss.data.loss import (
    compute_loss,
    count_answers,
    divide_or_nan,
    get_dialect_mask,
    get_group_indices,
    get_matched_mask,
    get_trial_answers,
    sum_by_group,
)
from dialectloss.data.study import Counts, Study
from dialectloss.io.survey.generations import OLD, YOUNG

ADJUSTMENT_COLUMNS = ("birth_in_generation", "blank_share", "word_mix", "word_spread")


def build_trial_table(study: Study) -> pd.DataFrame | None:
    """Return the answer rows of `study` with each respondent's household and covariates, or None without counts."""
    if (rows := build_answer_rows(study, with_adjustments=False)) is None or "respondent" not in rows:
        return rows
    if study.respondents is not None and study.respondents["household"].notna().any():
        rows = rows.join(study.respondents["household"], on="respondent")
    if study.respondent_terms is not None:
        rows = rows.join(study.respondent_terms, on="respondent")
    return rows.drop(columns="respondent")


def build_answer_rows(study: Study, with_adjustments: bool) -> pd.DataFrame | None:
    """Return the successes and trials of the old and the young, over the words asked of both in their unit.

    A row is a respondent or a speaker, or else a unit's generation. Totals with covariates have a row for each group of
    a generation instead, with its encoded covariates and its `group_size`.

    The columns are unit, young, used, asked,
    respondent (an index into `study.respondents` or `study.cohorts`, if rows are people) and, if `with_adjustments`,
    those of ADJUSTMENT_COLUMNS that apply, and word_list_mix: the word_mix of someone who answers each of the unit's
    words once, if it is not 0 everywhere. Totals over several answers of each person also get sampling_error and
    unit_generation. Returns None if the loss is given.
    """
    if study.counts is None:
        return None
    words = get_dialect_mask(study)
    counts = Counts(study.counts.used[:, :, words], study.counts.asked[:, :, words])
    people = study.cohorts if study.has_tokens else study.respondents
    extra_columns = {} if people is None else {"respondent": np.arange(len(people))}
    if people is None and study.respondent_terms is not None:
        groups, totals = _sum_cohorts_by_group(study)
        unit, generation, used, asked = *get_group_indices(groups), totals.used[:, words], totals.asked[:, words]
        extra_columns = {name: groups[name].to_numpy() for name in (*study.respondent_covariates, "group_size")}
    elif people is None:
        unit, generation = np.arange(len(study.units)).repeat(2), np.tile([OLD, YOUNG], len(study.units))
        used, asked = counts.used[unit, generation], counts.asked[unit, generation]
    elif study.cohort_counts is not None:
        unit, generation = get_group_indices(people)
        used, asked = study.cohort_counts.used[:, words], study.cohort_counts.asked[:, words]
    else:
        answers = get_trial_answers(study, words)
        counts, (unit, generation) = count_answers(people, answers), get_group_indices(people)
        used, asked = answers > 0, answers >= 0
    is_matched = get_matched_mask(counts)
    used, asked = used * is_matched[unit], asked * is_matched[unit]
    columns = {"young": (generation == YOUNG).astype(int), "used": used.sum(axis=1), "asked": asked.sum(axis=1)}
    rows = pd.DataFrame({"unit": study.units.index[unit], **columns, **extra_columns})
    is_kept = np.isin(generation, [OLD, YOUNG]) & (columns["asked"] > 0)
    rows = rows[is_kept].reset_index(drop=True)
    if with_adjustments and len(rows):
        is_counted = is_matched.any(axis=0)
        used_totals, asked_totals = (
            values.sum(axis=0)[[OLD, YOUNG]][:, is_counted] for values in (counts.used, counts.asked)
        )
        rates = (used_totals + 0.5) / (asked_totals + 1)
        unit, young = unit[is_kept], rows["young"].to_numpy()
        rows["word_mix"] = compute_word_mix(rates, asked[is_kept][:, is_counted], young)
        rows["word_spread"] = compute_word_spread(rates, rows)
        if not (word_lists := is_matched[unit][:, is_counted]).all():
            rows["word_list_mix"] = compute_word_mix(rates, word_lists, young)
        if people is None:
            sizes = rows.get("group_size", study.units[["n_old", "n_young"]].to_numpy(float)[unit, young])
            return _add_sampling_error(rows, np.asarray(sizes))
        rows["blank_share"] = 0.0 if study.has_tokens else 1 - rows["asked"] / word_lists.sum(axis=1)
        rows["birth_in_generation"] = people["birth_year"].to_numpy(float)[is_kept] / 10
        rows = bin_adjustments(rows, ADJUSTMENT_COLUMNS)
    return rows


def _sum_cohorts_by_group(study: Study) -> tuple[pd.DataFrame, Counts]:
    """Sum the cohorts of `study` over ages. The rows have unit, generation, the encoded covariates and group_size."""
    assert study.cohorts is not None and study.cohort_counts and study.respondent_terms is not None
    keys = study.cohorts[["unit", "generation"]].assign(**study.respondent_terms)
    group = keys.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
    groups, counts = keys[~pd.Index(group).duplicated()], study.cohort_counts
    totals = Counts(*(sum_by_group(values, group, len(groups)) for values in (counts.used, counts.asked)))
    return groups.assign(group_size=totals.asked.max(axis=1)), totals


def _add_sampling_error(rows: pd.DataFrame, people: np.ndarray) -> pd.DataFrame:
    if not (sampling_error := compute_sampling_error(people, rows["asked"].to_numpy())).any():
        return rows
    labels = rows["unit"] + np.where(rows["young"], ":young", ":old")
    if "group_size" in rows:  # each group is a sample of other people
        labels += ":" + rows.groupby(labels).cumcount().astype(str)
    return rows.assign(sampling_error=sampling_error, unit_generation=labels)


def compute_lineage_losses(study: Study) -> pd.DataFrame | None:
    """Return unit, lineage and loss wherever the old use a word of the lineage, or None below two lineages."""
    if study.words is None:
        return None
    lineage = study.words["lineage"].where(get_dialect_mask(study))
    names = sorted(lineage.dropna().unique())
    if len(names) < 2:
        return None
    loss = np.column_stack([compute_loss(study, (lineage == name).to_numpy()) for name in names])
    index = pd.MultiIndex.from_product([study.units.index, names], names=["unit", "lineage"])
    return pd.DataFrame({"loss": loss.ravel()}, index=index).dropna().reset_index()


def compute_no_change_loss(study: Study) -> pd.Series | None:
    """Return each unit's expected loss under random permutation of its respondents' old and young labels.

    For repertoire loss it is the expected number of words lost over the expected number that the old use, each exact
    by the hypergeometric distribution. For usage loss the two expected rates are equal, which gives 0.
    """
    if study.counts is None:
        return None
    loss = np.zeros(len(study.units))
    if study.loss_definition == "repertoire":
        old, young = study.counts.asked[:, OLD], study.counts.asked[:, YOUNG]
        users = study.counts.used[:, OLD] + study.counts.used[:, YOUNG]
        is_counted = get_matched_mask(study.counts) & get_dialect_mask(study) & (users > 0)
        lost, known = (
            _compute_probability_all_in_group(users, old, old + young),
            1 - _compute_probability_all_in_group(users, young, old + young),
        )
        loss = divide_or_nan(lost.sum(axis=1, where=is_counted), known.sum(axis=1, where=is_counted))
    return pd.Series(loss, index=study.units.index, name="no_change_loss").where(study.units["loss"].notna())


def _compute_probability_all_in_group(users: np.ndarray, group: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Return the hypergeometric probability that all `users` among `total` people are among `group` of them."""
    # Imported lazily, since a fit needs only the trial tables.
    from scipy.special import gammaln

    non_users = np.maximum(group - users, 0)
    log_probability = gammaln(group + 1) - gammaln(non_users + 1) - gammaln(total + 1) + gammaln(total - users + 1)
    return np.where(users <= group, np.exp(log_probability), 0)


def build_word_count_table(study: Study) -> pd.DataFrame | None:
    """Return unit, word, generation, used and asked for every word with a trial, including standard forms."""
    if study.counts is None or study.words is None:
        return None
    used, asked = study.counts.used.swapaxes(1, 2), study.counts.asked.swapaxes(1, 2)
    unit, word, generation = cells = np.nonzero(asked)
    labels = {"unit": study.units.index[unit], "word": study.words.index[word]}
    return pd.DataFrame(
        labels | {"generation": pd.Index(GENERATIONS)[generation], "used": used[cells], "asked": asked[cells]}
    )

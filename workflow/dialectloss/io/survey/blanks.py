"""Resolution of blank answers: empty cells, NA and missing codes.

If blanks that mean "no" are read as "not asked", everyone seems to use every word. So a "no" must be possible for
each word and in each group of respondents, or else the config has to say what a blank means.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dialectloss.config.questionnaire import ResponsesConfig
from dialectloss.core.errors import format_list
from dialectloss.io.survey.answers import EMPTY, MISSING_CODE, NOT_ASKED
from dialectloss.io.survey.generations import EXCLUDED, GENERATION_NAMES, OLD, YOUNG
from dialectloss.io.survey.respondents import RespondentRows

REMEDY = (
    "If an answer that is empty, NA or missing means that the word is not used, set `responses.blank: no`; "
    "else `blank: not_asked`."
)
SIGNIFICANCE_LEVEL = 0.001


def resolve_blanks(
    answers: np.ndarray,
    words: pd.DataFrame,
    rows: RespondentRows,
    people: pd.DataFrame,
    config: ResponsesConfig,
    by_concept: bool,
    validate: bool,
) -> np.ndarray:
    """Return `answers` with 0 or NOT_ASKED for each blank.

    Parameters
    ----------
    answers
        Shape (respondents, words). It may be modified.
    people
        Each respondent's unit and generation index.
    by_concept
        Whether the answers are forms given for concepts. A "no" is then an answer with no dialect form.
    validate
        Whether to report blanks that may mean "no". False if some answers could not be parsed.
    """
    if config.blank == "not_used":
        if config.word:
            _mark_unasked(answers, words, rows, people["generation"].to_numpy(), bool(config.used))
        has_empty, code_count = (answers == EMPTY).any(), np.count_nonzero(answers == MISSING_CODE)
        answers[answers == EMPTY] = 0
        # Beside empty cells a missing code has a meaning of its own, unless that would leave some group with no "no".
        if code_count and (not has_empty or _explain_lacking_no(answers, words, rows, people, config, by_concept)):
            answers[answers == MISSING_CODE] = 0
            rows.answers.log.remarks.append(f"Missing values that count as no under `blank: no`: {code_count:,}")
    elif validate and config.blank is None:
        message = _explain_lacking_no(answers, words, rows, people, config, by_concept)
        if message:
            rows.answers.add_error(message, REMEDY)
    if validate and config.answers and config.answers.missing and not config.answers.not_used and 0 not in answers:
        message, remedy = "No answer is a no, so no loss could show.", "List the answers that mean no under `not_used`."
        rows.answers.report.add_config_error("responses.answers", message, remedy)
    return np.maximum(answers, NOT_ASKED, out=answers)


def _mark_unasked(
    answers: np.ndarray, words: pd.DataFrame, rows: RespondentRows, generation: np.ndarray, has_used_column: bool
) -> None:
    """In a long table that records more than dialect uses, set to NOT_ASKED the people and concepts with no row."""
    is_standard = words["standard"].to_numpy()
    records_standard = (answers[:, is_standard] > 0).any()
    if records_standard or (has_used_column and 0 in answers):
        answers[np.bincount(rows.respondent_index, minlength=len(answers)) == 0] = NOT_ASKED
    if not records_standard:
        return
    unasked = set()
    for index in (OLD, YOUNG):
        members = answers[(generation == index) & (answers != NOT_ASKED).any(axis=1)]
        concepts = set(words.loc[is_standard, "concept"].dropna()) - set(
            words.loc[(members != EMPTY).any(axis=0), "concept"]
        )
        answers[np.ix_(generation == index, words["concept"].isin(concepts).to_numpy())] = NOT_ASKED
        unasked |= concepts
    if unasked:
        text = f"A generation has no row for these concepts, and counts as not asked: {format_list(sorted(unasked))}."
        rows.answers.report.add_notice("unasked_concepts", text, count=len(unasked))


def _explain_lacking_no(
    answers: np.ndarray,
    words: pd.DataFrame,
    rows: RespondentRows,
    people: pd.DataFrame,
    config: ResponsesConfig,
    by_concept: bool,
) -> str | None:
    """Return a message that names a word or group with blanks and no "no", or None if there is none."""
    if answers.min() >= NOT_ASKED:
        return None
    unit, generation = np.maximum(people["unit"].to_numpy(), 0), people["generation"].to_numpy()
    is_counted = ((answers >= 0).any(axis=1) & (generation != EXCLUDED))[:, None]
    items, is_answered, is_blank, is_no = words.index, answers >= 0, answers < NOT_ASKED, answers == 0
    if by_concept:
        concept_index, items = pd.factorize(words["concept"])
        is_dialect_use = (answers > 0) & ~words["standard"].to_numpy()
        is_answered, is_blank, has_dialect_use = (
            _any_by_group(mask.T, concept_index).T for mask in (is_answered, is_blank, is_dialect_use)
        )
        is_no = is_answered & ~has_dialect_use
        if is_no.any(axis=0).mean() < 0.5:
            return "Most concepts are only ever answered with a dialect form or left empty, as on a checklist."
    is_answered, is_blank, is_no = (mask & is_counted for mask in (is_answered, is_blank, is_no))
    if not is_no.any():
        return "No answer is a no, so it is unclear what an empty or missing answer means."

    # A word that nobody in a unit answered is not on that unit's list, so its blanks there are not evidence.
    is_skipped = is_blank & _any_by_group(is_answered, unit)[unit]
    is_shown = is_answered | is_skipped
    suspects = _find_excess_blanks(is_skipped.sum(axis=0), is_shown.sum(axis=0), is_no.any(axis=0), pool=True)
    has_no, has_blank = is_no.any(axis=1), is_blank.any(axis=1)
    for name, group, labels, test in (
        _iter_groupings(rows, unit, generation, config, words) if has_blank[~has_no].any() else ()
    ):
        blank_count, size, no_count = (
            np.bincount(group, mask, len(labels)) for mask in (has_blank, is_counted[:, 0], has_no)
        )
        if by_concept or test == "people":
            # Elders who give only dialect forms are common, so forms get this most lenient test.
            is_suspect = _find_excess_blanks(blank_count, size, no_count > 0, pool=False) & (blank_count > 1)
        elif test == "answers":
            blank_count, size = (np.bincount(group, mask.sum(axis=1), len(labels)) for mask in (is_skipped, is_shown))
            is_suspect = _find_excess_blanks(blank_count, size, no_count > 0, pool=True)
        else:
            is_suspect = (blank_count > 0) & (no_count == 0)
        if is_suspect.any():
            values = format_list(sorted(repr(labels[index]) for index in np.flatnonzero(is_suspect)))
            return f"Respondents whose {name} is {values} leave answers empty, but never say no."
    if suspects.any():
        return f"These are often left empty, but never answered no, like tick boxes: {format_list(items[suspects])}."
    return None


def _any_by_group(mask: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Reduce the rows of `mask` with logical or by `group`. The result has a row for each index up to its maximum."""
    order = np.argsort(group, kind="stable")
    present, starts = np.unique(group[order], return_index=True)
    result = np.zeros((present[-1] + 1, mask.shape[1]), bool)
    result[present] = np.logical_or.reduceat(mask[order], starts, axis=0)
    return result


def _find_excess_blanks(blank_count: np.ndarray, size: np.ndarray, has_no: np.ndarray, pool: bool) -> np.ndarray:
    """Return a mask of the groups with no "no" and more blanks than the groups that have one can explain.

    This is a one-sided binomial test of `blank_count` out of `size`, with a Bonferroni correction. With `pool`, the
    groups with no "no" are also tested together.
    """
    is_candidate = ~has_no & (blank_count > 0)
    if not is_candidate.any():
        return is_candidate
    from scipy.special import bdtrc

    blank_count, size = blank_count.astype(np.int64), size.astype(np.int64)
    rate = (blank_count[has_no].sum() + 1) / (size[has_no].sum() + 2)
    if pool and bdtrc(blank_count[~has_no].sum() - 1, size[~has_no].sum(), rate) < SIGNIFICANCE_LEVEL:
        return is_candidate
    return is_candidate & (bdtrc(blank_count - 1, size, rate) < SIGNIFICANCE_LEVEL / len(size))


def _iter_groupings(
    rows: RespondentRows, unit: np.ndarray, generation: np.ndarray, config: ResponsesConfig, words: pd.DataFrame
) -> Iterator[tuple[str, np.ndarray, list[str], str]]:
    """Yield each grouping of the respondents: its name, each one's group index, the groups' labels, and its test.

    The test is "any" if one blank suffices, or else whether "answers" or "people" are counted. Any column may
    identify the interviewer, so each is a grouping.
    """
    table, generation = rows.people, np.maximum(generation, 0)
    yield "generation", generation, list(GENERATION_NAMES), "any"
    if table.origins is not None:
        group, origins = pd.factorize(table.origins)
        yield "sheet or file", group, origins.tolist(), "any"
    if config.unit:
        ids = dict(zip(unit.tolist(), table.get_texts(config.unit), strict=True))
        labels = [ids.get(index, "") for index in range(unit.max() + 1)]
        yield config.unit, unit, labels, "any"
        pairs = [f"{label} {name}" for label in labels for name in GENERATION_NAMES]
        yield f"{config.unit} and generation", unit * len(GENERATION_NAMES) + generation, pairs, "answers"
    answer_columns = [config.word, config.used, config.concept, *words.index, *words["concept"].dropna().unique()]
    for title in table.list_other_columns(filter(None, answer_columns)):
        if len(indices := table.find_columns(title)) == 1:
            group, codes = pd.factorize(table.codes[:, indices[0]])
            yield title, group, table.texts[codes].tolist(), "people"

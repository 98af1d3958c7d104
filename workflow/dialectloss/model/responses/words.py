"""The response `words`: the uses of each word by age. docs/words.md gives the method.

By default rows are pooled over units and people, so that their number depends only on the number of words. Pooled
answers are not independent, so a row's `asked` is an effective sample size.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from dialectloss.config.models import ModelSpec
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.loss import get_dialect_mask
from dialectloss.data.names import DERIVED_NAMES, assign_term_names
from dialectloss.data.study import Study
from dialectloss.data.unit_statistics import compute_mean_and_sd
from dialectloss.model.families.binomial import Binomial
from dialectloss.model.responses.base import Response, ResponseRows
from dialectloss.model.responses.word_pools import COHORTS, WordPools, sum_rows_by_group

# A formula that names only these and the words' columns can be fitted to pooled rows.
POOLED_COLUMNS = ("word", "cohort", "young", "birth_year", "exposure_half", "word_columns", "speaker", "speaker_unit")
# Derived names that mean nothing in a formula for `words`, so a column of the words can keep them.
AVAILABLE_NAMES = {"lineage", "name", "loss", "diversity", "excluded", "start", "end", "x", "exposure_raw"}
MAX_SPEAKER_ROWS = 1000  # words times speakers, up to which tokens are not pooled
MAX_LINEAGE_LEVELS = 20  # for the lineage to be a predictor
MISSING_LABEL = "(none)"
POOLED_UNIT = "(all units)"  # the `unit` of a pooled row


def build_word_predictors(study: Study, formula_columns: Collection[str] = ()) -> pd.DataFrame:
    """Return labels and z-scores for each dialect word. A blank becomes a label of its own, or the mean.

    The columns are the lineage, the config's `words.predictors`, and the words' columns among `formula_columns`. One
    that has a derived name gets the suffix `_of_word`.
    """
    if study.words is None:
        return pd.DataFrame(index=[""])
    table = study.words[["lineage"] if study.words["lineage"].nunique() <= MAX_LINEAGE_LEVELS else []]
    if study.word_columns is not None:
        selected = [name for name in study.word_columns if name in (*study.word_predictors, *formula_columns)]
        table = table.assign(**study.word_columns[selected])
    colliding = {name: [""] for name in table.columns if name in DERIVED_NAMES - AVAILABLE_NAMES}
    table = table[get_dialect_mask(study)].rename(columns=assign_term_names(colliding, table.columns, "_of_word"))
    predictors = {}
    for name, values in table.items():
        if pd.api.types.is_float_dtype(values):
            mean, sd = compute_mean_and_sd(values.to_numpy())
            values = ((values - mean) / sd).fillna(0)
        else:
            values = values.astype(object).fillna(MISSING_LABEL)
        if values.nunique() > 1:
            predictors[name] = values
    return pd.DataFrame(predictors, table.index)


def _build_rows(study: Study, model: ModelSpec) -> ResponseRows:
    """Pool the rows, except for the tokens of a few speakers or a formula that names a column that pooling removes."""
    pools, columns = WordPools(study), model.columns
    predictors = build_word_predictors(study, columns)
    has_few_speakers = not pools.clusters_are_units and pools.speakers.asked.size <= MAX_SPEAKER_ROWS
    by_speaker = "speaker" in columns and study.has_tokens and has_few_speakers
    is_pooled = not by_speaker and set(columns) <= {*POOLED_COLUMNS, *predictors.columns}
    rows = _build_pooled_rows(pools) if is_pooled else _build_unpooled_rows(pools, by_speaker)
    if rows.empty:
        raise NotApplicableError("no_generations")
    return ResponseRows(rows.join(predictors, on="word"), Binomial())


def _build_pooled_rows(pools: WordPools) -> pd.DataFrame:
    """Return a row for each pool and word, with the Rao-Scott effective sample size as `asked`."""
    size = pools.effective_sample_size / pools.scores.design_effect
    # A unanimous pool has no variance that could justify an effective size above its number of answers.
    answer_count = pools.sum_by_pool(pools.speakers.asked, pools.assignments)
    size = np.where((pools.rate > 0) & (pools.rate < 1), size, np.minimum(size, answer_count))
    asked = np.maximum(np.rint(size), 1)
    has_two_bands = (pools.weight > 0).any(axis=0).sum(axis=0) > 1
    half, band, word = index = np.nonzero((pools.weight > 0) & has_two_bands)
    rows = pd.DataFrame(
        {
            "unit": POOLED_UNIT,
            "used": np.rint(pools.rate * asked)[index].astype(int),
            "asked": asked[index].astype(int),
            "word": pools.words[word],
            "cohort": COHORTS[band],
            "exposure_half": pools.half_exposures[half],
            "weight": pools.weight.sum(axis=1)[half, word],
        }
    )
    return pools.assign_ages(rows)


def _build_unpooled_rows(pools: WordPools, by_speaker: bool) -> pd.DataFrame:
    """Return a row for each word and speaker, or for each word, unit and generation. Group terms model dependence."""
    assignments, used, asked = pools.assignments, pools.speakers.used, pools.speakers.asked
    if not by_speaker:
        cell_index = assignments.groupby(["unit", "band"]).ngroup().to_numpy()
        assignments = assignments.groupby(["unit", "band"], as_index=False).first()
        used, asked = (sum_rows_by_group(counts, cell_index, len(assignments)) for counts in (used, asked))
    row, word = np.nonzero(asked)
    rows = assignments[["cohort", "exposure_half"]].iloc[row].reset_index(drop=True)
    rows = pools.assign_ages(rows).assign(
        unit=pools.study.units.index[assignments["unit"].iloc[row]],
        used=used[row, word].astype(int),
        asked=asked[row, word].astype(int),
        word=pools.words[word],
        weight=1.0,
    )
    return rows.assign(speaker=assignments.index[row].astype(str), speaker_unit=rows["unit"]) if by_speaker else rows


WORDS = Response(_build_rows, retained_columns=("young", "word", "cohort", "weight"), internal_columns=("weight",))

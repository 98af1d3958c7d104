"""Each word's odds ratio of use, young against old, and the rates of use by generation and lineage."""

import numpy as np
import pandas as pd
from statsmodels.stats.contingency_tables import StratifiedTable

from dialectloss.checks.context import CheckContext
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.trials import build_word_count_table
from dialectloss.inference.result import Tables


def run(context: CheckContext) -> Tables:
    words = context.study.words
    if words is None or (counts := build_word_count_table(context.study)) is None:
        raise NotApplicableError("no_words")
    wide = counts.pivot(index=["word", "unit"], columns="generation", values=["used", "asked"])
    wide = wide[(wide["asked"]["old"] > 0) & (wide["asked"]["young"] > 0)]
    odds_ratios = [{"word": word, **_compute_odds_ratios(strata)} for word, strata in wide.groupby("word")]
    return {"word_odds": pd.DataFrame(odds_ratios), "generation_use": _tabulate_generation_use(counts, words)}


def _compute_odds_ratios(strata: pd.DataFrame) -> dict[str, object]:
    """Return one word's pooled and Mantel–Haenszel odds ratios from `strata`, which has a row for each unit."""
    used, asked = (strata[column][["young", "old"]].to_numpy(float).T for column in ("used", "asked"))
    tables = np.stack([used, asked - used], axis=1)  # (generation, answer, unit)
    with np.errstate(divide="ignore", invalid="ignore"):
        stratified, pooled = StratifiedTable(tables), StratifiedTable(tables.sum(axis=2, keepdims=True))
        lower, upper = stratified.oddsratio_pooled_confint()
        return {
            "n_old": int(asked[1].sum()),
            "n_young": int(asked[0].sum()),
            "pooled": pooled.oddsratio_pooled,
            "mantel_haenszel": stratified.oddsratio_pooled,
            "lower": lower,
            "upper": upper,
            "reversal": bool(np.log(pooled.oddsratio_pooled) * np.log(stratified.oddsratio_pooled) < 0),
        }


def _tabulate_generation_use(counts: pd.DataFrame, words: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the use of dialect words by generation, for each lineage and, with an empty `lineage`, for all."""
    dialect_counts = counts[~counts["word"].map(words["standard"]).astype(bool)]
    lineages = dialect_counts["word"].map(words["lineage"])
    rows = pd.concat([dialect_counts.assign(lineage=""), dialect_counts.assign(lineage=lineages)])
    word_totals = rows.groupby(["lineage", "generation", "word"])[["used", "asked"]].sum()
    groups = word_totals.groupby(["lineage", "generation"])
    table = groups.sum().assign(people=groups["asked"].max()).reset_index()
    return table.assign(rate=table["used"] / table["asked"])

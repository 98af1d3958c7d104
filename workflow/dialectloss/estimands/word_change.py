"""The tables of the `words` model: each word's change, its slope on the exposure, and the predictors of change."""

import numpy as np
import pandas as pd

from dialectloss.config.formula import Variable
from dialectloss.data.study import Study
from dialectloss.estimands.cohort_contrast import CohortContrast
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import summarize_columns, summarize_draws
from dialectloss.model.responses.word_pools import MIN_CLUSTER_UNITS, WordPools
from dialectloss.model.responses.words import build_word_predictors

MAPPED_WORD_COUNT = 6
MIN_MAPPED_PEOPLE = 3  # in each generation, for a unit to be on a word's map


def build_word_tables(study: Study, posterior: Posterior) -> Tables:
    """Return the tables of a `posterior` of words that was fitted to `study`, and has had its shared error added."""
    pools = WordPools(study)
    contrast = CohortContrast(posterior.design, pools)
    old, young = (contrast.predict_rates(posterior, cohort) for cohort in (-1, 1))
    changes = _build_change_table(contrast, old, young, contrast.compute_change(posterior))
    tables = {"word_change": changes}
    tables["word_predictors"] = _build_predictor_table(study, posterior, contrast)
    for name in {"exposure", "exposure_half"} & set(posterior.design.design_info.inputs):
        tables["word_slopes"] = _build_slope_table(contrast, posterior, name)
    if pools.clusters_are_units:
        mapped_words = changes["word"].iloc[np.argsort(-changes["change"].abs().to_numpy())[:MAPPED_WORD_COUNT]]
        tables["word_units"] = pd.concat([_estimate_unit_changes(pools, word) for word in mapped_words])
    return tables


def _summarize_as(draws: np.ndarray, name: str) -> pd.DataFrame:
    summary = summarize_columns(pd.DataFrame(draws))[["mean", "lower", "upper"]]
    return summary.set_axis([name, f"{name}_lower", f"{name}_upper"], axis=1)


def _classify_intervals(table: pd.DataFrame, negative: str, positive: str, spans_zero: str) -> np.ndarray:
    return np.select([table["upper"] < 0, table["lower"] > 0], [negative, positive], spans_zero)


def _center_over_words(draws: np.ndarray) -> np.ndarray:
    return draws - draws.mean(axis=1, keepdims=True)


def _build_change_table(
    contrast: CohortContrast, old: np.ndarray, young: np.ndarray, logit_change: np.ndarray
) -> pd.DataFrame:
    pools, (old_year, young_year) = contrast.pools, contrast.pools.mean_birth_years
    change = summarize_columns(pd.DataFrame(100 * (young - old)))
    loss = summarize_columns(pd.DataFrame(100 * (1 - young / old)))
    relative_change = summarize_columns(pd.DataFrame(_center_over_words(logit_change)))
    people = pools.respondent_count.sum(axis=0)[:, pools.words.get_indexer(contrast.words)].round().astype(int)
    decades = (young_year - old_year) / 10 or np.nan
    table = change[["lower", "upper"]].assign(
        word=contrast.words,
        n=people.sum(axis=0),
        n_old=people[0],
        n_young=people[1],
        old=old.mean(axis=0),
        young=young.mean(axis=0),
        change=change["mean"],
        # The mean of the ratio is unstable for a word that the old rarely use, so this is the ratio of the means.
        percent_lost=100 * (1 - young.mean(axis=0) / old.mean(axis=0)),
        percent_lost_lower=loss["lower"],
        percent_lost_upper=loss["upper"],
        p_loss=(young < old).mean(axis=0),
        trend=_classify_intervals(change, "lost", "gained", "unclear"),
        relative=_classify_intervals(relative_change, "faster", "slower", "typical"),
        old_born=round(old_year, 1),
        young_born=round(young_year, 1),
    )
    table = table.join(_summarize_as(logit_change / decades, "per_decade"))
    table = table.sort_values("percent_lost", ascending=False, ignore_index=True)
    return table.assign(rank=table.index + 1)


def _build_slope_table(contrast: CohortContrast, posterior: Posterior, column: str) -> pd.DataFrame:
    """Compare `column` half an sd above its mean with half an sd below. Both generations move, as in count."""

    def compute_decline(inputs: dict[str, float]) -> np.ndarray:
        return contrast.predict_rates(posterior, -1, **inputs) - contrast.predict_rates(posterior, 1, **inputs)

    high, low = {column: 0.5}, {column: -0.5}
    slopes = contrast.compute_change(posterior, **high) - contrast.compute_change(posterior, **low)
    points = 100 * (compute_decline(high) - compute_decline(low))
    table = summarize_columns(pd.DataFrame(slopes)).assign(word=contrast.words)
    return table.join([_summarize_as(points, "points"), _summarize_as(_center_over_words(slopes), "relative")])


def _build_predictor_table(study: Study, posterior: Posterior, contrast: CohortContrast) -> pd.DataFrame:
    """Tabulate the average marginal effect of each column of the words on the change in logits."""
    rows, design = [], posterior.design
    for column, values in build_word_predictors(study, design.design_info.inputs).loc[contrast.words].items():
        if Variable(name := str(column)) not in design.design_info.encoders:
            continue
        is_numeric = pd.api.types.is_float_dtype(values)
        # The most frequent label is the best estimated, so it is the reference.
        reference = -0.5 if is_numeric else values.mode().iloc[0]
        reference_matrix = contrast.build_change_matrix(**{name: reference})
        for level in [0.5] if is_numeric else sorted(set(values) - {reference}):
            difference = contrast.build_change_matrix(**{name: level}) - reference_matrix
            weights = (contrast.averaging_matrix @ difference).mean(axis=0)
            labels = {"words": len(values), "level": "", "reference": ""}
            if not is_numeric:
                labels = {"words": (values == level).sum(), "level": level, "reference": reference}
            if weights[: len(design.coefficients)].any():
                rows.append({"column": name, **labels, **summarize_draws(posterior.flat_values @ weights)})
    return pd.DataFrame(rows)


def _estimate_unit_changes(pools: WordPools, word: str) -> pd.DataFrame:
    """Tabulate each unit's change in the use of `word`, partially pooled."""
    cells, column = pools.cells, pools.words.get_loc(word)
    counts = cells.keys.assign(people=cells.respondent_count[:, column], users=cells.user_count[:, column])
    counts = counts.pivot_table(["people", "users"], "unit", "band", "sum", fill_value=0)
    counts = counts[(counts["people"] >= MIN_MAPPED_PEOPLE).all(axis=1)]
    if len(counts) < MIN_CLUSTER_UNITS:
        return pd.DataFrame(columns=["word", "unit", "change"])
    rate, smoothed_rate = counts["users"] / counts["people"], (counts["users"] + 0.5) / (counts["people"] + 1)
    variance = (smoothed_rate * (1 - smoothed_rate) / counts["people"]).sum(axis=1)
    change = _shrink_estimates((rate[1] - rate[0]).to_numpy(), variance.to_numpy())
    units = pools.study.units.index[counts.index]
    return pd.DataFrame({"word": word, "unit": units, "change": np.rint(100 * change).astype(int)})


def _shrink_estimates(estimates: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return the posterior means of a normal hierarchical model, integrating a flat prior on its sd over a grid."""
    between_variance = np.linspace(0.005, 1, 200)[:, None] ** 2
    precision = 1 / (between_variance + variances)
    total_precision = precision.sum(axis=1, keepdims=True)
    mean = precision @ estimates[:, None] / total_precision
    residuals = estimates - mean
    log_density = ((np.log(precision) - precision * residuals**2).sum(axis=1) - np.log(total_precision[:, 0])) / 2
    weights = np.exp(log_density - log_density.max())
    return np.average(mean + between_variance * precision * residuals, axis=0, weights=weights)

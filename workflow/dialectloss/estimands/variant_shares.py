"""The tables `variant_shares` and `variant_units`: how each concept's forms changed, and where."""

import numpy as np
import pandas as pd
from scipy import stats

from dialectloss.config.questionnaire import GENERATIONS
from dialectloss.data.loss import divide_or_nan
from dialectloss.estimands.form_shares import FormShares, compute_masked_mean
from dialectloss.io.survey.generations import MIDDLE, OLD, YOUNG

FALSE_DISCOVERY_RATE = 0.05
MIN_SAMPLED_UNITS = 6  # from which the variance between units enters an interval
MIN_PEOPLE = 3  # behind a share of the middle generation, or of one unit
MAPPED_CONCEPT_COUNT = 3
PRIOR_SAMPLE_SIZE_RANGE = (2, 100)  # of the pooling of a unit's share; 2 keeps a unanimous unit from showing as one


def build_variant_table(form_shares: FormShares) -> pd.DataFrame:
    """Return each form's shares and change, over the units where both the old and the young were asked about it.

    Units have equal weights. Concepts are ranked by the sum of their forms' absolute changes.
    """
    people, shares = form_shares.people, form_shares.shares
    is_counted = (people > 0) & _find_matched_cells(form_shares)
    means, totals = compute_masked_mean(shares, is_counted), people.sum(axis=0, where=is_counted).astype(int)
    table = form_shares.forms[["concept", "standard"]].assign(
        n_old=totals[OLD],
        n_young=totals[YOUNG],
        old=means[OLD],
        middle=np.where(totals[MIDDLE] >= MIN_PEOPLE, means[MIDDLE], np.nan),
        young=means[YOUNG],
        change=100 * (means[YOUNG] - means[OLD]),
    )
    errors, degrees_of_freedom = _compute_standard_errors(form_shares, is_counted)
    half_width = 100 * np.fmax.reduce(stats.t.isf(0.025, degrees_of_freedom) * errors)
    z_scores = divide_or_nan(np.broadcast_to(np.abs(means[YOUNG] - means[OLD]), errors.shape), errors)
    table = table.assign(
        lower=(table["change"] - half_width).clip(lower=-100),
        upper=(table["change"] + half_width).clip(upper=100),
        p_value=np.fmax.reduce(2 * stats.t.sf(z_scores, degrees_of_freedom)),
    )
    table = table.dropna(subset="change").reset_index()
    if table.empty:
        return table
    is_clear = stats.false_discovery_control(table["p_value"]) < FALSE_DISCOVERY_RATE
    table["trend"] = np.where(is_clear, np.where(table["change"] > 0, "gained", "lost"), "unclear")
    most_lost = table[table["trend"] == "lost"].sort_values("change", kind="stable").groupby("concept")["word"].first()
    table["replaces"] = table["concept"].map(most_lost).where(table["trend"] == "gained")
    movement = table["change"].abs().groupby(table["concept"]).sum().round(9)
    table["rank"] = table["concept"].map(movement.rank(method="first", ascending=False)).astype(int)
    return table.sort_values(["rank", "change"], ignore_index=True)


def _find_matched_cells(form_shares: FormShares) -> np.ndarray:
    """Return where both the old and the young were asked, with shape (unit, 1, form)."""
    return (form_shares.people[:, [OLD, YOUNG]] > 0).all(axis=1, keepdims=True)


def _compute_standard_errors(form_shares: FormShares, is_counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two standard errors of each change and their degrees of freedom, each of shape (2, form).

    The first is from the variance between people within units. The second is from the variance between the units'
    changes, and is NaN below MIN_SAMPLED_UNITS.
    """
    people, shares, squares, is_counted = (
        values[:, [OLD, YOUNG]]
        for values in (form_shares.people, form_shares.shares, form_shares.squared_shares, is_counted)
    )
    unit_count, means = is_counted[:, 0].sum(axis=0), compute_masked_mean(shares, is_counted)
    variances = np.where(np.isnan(squares), means * (1 - means), shares**2 - squares)
    effective_size = unit_count / compute_masked_mean(1 / np.maximum(people, 1), is_counted)
    # The second term is the variance from one pseudo-observation, as in Agresti and Caffo's interval. It keeps the
    # interval of a form that nobody used from having no width.
    within = np.maximum(compute_masked_mean(variances, is_counted), 0) / np.maximum(unit_count, 1)
    within += (effective_size + 2) ** -2
    residuals = shares[:, 1] - shares[:, 0] - (means[1] - means[0])
    between = divide_or_nan(compute_masked_mean(residuals**2, is_counted[:, 0]), unit_count - 1)
    variance = [within.sum(axis=0), np.where(unit_count >= MIN_SAMPLED_UNITS, between, np.nan)]
    return np.sqrt(variance), np.maximum([effective_size.sum(axis=0) - 2, unit_count - 1], 1)


def build_variant_unit_table(form_shares: FormShares, variants: pd.DataFrame, units: pd.Index) -> pd.DataFrame:
    """Return the share in each of `units` of one form of each concept that changes most in the table `variants`.

    The form is the one that clearly gained most or, if none did, that clearly lost most. Shares are pooled towards
    their generation's mean by empirical Bayes.
    """
    if variants.empty or len(units) < MIN_SAMPLED_UNITS:
        return pd.DataFrame()
    clear = variants[variants["trend"] != "unclear"].assign(size=variants["change"].abs())
    forms = clear.sort_values(["rank", "trend", "size"], ascending=[True, True, False]).drop_duplicates("rank")
    parts = [pd.DataFrame()]
    for word in forms["word"][:MAPPED_CONCEPT_COUNT]:
        for generation in (OLD, YOUNG):
            index = (slice(None), generation, form_shares.forms.index.get_loc(word))
            people, shares = form_shares.people[index], form_shares.shares[index]
            pooled = _pool_shares(people, shares, form_shares.squared_shares[index])
            part = pd.DataFrame({"word": word, "unit": units, "generation": GENERATIONS[generation], "share": pooled})
            parts.append(part[people >= MIN_PEOPLE])
    return pd.concat(parts, ignore_index=True)


def _pool_shares(people: np.ndarray, shares: np.ndarray, squared_shares: np.ndarray) -> np.ndarray:
    """Return the posterior means of `shares` under a beta prior that is fitted to them by the method of moments."""
    mean, has_pairs = np.nanmean(shares), ~np.isnan(squared_shares)
    variance = compute_masked_mean(squared_shares - 2 * shares * mean + mean**2, has_pairs)
    prior_size = np.clip(mean * (1 - mean) / np.fmax(variance, 1e-9) - 1, *PRIOR_SAMPLE_SIZE_RANGE)
    return (people * shares + prior_size * mean) / (people + prior_size)

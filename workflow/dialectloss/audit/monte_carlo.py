"""Whether two runs' estimates differ by more than Monte Carlo error, by Bonferroni-corrected t tests."""

import numpy as np
import pandas as pd
from scipy import stats

FAMILYWISE_ERROR_RATE = 1e-4  # the chance that any number of an honest wave is reported to differ
MCSE_DEGREES_OF_FREEDOM = 50  # Monte Carlo errors are estimates too, so differences are referred to Student's t
MAX_MCSE_RATIO = 3  # a submission could state huge errors, so they count for at most this multiple of the refit's
BANDING_ERROR = 0.05  # in posterior sds: the effect of banding birth years and rounding offsets in a reviewer's bundle
RELATIVE_ROUNDING = 1e-6  # CmdStan writes seven digits

POINT_ESTIMATE_COLUMNS = ("mean", "change", "year")  # the names of the estimate between `lower` and `upper`
NUTS_ONLY_COLUMNS = ["hdi_lower", "hdi_upper", "p_within_005", "p_within_010"]
PROBABILITY_COLUMNS = ("p_positive", "p_loss", "p_within_005", "p_within_010")
POINTS_TAIL_COLUMNS = ("points_sd", "points_lower", "points_upper", "points_bound")
MAX_POINTS_ESS = 2000
# The MCSE of a 2.5% quantile over that of the mean, for a Gaussian and for tails as heavy as a Laplace distribution's.
GAUSSIAN_QUANTILE_RATIO, HEAVY_TAIL_QUANTILE_RATIO = 2.68, 5
HDI_RATIO = 3  # the MCSE of a bound of the highest density interval over that of a quantile


def compute_critical_value(comparison_count: int) -> float:
    """Return the number of standard errors by which each of `comparison_count` numbers may differ."""
    return float(stats.t.isf(FAMILYWISE_ERROR_RATE / 2 / max(comparison_count, 1), MCSE_DEGREES_OF_FREEDOM))


def compute_mcse(table: pd.DataFrame, ess: float) -> pd.DataFrame:
    """Return the Monte Carlo standard error of each statistic in `table`, assuming `ess` where it states none."""
    if "power" in table:
        return pd.DataFrame({"power": table["mcse"]})
    sd = table["sd"] if "sd" in table else (table["upper"] - table["lower"]) / 3.92
    stated = table.reindex(columns=["mcse_mean", "mcse_lower", "mcse_upper"]).astype(float)
    mean = stated["mcse_mean"].fillna(sd / np.sqrt(ess))
    lower, upper = (stated[name].fillna(HEAVY_TAIL_QUANTILE_RATIO * mean) for name in ("mcse_lower", "mcse_upper"))
    tail = np.maximum(lower, upper)
    min_ess = (sd / np.maximum(mean, tail / GAUSSIAN_QUANTILE_RATIO)) ** 2
    errors = dict.fromkeys(POINT_ESTIMATE_COLUMNS, mean) | {"sd": tail, "lower": lower, "upper": upper}
    errors |= dict.fromkeys(["hdi_lower", "hdi_upper"], HDI_RATIO * tail)
    if "points_sd" in table:
        # The effect in points depends on other parameters too, whose ESS can be lower than the slope's.
        points = table["points_sd"] / np.sqrt(np.fmin(min_ess, MAX_POINTS_ESS))
        errors |= {"points": points} | dict.fromkeys(POINTS_TAIL_COLUMNS, HEAVY_TAIL_QUANTILE_RATIO * points)
    for name in table.columns.intersection(PROBABILITY_COLUMNS):
        errors[name] = np.sqrt((table[name] * (1 - table[name])).clip(lower=0) / min_ess + min_ess**-2)
    return pd.DataFrame({name: error for name, error in errors.items() if name in table})


def pair_estimates(
    actual: pd.DataFrame, refit: pd.DataFrame, ess: float, is_banded: pd.Series | None = None
) -> pd.DataFrame:
    """Pair each statistic of two tables that have the same index.

    Parameters
    ----------
    ess
        As for `compute_mcse`.
    is_banded
        Whether each row of `refit` is from rows with banded birth years, which add BANDING_ERROR.

    Returns
    -------
    DataFrame
        The columns `row`, `statistic`, `actual`, `refit`, and `error`, the standard error of their difference.
    """
    refit_mcse = compute_mcse(refit, ess)
    if "method" in actual and len(nuts_columns := refit_mcse.columns.intersection(NUTS_ONLY_COLUMNS)):
        refit_mcse.loc[actual["method"] == "approximation", nuts_columns] = np.nan
    actual = actual.reindex(columns=refit.columns).apply(pd.to_numeric, errors="coerce")
    max_ratio = pd.Series(MAX_MCSE_RATIO, refit.index)
    if "sd" in refit_mcse:
        # In a long tail a few draws determine the sd, and the other errors vary greatly between seeds.
        has_long_tail = refit["upper"] - refit["mean"] > 2 * (refit["mean"] - refit["lower"])
        refit_mcse["sd"] = refit_mcse["sd"].mask(has_long_tail)
        max_ratio = max_ratio.mask(has_long_tail, MAX_MCSE_RATIO**2)
    actual_mcse = np.fmin(compute_mcse(actual, ess), refit_mcse.mul(max_ratio, axis=0))
    # A run that by chance mixed poorly understates its error, so the larger of the two is used for both.
    error = np.sqrt(2) * np.fmax(refit_mcse, actual_mcse).where(refit_mcse.notna())
    statistics = refit_mcse.columns
    if is_banded is not None and is_banded.any():
        error = np.hypot(error, _compute_banding_error(refit, statistics).mul(is_banded, axis=0))
    columns = {"actual": actual, "refit": refit, "error": error + RELATIVE_ROUNDING * refit[statistics].abs()}
    pairs = pd.DataFrame({name: table[statistics].stack() for name, table in columns.items()}, dtype=float)
    return pairs.dropna(subset=["refit", "error"]).rename_axis(["row", "statistic"]).reset_index()


def _compute_banding_error(table: pd.DataFrame, statistics: pd.Index) -> pd.DataFrame:
    """Return the error in each of the `statistics` of `table` if its posterior is shifted by BANDING_ERROR sds."""
    sd = table["sd"] if "sd" in table else (table["upper"] - table["lower"]) / 3.92
    scales = {name: table["points_sd"] if name.startswith("points") else sd for name in statistics}
    # No probability changes faster than the Gaussian density at its mode.
    scales |= dict.fromkeys(statistics.intersection(PROBABILITY_COLUMNS), pd.Series(stats.norm.pdf(0), table.index))
    return BANDING_ERROR * pd.DataFrame(scales)


def find_discrepancies(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the `pairs` that differ by more than their `tolerance`, which is added. A missing number differs."""
    pairs = pairs.assign(tolerance=compute_critical_value(len(pairs)) * pairs["error"])
    return pairs[~((pairs["actual"] - pairs["refit"]).abs() <= pairs["tolerance"])]

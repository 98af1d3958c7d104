"""The columns of a Study's units that are derived from its counts and populations."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dialectloss.data.loss import (
    compute_diversity,
    compute_loss,
    count_answers,
    divide_or_nan,
    get_dialect_mask,
    get_group_indices,
    snap_to_bounds,
    sum_trials,
)
from dialectloss.data.study import Study
from dialectloss.io.survey.generations import OLD, YOUNG

# A unit gets the first reason that applies.
EXCLUSION_REASONS = (
    "no loss is given",
    "no respondents",
    "no old respondents",
    "no young respondents",
    "no word was asked of both generations",
    "the old use no dialect word",
    "no exposure is given",
    "a population is missing",
    "a population is zero",
)


def compute_mean_and_sd(values: np.ndarray) -> tuple[float, float]:
    """Return the mean and sample standard deviation of the finite `values`. Constant values get an sd of 1."""
    finite = values[np.isfinite(values)]
    if len(finite) < 2 or not has_variation(finite):
        return (float(finite[0]) if len(finite) else 0.0), 1.0
    return float(finite.mean()), float(finite.std(ddof=1))


def has_variation(values: np.ndarray) -> bool:
    """Return whether the finite `values` differ by more than rounding error."""
    finite = values[np.isfinite(values)]
    return len(finite) > 1 and bool(np.ptp(finite) > 1e-12 * np.abs(finite).max())


def compute_raw_exposure(units: pd.DataFrame, kind: str | None) -> np.ndarray:
    """Return the unstandardized exposure of `units`, by `kind` as in `Study.exposure_kind`."""
    if kind is None:
        return np.full(len(units), np.nan)
    if kind == "column":
        return units["exposure_raw"].to_numpy()
    growth_factor = divide_or_nan(units["end"].to_numpy(), units["start"].to_numpy())
    return growth_factor - 1 if kind == "growth" else _log_or_nan(growth_factor)


def _log_or_nan(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(values > 0, values, np.nan))


def recount_answers(study: Study) -> Study:
    """Recompute the counts and unit statistics of `study` after a change to its respondents or answers."""
    assert study.respondents is not None and study.answers is not None
    return compute_unit_statistics(replace(study, counts=count_answers(study.respondents, study.answers)))


def compute_unit_statistics(study: Study) -> Study:
    """Compute the loss, sample sizes, exposure and exclusions of `study`. An existing standardization is kept."""
    units, never = study.units, np.zeros(len(study.units), bool)
    n_old, n_young = _count_respondents(study)
    exposure = compute_raw_exposure(units, study.exposure_kind)
    if study.counts is None:
        loss, old_rate = snap_to_bounds(units["loss"].to_numpy()), np.full(len(units), np.nan)
        no_loss = [np.isnan(loss), *[never] * 5]
    else:
        loss = compute_loss(study, get_dialect_mask(study))
        old_rate = divide_or_nan(*sum_trials(study, get_dialect_mask(study)))[:, OLD]
        no_loss = [never, n_old + n_young == 0, n_old == 0, n_young == 0, np.isnan(old_rate), np.isnan(loss)]
    lacks_exposure = np.isnan(exposure) & (study.exposure_kind is not None)
    lacks_population = np.isnan(units["start"].to_numpy() + units["end"].to_numpy())
    no_exposure = [
        lacks_exposure & (study.exposure_kind == "column"),
        lacks_exposure & lacks_population,
        lacks_exposure,
    ]
    excluded = np.select([*no_loss, *no_exposure], EXCLUSION_REASONS, "")

    raw = {
        "exposure": exposure,
        "log_n_old": _log_or_nan(n_old),
        "log_n_young": _log_or_nan(n_young),
        "old_rate": old_rate,
    }
    standardization = {
        name: compute_mean_and_sd(values[excluded == ""]) for name, values in raw.items()
    } | study.standardization
    columns = {"loss": loss, "n_old": n_old, "n_young": n_young, "exposure_raw": exposure}
    columns |= {name: (values - standardization[name][0]) / standardization[name][1] for name, values in raw.items()}
    return replace(
        study,
        units=units.assign(**columns, diversity=compute_diversity(study), excluded=excluded),
        standardization=standardization,
    )


def _count_respondents(study: Study) -> tuple[np.ndarray, np.ndarray]:
    if study.respondents is not None:
        unit, generation = get_group_indices(study.respondents)
        old, young = (np.bincount(unit[generation == index], minlength=len(study.units)) for index in (OLD, YOUNG))
        return old, young
    return study.units["n_old"].to_numpy(), study.units["n_young"].to_numpy()

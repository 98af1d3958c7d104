"""The tables of the `age` model: the rate of use against birth year, and the year in which it passes one half."""

import numpy as np
import pandas as pd

from dialectloss.core.seeds import create_rng
from dialectloss.data.study import Study
from dialectloss.estimands.age_trends import find_clear_trends
from dialectloss.estimands.loss_tables import MAX_DRAWS
from dialectloss.estimands.population import list_personal_inputs, tabulate_mix
from dialectloss.estimands.prediction_grid import PredictionGrid
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import INTERVAL_PROBABILITIES, summarize_columns
from dialectloss.model.encoders import PenalizedSplineEncoder
from dialectloss.model.responses.age import select_dated_speakers
from dialectloss.model.responses.speakers import Speakers

MIN_BAND_PEOPLE = 5
MIN_TAIL_PEOPLE = 3  # born at or beyond each end of the curve
MAX_SINGLE_YEAR_BANDS = 20  # with more distinct birth years, bands start five years wide
MAX_AVERAGED_UNITS = 250
LONG_GAP_YEARS = 15  # between two fitted birth years


def build_age_tables(study: Study, posterior: Posterior) -> Tables:
    """Return the age curve, its half year and the observed bands, from a `posterior` fitted to `study`."""
    design, (speakers, _) = posterior.design, select_dated_speakers(study)
    if "birth_year" not in design.frame:
        return {}
    years, units, thinned = list_curve_years(speakers), design.frame["unit"].unique(), posterior.thin(MAX_DRAWS)
    averaged_units = units[:: -(-len(units) // MAX_AVERAGED_UNITS)]
    curves, half_years = [], []
    for level, inputs in _list_exposure_levels(design.frame).items():
        rates = predict_age_curve(thinned, averaged_units, years, inputs)
        mean, sd = study.standardization["exposure"] if inputs else (np.nan, np.nan)
        curve = summarize_columns(pd.DataFrame(rates))[["mean", "lower", "upper"]].assign(
            trend=find_clear_trends(rates)
        )
        curves.append(curve.assign(level=level, exposure_raw=inputs.get("exposure", 0) * sd + mean, birth_year=years))
        half_years += [{"level": level, **row} for row in estimate_half_year(years, rates)]
    tables = {
        "age_curve": pd.concat(curves),
        "age_bands": _build_bands(speakers),
        "half_year": pd.DataFrame(half_years),
    }
    years_are_negated_ages = speakers.rows["birth_year"].max() <= 0
    for name, column in (("age_curve", "birth_year"), ("age_bands", "birth_year"), ("half_year", "year")):
        if len(table := tables[name]) and years_are_negated_ages:
            tables[name] = table.assign(age=-table[column])
    return tables


def list_curve_years(speakers: Speakers) -> np.ndarray:
    """Stop MIN_TAIL_PEOPLE from each end, since further out the curve would disclose one person's rate."""
    people = np.minimum(speakers.respondent_count.max(axis=1).astype(int), MIN_TAIL_PEOPLE)
    birth_years = np.sort(speakers.rows["birth_year"].to_numpy().repeat(people))
    trimmed = min(MIN_TAIL_PEOPLE - 1, (len(birth_years) - 1) // 2)
    return np.arange(np.floor(birth_years[trimmed]), np.ceil(birth_years[-1 - trimmed]) + 1).astype(int)


def _list_exposure_levels(frame: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Return the inputs to set for each `level` of the curve."""
    if "exposure" not in frame:
        return {"all": {}}
    low, high = np.clip([-1, 1], frame["exposure"].min(), frame["exposure"].max())
    return {"all": {}, "low": {"exposure": low}, "high": {"exposure": high}}


def predict_age_curve(
    posterior: Posterior, units: np.ndarray, years: np.ndarray, inputs: dict[str, float]
) -> np.ndarray:
    """Return the (draw, year) mean rate over `units` of people born in `years`, at the survey's mix of covariates.

    The columns `inputs` are set, and `word_mix` is 0.
    """
    design, grid = posterior.design, PredictionGrid(posterior.design)
    mean, sd = design.design_info.standardization["birth_year"]
    mix = tabulate_mix(design.frame, list_personal_inputs(design, ("birth_year", "word_mix", *inputs)))
    cells = design.cells[design.cells["unit"].isin(units)].drop_duplicates("unit")
    cells = cells.assign(**(mix.centre | inputs), word_mix=0.0)
    rule = mix.build_deviations(cells[:1], grid.build_predictor).build_rule(posterior)

    rows = cells.iloc[np.tile(np.arange(len(cells)), len(years))].reset_index(drop=True)
    matrix, offset = grid.build_predictor(rows.assign(birth_year=((years - mean) / sd).repeat(len(cells))))
    mean_logits = (matrix @ posterior.flat_values.mean(axis=0)).reshape(len(years), -1).mean(axis=1)
    bridges = _sample_bridges(posterior, (years - mean) / sd, mean_logits)
    draws = np.ascontiguousarray(posterior.flat_values.T)
    year_slices = (slice(start, start + len(cells)) for start in range(0, len(rows), len(cells)))
    etas = ((matrix[part] @ draws + bridge).T + offset[part] for part, bridge in zip(year_slices, bridges, strict=True))
    return np.column_stack([rule.average_rates(eta).mean(axis=1) for eta in etas])


def _sample_bridges(posterior: Posterior, scores: np.ndarray, mean_logits: np.ndarray) -> np.ndarray:
    """Draw the curve's departure from its interpolation at the birth years `scores`, with shape (year, draw).

    No row informs it between two fitted years, so it follows the spline's prior: a Brownian bridge. A change in
    `mean_logits` across a long gap may have come at any time in it, which adds the variance of a uniform share of that
    change at the middle of the gap.
    """
    design = posterior.design
    encoders = (encoder for encoder in design.design_info.encoders.values() if encoder.variable.column == "birth_year")
    scale = next((encoder.scale for encoder in encoders if isinstance(encoder, PenalizedSplineEncoder)), 0)
    fitted = np.unique(design.cells["birth_year"])
    times = np.union1d(fitted, scores)
    gaps, changes = np.diff(fitted), np.diff(np.interp(fitted, scores, mean_logits))
    is_long = gaps * design.design_info.standardization["birth_year"][1] > LONG_GAP_YEARS
    variances = (scale * design.priors.coefficients.width) ** 2 + is_long * changes**2 / (3 * gaps)
    elapsed = np.interp(times, fitted, np.r_[0, np.cumsum(variances * gaps)])
    steps = create_rng(0, "age curve").standard_normal((posterior.draw_count, len(times)))
    motions = np.cumsum(steps * np.sqrt(np.diff(elapsed, prepend=0)), axis=1)
    at_scores, at_fitted = (motions[:, np.searchsorted(times, values)] for values in (scores, fitted))
    bridges = at_scores - np.array([np.interp(scores, fitted, motion) for motion in at_fitted])
    return bridges.T


def estimate_half_year(years: np.ndarray, rates: np.ndarray) -> list[dict[str, object]]:
    """Find the latest year in which the mean curve crosses one half, by linear interpolation.

    Parameters
    ----------
    years : (year,)
        Increasing birth years.
    rates : (draw, year)
        The curve in each draw.

    Returns
    -------
    list
        One row of the table `half_year`, or none if the mean curve does not cross. The interval is from each draw's
        nearest crossing in the same direction. A draw with none crosses outside `years`, where a bound is NaN.
    """
    excess = np.vstack([rates.mean(axis=0), rates]) - 0.5
    crossings = np.flatnonzero(np.diff(excess[0] > 0))
    if not len(crossings):
        return []
    is_falling = excess[0, crossings[-1]] > 0
    excess = excess if is_falling else -excess
    before, after = excess[:, :-1], excess[:, 1:]
    crosses = (before > 0) & (after <= 0)
    candidates = np.where(crosses, years[:-1] + np.diff(years) * before / np.where(crosses, before - after, 1), np.inf)
    nearest = candidates[np.arange(len(candidates)), np.abs(candidates - years[crossings[-1]]).argmin(axis=1)]
    nearest = np.where(crosses.any(axis=1) | (excess[:, crossings[-1]] > 0), nearest, -np.inf)
    bounds = np.quantile(nearest[1:], INTERVAL_PROBABILITIES, method="inverted_cdf")
    lower, upper = np.where(np.isfinite(bounds), bounds, np.nan)
    direction = "falls" if is_falling else "rises"
    return [{"year": nearest[0], "lower": lower, "upper": upper, "direction": direction, "crossings": len(crossings)}]


def _assign_bands(birth_year: np.ndarray, people: np.ndarray) -> pd.Series | None:
    """Number each row's band, merging consecutive bins until each has MIN_BAND_PEOPLE. None if there are too few."""
    bins = pd.Series(birth_year if len(np.unique(birth_year)) <= MAX_SINGLE_YEAR_BANDS else birth_year // 5)
    band_of_bin, band_count, pending_people = {}, 0, 0
    for key, count in pd.Series(people).groupby(bins).sum().items():
        band_of_bin[key], pending_people = band_count, pending_people + count
        if pending_people >= MIN_BAND_PEOPLE:
            band_count, pending_people = band_count + 1, 0
    return bins.map(band_of_bin).clip(upper=band_count - 1) if band_count else None


def _build_bands(speakers: Speakers) -> pd.DataFrame:
    """Tabulate the observed rate of use in bands of birth years."""
    birth_year, unit = speakers.rows["birth_year"].to_numpy(), speakers.rows["unit"].to_numpy()
    people = speakers.respondent_count.max(axis=1).astype(int)
    if (bands := _assign_bands(birth_year, people)) is None:
        return pd.DataFrame()
    # Units have equal weight, as in the curve, except in a band where one person would get over a third of it.
    person_weight = pd.Series(1 / np.bincount(unit, people)[unit])
    band_weight = (person_weight * people).groupby(bands).transform("sum")
    weight = person_weight.mask(person_weight.groupby(bands).transform("max") > band_weight / 3, 1) * people
    rate = speakers.used.sum(axis=1) / speakers.asked.sum(axis=1)
    rows = pd.DataFrame({"birth_year": birth_year, "people": people, "year_sum": birth_year * people})
    grouped = rows.assign(weight=weight, rate_sum=weight * rate).groupby(bands)
    totals = grouped.sum()
    return pd.DataFrame(
        {
            "first": grouped["birth_year"].min(),
            "last": grouped["birth_year"].max(),
            "birth_year": (totals["year_sum"] / totals["people"]).round(1),
            "people": totals["people"],
            "rate": (totals["rate_sum"] / totals["weight"]).round(2),
        }
    )

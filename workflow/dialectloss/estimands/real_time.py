"""The change in use between two waves, overall and for each word, and each wave's curve of use."""

import numpy as np
import pandas as pd
from scipy.special import expit

from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import summarize_columns
from dialectloss.model.stacked.build import StackedDesign
from dialectloss.model.stacked.cells import list_covariates

MAX_DRAWS = 2000
BOUNDS = ["mean", "lower", "upper"]


def predict_logits(posterior: Posterior, rows: pd.DataFrame) -> np.ndarray:
    """Return the linear predictor of `rows` without its offset, so on all shared words, with shape (draw, row)."""
    design = posterior.design
    return (design.build_matrix(design.design_info.transform(rows)) @ posterior.flat_values.T).T


def list_cells(posterior: Posterior) -> pd.DataFrame:
    """Return the fitted rows with those that have the same predictors merged, and their `people` summed."""
    frame = posterior.design.frame
    keys = [*posterior.design.design_info.inputs, *frame.filter(["unit", "period", "is_matched"])]
    cell = frame.groupby(list(dict.fromkeys(keys))).ngroup()
    return frame.groupby(cell).first().assign(people=frame["people"].groupby(cell).sum())


def compute_unit_weights(cells: pd.DataFrame) -> np.ndarray:
    """Return weights for `cells` that sum to 1, and that are equal for all units and for all people of a unit."""
    return (cells["people"] / cells.groupby("unit")["people"].transform("sum") / cells["unit"].nunique()).to_numpy()


def build_contrast_tables(stacked: StackedDesign, posterior: Posterior, rng: np.random.Generator) -> Tables:
    """Predict both waves' use for the earlier wave's matched people, or for all those of a file that spans years."""
    posterior, is_continuous = posterior.thin(MAX_DRAWS), stacked.stack.is_continuous
    cells = list_cells(posterior)
    matched = cells[cells["is_matched"]]
    reference = matched if is_continuous else matched[matched["period"] == 0]
    weights = compute_unit_weights(reference)
    earlier, later = (
        predict_logits(posterior, _move_to_period(reference, period, cells, is_continuous)) for period in (0, 1)
    )
    before, after, logits = ((values @ weights)[:, None] for values in (expit(earlier), expit(later), later - earlier))
    contrast = _summarize_change(before, after, logits, stacked.stack.elapsed_years)
    people = matched["people"].groupby(matched["period"] * (not is_continuous)).sum().min()
    tables = {"real_time": contrast.assign(n=people, units=reference["unit"].nunique())}
    if "location" in cells:
        tables["real_time_curves"] = _build_curves(stacked, posterior, cells)
    return tables


def build_word_trend_tables(stacked: StackedDesign, posterior: Posterior, rng: np.random.Generator) -> Tables:
    """Return each word's change. The error that all words share, which their model cannot see, is drawn from `rng`."""
    posterior = posterior.thin(MAX_DRAWS)
    words = posterior.design.frame.groupby("word", as_index=False).agg(n=("people", "min"))
    earlier, later = (predict_logits(posterior, words.assign(time=time)) for time in (-0.5, 0.5))
    shared_error = rng.normal(0, stacked.shared_error_sd, (posterior.draw_count, 1))
    earlier, later = earlier - shared_error / 2, later + shared_error / 2
    table = words.join(_summarize_change(expit(earlier), expit(later), later - earlier, stacked.stack.elapsed_years))
    table["trend"] = np.select([table["upper"] < 0, table["lower"] > 0], ["lost", "gained"], "unclear")
    return {"word_trends": table.sort_values("mean", ignore_index=True)}


def _move_to_period(reference: pd.DataFrame, period: int, cells: pd.DataFrame, is_continuous: bool) -> pd.DataFrame:
    """Return the `reference` rows at the time of `period`, in the strata that their bands have there in `cells`."""
    reference = reference.assign(time=float(period))
    if is_continuous or "stratum" not in cells:
        return reference
    strata = cells[cells["period"] == period].groupby("band")["stratum"].first()
    return reference.assign(stratum=reference["band"].map(strata))


def _summarize_change(earlier: np.ndarray, later: np.ndarray, logits: np.ndarray, years: float) -> pd.DataFrame:
    """Summarize the rates `earlier` and `later` and their difference in `logits`, each of shape (draw, quantity)."""
    table = summarize_columns(pd.DataFrame(100 * (later - earlier)))
    per_decade = summarize_columns(pd.DataFrame(logits))[BOUNDS] * (10 / years if years > 0 else np.nan)
    per_decade.columns = pd.Index(["per_decade", "per_decade_lower", "per_decade_upper"])
    return table.assign(earlier_rate=earlier.mean(axis=0), later_rate=later.mean(axis=0)).join(per_decade)


def _build_curves(stacked: StackedDesign, posterior: Posterior, cells: pd.DataFrame) -> pd.DataFrame:
    """Return the rate in each band of each wave, as the mean over all units at one mix of covariates."""
    stack, rows = stacked.stack, []
    units = cells.filter(["unit", "second_unit"]).drop_duplicates()
    units = units.assign(**cells[list_covariates(cells)].mean(), word_mix=0.0, unit_band="")
    youngest, oldest = stack.rows["age"].agg(["min", "max"])
    for period, name in enumerate(stack.names):
        own_cells = cells if stack.is_continuous else cells[cells["period"] == period]
        for _, band in own_cells.groupby("band"):
            location, position = np.average(band[["location", "position"]], axis=0, weights=band["people"])
            is_cohort_curve = stack.is_continuous and posterior.design.model.name == "same_cohort"
            if is_cohort_curve and not youngest <= int(name) - location <= oldest:
                continue
            grid = units.assign(**band.filter(["stratum"]).iloc[0], position=position, time=float(period))
            rate = expit(predict_logits(posterior, grid)).mean(axis=1)
            summary = summarize_columns(pd.DataFrame(rate)).iloc[0]
            rows.append({"wave": name, "location": round(location, 1), "people": band["people"].sum(), **summary})
    table = pd.DataFrame(rows).sort_values(["wave", "location"], ignore_index=True)
    return table.assign(band=(table.groupby("wave").cumcount() + 1).astype(str))

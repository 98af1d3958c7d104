"""Assemble the tables that set the waves' own fits side by side."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from dialectloss.config import Config
from dialectloss.config.models import ModelSpec
from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.core.seeds import create_rng
from dialectloss.data.study import Study
from dialectloss.estimands.main_fit import build_main_design
from dialectloss.estimands.marginal_effects import compute_effect_in_points
from dialectloss.inference.datatree import load_posterior
from dialectloss.inference.result import FitResult, Tables
from dialectloss.inference.summaries import summarize_draws, summarize_points
from dialectloss.results.real_time import summarize_comparison
from dialectloss.results.schemas import TABLE_SCHEMAS
from dialectloss.results.schemas.waves import WAVE_PAIR

HISTOGRAM_BIN_COUNT = 40


@dataclass(frozen=True, eq=False)
class WaveSlopes:
    """The posterior draws of one wave's slopes.

    Attributes
    ----------
    slopes
        For each fitted model, draws of shape (draw,) per sd of this wave's exposure, or None if it failed its gate.
    points
        For each model that passed, the draws of the effect in points.
    has_two_exposures
        Whether `points` compares the exposure's two values, and so does not depend on its sd.
    """

    name: str
    study: Study
    slopes: dict[str, np.ndarray | None]
    models: dict[str, ModelSpec]
    points: dict[str, np.ndarray]
    has_two_exposures: bool = False

    @property
    def included_units(self) -> pd.DataFrame:
        return self.study.units[self.study.units["excluded"] == ""]


def extract_wave_slopes(name: str, study: Study, config: Config, fits: dict[str, FitResult]) -> WaveSlopes:
    """Collect the slopes of the wave `name` from `fits`, the results of its declared models."""
    declared = config.declared_models
    fitted = [model for model, fit in fits.items() if fit.status != "skipped" and declared[model].focal_term]
    fitted = fitted if study.exposure_kind else []
    slopes: dict[str, np.ndarray | None] = dict.fromkeys(fitted)
    points, has_two_exposures = {}, False
    for model in (model for model in fitted if fits[model].status == "pass"):
        posterior = load_posterior(build_main_design(study, config, model), fits[model])
        slopes[model] = posterior[declared[model].focal_term].flatten()
        points[model] = compute_effect_in_points(posterior)
        has_two_exposures = bool(posterior.design.exposure_levels)
    return WaveSlopes(name, study, slopes, declared, points, has_two_exposures)


def build_comparison_results(
    waves: list[WaveSlopes], summaries: dict[str, dict[str, Any]], stacked_tables: Tables, config: Config
) -> tuple[Tables, dict[str, Any]]:
    """Return the tables and the summary that compare `waves`, given each wave's summary and `stacked_tables`."""
    tables = compare_waves(waves, config.seed)
    # A unit that was merged with another is not the same unit in both waves.
    issues, changes = stacked_tables["comparability"], tables["unit_changes"]
    merged = pd.MultiIndex.from_frame(issues.loc[issues["issue"] == "merged", ["later", "unit"]])
    tables["unit_changes"] = changes[~pd.MultiIndex.from_frame(changes[["later", "unit"]]).isin(merged)]
    return tables, {
        "format_version": FORMAT_VERSION,
        "simulated": any(summary["simulated"] for summary in summaries.values()),
        "scale": {"wave": waves[0].name, "exposure_sd": _get_exposure_sd(waves[0])},
        **summarize_comparison(stacked_tables | tables, summaries, config.negligible_points),
    }


def compare_waves(waves: list[WaveSlopes], seed: int) -> Tables:
    """Compare each pair of `waves`. Slopes are per sd of the first wave's exposure, so a new wave changes no row."""
    reference = waves[0]
    slopes = [
        _summarize_slope(reference, wave, model) for model in reference.models for wave in waves if model in wave.slopes
    ]
    differences, histograms = [], []
    for model in reference.models:
        for earlier, later in combinations([wave for wave in waves if model in wave.slopes], 2):
            names: dict[str, Any] = {"model": model, "earlier": earlier.name, "later": later.name}
            if (status := _get_comparison_status(reference, [earlier, later], model)) != "pass":
                differences.append(names | {"status": status})
                continue
            draws = _subtract_shuffled(
                _rescale_slopes(reference, earlier, model),
                _rescale_slopes(reference, later, model),
                create_rng(seed, str(names)),
            )
            in_points = _subtract_shuffled(
                _rescale_points(reference, earlier, model),
                _rescale_points(reference, later, model),
                create_rng(seed, str(names)),
            )
            differences.append({**names, **summarize_draws(draws), "status": status, **summarize_points(in_points)})
            counts, edges = np.histogram(draws, HISTOGRAM_BIN_COUNT)
            histograms.append(
                pd.DataFrame({**names, "left": edges[:-1], "right": edges[1:], "share": counts / len(draws)})
            )
    turnover = [row for pair in pairwise(waves) for row in _list_turnover(*pair)]
    tables = {
        "slopes": pd.DataFrame(slopes),
        "differences": pd.DataFrame(differences),
        "difference_histogram": pd.concat(histograms or [pd.DataFrame()], ignore_index=True),
        "unit_changes": pd.concat([_compute_unit_changes(*pair) for pair in pairwise(waves)], ignore_index=True),
        "turnover": pd.DataFrame(turnover, columns=[*WAVE_PAIR, "kind", "movement", "name"]),
    }
    return {name: TABLE_SCHEMAS[name].conform(table) for name, table in tables.items()}


def _get_comparison_status(reference: WaveSlopes, waves: list[WaveSlopes], model: str) -> str:
    """Return `pass`, or the reason why the slopes of `model` in `waves` are not comparable."""
    if any(wave.slopes[model] is None for wave in waves):
        return "fail"
    # A slope on a function of the exposure, such as its ranks, has no scale that the waves share.
    transformed = not reference.models[model].focal_term.endswith("exposure") and waves != [reference]
    if transformed or any(wave.study.exposure_kind != reference.study.exposure_kind for wave in waves):
        return "other_exposure"
    if (
        reference.models[model].response_spec.measure == "loss"
        and len({wave.study.loss_definition for wave in waves}) > 1
    ):
        return "other_loss"
    return "pass"


def _get_exposure_sd(wave: WaveSlopes) -> float:
    return wave.study.standardization["exposure"][1]


def _rescale_slopes(reference: WaveSlopes, wave: WaveSlopes, model: str) -> np.ndarray:
    return np.asarray(wave.slopes[model]) * _get_exposure_sd(reference) / _get_exposure_sd(wave)


def _rescale_points(reference: WaveSlopes, wave: WaveSlopes, model: str) -> np.ndarray:
    return wave.points[model] * (1 if wave.has_two_exposures else _get_exposure_sd(reference) / _get_exposure_sd(wave))


def _summarize_slope(reference: WaveSlopes, wave: WaveSlopes, model: str) -> dict[str, Any]:
    status, slopes = _get_comparison_status(reference, [wave], model), wave.slopes[model]
    row = {
        "model": model,
        "wave": wave.name,
        "term": wave.models[model].focal_term,
        "status": status,
        "exposure_sd": _get_exposure_sd(wave),
    }
    rescaled = {}
    if status == "pass":
        rescaled = summarize_draws(_rescale_slopes(reference, wave, model)) | summarize_points(
            _rescale_points(reference, wave, model)
        )
    return {**row, **rescaled, "own_mean": np.nan if slopes is None else slopes.mean()}


def _subtract_shuffled(earlier: np.ndarray, later: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Subtract randomly paired draws. The waves were sampled with one seed, so draws in order could be correlated."""
    count = max(len(earlier), len(later))
    return np.resize(rng.permutation(later), count) - np.resize(rng.permutation(earlier), count)


def _compute_unit_changes(earlier: WaveSlopes, later: WaveSlopes) -> pd.DataFrame:
    columns = ["loss", "exposure_raw", "n_old", "n_young"]
    table = (
        earlier.included_units[columns]
        .add_suffix("_earlier")
        .join(later.included_units[columns].add_suffix("_later"), how="inner")
    )
    is_comparable = earlier.study.loss_definition == later.study.loss_definition
    table.insert(0, "change", table["loss_later"] - table["loss_earlier"] if is_comparable else np.nan)
    table = table.rename_axis("unit").reset_index()
    return pd.DataFrame({"earlier": earlier.name, "later": later.name}, table.index).join(table)


def _list_turnover(earlier: WaveSlopes, later: WaveSlopes) -> Iterator[tuple[str, ...]]:
    """Yield the units and words that were added or removed. A unit that is now excluded counts as removed."""
    ids_by_kind = {"unit": (earlier.included_units.index, later.included_units.index)}
    if earlier.study.words is not None and later.study.words is not None:
        ids_by_kind["word"] = (_get_asked_words(earlier.study), _get_asked_words(later.study))
    for kind, (before, after) in ids_by_kind.items():
        for movement, names in (("came", after.difference(before)), ("went", before.difference(after))):
            yield from ((earlier.name, later.name, kind, movement, name) for name in names)


def _get_asked_words(study: Study) -> pd.Index:
    assert study.words is not None and study.counts is not None
    return study.words.index[study.counts.asked.any(axis=(0, 1))]

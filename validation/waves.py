"""How often the comparison of waves is right, over simulated surveys of each kind in `validation.wave_worlds`.

python -m validation.waves [--surveys 200] [--world NAME] [--seed 1] [--nuts] [--cores N]
python -m validation.waves --write DIRECTORY --world NAME    writes one survey as an analysis directory
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from dialectloss.config.load import build_config
from dialectloss.config.root import Config
from dialectloss.core.parallel import map_parallel
from dialectloss.core.seeds import create_rng
from dialectloss.data.prepare import prepare_study
from dialectloss.data.stacked import DatedStudy
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.results.real_time import PATTERNS, classify_link, summarize_real_time
from dialectloss.results.schemas.waves import STACKED_FIT_TABLES
from dialectloss.results.stacked_fits import TABLE_BUILDERS, StackedCase, fit_stacked_cases, list_stacked_cases
from validation.wave_worlds import WAVE_WORLDS, WaveSurvey, WaveWorld, simulate_waves

APPROXIMATION_DRAW_COUNT = 1000


def prepare_waves(survey: WaveSurvey, config: Config) -> list[DatedStudy]:
    """Read each wave of `survey` as `config` says."""
    configs = {name: config.resolve_wave(name).model_copy(update={"panel": config.panel}) for name in survey.files}
    return [DatedStudy(prepare_study(own, survey.files[name]), own.wave_year) for name, own in configs.items()]


def estimate_tables(cases: list[StackedCase], config: Config, use_nuts: bool = False) -> dict[str, pd.DataFrame]:
    """Return the estimands of `cases` by the Laplace approximation or by NUTS, without leaving units out."""
    fits, rng = fit_stacked_cases(cases, config) if use_nuts else {}, create_rng(config.seed, "wave validation")
    parts: dict[str, list[pd.DataFrame]] = {"stacked_models": []}
    for case in cases:
        basis = case.stacked.stack.basis if case.stacked else ""
        parts["stacked_models"].append(pd.DataFrame([case.labels | {"basis": basis}]))
        if not case.stacked:
            continue
        if use_nuts:
            posterior = fits[case.name].posterior
        else:
            posterior = LaplaceApproximation(case.stacked.design).posterior.sample(APPROXIMATION_DRAW_COUNT, rng)
        tables = TABLE_BUILDERS[case.model.name](case.stacked, posterior, rng) if posterior else {}
        for name, table in tables.items():
            parts.setdefault(name, []).append(table.assign(**case.labels))
    return {
        schema.name: schema.conform(pd.concat(parts.get(schema.name, [pd.DataFrame()])))
        for schema in STACKED_FIT_TABLES
    }


def get_true_pattern(true_changes: dict[str, float], negligible_points: float) -> str:
    """Return the pattern that the true changes would be given if they were known exactly."""
    same_age, same_cohort = (
        "none" if abs(change) <= negligible_points else "fell" if change < 0 else "rose"
        for change in true_changes.values()
    )
    return PATTERNS[same_age, same_cohort]


def score_survey(world: WaveWorld, rng: np.random.Generator, use_nuts: bool = False) -> dict[str, float]:
    """Simulate and analyse one survey of `world`, and return what it got right. A failed fit counts as wrong."""
    survey = simulate_waves(world, rng)
    config = build_config(survey.settings | {"seed": int(rng.integers(10**6))})
    tables = estimate_tables(list_stacked_cases(prepare_waves(survey, config), config), config, use_nuts)
    summary = summarize_real_time(tables, config.negligible_points)
    real_time, trends = summary["real_time"], summary["word_trends"] or {"words": 1, "lost": [], "gained": []}
    scores: dict[str, float] = {
        f"{name} covers": bool(real_time[name]) and real_time[name]["lower"] <= change <= real_time[name]["upper"]
        for name, change in survey.true_changes.items()
    }
    expected = get_true_pattern(survey.true_changes, config.negligible_points)
    scores["pattern right"] = real_time["pattern"] == expected
    scores["pattern wrong"] = real_time["pattern"] not in (expected, "unclear")
    if survey.declining_words:
        scores["declining words named"] = np.mean([word in trends["lost"] for word in survey.declining_words])
    elif not (world.cohort or world.period):
        scores["steady words named"] = (len(trends["lost"]) + len(trends["gained"])) / trends["words"]
    readings = {link["model"]: classify_link(link) for link in tables["wave_links"].to_dict("records")}
    scores["pooled link clear"] = readings.get("pooled_link", "unclear") != "unclear"
    scores["link change clear"] = readings.get("link_change", "unclear") != "unclear"
    return scores


def main(
    surveys: int = 200,
    world: list[str] | None = None,
    seed: int = 1,
    nuts: bool = False,
    cores: int = os.cpu_count() or 1,
    write: Path | None = None,
) -> None:
    """Print each share with its Monte Carlo error, for each of `world` (default: all)."""
    for name in world or WAVE_WORLDS:
        if write:
            return simulate_waves(WAVE_WORLDS[name], create_rng(seed, f"waves {name} 0")).write(write)

        def score_replicate(index: int, name: str = name) -> dict[str, float]:
            return score_survey(WAVE_WORLDS[name], create_rng(seed, f"waves {name} {index}"), nuts)

        scores = pd.DataFrame(map_parallel(score_replicate, range(surveys), cores)).astype(float)
        shares = (f"{key} {values.mean():.1%} ± {values.sem():.1%}" for key, values in scores.items())
        print(f"{name} ({surveys} surveys): {'; '.join(shares)}", flush=True)


if __name__ == "__main__":
    typer.run(main)

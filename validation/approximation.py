"""The error of the Laplace approximation against NUTS.

python -m validation.approximation [--surveys 5] [--study DIRECTORY]

Errors are in posterior sds. The Monte Carlo error of NUTS is about 0.02 for a mean and 0.06 for an interval bound.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
import typer

from dialectloss.config import load_config
from dialectloss.config.analysis import InferenceSettings
from dialectloss.config.models import BASE, COUNT, SPATIAL, ModelSpec
from dialectloss.core.applicability import NotApplicableError
from dialectloss.core.seeds import create_rng
from dialectloss.data.prepare import prepare_study
from dialectloss.data.study import Study
from dialectloss.data.transforms import drop_units
from dialectloss.estimands.approximate_effects import approximate_deletion_refits, approximate_slope
from dialectloss.inference.fit import refit_design
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.stan.sampler import SamplingJob
from dialectloss.inference.summaries import Estimate
from dialectloss.model.build import build_design
from validation.scenarios import SCENARIOS, SurveyScenario, simulate_scenario_study

CONFIG = InferenceSettings()
MODERATE = SCENARIOS["moderate"]
COMPARED_SCENARIOS = {
    "ordinary": MODERATE,
    "a new town": SCENARIOS["new_town"],
    "nine units": replace(MODERATE, unit_count=9),
    "small samples": replace(MODERATE, respondent_counts=(2, 2), word_count=15),
    "tiny samples": replace(MODERATE, respondent_counts=(2, 2), word_count=4),
    "losses at an end": SurveyScenario(-0.2, change=-0.5, loss_definition="usage"),
}


def compute_errors(approximate: Estimate, exact: Estimate) -> dict[str, float]:
    """Compute the absolute error of the `approximate` mean, and of its worse bound, in sds of `exact`."""
    mean, *bounds = (abs(approximate[key] - exact[key]) / exact["sd"] for key in ("mean", "lower", "upper"))
    return {"mean_error": mean, "bound_error": max(bounds)}


def compare_with_nuts(study: Study, model: ModelSpec, name: str) -> Iterator[dict[str, object]]:
    """Yield the errors of the full fit of `model` to `study`, and of the refit without its most influential unit."""
    with suppress(NotApplicableError):
        design = build_design(study, model, CONFIG.priors)
        fit = refit_design(SamplingJob(design, name, CONFIG.seed), CONFIG, None)
        if not fit.passed:
            return
        laplace = LaplaceApproximation(design).posterior
        errors = compute_errors(approximate_slope(laplace), fit.slope_summary)
        yield {"fit": "all units", "fallback_reason": laplace.fallback_reason, **errors}
        deletions = approximate_deletion_refits(laplace, "unit", fit.posterior)
        row = deletions.loc[deletions["shift"].abs().idxmax()]
        reduced = build_design(drop_units(study, [str(row.name)]), model, CONFIG.priors, design)
        if exact := refit_design(SamplingJob(reduced, name, CONFIG.seed), CONFIG, fit.run.adaptation).slope_summary:
            yield {"fit": "without a unit", "fallback_reason": row["doubt"], **compute_errors(row.to_dict(), exact)}


def _generate_studies(survey_count: int, directories: list[Path]) -> Iterator[tuple[str, Study]]:
    for directory in directories:
        config = load_config(directory)
        wave = config.wave_names[0]
        yield directory.name, prepare_study(config.for_wave(wave), directory / "data_raw" / wave)
    for name, scenario in COMPARED_SCENARIOS.items():
        for index in range(survey_count):
            yield name, simulate_scenario_study(scenario, create_rng(CONFIG.seed, f"{name} {index}"))


def main(surveys: int = 5, study: list[Path] | None = None) -> None:
    """Print the largest errors over `surveys` simulated surveys per scenario, and for each `study` directory."""
    rows = pd.DataFrame(
        {"survey": name, "model": model.name, **row}
        for name, prepared in _generate_studies(surveys, study or [])
        for model in (BASE, SPATIAL, COUNT)
        for row in compare_with_nuts(prepared, model, name)
    )
    groups = rows.groupby(["survey", "model", "fit", "fallback_reason"], sort=False)
    max_errors = groups[["mean_error", "bound_error"]].max().add_prefix("max_")
    print(max_errors.assign(fits=groups.size()).round(2).to_string())


if __name__ == "__main__":
    typer.run(main)

"""Plan the next wave: the power of every candidate design, and the smallest ones that reach the target."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dialectloss.config import Config
from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.core.seeds import create_rng
from dialectloss.data.study import Study
from dialectloss.estimands.marginal_effects import convert_slopes_to_points
from dialectloss.inference.posterior import Posterior
from dialectloss.power.planner.candidates import SIZE_COLUMNS, Candidate, FittedSurvey
from dialectloss.power.planner.precision import DRAW_COUNT, UNLIMITED, build_analytic_power
from dialectloss.power.planner.revisits import compute_persistent_slopes, condition_on_slope, estimate_pooled_power
from dialectloss.power.planner.search import CandidateSearch, CandidateSimulator

CALIBRATION_MCSE_FACTOR = 2  # for trials that calibrate the analytic power and confirm no candidate
# The columns of surveys.csv that come from a trial, with their keys in a `TrialResult`.
TRIAL_COLUMNS = {"simulated_power": "power", "mcse": "mcse", "replicates": "replicates", "failed": "failed"}


@dataclass(frozen=True)
class PlanTarget:
    """The options of `dialectloss plan`. `effect` is an absolute size, in the direction of more loss with exposure."""

    effect: float
    power: float
    mcse: float
    max_units: int | None = None


@dataclass(frozen=True)
class SurveyPlan:
    """The contents of plan.json, surveys.csv and interviews.csv."""

    summary: dict[str, Any]
    surveys: pd.DataFrame
    interviews: pd.DataFrame


def plan_survey(
    study: Study, posterior: Posterior, config: Config, target: PlanTarget, cores: int, progress: Callable[[str], None]
) -> SurveyPlan:
    """Find the smallest extension of `study` that meets `target`.

    Parameters
    ----------
    posterior
        The draws of the lead model's main fit, from which replicates are simulated.
    cores
        The number of worker processes.
    progress
        Receives a description of each simulation while it runs.
    """
    survey, model = FittedSurvey(posterior.design, study.units[SIZE_COLUMNS]), posterior.design.model
    current, slope = survey.current_candidate, model.loss_sign * target.effect
    respondent_counts = {
        candidate: survey.count_respondents(candidate).sum() for candidate in survey.list_candidates(target.max_units)
    }

    def get_sort_key(candidate: Candidate) -> tuple[float, int, int]:
        return (
            respondent_counts[candidate] if survey.models_sample_size else 0,
            candidate.unit_count,
            candidate.added_old,
        )

    candidates = sorted(respondent_counts, key=get_sort_key)
    same_unit_candidates = [candidate for candidate in candidates if candidate.unit_count == current.unit_count]
    most_respondents, unlimited = same_unit_candidates[-1], Candidate(current.unit_count, UNLIMITED, UNLIMITED)
    rng = create_rng(config.seed, "plan")
    analytic_power = build_analytic_power(survey, posterior, slope, [*candidates, unlimited], rng)

    conditional = condition_on_slope(posterior, slope)
    if survey.models_sample_size:  # a model of the loss has no effects for the units
        analytic_power = analytic_power.add_revisits(compute_persistent_slopes(conditional.thin(DRAW_COUNT)), unlimited)

    simulator = CandidateSimulator(survey, conditional, slope, config, cores, progress)
    search = CandidateSearch(analytic_power, target.effect, target.power, target.mcse, simulator)
    search.run_trial(current, CALIBRATION_MCSE_FACTOR * target.mcse)
    recommended = in_present_units = search.find_smallest(candidates)
    if not recommended or recommended.unit_count > current.unit_count:
        # The plan also reports what more respondents in the present units would achieve.
        if most_respondents not in dict(search.trials):
            search.run_trial(most_respondents, CALIBRATION_MCSE_FACTOR * target.mcse)
        in_present_units = search.find_smallest(same_unit_candidates) if survey.models_sample_size else None
        recommended = min(filter(None, (recommended, in_present_units)), key=candidates.index, default=None)

    table = _tabulate_candidates(search, posterior, respondent_counts)
    rows = dict(zip(analytic_power.candidates, json.loads(table.to_json(orient="records")), strict=True))
    unlimited_row = {key: rows[unlimited][key] for key in ("power", "detectable_effect")}
    pooled_mcse, pooled_powers = CALIBRATION_MCSE_FACTOR * target.mcse, {}
    for candidate in dict.fromkeys([current, recommended or current]) if survey.models_sample_size else ():
        progress("simulating the next wave together with this one")
        design = survey.build_candidate_design(candidate)
        pooled_powers[candidate] = estimate_pooled_power(conditional, design, slope, pooled_mcse, config.seed, cores)
    summary = {
        "format_version": FORMAT_VERSION,
        "simulated": config.simulated,
        "seed": config.seed,
        "model": model.name,
        "term": model.focal_term,
        "effect": slope,
        "effect_points": float(convert_slopes_to_points(posterior, np.array([slope]))[0]),
        "target_power": target.power,
        "mcse": target.mcse,
        "calibration": search.estimate_calibration(),
        "present": rows[current],
        "recommended": recommended and rows[recommended],
        "in_present_units": in_present_units and rows[in_present_units],
        "most_people": rows[most_respondents] if survey.models_sample_size else None,
        "unlimited_people": unlimited_row if survey.models_sample_size else None,
        "pooled_power": {
            "present": pooled_powers.get(current),
            "recommended": recommended and pooled_powers.get(recommended),
        },
        "largest": rows[candidates[-1]],
        "limited_by_units": bool(
            survey.models_sample_size
            and not in_present_units
            and max(unlimited_row["power"], dict(search.trials)[most_respondents]["power"]) < target.power
        ),
    }
    interviews = survey.tabulate_interviews(recommended) if recommended else survey.tabulate_interviews(current)[:0]
    return SurveyPlan(summary, table[:-1], interviews)  # the last row is `unlimited`


def _tabulate_candidates(
    search: CandidateSearch, posterior: Posterior, respondent_counts: dict[Candidate, float]
) -> pd.DataFrame:
    """Return one row for each candidate of `search`, with its calibrated analytic power and its latest trial."""
    analytic_power, calibration, trials = search.analytic_power, search.estimate_calibration(), dict(search.trials)
    candidates = analytic_power.candidates
    detectable_effects = analytic_power.compute_detectable_effect(search.target_power, calibration)
    table = pd.DataFrame([candidate.to_row() for candidate in candidates]).assign(
        respondents=[respondent_counts.get(candidate) for candidate in candidates],
        power=analytic_power.compute_power(search.effect, calibration),
        detectable_effect=detectable_effects,
        detectable_points=convert_slopes_to_points(posterior, posterior.design.model.loss_sign * detectable_effects),
    )
    for column, key in TRIAL_COLUMNS.items():
        table[column] = [trials.get(candidate, {}).get(key) for candidate in candidates]
    return table

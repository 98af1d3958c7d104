"""What the pipeline's code concludes from one simulated survey, compared with the truth.

Settings are the defaults, except that each fit uses the Laplace approximation unless it has a fallback reason. Every
step is computed on demand, so a survey costs only what its requested outcomes need.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dialectloss.checks.context import CheckContext
from dialectloss.checks.inputs import get_check_inputs
from dialectloss.checks.registry import CHECKS
from dialectloss.checks.runner import run_in_context
from dialectloss.config import Config
from dialectloss.config.models import ModelSpec
from dialectloss.core.applicability import NotApplicableError
from dialectloss.core.seeds import create_rng
from dialectloss.data.prepare import prepare_study
from dialectloss.data.study import Study
from dialectloss.estimands.age_curve import build_age_tables
from dialectloss.estimands.main_fit import build_main_design
from dialectloss.estimands.marginal_effects import compute_unit_losses
from dialectloss.estimands.overall_loss import compute_overall_loss
from dialectloss.estimands.slope import summarize_fit_slope
from dialectloss.inference.criteria import get_clear_direction
from dialectloss.inference.fit import Fit, fit_design, refit_design
from dialectloss.inference.laplace.approximation import LaplacePosterior
from dialectloss.inference.laplace.fit import LaplaceFit, approximate_design
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import FitResult, Tables
from dialectloss.inference.stan.sampler import SamplingJob
from dialectloss.inference.summaries import summarize_columns, summarize_draws
from dialectloss.model.design import Design
from dialectloss.results.readings import BETA_MODELS, add_readings, build_checks_table, build_lead_model
from dialectloss.results.verdict import decide_verdict
from validation.population import Truth
from validation.scenarios import SCENARIOS, SurveyScenario, build_scenario_settings, simulate_scenario

LEAD_NAME = "count"
DRAW_COUNT = 2000
LOSS_DRAW_COUNT = 1000
# No further check or model can turn these verdicts into another.
FINAL_VERDICTS = ("fragile", "inconclusive")
pd.options.mode.string_storage = "python"  # several times as fast as Arrow for tables this small

type Row = dict[str, Any]


@dataclass(frozen=True)
class LeadOnlyContext(CheckContext):
    """A check context with only the lead model, in memory. Only its refits count toward the verdict."""

    lead_fit: Fit = field(kw_only=True)

    def load_posterior(self, model: ModelSpec) -> Posterior:
        assert self.lead_fit.posterior is not None
        return self.lead_fit.posterior

    def build_design(self, model: ModelSpec) -> Design:
        return self.load_posterior(model).design

    def approximate_posterior(self, model: ModelSpec) -> LaplacePosterior:
        return self.lead_fit.laplace if isinstance(self.lead_fit, LaplaceFit) else super().approximate_posterior(model)


@dataclass(frozen=True)
class SimulatedSurvey:
    """One survey of `scenario`. `name` seeds its fits, and `use_nuts` applies to its main fits."""

    name: str
    scenario: SurveyScenario
    study: Study
    config: Config
    truth: Truth
    use_nuts: bool
    _fits: dict[str, Fit] = field(default_factory=dict, init=False)

    def fit_model(self, model_name: str) -> Fit:
        """Return the main fit of `model_name`, which is computed once."""
        if model_name not in self._fits:
            job = SamplingJob(build_main_design(self.study, self.config, model_name), self.name, self.config.seed)
            fit: Fit = fit_design(job, self.config) if self.use_nuts else approximate_design(job, DRAW_COUNT)
            self._fits[model_name] = fit if fit.passed or self.use_nuts else refit_design(job, self.config, None)
        return self._fits[model_name]

    @property
    def method(self) -> str:
        """The method of the first main fit, which is that of the model that the outcomes are about."""
        return next((fit.method for fit in self._fits.values()), "")

    def get_posterior(self, model_name: str = LEAD_NAME) -> Posterior:
        """Return LOSS_DRAW_COUNT draws of `model_name`. Raises NotApplicableError if it failed its gate."""
        if (posterior := self.fit_model(model_name).posterior) is None:
            raise NotApplicableError("model_failed")
        return posterior.thin(LOSS_DRAW_COUNT)

    def _summarize_slope(self, model_name: str) -> Row:
        fit, term = self.fit_model(model_name), self.config.declared_models[model_name].focal_term
        return {"model": model_name, "term": term, "status": fit.status} | summarize_fit_slope(fit)

    @cached_property
    def lead(self) -> Row:
        """The lead's row of the table `estimates`. Raises NotApplicableError if it failed its gate."""
        if not self.fit_model(LEAD_NAME).passed:
            raise NotApplicableError("model_failed")
        return self._summarize_slope(LEAD_NAME)

    @cached_property
    def overall_loss(self) -> Row:
        return summarize_draws(compute_overall_loss(self.get_posterior()))

    @property
    def is_clear(self) -> bool:
        slope = self.fit_model(LEAD_NAME).slope_summary
        if not slope or slope["lower"] <= 0 <= slope["upper"]:  # so the effect in points need not be computed
            return False
        return bool(get_clear_direction(self.lead, self.config.lead_model.loss_sign))

    @cached_property
    def could_be_negligible(self) -> bool:
        """Whether the lead alone is negligible, which is necessary for that verdict."""
        return bool(self._decide_verdict([self.lead], {})["verdict"] == "negligible")

    def run_check(self, name: str) -> Tables:
        """Return the main table of the check `name` under that name, or nothing if it is skipped."""
        fits = {LEAD_NAME: FitResult("pass", tables={"estimates": pd.DataFrame([self.lead])})}
        inputs, lead_fit = get_check_inputs(self.config, name), self.fit_model(LEAD_NAME)
        result = run_in_context(LeadOnlyContext(inputs, self.study, fits, lead_fit=lead_fit))
        return {name: result.tables[name]} if result.status == "done" else {}

    def iter_verdicts(self) -> Iterator[Row]:
        """Yield the verdict from the lead alone, then after each counted check, and then after the beta models."""
        rows, tables = [self.lead], {}
        yield self._decide_verdict(rows, tables)
        for name, check in CHECKS.items():
            is_needed = check.counts_toward_verdict(LEAD_NAME, LEAD_NAME)
            if (is_needed or (name == "curve" and self.could_be_negligible)) and (added := self.run_check(name)):
                tables |= added
                yield self._decide_verdict(rows, tables)
        for name in BETA_MODELS:
            with suppress(NotApplicableError):
                rows.append(self._summarize_slope(name))
        yield self._decide_verdict(rows, tables)

    @cached_property
    def verdict(self) -> str:
        for verdict in self.iter_verdicts():
            if verdict["verdict"] in FINAL_VERDICTS:
                break
        return str(verdict["verdict"])

    def _decide_verdict(self, rows: list[Row], tables: Tables) -> Row:
        lead = build_lead_model(self.config, pd.DataFrame(rows))
        checks = build_checks_table(lead, {name: add_readings(lead, name, table) for name, table in tables.items()})
        is_small = self.lead["points_bound"] <= self.config.negligible_points  # else the overall loss has no effect
        overall_loss = self.overall_loss["mean"] if is_small else np.nan
        return decide_verdict(lead, checks, tables.get("curve"), self.config.negligible_points, overall_loss)


def _compute_coverage(estimate: Row | pd.Series | pd.DataFrame, truth: Any, prefix: str = "") -> float:
    return float(np.mean((estimate[f"{prefix}lower"] <= truth) & (truth <= estimate[f"{prefix}upper"])))


def _compute_unit_coverage(survey: SimulatedSurvey) -> float:
    losses = summarize_columns(compute_unit_losses(survey.get_posterior()))
    return _compute_coverage(
        losses, pd.Series(survey.truth.compute_unit_losses(), survey.study.units.index)[losses.index]
    )


def _compute_straightlining_coverage(survey: SimulatedSurvey) -> float:
    if (refits := survey.run_check("straightlining").get("straightlining")) is None:
        return _compute_coverage(survey.overall_loss, survey.truth.compute_overall_loss())
    return _compute_coverage(
        refits.reindex(columns=["loss_lower", "loss_upper"]), survey.truth.compute_overall_loss(), "loss_"
    )


def _is_rise_claimed(survey: SimulatedSurvey) -> bool:
    curve = build_age_tables(survey.study, survey.get_posterior("age"))["age_curve"]
    return bool((curve["trend"][curve["level"] == "all"] == "rises").any())


def _is_outlier_named(survey: SimulatedSurvey) -> bool:
    *_, verdict = survey.iter_verdicts()
    return any(row["case"] == survey.scenario.outlier_unit for row in verdict["against"])


OUTCOMES: dict[str, Callable[[SimulatedSurvey], float]] = {
    "overall_loss_covered": lambda survey: _compute_coverage(survey.overall_loss, survey.truth.compute_overall_loss()),
    "unit_losses_covered": _compute_unit_coverage,
    "effect_covered": lambda survey: _compute_coverage(survey.lead, survey.truth.compute_effect(), "points_"),
    "straightlining_noticed": lambda survey: any(notice.kind == "straightlining" for notice in survey.study.notices),
    "loss_without_straightliners_covered": _compute_straightlining_coverage,
    "clear": lambda survey: survey.is_clear,
    "supported": lambda survey: survey.is_clear and survey.verdict == "supported",
    "negligible": lambda survey: survey.could_be_negligible and survey.verdict == "negligible",
    "rise_claimed": _is_rise_claimed,
    "outlier_named": _is_outlier_named,
}


def evaluate_survey(
    scenario_name: str, index: int, outcomes: Collection[str], seed: int = 1, use_nuts: bool = False
) -> Row:
    """Simulate survey `index` of a scenario from `seed`, and return its `outcomes` and the main fit's `method`.

    If the main fit fails its gate, the survey claims nothing and covers nothing, so each outcome is 0.
    """
    scenario, name = SCENARIOS[scenario_name], f"{scenario_name} {index}"
    config = Config.model_validate(build_scenario_settings(scenario) | {"refit_method": "approximation", "seed": seed})
    tables, truth = simulate_scenario(scenario, create_rng(seed, name))
    survey = SimulatedSurvey(name, scenario, prepare_study(config, tables), config, truth, use_nuts)
    row = dict.fromkeys(sorted(outcomes), 0.0)
    for outcome in row:
        try:
            row[outcome] = float(OUTCOMES[outcome](survey))
        except NotApplicableError as error:
            if str(error) != "model_failed":
                raise
    return row | {"method": survey.method}

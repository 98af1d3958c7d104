"""Fit the models of the stacked waves, and assemble their tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from dialectloss.checks.stacked_leave_one_out import leave_each_unit_out
from dialectloss.config import Config
from dialectloss.config import stacked_models as models
from dialectloss.config.models import ModelSpec
from dialectloss.core.applicability import NotApplicableError
from dialectloss.core.seeds import create_rng
from dialectloss.data.areas import validate_same_units
from dialectloss.data.stacked import DatedStudy, StackedWaves, stack_waves
from dialectloss.estimands.real_time import build_contrast_tables, build_word_trend_tables
from dialectloss.estimands.wave_links import build_link_tables
from dialectloss.inference.fit import Fit, fit_design
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.stan.sampler import SamplingJob
from dialectloss.inference.summaries import summarize_with_mcse
from dialectloss.model.formula_text import format_formula
from dialectloss.model.stacked.build import StackedDesign, build_stacked_design
from dialectloss.results.schemas.waves import STACKED_FIT_TABLES

DRAWS_PREFIX = "stacked-"  # of a file in fits/; no other model's name has a hyphen
SHORT_ITERATIONS = {"warmup": 400, "draws": 1000}  # of the first attempt, unless the config sets the iterations
TABLE_BUILDERS: dict[str, Callable[[StackedDesign, Posterior, np.random.Generator], Tables]] = {
    **{model.name: build_contrast_tables for model in models.CONTRAST_MODELS},
    models.WORD_TRENDS.name: build_word_trend_tables,
    **{model.name: build_link_tables for model in models.LINK_MODELS},
}


@dataclass(frozen=True, eq=False)
class StackedCase:
    """One model for the waves from `earlier` to `later`. If it does not apply, it has a `reason` and no design.

    `name` is unique among the cases, and names the model's files and its random stream.
    """

    name: str
    model: ModelSpec
    earlier: str
    later: str
    stacked: StackedDesign | None = None
    reason: str = ""

    @property
    def labels(self) -> dict[str, str]:
        """The key columns of its rows in every table."""
        return {"model": self.model.name, "contrast": self.model.name, "earlier": self.earlier, "later": self.later}


def list_stacked_cases(waves: Sequence[DatedStudy], config: Config) -> list[StackedCase]:
    """Return the models of each two successive `waves`, then the pooled link. A single wave is one that spans years.

    Raises
    ------
    InputError
        If `config.same_units` names a unit that no wave has.
    """
    validate_same_units([wave.study for wave in waves], config.same_units)
    if len(waves) == 1:
        return list(
            _build_cases(waves, waves[0], config, "", [models.SAME_AGE, models.SAME_COHORT, models.WORD_TRENDS])
        )
    paired_models = [models.SAME_AGE, models.SAME_COHORT, *[models.PANEL] * config.panel, models.OVERALL]
    paired_models += [models.WORD_TRENDS, models.LINK_CHANGE]
    cases = [
        case
        for number, pair in enumerate(pairwise(waves), 1)
        for case in _build_cases(pair, waves[0], config, f"_{number}", paired_models)
    ]
    return [*cases, *_build_cases(waves, waves[0], config, "", [models.POOLED_LINK])]


def _build_cases(
    waves: Sequence[DatedStudy], reference: DatedStudy, config: Config, suffix: str, specs: Sequence[ModelSpec]
) -> Iterator[StackedCase]:
    stack: StackedWaves | None = None
    for model in specs:
        try:
            stack = stack or stack_waves(waves, config.same_units, reference.study, model is models.POOLED_LINK)
            # Where people have ages, a change in everyone's use could be a mere change in the mix of ages.
            if model is not models.OVERALL or stack.basis == "none":
                stacked = build_stacked_design(stack, model, config.priors)
                yield StackedCase(model.name + suffix, model, stack.names[0], stack.names[-1], stacked)
        except NotApplicableError as error:
            earlier, *_, later = stack.names if stack else (waves[0].study.wave, waves[-1].study.wave)
            yield StackedCase(model.name + suffix, model, earlier, later, reason=str(error))


def fit_stacked_cases(cases: Sequence[StackedCase], config: Config, threads: int = 1) -> dict[str, Fit]:
    """Fit each of `cases` that applies as a main model: by NUTS on `threads` cores, through the convergence gate."""
    if config.sampler.stop_early:
        config = config.model_copy(update={"sampler": config.sampler.model_copy(update=SHORT_ITERATIONS)})
    return {case.name: fit_design(create_job(case, config, threads), config) for case in cases if case.stacked}


def create_job(case: StackedCase, config: Config, threads: int = 1) -> SamplingJob:
    """Return the sampling job of `case`, which must apply."""
    assert case.stacked
    return SamplingJob(case.stacked.design, case.name, config.seed, threads)


def build_stacked_tables(cases: Sequence[StackedCase], fits: dict[str, Fit], config: Config) -> Tables:
    """Return every table of STACKED_FIT_TABLES from the `fits` of `cases`. A failed fit has no estimates."""
    results = [(case, _build_case_tables(case, fits.get(case.name), config)) for case in cases]
    tables = {}
    for schema in STACKED_FIT_TABLES:
        parts = [own[schema.name].assign(**case.labels) for case, own in results if schema.name in own]
        table = pd.concat(parts or [pd.DataFrame()], ignore_index=True)
        tables[schema.name] = schema.conform(table.assign(simulated=config.simulated))
    return tables


def _build_case_tables(case: StackedCase, fit: Fit | None, config: Config) -> Tables:
    if not (case.stacked and fit):
        return {"stacked_models": pd.DataFrame([{"name": case.name, "status": "skipped", "reason": case.reason}])}
    design, attempts = case.stacked.design, [attempt.to_row() for attempt in fit.diagnostics]
    row = (attempts[-1] if attempts else {}) | {
        "name": case.name,
        "status": fit.status,
        "basis": case.stacked.stack.basis,
        "likelihood": design.family.name,
        "formula": format_formula(design),
        "attempts": len(attempts),
    }
    tables = {"stacked_models": pd.DataFrame([row])}
    if not (posterior := fit.posterior):
        return tables
    # A stratum can be one person, so its coefficient is not published. The curves show the larger strata.
    terms = [name for name in design.parameter_names if name != "intercept" and "stratum" not in name]
    tables["stacked_estimates"] = pd.DataFrame(
        [{"term": name, **summarize_with_mcse(posterior[name])} for name in terms]
    )
    tables |= TABLE_BUILDERS[case.model.name](case.stacked, posterior, create_rng(config.seed, f"{case.name} tables"))
    if "wave_links" in tables:
        units = tables["wave_link_units"] = leave_each_unit_out(create_job(case, config), fit, config)
        link = tables["wave_links"]
        link["not_holding"] = (get_interval_sign(units) != get_interval_sign(link).item()).sum()
    return tables


def get_interval_sign(table: pd.DataFrame) -> pd.Series:
    """Return 1 or -1 for each row of `table` whose interval is above or below zero, and 0 for any other."""
    return (table["lower"] > 0).astype(int) - (table["upper"] < 0).astype(int)

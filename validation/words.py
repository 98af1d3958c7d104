"""The coverage of the words' 95% intervals in surveys under which the `words` model is misspecified.

python -m validation.words [--surveys 40] [--fault NAME]

A word's true change is measured in a very large sample of the same units. Growth has no effect, and neither lineage
declines faster on average, although in each unit the young disfavour one of the two.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import typer

from dialectloss.config import Config
from dialectloss.config.analysis import Sampler
from dialectloss.config.models import WORDS
from dialectloss.core.seeds import create_rng
from dialectloss.data.prepare import prepare_study
from dialectloss.estimands.cohort_contrast import add_shared_error
from dialectloss.estimands.word_change import build_word_tables
from dialectloss.inference.stan.sampler import SamplingJob, run_nuts
from dialectloss.model.build import build_design
from validation.scenarios import (
    OLD_MAX_BIRTH_YEAR,
    SCENARIOS,
    SurveyScenario,
    build_scenario_settings,
    simulate_scenario_tables,
)

SAMPLER = Sampler(warmup=150, draws=600, adapt_delta=0.8).model_copy(update={"chains": 1})
CENSUS_RESPONDENT_COUNTS = (500, 500)  # old and young in a typical unit
DROP_PROBABILITY = 0.3  # of each use by the young of a word in their unit's disfavoured lineage
WORD_SCENARIOS = {
    "regional_words": SCENARIOS["regional_words"],
    "alike_words": SCENARIOS["plain"],
    "three_places": replace(
        SCENARIOS["regional_words"], unit_count=3, district_count=1, respondent_counts=(20, 25), word_count=40
    ),
}


def _simulate_tables(scenario: SurveyScenario, name: str) -> dict[str, pd.DataFrame]:
    """Units and words are drawn before respondents, so they depend on `name` and not on the sample size."""
    tables, rng = simulate_scenario_tables(scenario, create_rng(1, name)), create_rng(2, name)
    responses, units = tables["responses.csv"], tables["units.csv"]["unit"]
    words, lineage = responses.columns[2:], np.arange(scenario.word_count) % 2
    disfavoured = responses["unit"].map(dict(zip(units, rng.integers(2, size=len(units)), strict=True))).to_numpy()
    at_risk = (responses[["born"]].to_numpy() > OLD_MAX_BIRTH_YEAR) & (disfavoured[:, None] == lineage)
    responses[words] = responses[words].to_numpy() * ~(at_risk & (rng.random(at_risk.shape) < DROP_PROBABILITY))
    return tables | {"words.csv": pd.DataFrame({"word": words, "lineage": np.take(["east", "west"], lineage)})}


def compute_survey_coverage(scenario: SurveyScenario, name: str) -> dict[str, float]:
    """For each table of the survey `name` of `scenario`, compute the share of intervals that hold the true value."""
    settings = build_scenario_settings(scenario) | {"words": {"file": "words.csv", "lineage": "lineage"}}
    config = Config.model_validate(settings)
    if scenario.unit_count < 6:
        config = config.model_copy(update={"exposure": None})
    study = prepare_study(config, _simulate_tables(scenario, name))
    run = run_nuts(SamplingJob(build_design(study, WORDS, config.priors), name, config.seed), SAMPLER)
    tables = build_word_tables(study, add_shared_error(study, run.posterior, create_rng(3, name)))

    census = _simulate_tables(replace(scenario, respondent_counts=CENSUS_RESPONDENT_COUNTS), name)["responses.csv"]
    is_young = census["born"] > OLD_MAX_BIRTH_YEAR
    rates = census.drop(columns="born").groupby([is_young, "unit"]).mean().groupby(level=0).mean()
    true_values = {"word_change": tables["word_change"]["word"].map(100 * (rates.loc[True] - rates.loc[False]))}
    if "word_slopes" in tables:
        true_values |= {"word_slopes": 0, "word_predictors": 0}
    return {
        table: ((tables[table]["lower"] <= value) & (value <= tables[table]["upper"])).mean()
        for table, value in true_values.items()
    }


def estimate_coverage(scenario: SurveyScenario, survey_count: int) -> pd.DataFrame:
    """Estimate each table's coverage over `survey_count` surveys of `scenario`, with its standard error `sem`."""
    coverages = [compute_survey_coverage(scenario, f"words {index}") for index in range(survey_count)]
    return pd.DataFrame(coverages).agg(["mean", "sem"]).T


def main(surveys: int = 40, fault: list[str] | None = None) -> None:
    """Print the coverage for each scenario in `fault` (default: all)."""
    for name in fault or WORD_SCENARIOS:
        coverage = estimate_coverage(WORD_SCENARIOS[name], surveys)
        summaries = (f"{table} {mean:.1%} ± {error:.1%}" for table, mean, error in coverage.itertuples())
        print(f"{name}:", ", ".join(summaries), flush=True)


if __name__ == "__main__":
    typer.run(main)

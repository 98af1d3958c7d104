"""Simulated surveys with the confounding and measurement faults of real ones, under which every model is misspecified.

`population` has the generating model. Growth affects the change between the generations only through `effect`.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import expit

from dialectloss.config import Config
from dialectloss.data.prepare import prepare_study
from dialectloss.data.study import Study
from validation.population import (
    AGE_GRADING_ORIGIN,
    OLD_MEAN_BIRTH_YEAR,
    YOUNG_BIRTH_YEARS,
    ChangePath,
    Population,
    Truth,
)

OLD_MAX_BIRTH_YEAR, YOUNG_MIN_BIRTH_YEAR = 1959, 1985
CONTINUOUS_BIRTH_YEARS = ((1930, 1967), (1968, 2005))  # of the old and the young
GENERATION_LABELS = ("old", "young", "middle")
DISTRICT_CENTRES = np.array([(0.4, 0.4), (0.1, 0.1), (0.1, 0.7), (0.7, 0.1), (0.7, 0.7)])


@dataclass(frozen=True)
class SurveyScenario:
    """The parameters of a simulated survey. Effects and sds are in logits; `*_with_growth` is per sd of log growth."""

    effect: float = 0  # of growth on the change; negative is more loss
    unit_count: int = 25
    district_count: int = 5
    respondent_counts: tuple[float, ...] = (7, 10)  # old, young and optionally middle, in a typical unit
    word_count: int = 90
    level: float = -0.55  # the mean logit of use among the old
    change: float = -1.5  # the mean logit of the young minus that of the old
    sd_level: float = 0.3
    sd_change: float = 0.55
    sd_word: float = 1.5
    sd_word_change: float = 0
    sd_word_region: float = 0  # of an independent spatial field for each word
    length_scale: float = 0.3  # of the spatial fields, as a share of the area's width
    smooth_share: float = 0  # the spatial share of the variance of growth and, independently, of the change
    district_share: float = 0  # the districts' share of the same
    level_with_growth: float = 0
    birth_with_growth: float = 0  # of the old, in years
    stopping_with_growth: float | None = None  # on the logit that a young person stops before the commonest words
    blanks_with_growth: float | None = None  # on the logit that a young person leaves 80% of their "no" answers blank
    outlier_growth: float = 0  # the growth of one unit whose change is unaffected by it
    loss_definition: str = "repertoire"
    change_path: ChangePath = "step"  # along the birth years; with "logistic", births span all years evenly
    retention: float = 0  # if positive, the young keep about this share of the old's rate, and `change` is unused
    sd_person: float = 0.37
    sd_household: float = 0  # if positive, people live in households of three, which the config names
    sd_person_word: float = 0
    sd_log_discrimination: float = 0  # of the words' loadings on the unit's and the person's effects
    age_grading: float = 0  # per decade of age, among the young, who are then 3 years younger per sd of growth
    exposed_share: float = 0  # if positive, the exposure is 1 in this share of the units and else 0
    outlying_town_count: int = 0  # units with a growth of 3 sds, and a change that is 1.8 lower
    listed_share: float = 1  # each unit is asked only this share of the words: those that are commonest there
    careless_share: float = 0  # of the young, who say yes to every word
    layout: Literal["responses", "counts", "tokens"] = "responses"

    @property
    def outlier_unit(self) -> str:
        """The id of the unit that has `outlier_growth`."""
        return _make_unit_ids(self.unit_count)[self.unit_count // 2]


_LOW_NOISE = SurveyScenario(sd_change=0.25)
_SMOOTH = SurveyScenario(sd_change=0.7, smooth_share=0.9, length_scale=0.6)
_PROPORTIONAL = replace(_LOW_NOISE, retention=0.5, level=1, level_with_growth=-0.5)
_AGES = SurveyScenario(word_count=40, level=0.8, change=-2, sd_change=0.4)
NULL_SCENARIOS = {
    "plain": SurveyScenario(),
    "smooth": _SMOOTH,
    "smooth100": replace(_SMOOTH, unit_count=100),
    "districts": SurveyScenario(district_share=0.7),
    "regional_words": SurveyScenario(sd_word=2.5, sd_word_change=1, sd_word_region=2),
    "baseline": replace(_LOW_NOISE, level_with_growth=-0.5),
    "baseline100": replace(_LOW_NOISE, level_with_growth=-0.5, unit_count=100),
    "older_elders": replace(_LOW_NOISE, birth_with_growth=4, change_path="linear", level=0, change=-2.5),
    "stop_early": replace(_LOW_NOISE, stopping_with_growth=1),
    "blank_for_no": replace(_LOW_NOISE, blanks_with_growth=0.8),
    "flat200": SurveyScenario(unit_count=200, respondent_counts=(15, 15), sd_change=0.1),
    "proportional": _PROPORTIONAL,
    "proportional_mild": replace(_PROPORTIONAL, level=-0.55, level_with_growth=-0.25, loss_definition="usage"),
    "discrimination": replace(_LOW_NOISE, sd_log_discrimination=0.6, level_with_growth=-0.5),
    "age_grading": replace(_LOW_NOISE, age_grading=0.8),
    "two_towns": replace(_LOW_NOISE, outlying_town_count=2),
    "floor": SurveyScenario(change=-5, level_with_growth=-0.3),
    "ceiling": SurveyScenario(level=4, change=-3, level_with_growth=-0.3),
    "person_variance": SurveyScenario(sd_person=1),
    "households": SurveyScenario(sd_household=0.6),
    "careless_yes": SurveyScenario(careless_share=0.03),
    "local_lists": replace(_LOW_NOISE, listed_share=0.4, sd_word_region=1.5, sd_word_change=0.7),
    "continuous": replace(_AGES, change_path="logistic", respondent_counts=(10, 10)),
    "generation_steps": replace(_AGES, respondent_counts=(7, 10, 7)),
    "counts": SurveyScenario(layout="counts", sd_person=1),
    "tokens": SurveyScenario(layout="tokens", word_count=12, sd_person=1, sd_person_word=1, loss_definition="usage"),
    "census": SurveyScenario(
        layout="counts", word_count=1, respondent_counts=(3000, 3000), sd_word=0, sd_person=0, loss_definition="usage"
    ),
}
EFFECT_SCENARIOS = {
    "floor_effect": replace(_LOW_NOISE, effect=-0.5, change=-5),
    "rare_binary": SurveyScenario(-0.22, unit_count=100, respondent_counts=(15, 15), sd_change=0.1, exposed_share=0.1),
    "moderate": SurveyScenario(-0.42),
    "strong": SurveyScenario(-0.7),
    "new_town": SurveyScenario(-0.7, outlier_growth=5),
    "precise": SurveyScenario(
        -0.25, unit_count=12, district_count=1, respondent_counts=(20, 25), word_count=300, sd_level=0.1, sd_change=0.1
    ),
    "small_loss": SurveyScenario(
        -0.08, unit_count=50, respondent_counts=(15, 15), change=-0.25, sd_change=0.1, loss_definition="usage"
    ),
}
SCENARIOS = NULL_SCENARIOS | EFFECT_SCENARIOS


class _Sample(NamedTuple):
    """The respondents of one generation. `used` and `asked` have shape (respondent, word)."""

    people: pd.DataFrame
    used: np.ndarray
    asked: np.ndarray


def build_scenario_settings(scenario: SurveyScenario) -> dict[str, Any]:
    """Build the config settings that read a survey of `scenario`. All analysis settings keep their defaults."""
    district = {"district": "district"} if scenario.district_count > 1 else {}
    household = {"household": "household"} if scenario.sd_household else {}
    last_old, first_young = _get_generation_cuts(scenario)
    generations = {"old": {"to": last_old}, "young": {"from": first_young}}
    if len(scenario.respondent_counts) > 2:
        generations["middle"] = {"from": last_old + 1, "to": first_young - 1}
    responses = {"file": "responses.csv", "unit": "unit", "birth_year": "born", "blank": "not_asked", **household}
    counts = {"file": "counts.csv"} | {name: name for name in ("unit", "word", "used", "asked")}
    survey = {
        "responses": {"responses": responses, "generations": generations},
        "counts": {"counts": counts | {"generation": "generation"}},
        "tokens": {"counts": counts | {"id": "speaker", "birth_year": "born"}, "generations": generations},
    }[scenario.layout]
    return {
        "simulated": True,
        "waves": ["simulated"],
        "units": {"file": "units.csv", "longitude": "longitude", "latitude": "latitude", **district},
        **survey,
        "loss": {"definition": scenario.loss_definition},
        "exposure": {"column": "new_town"} if scenario.exposed_share else {"growth": ["before", "after"]},
    }


def simulate_scenario_study(scenario: SurveyScenario, rng: np.random.Generator) -> Study:
    """Simulate a survey of `scenario` from `rng`, and prepare it in the same way as a user's tables."""
    config = Config.model_validate(build_scenario_settings(scenario))
    return prepare_study(config, simulate_scenario_tables(scenario, rng))


def simulate_scenario_tables(scenario: SurveyScenario, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Simulate the raw tables of a survey of `scenario` from `rng`, keyed by file name."""
    return simulate_scenario(scenario, rng)[0]


def simulate_scenario(scenario: SurveyScenario, rng: np.random.Generator) -> tuple[dict[str, pd.DataFrame], Truth]:
    """Like `simulate_scenario_tables`, with the true values. The population does not depend on the sample sizes."""
    units, population = _simulate_population(scenario, rng)
    relative_size = rng.lognormal(-0.06, 0.35, len(units))
    samples = [
        _simulate_sample(scenario, population, generation, rng.poisson(mean_count * relative_size).clip(min=2), rng)
        for generation, mean_count in zip(GENERATION_LABELS, scenario.respondent_counts, strict=False)
    ]
    truth = Truth(population, *(sample.people["born"].to_numpy() for sample in samples[:2]))
    people = pd.concat([sample.people for sample in samples], ignore_index=True)
    people["unit"] = units["unit"].to_numpy()[people["unit"]]
    used, asked = np.vstack([sample.used for sample in samples]), np.vstack([sample.asked for sample in samples])
    return {"units.csv": units} | _tabulate_answers(scenario, people, used, asked), truth


def _get_generation_cuts(scenario: SurveyScenario) -> tuple[int, int]:
    """Return the last birth year of the old, and the first of the young."""
    if scenario.change_path == "logistic":
        return CONTINUOUS_BIRTH_YEARS[0][1], CONTINUOUS_BIRTH_YEARS[1][0]
    return OLD_MAX_BIRTH_YEAR, YOUNG_MIN_BIRTH_YEAR


def _simulate_population(scenario: SurveyScenario, rng: np.random.Generator) -> tuple[pd.DataFrame, Population]:
    units, growth, unit_change, spatial_root = _simulate_units(scenario, rng)
    word_effects = np.sort(rng.normal(0, scenario.sd_word, scenario.word_count))
    unit_level = rng.normal(scenario.level + scenario.level_with_growth * growth, scenario.sd_level)
    regional_effects = scenario.sd_word_region * spatial_root @ rng.standard_normal((len(units), scenario.word_count))
    word_level = word_effects + regional_effects
    word_change = rng.normal(0, scenario.sd_word_change, scenario.word_count)
    discrimination = np.ones(scenario.word_count)
    if sd := scenario.sd_log_discrimination:
        discrimination = rng.lognormal(-(sd**2) / 2, sd, scenario.word_count)  # with mean 1
    is_listed = word_level >= np.quantile(word_level, 1 - scenario.listed_share, axis=1, keepdims=True)
    return units, Population(
        growth,
        unit_level,
        unit_change,
        word_level,
        word_change,
        discrimination,
        is_listed,
        change=scenario.change,
        change_path=scenario.change_path,
        first_young_year=_get_generation_cuts(scenario)[1],
        level_with_growth=scenario.level_with_growth,
        effect=scenario.effect,
        retention=scenario.retention,
        age_grading=scenario.age_grading,
        sd_people=float(np.linalg.norm([scenario.sd_person, scenario.sd_household, scenario.sd_person_word])),
    )


def _simulate_birth_years(
    scenario: SurveyScenario, generation: str, growth: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return a birth year in `generation` for each respondent, given the `growth` of their unit."""
    if scenario.change_path == "logistic":
        return rng.integers(*CONTINUOUS_BIRTH_YEARS[generation == "young"], len(growth), endpoint=True)
    if generation == "old":
        years = rng.normal(OLD_MEAN_BIRTH_YEAR + scenario.birth_with_growth * growth, 5).clip(max=OLD_MAX_BIRTH_YEAR)
    elif generation == "middle":
        years = rng.normal(1972, 4, len(growth)).clip(OLD_MAX_BIRTH_YEAR + 1, YOUNG_MIN_BIRTH_YEAR - 1)
    elif scenario.age_grading:
        years = rng.normal(AGE_GRADING_ORIGIN + 3 * growth, 4).clip(YOUNG_MIN_BIRTH_YEAR, 2010)
    else:
        years = rng.integers(*YOUNG_BIRTH_YEARS, len(growth), endpoint=True)
    return years.round().astype(int)


def _simulate_sample(
    scenario: SurveyScenario, population: Population, generation: str, sizes: np.ndarray, rng: np.random.Generator
) -> _Sample:
    """Simulate `sizes` respondents of `generation` in each unit. Their `unit` is an index."""
    units = np.arange(len(sizes)).repeat(sizes)
    growth, asked = population.exposure[units], population.is_listed[units].astype(int)
    birth_years = _simulate_birth_years(scenario, generation, growth, rng)
    people = pd.DataFrame({"unit": units, "born": birth_years, "generation": generation})
    effects = rng.normal(0, scenario.sd_person, (len(units), 1))
    if scenario.sd_household:
        households = people.groupby(["unit", people.groupby("unit").cumcount() // 3]).ngroup().to_numpy()
        effects += rng.normal(0, scenario.sd_household, (len(units), 1))[households]
        people["household"] = [f"{generation} {index}" for index in households]
    if scenario.sd_person_word:
        effects = rng.normal(effects, scenario.sd_person_word, asked.shape)
    if scenario.layout == "tokens":  # about 6 of each word, and some speakers say much more than others
        asked = rng.poisson(6 * rng.lognormal(-0.3, 0.8, (len(units), 1)), asked.shape)
    used = rng.binomial(asked, population.compute_probabilities(units, birth_years, effects))
    if generation == "young":
        if scenario.careless_share:
            used = np.where(rng.random((len(units), 1)) < scenario.careless_share, asked, used)
        asked[_simulate_blanks(scenario, growth, used, rng)] = 0
    return _Sample(people, used, asked)


def _tabulate_answers(
    scenario: SurveyScenario, people: pd.DataFrame, used: np.ndarray, asked: np.ndarray
) -> dict[str, pd.DataFrame]:
    """Arrange `used` and `asked`, of shape (respondent, word), in the scenario's layout."""
    words = [f"word{index}" for index in range(scenario.word_count)]
    if scenario.layout == "responses":
        answers = pd.DataFrame(np.where(asked, used, np.nan), columns=words)
        return {"responses.csv": people.drop(columns="generation").join(answers)}
    rows = people.rename_axis("speaker").reset_index().merge(pd.DataFrame({"word": words}), how="cross")
    rows = rows.assign(used=used.ravel(), asked=asked.ravel()).query("asked > 0")
    if scenario.layout == "tokens":
        return {"counts.csv": rows.drop(columns="generation").reset_index(drop=True)}
    return {"counts.csv": rows.groupby(["unit", "generation", "word"], as_index=False)[["used", "asked"]].sum()}


def _make_unit_ids(unit_count: int) -> list[str]:
    return [f"U{index:04}" for index in range(unit_count)]


def _simulate_units(
    scenario: SurveyScenario, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, np.ndarray]:
    """Return the units table, standardized log growth, each unit's change, and the spatial covariance's Cholesky."""
    unit_count, width = scenario.unit_count, int(np.ceil(np.sqrt(scenario.unit_count)))
    grid = np.array([(row, column) for row in range(width) for column in range(width)])[:unit_count]
    positions = (grid + rng.uniform(-0.3, 0.3, grid.shape)) / width
    district_index = cdist(positions, DISTRICT_CENTRES[: scenario.district_count] + 0.05 * (unit_count > 30)).argmin(1)
    distances = np.sqrt(3) * cdist(positions, positions) / scenario.length_scale
    spatial_root = np.linalg.cholesky((1 + distances) / np.exp(distances) + 1e-9 * np.eye(unit_count))  # Matérn 3/2

    growth, change = (
        np.sqrt(scenario.smooth_share) * spatial_root @ rng.standard_normal(unit_count)
        + np.sqrt(scenario.district_share) * rng.standard_normal(scenario.district_count)[district_index]
        + np.sqrt(1 - scenario.smooth_share - scenario.district_share) * rng.standard_normal(unit_count)
        for _ in range(2)
    )
    growth = (growth - growth.mean()) / growth.std(ddof=1)
    change *= scenario.sd_change
    if scenario.outlying_town_count:
        towns = rng.choice(unit_count, scenario.outlying_town_count, replace=False)
        growth[towns], change[towns] = rng.normal(3, 0.2, len(towns)), change[towns] - 1.8
    final_population = np.round(1000 * np.exp(0.17 * growth))
    if scenario.outlier_growth:
        final_population[unit_count // 2], growth[unit_count // 2] = 1000 * (1 + scenario.outlier_growth), 0
    units = pd.DataFrame(
        {
            "unit": _make_unit_ids(unit_count),
            "district": [f"D{index}" for index in district_index],
            "longitude": 150 + 0.23 * positions[:, 0],
            "latitude": 30 + 0.2 * positions[:, 1],
            "before": 1000,
            "after": final_population,
        }
    )
    if scenario.exposed_share:
        growth = (growth > np.quantile(growth, 1 - scenario.exposed_share)).astype(float)
        units["new_town"] = growth
    return units, growth, change + scenario.effect * growth, spatial_root


def _simulate_blanks(
    scenario: SurveyScenario, growth: np.ndarray, answers: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the mask (respondent, word) of the `answers` that are left blank, given each respondent's `growth`."""

    def select_respondents(slope: float) -> np.ndarray:
        return rng.random((len(growth), 1)) < expit(slope * growth[:, None] - 1)

    is_blank = np.zeros(answers.shape, bool)
    if scenario.stopping_with_growth is not None:
        stop_index = scenario.word_count * rng.uniform(0.5, 0.9, (len(growth), 1))
        is_blank |= select_respondents(scenario.stopping_with_growth) & (np.arange(scenario.word_count) >= stop_index)
    if scenario.blanks_with_growth is not None:
        is_blank |= select_respondents(scenario.blanks_with_growth) & (answers == 0) & (rng.random(answers.shape) < 0.8)
    return is_blank

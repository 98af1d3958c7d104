"""The coverage of the 95% intervals for forms, levelling and groups, and the share of false claims of levelling.

python -m validation.variation [--surveys 200] [--seed 1] [--scenario NAME]

True values come from the probabilities that generated the answers. Those of forms and levelling are given for the
region that the units were sampled from, and for the sampled units. Those of groups are for the sampled units.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import typer
from scipy.special import expit, softmax

from dialectloss.config import Config
from dialectloss.config.models import AGE, COUNT
from dialectloss.core.seeds import create_rng
from dialectloss.data.prepare import prepare_study
from dialectloss.estimands.form_shares import compute_form_shares
from dialectloss.estimands.group_effects import build_group_curves, build_group_effects
from dialectloss.estimands.levelling import build_levelling_table
from dialectloss.estimands.variant_shares import build_variant_table
from dialectloss.model.build import build_design

FORM_COUNT = 3  # of each concept
REGION_UNIT_COUNT = 4000
BIRTH_YEAR_RANGES = np.array([(1930, 1955), (1980, 2005)])
SD_UNIT, SD_UNIT_CHANGE, SD_PERSON = 0.3, 0.3, 0.7


@dataclass(frozen=True)
class FormScenario:
    """Each person gives one form for each concept, by a multinomial logit with an effect for each unit and form.

    The young keep `persistence` of those effects, or get new ones if `is_redrawn`. Each concept's forms then change
    places, so that their shares change but the difference between units does not. In households of `household_size`,
    everyone gives the same forms.
    """

    unit_count: int = 25
    respondent_counts: tuple[int, int] = (7, 10)  # the means for the old and the young
    concept_count: int = 20
    sd_local: float = 0.7
    persistence: float = 1
    is_redrawn: bool = False
    household_size: int = 1  # of the old


@dataclass(frozen=True)
class GroupScenario:
    """The logit of use is linear in the birth year, with normal effects of units and people. Most elders are men."""

    unit_count: int = 25
    respondent_counts: tuple[int, int] = (7, 10)
    trial_count: int = 30
    male_shift: float = 0.6
    male_change: float = 0  # on the change over 50 years of birth, which is -1.2 for women


SCENARIOS: dict[str, FormScenario | GroupScenario] = {
    "no_levelling": FormScenario(),
    "few_elders": FormScenario(respondent_counts=(3, 25)),
    "other_local_forms": FormScenario(is_redrawn=True),
    "households": FormScenario(household_size=2),
    "alike_places": FormScenario(sd_local=0),
    "five_places": FormScenario(unit_count=5, respondent_counts=(15, 15)),
    "levelling": FormScenario(persistence=0.5),
    "groups": GroupScenario(),
    "groups_change": GroupScenario(male_change=0.6),
    "groups_one_place": GroupScenario(unit_count=1, respondent_counts=(25, 25), male_change=0.6),
}


def _sample_people(scenario: FormScenario | GroupScenario, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return each person's unit, and 1 for the young."""
    sizes = np.maximum(rng.poisson(scenario.respondent_counts, (scenario.unit_count, 2)), 2)
    return np.divmod(np.arange(sizes.size).repeat(sizes.ravel()), 2)


def _compute_coverage(table: pd.DataFrame, true_values: object, prefix: str = "") -> float:
    return float(np.mean((table[f"{prefix}lower"] <= true_values) & (true_values <= table[f"{prefix}upper"])))


def evaluate_form_survey(scenario: FormScenario, rng: np.random.Generator) -> dict[str, float]:
    """Simulate one survey of `scenario`, and return its coverage and whether it claims levelling."""
    shape = (REGION_UNIT_COUNT, scenario.concept_count, FORM_COUNT)
    logits, old_effects, new_effects = rng.normal(0, 1, shape[1:]), *rng.normal(0, scenario.sd_local, (2, *shape))
    young_effects = scenario.persistence * (new_effects if scenario.is_redrawn else old_effects)
    old, young = (softmax(logits + effects, axis=2) for effects in (old_effects, young_effects))
    probabilities = np.stack([old, np.roll(young, 1, axis=2)])

    unit, generation = _sample_people(scenario, rng)
    answers = rng.multinomial(1, probabilities[generation, unit]).reshape(len(unit), -1)
    words = [f"w{index:03}" for index in range(answers.shape[1])]
    households = pd.DataFrame(answers, columns=words).assign(
        unit=[f"U{index:03}" for index in unit], generation=np.take(["old", "young"], generation)
    )
    responses = households.loc[households.index.repeat(np.where(generation, 1, scenario.household_size))]
    columns = {name: name for name in ("unit", "generation", "household")}
    settings = {"responses": {"file": "r.csv", **columns}, "words": {"file": "w.csv", "concept": "concept"}}
    tables = {
        "r.csv": responses.reset_index(names="household"),
        "w.csv": pd.DataFrame({"word": words, "concept": [f"c{index // FORM_COUNT}" for index in range(len(words))]}),
    }
    form_shares = compute_form_shares(prepare_study(Config.model_validate({"waves": ["one"]} | settings), tables))
    assert form_shares
    variants = build_variant_table(form_shares).sort_values("word")
    levelling = build_levelling_table(form_shares)

    shares = {"levelling claimed": float(levelling["upper"].iloc[2] < 0)}
    for scope, true_shares in {"region": probabilities, "sample": probabilities[:, : scenario.unit_count]}.items():
        changes = 100 * (true_shares[1] - true_shares[0]).mean(axis=0).ravel()
        # Half the mean squared distance between two units is the sum of the forms' variances over units.
        excess = true_shares.var(axis=1, ddof=1).sum(axis=2).mean(axis=1)
        shares[f"{scope}: change of a form covered"] = _compute_coverage(variants, changes)
        shares[f"{scope}: excess covered"] = _compute_coverage(levelling[:2], excess)
        shares[f"{scope}: difference in excess covered"] = _compute_coverage(levelling[2:], excess[1] - excess[0])
    return shares


def evaluate_group_survey(scenario: GroupScenario, rng: np.random.Generator) -> dict[str, float]:
    """Simulate one survey of `scenario`, and return the coverage of its tables of groups."""
    unit, generation = _sample_people(scenario, rng)
    born, is_male = rng.integers(*BIRTH_YEAR_RANGES[generation].T), rng.random(len(unit)) < 0.65 - 0.3 * generation
    levels, changes = rng.normal(0, [[SD_UNIT], [SD_UNIT_CHANGE]], (2, scenario.unit_count))
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)

    def compute_logits(units: np.ndarray, years: np.ndarray, male: np.ndarray | int) -> np.ndarray:
        change = changes[units] - 1.2 + scenario.male_change * male
        return 0.2 + levels[units] + scenario.male_shift * male + change * (years - 1942) / 50

    def compute_rates(years: np.ndarray, male: int) -> np.ndarray:
        logits = compute_logits(np.arange(scenario.unit_count)[:, None], years, male)
        return (expit(logits[..., None] + SD_PERSON * nodes) @ weights).mean(axis=0) / weights.sum()

    used = rng.binomial(
        scenario.trial_count, expit(compute_logits(unit, born, is_male) + rng.normal(0, SD_PERSON, len(unit)))
    )
    table = pd.DataFrame({"unit": unit, "birth_year": born, "sex": np.where(is_male, "m", "f"), "used": used})
    table = table.assign(asked=scenario.trial_count).reset_index(names="id")
    counts = {"file": "c.csv", "covariates": ["sex"]} | {name: name for name in table.columns.drop("sex")}
    generations = {"old": {"to": 1960}, "young": {"from": 1970}}
    config = Config.model_validate({"waves": ["one"], "counts": counts, "generations": generations})
    study = prepare_study(config, {"c.csv": table})
    effects = build_group_effects(study, build_design(study, COUNT, config.priors))["group_effects"]
    curves = build_group_curves(study, build_design(study, AGE, config.priors))["group_curves"]

    rates = np.array([[compute_rates(born[generation == young], male).mean() for young in (0, 1)] for male in (0, 1)])
    losses, years = 100 * (1 - rates[:, 1] / rates[:, 0]), curves["birth_year"].to_numpy()
    curve_rates = np.where(curves["level"] == "m", compute_rates(years, 1), compute_rates(years, 0))
    return {
        "difference in use covered": _compute_coverage(effects[1:], 100 * (rates[1] - rates[0]).mean()),
        "loss covered": _compute_coverage(effects, losses, "loss_"),
        "difference in loss covered": _compute_coverage(effects[1:], losses[1] - losses[0], "loss_difference_"),
        "curve covered": _compute_coverage(curves, curve_rates),
    }


def estimate_shares(name: str, survey_count: int, seed: int) -> pd.DataFrame:
    """Estimate each share over `survey_count` surveys of the scenario `name`, with its standard error `sem`."""
    scenario, rngs = SCENARIOS[name], (create_rng(seed, f"{name} {index}") for index in range(survey_count))
    rows = [
        evaluate_form_survey(scenario, rng)
        if isinstance(scenario, FormScenario)
        else evaluate_group_survey(scenario, rng)
        for rng in rngs
    ]
    return pd.DataFrame(rows).agg(["mean", "sem"]).T


def main(surveys: int = 200, seed: int = 1, scenario: list[str] | None = None) -> None:
    """Print the shares for each `scenario` (default: all)."""
    for name in scenario or SCENARIOS:
        print(name)
        for key, mean, error in estimate_shares(name, surveys, seed).itertuples():
            print(f"  {key} {mean:.1%} ± {error:.1%}", flush=True)


if __name__ == "__main__":
    typer.run(main)

"""A seeded simulator of three-generation surveys. Run as a module in the checkout, it rewrites data_raw/example."""

import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from dialectloss.config import load_config
from dialectloss.core.errors import CONFIG_FILE
from dialectloss.core.paths import CONFIG_FORMAT
from dialectloss.core.seeds import create_rng
from dialectloss.data.invented_names import CONCEPT_NAMES, invent_names
from dialectloss.data.prepare import prepare_study
from dialectloss.data.study import Study

EXAMPLE_WAVE = "example"
LINEAGES = ("west", "local", "east")
GENERATION_LABELS = ("grandparent", "parent", "student")
BIRTH_YEAR_RANGES = ((1930, 1953), (1954, 1980), (2000, 2003))


@dataclass(frozen=True)
class Scenario:
    """A survey's design and its true parameters. Effects and sds are on the logit of using a word.

    A respondent's mean rate has the logit
        intercept + district + unit + age * (young + effect * exposure + unit_young),
    where age is 0, 1/2 and 1 for the three generations and exposure is standardised growth. So `effect` is the count
    model's young:exposure, and is negative when growth goes with more loss. The respondent's own rate is a beta draw
    about that mean with `precision`. Words differ by `sd_word`, in a way that leaves a respondent's mean rate as it is.

    `old`, `middle` and `young` are mean sample sizes, with at least 2 in a unit unless `single_elder` gives the fourth
    unit one elder. `size_follows_growth` adds that much of the exposure to the log of the young's sample size, and
    `elders_follow_growth` to the elders'. A parent or student is a newcomer with the chance `newcomer_share`, whose
    logit rises by `newcomers_follow_growth` per sd of exposure; `newcomer_shift` is added to a newcomer's logit.

    The remaining options draw from a random stream of their own, so they change nothing else in a survey. `male_shift`
    is the men's logit minus the women's, and adds the covariate `sex`. `sd_word_change` is the sd of the words' changes
    from old to young. `sd_local_word` is the sd of a word's effect in one unit among the old, of which the young keep
    `local_persistence`. `standard_forms` adds one to each concept, and `invented_names` names the units and words.
    """

    units: int = 25
    districts: int = 5
    concepts: int = 30
    lineages: int = 3
    old: float = 7
    middle: float = 7
    young: float = 10
    single_elder: bool = False
    effect: float = 0
    intercept: float = -0.4
    young_shift: float = -1.1
    sd_district: float = 0.15
    sd_unit: float = 0.2
    sd_unit_young: float = 0.4
    sd_word: float = 1.5
    precision: float = 60
    size_follows_growth: float = 0
    elders_follow_growth: float = 0
    newcomer_share: float = 0.15
    newcomers_follow_growth: float = 0
    newcomer_shift: float = 0
    male_shift: float = 0
    sd_word_change: float = 0
    sd_local_word: float = 0
    local_persistence: float = 1
    standard_forms: bool = False
    invented_names: bool = False


# The dimensions of the original study, with words that all change alike.
PLAIN_SCENARIO = Scenario(effect=-0.3, single_elder=True)
EXAMPLE_SCENARIO = replace(
    PLAIN_SCENARIO,
    male_shift=0.4,
    sd_word_change=1,
    sd_local_word=0.7,
    local_persistence=0.5,
    standard_forms=True,
    invented_names=True,
)
EXAMPLE_SEED = 1


def simulate_study(scenario: Scenario, seed: int) -> Study:
    """Simulate `scenario` with `seed` into files and read them back, through the same code as real data."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        write_survey(scenario, seed, directory)
        return prepare_study(load_config(directory), directory / "data_raw" / EXAMPLE_WAVE)


def write_survey(scenario: Scenario, seed: int, directory: Path) -> None:
    """Write an analysis `directory` with a config and one wave, simulated from `scenario` with `seed`."""
    write_wave(scenario, seed, directory / "data_raw" / EXAMPLE_WAVE)
    (directory / CONFIG_FILE).parent.mkdir(exist_ok=True)
    (directory / CONFIG_FILE).write_text(yaml.safe_dump(build_settings(scenario), sort_keys=False), "utf-8")


def build_settings(scenario: Scenario) -> dict[str, Any]:
    """Return the config that reads the files of `scenario`."""
    columns = {name: name for name in ("unit", "generation", "birth_year")}
    settings: dict[str, Any] = {
        "format": CONFIG_FORMAT,
        "title": "A simulated survey",
        "simulated": True,
        "waves": [EXAMPLE_WAVE],
        "units": {"file": "units.csv", "id": "unit"} | ({"district": "district"} if scenario.districts > 1 else {}),
        "responses": {"file": "responses.csv", "id": "respondent", **columns, "ignore": ["native", "household"]},
        "generations": {"old": {"to": 1953}, "middle": {"from": 1954, "to": 1989}, "young": {"from": 1990}},
        "words": {"file": "words.csv", "id": "word", "concept": "concept", "lineage": "lineage"},
        "boundaries": {"files": ["units.geojson"], "id": "unit"},
        "loss": {"definition": "repertoire"},
        "exposure": {"growth": ["pop_1995", "pop_2015"]},
        "covariates": ["area_km2", "elevation_m", "built_share"],
        "robustness": {"subsets": {"natives": {"native": "yes"}}},
    }
    if scenario.invented_names:
        settings["units"]["name"] = "name"
    if scenario.male_shift:
        settings["responses"]["covariates"] = ["sex"]
    if scenario.standard_forms:
        settings["words"]["standard"] = "standard"
    return settings


def write_wave(scenario: Scenario, seed: int, directory: Path) -> None:
    """Write the raw files of one wave, simulated from `scenario` with `seed`, to `directory`."""
    rng = np.random.default_rng(seed)
    units, outlines = _simulate_units(scenario, rng)
    words = _build_words(scenario)
    responses = _simulate_responses(scenario, units, words["word"].tolist(), rng, create_rng(seed, "options"))
    if scenario.standard_forms:
        words, responses = _add_standard_forms(words, responses, create_rng(seed, "standard forms"))
    if scenario.invented_names:
        units, words, responses = _assign_names(units, words, responses, create_rng(seed, "names"))
    directory.mkdir(parents=True, exist_ok=True)
    for name, table in {"units": units, "words": words, "responses": responses}.items():
        table.to_csv(directory / f"{name}.csv", index=False, lineterminator="\n")
    features = [
        {"type": "Feature", "properties": {"unit": unit}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
        for unit, ring in zip(units["unit"], outlines.round(5).tolist(), strict=True)
    ]
    lines = ",\n".join(json.dumps(feature) for feature in features)
    collection = f'{{"type": "FeatureCollection", "name": "simulated", "features": [\n{lines}\n]}}\n'
    (directory / "units.geojson").write_bytes(collection.encode())
    provenance = f"Simulated data: no real person or place. Made by dialectloss, seed {seed}:\n{scenario}\n"
    (directory / "SIMULATED.txt").write_bytes(provenance.encode())


def _make_ids(prefix: str, count: int) -> np.ndarray:
    return np.array([f"{prefix}{index:0{len(str(count))}}" for index in range(1, count + 1)])


def _inverse_logit(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-values))


def _simulate_units(scenario: Scenario, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the table of units and their outlines: irregular hexagons of about 4 km², placed in open sea."""
    count, side = scenario.units, int(np.ceil(np.sqrt(scenario.units)))
    row, column = np.divmod(np.arange(count), side)
    y, x = np.mgrid[: side + 1, : 2 * side + 2]
    corners = np.stack([x, 1.8 * y + 0.3 * (-1) ** (x + y)], axis=-1) + rng.uniform(-0.3, 0.3, (*x.shape, 2))
    row_offsets, column_offsets = np.array([0, 0, 0, 1, 1, 1, 0]), np.array([0, 1, 2, 2, 1, 0, 0])
    rings = corners[row[:, None] + row_offsets, (2 * column + row % 2)[:, None] + column_offsets]
    area = (rings[:, :-1, 0] * rings[:, 1:, 1] - rings[:, 1:, 0] * rings[:, :-1, 1]).sum(axis=1) / 2
    start = np.exp(rng.normal(6.3, 0.6, count)).round()
    log_growth = rng.normal(0, 0.17, count)
    table = {
        "unit": _make_ids("U", count),
        "district": _make_ids("D", max(scenario.districts, 1))[np.arange(count) * scenario.districts // count],
        "pop_1995": start.astype(int),
        "pop_2015": (start * np.exp(log_growth)).round().astype(int),
        "area_km2": area.round(2),
        "elevation_m": np.exp(rng.normal(5.1, 0.35, count)).round().astype(int),
        "built_share": _inverse_logit(rng.normal(-1.6 + 1.5 * log_growth, 0.5)).round(3),
    }
    return pd.DataFrame(table), np.array([150, 30]) + rings / np.array([96.5, 110.9])


def _build_words(scenario: Scenario) -> pd.DataFrame:
    lineages = (
        LINEAGES[: scenario.lineages] if scenario.lineages <= len(LINEAGES) else _make_ids("l", scenario.lineages)
    )
    pairs = [(concept, lineage) for concept in _make_ids("c", scenario.concepts) for lineage in lineages]
    return pd.DataFrame(
        [(f"{c}_{lineage}", c, lineage) for c, lineage in pairs], columns=["word", "concept", "lineage"]
    )


def _simulate_responses(
    scenario: Scenario, units: pd.DataFrame, words: list[str], rng: np.random.Generator, option_rng: np.random.Generator
) -> pd.DataFrame:
    growth = (units["pop_2015"] / units["pop_1995"]).to_numpy()
    exposure = (growth - growth.mean()) / growth.std(ddof=1)
    log_size_shifts = np.outer(exposure, [scenario.elders_follow_growth, 0, scenario.size_follows_growth])
    effort = rng.normal(-0.06, 0.35, (len(units), 1))
    sizes = np.maximum(
        rng.poisson(np.array([scenario.old, scenario.middle, scenario.young]) * np.exp(effort + log_size_shifts)), 2
    )
    if scenario.single_elder:
        sizes[3, 0] = 1
    unit, generation = np.divmod(np.arange(sizes.size).repeat(sizes.ravel()), 3)

    odds = scenario.newcomer_share * np.exp(scenario.newcomers_follow_growth * exposure)
    newcomer = (generation > 0) & (rng.random(len(unit)) < (odds / (1 - scenario.newcomer_share + odds))[unit])
    district = pd.factorize(units["district"])[0]
    level = rng.normal(0, scenario.sd_district, district.max() + 1)[district] + rng.normal(
        0, scenario.sd_unit, len(units)
    )
    change = scenario.young_shift + scenario.effect * exposure + rng.normal(0, scenario.sd_unit_young, len(units))
    mean = _inverse_logit(
        scenario.intercept + level[unit] + generation / 2 * change[unit] + scenario.newcomer_shift * newcomer
    )
    rate = rng.beta(mean * scenario.precision, (1 - mean) * scenario.precision)
    is_male = option_rng.random(len(unit)) < 0.5
    odds_ratio = np.exp(scenario.male_shift * (is_male - 0.5))
    rate = rate * odds_ratio / (1 + rate * (odds_ratio - 1))

    age = np.array([0, 0.5, 1])[:, None]
    word_effects: np.ndarray = rng.normal(0, scenario.sd_word, len(words))
    word_effects = word_effects + (age - 0.5) * option_rng.normal(0, scenario.sd_word_change, len(words))
    cell = generation
    if scenario.sd_local_word:
        local_effects = option_rng.normal(0, scenario.sd_local_word, (len(units), 1, len(words)))
        word_effects = (word_effects + scenario.local_persistence**age * local_effects).reshape(-1, len(words))
        cell = 3 * unit + generation
    answers = rng.logistic(size=(len(unit), len(words))) < _compute_word_logits(rate, word_effects, cell)

    household = (rng.random(len(unit)) * sizes[unit, 2]).astype(int) + 1
    people = {
        "respondent": _make_ids("R", len(unit)),
        "unit": units["unit"].to_numpy()[unit],
        "generation": np.array(GENERATION_LABELS)[generation],
        "birth_year": rng.integers(
            np.array(BIRTH_YEAR_RANGES)[generation, 0], np.array(BIRTH_YEAR_RANGES)[generation, 1], endpoint=True
        ),
        "native": np.where(newcomer, "no", "yes"),
        "household": [f"H{index + 1}-{number}" for index, number in zip(unit, household, strict=True)],
    }
    if scenario.male_shift:
        people["sex"] = np.where(is_male, "male", "female")
    return pd.concat([pd.DataFrame(people), pd.DataFrame(answers.astype(np.int8), columns=words)], axis=1)


def _compute_word_logits(rates: np.ndarray, word_effects: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """Shift each respondent's row `cell` of `word_effects` so that its mean probability is their one of `rates`."""
    grid, shifts = np.linspace(-15, 15, 601), np.empty(len(rates))
    for index, effects in enumerate(word_effects):
        mean_rates = _inverse_logit(grid[:, None] + effects).mean(axis=1)
        shifts[cell == index] = np.interp(rates[cell == index], mean_rates, grid)
    return shifts[:, None] + word_effects[cell]


def _add_standard_forms(
    words: pd.DataFrame, responses: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give each concept a standard form, which is likelier among the young and those who use no other form of it."""
    uses_dialect = responses[words["word"]].T.groupby(words["concept"].to_numpy()).any().T
    concepts, age = uses_dialect.columns, pd.Index(GENERATION_LABELS).get_indexer(responses["generation"])[:, None] / 2
    logits = rng.normal(0.5, 0.7, len(concepts)) + age * rng.normal(0.8, 0.5, len(concepts)) - 2.5 * uses_dialect
    answers = (rng.logistic(size=logits.shape) < logits).astype(np.int8).add_suffix("_standard")
    standard = pd.DataFrame({"word": answers.columns, "concept": concepts, "standard": "yes"})
    words = pd.concat([words.assign(standard="no"), standard]).sort_values("concept", kind="stable")
    return words, responses.join(answers)


def _assign_names(
    units: pd.DataFrame, words: pd.DataFrame, responses: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Name the units, which keep their ids, and rename the words and the first concepts."""
    names = invent_names(len(units) + len(words), rng)
    unit_names, forms = names[: len(units)], dict(zip(words["word"], names[len(units) :], strict=True))
    units = units[["unit"]].assign(name=[name.capitalize() for name in unit_names]).join(units.drop(columns="unit"))
    concepts = dict(zip(words["concept"].unique(), CONCEPT_NAMES, strict=False))
    return units, words.replace({"word": forms, "concept": concepts}), responses.rename(columns=forms)


if __name__ == "__main__":
    write_wave(EXAMPLE_SCENARIO, EXAMPLE_SEED, Path("data_raw") / EXAMPLE_WAVE)

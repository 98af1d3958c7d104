"""Simulated surveys of several waves, with known changes in use.

    logit P(use) = word + unit + person + cohort * birth + period + youth * (grading + unit gap + link * exposure)

`birth` rises by 1, and `youth` falls by 1, over GENERATION_GAP years. Effects of words, units and people persist.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

FIRST_YEAR, YEARS_BETWEEN_WAVES = 2015, 10
OLD_AGE, GENERATION_GAP = 75, 62
AGE_GROUPS = {(68, 82): 7, (37, 49): 5, (12, 15): 10}  # the mean number of respondents in each unit
MIN_GROUP_SIZE = 3


@dataclass(frozen=True)
class WaveWorld:
    """The truth of a survey. Effects are in logits, and a negative one is less use.

    Attributes
    ----------
    period, link_change, word_decline
        Added with each later wave: for everyone, to the `link`, and for the last `declining_word_count` shared words.
    returning_share
        The share of a wave's new respondents who are interviewed again in the next, under the same id.
    swapped_word_count
        The number of the first wave's words that later waves replace by words with a much wider gap between ages.
    merges_units
        Whether in later waves the first unit has absorbed the second, and the last is absent.
    """

    unit_count: int = 25
    word_count: int = 90
    wave_count: int = 2
    cohort: float = 0
    grading: float = 0
    period: float = 0
    link: float = 0
    link_change: float = 0
    unit_gap_sd: float = 0.4
    unit_period_sd: float = 0.1
    returning_share: float = 0.45
    swapped_word_count: int = 0
    declining_word_count: int = 0
    word_decline: float = -1.5
    merges_units: bool = False


WAVE_WORLDS = {
    "stable": WaveWorld(unit_gap_sd=0.1),
    "age_grading": WaveWorld(grading=-1.5),
    "generational_change": WaveWorld(cohort=-1.5),
    "communal_change": WaveWorld(cohort=-1.5, period=-1),
    "swapped_words": WaveWorld(grading=-1.5, swapped_word_count=30),
    "link_appears": WaveWorld(grading=-1.5, link_change=-0.3),
    "everything": WaveWorld(
        cohort=-1,
        grading=-0.5,
        period=-0.3,
        link=-0.3,
        swapped_word_count=12,
        declining_word_count=8,
        merges_units=True,
    ),
}


class WaveSurvey(NamedTuple):
    """A config, each wave's tables by file name, and what is true from the first wave to the second."""

    settings: dict[str, Any]
    files: dict[str, dict[str, pd.DataFrame]]
    true_changes: dict[str, float]
    declining_words: set[str]

    def write(self, directory: Path, **settings: Any) -> None:
        """Write an analysis directory, with `settings` added to its config."""
        for wave, tables in self.files.items():
            (raw_directory := directory / "data_raw" / wave).mkdir(parents=True, exist_ok=True)
            for name, table in tables.items():
                table.to_csv(raw_directory / name, index=False)
        (directory / "config").mkdir(exist_ok=True)
        text = yaml.safe_dump(self.settings | settings, sort_keys=False)
        (directory / "config" / "config.yaml").write_text(text, encoding="utf-8")


def simulate_waves(world: WaveWorld, rng: np.random.Generator) -> WaveSurvey:
    """Simulate one survey of `world`. The true changes are means over the first wave's people, with equal units."""
    exposure = rng.standard_normal(world.unit_count)
    units = pd.DataFrame(
        {
            "exposure": (exposure - exposure.mean()) / exposure.std(ddof=1),
            "level": rng.normal(-0.55, 0.3, world.unit_count),
            "gap": rng.normal(0, world.unit_gap_sd, world.unit_count),
            "drift": rng.normal(0, world.unit_period_sd, world.unit_count),
        },
        [f"U{index:02}" for index in range(world.unit_count)],
    )
    index = np.arange(world.word_count + world.swapped_word_count)
    is_added, is_removed = index >= world.word_count, index < world.swapped_word_count
    is_declining = ~is_added & (index >= world.word_count - world.declining_word_count)
    words, word_levels = pd.Index([f"w{number:03}" for number in index]), rng.normal(0, 1.5, len(index))

    def draw_people(wave: int) -> pd.DataFrame:
        groups = []
        for (youngest, oldest), mean_size in AGE_GROUPS.items():
            unit = units.index.repeat(rng.poisson(mean_size, len(units)).clip(MIN_GROUP_SIZE))
            groups.append(
                pd.DataFrame({"unit": unit, "born": _get_year(wave) - rng.integers(youngest, oldest + 1, len(unit))})
            )
        people = pd.concat(groups, ignore_index=True)
        return people.assign(id=[f"P{wave}-{row}" for row in people.index], effect=rng.normal(0, 0.37, len(people)))

    def compute_rates(people: pd.DataFrame, wave: int) -> np.ndarray:
        unit, born = units.loc[people["unit"]].set_axis(people.index), people["born"]
        youth = (OLD_AGE - _get_year(wave) + born) / GENERATION_GAP
        gap = world.grading + unit["gap"] + (world.link + wave * world.link_change) * unit["exposure"]
        birth = (born - FIRST_YEAR + OLD_AGE) / GENERATION_GAP
        person = unit["level"] + people["effect"] + world.cohort * birth + wave * (world.period + unit["drift"])
        word = word_levels + wave * world.word_decline * is_declining
        return expit(np.add.outer((person + youth * gap).to_numpy(), word) - 3 * np.outer(youth, is_added))

    recruits, files = [draw_people(wave) for wave in range(world.wave_count)], {}
    for wave, people in enumerate(recruits):
        if wave:
            previous = recruits[wave - 1]
            people = pd.concat([previous[rng.random(len(previous)) < world.returning_share], people], ignore_index=True)
        answers = pd.DataFrame(rng.binomial(1, compute_rates(people, wave)), columns=words)
        responses = people[["id", "unit", "born"]].join(answers.loc[:, ~is_removed if wave else ~is_added])
        census = pd.DataFrame({"unit": units.index, "start": 1000, "end": (1000 + 170 * units["exposure"]).round()})
        if wave and world.merges_units:
            absorbed = {"unit": {units.index[1]: units.index[0]}}
            responses, census = (
                rows[rows["unit"] != units.index[-1]].replace(absorbed) for rows in (responses, census)
            )
            census = census.groupby("unit", as_index=False).sum()
        files[str(_get_year(wave))] = {"units.csv": census, "responses.csv": responses}

    def compute_mean_rate(people: pd.DataFrame, wave: int) -> float:
        rates = compute_rates(people, wave)[:, ~is_added & ~is_removed].mean(axis=1)
        return float(100 * people.assign(rate=rates).groupby("unit")["rate"].mean().mean())

    first = recruits[0]
    compared = {"same_age": first.assign(born=first["born"] + YEARS_BETWEEN_WAVES), "same_cohort": first}
    changes = {name: compute_mean_rate(people, 1) - compute_mean_rate(first, 0) for name, people in compared.items()}
    return WaveSurvey(_build_settings(world), files, changes, set(words[is_declining]))


def _get_year(wave: int) -> int:
    return FIRST_YEAR + wave * YEARS_BETWEEN_WAVES


def _build_settings(world: WaveWorld) -> dict[str, Any]:
    def define_generations(year: int) -> dict[str, dict[str, int]]:
        return {"old": {"to": year - 62}, "middle": {"from": year - 61, "to": year - 20}, "young": {"from": year - 19}}

    years = map(_get_year, range(world.wave_count))
    return {
        "simulated": True,
        "waves": [{"name": str(year), "generations": define_generations(year)} for year in years],
        "units": {"file": "units.csv"},
        "responses": {"file": "responses.csv", "id": "id", "unit": "unit", "birth_year": "born"},
        "exposure": {"growth": ["start", "end"]},
    }

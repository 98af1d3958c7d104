"""facts.json: what the report needs besides the tables. Bundles include it, so it holds no value of a small unit."""

import hashlib
import math
import platform
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal

import pandas as pd
import shapely
from pydantic import BaseModel, ConfigDict

from dialectloss.config import Config
from dialectloss.config.questionnaire import GENERATIONS
from dialectloss.config.responses import PROGRAMS
from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.data.study import Study
from dialectloss.inference.stan.compiler import get_cmdstan_version, read_program_sources
from dialectloss.io.survey.generations import GENERATION_NAMES
from dialectloss.results.disclosure import MIN_CELL_SIZE

METADATA_FILE = "facts.json"
REPORTED_LIBRARIES = ("cmdstanpy", "arviz-stats", "snakemake", "numpy", "scipy", "pandas", "geopandas")
# Naming a unit in one of these notices discloses its loss or its old generation's answers.
DISCLOSIVE_NOTICES = ("no_loss", "all_lost", "near_end", "excluded")

type MapKind = Literal["polygons", "points"]

# The key in facts.json of each field below. Released results and bundles hold these keys, so they must not change.
STORED_KEYS = {
    "format_version": "format_version",
    "small_units": "small",
    "middle_counts": "middle",
    "loss_definition": "definition",
    "word_count": "words",
    "generation_ranges": "cuts",
    "exposure_scale": "exposure_scale",
    "map_kind": "map",
    "notices": "notices",
    "input_checksums": "inputs",
    "created_at": "written",
    "software_versions": "software",
    "program_checksums": "programs",
    # NoticeRecord
    "kind": "kind",
    "units": "units",
    "values": "values",
}
_STORED_KEYS_CONFIG = ConfigDict(
    alias_generator=STORED_KEYS.__getitem__, validate_by_name=True, serialize_by_alias=True
)


class NoticeRecord(BaseModel):
    """A Notice without its English message."""

    model_config = _STORED_KEYS_CONFIG

    kind: str
    units: list[str]
    values: dict[str, Any]


class ReportMetadata(BaseModel):
    """Properties of the survey and of the software that no result table holds."""

    model_config = _STORED_KEYS_CONFIG

    format_version: int = FORMAT_VERSION
    small_units: list[str]  # ids of the units whose values are suppressed
    middle_counts: dict[str, int]  # respondents in the middle generation, by unit id
    loss_definition: Literal["repertoire", "usage", "given"]
    word_count: int | None  # words that count toward loss
    generation_ranges: dict[str, tuple[float | None, float | None]]  # birth years; None is unbounded
    exposure_scale: tuple[float, float] | None  # mean and sd
    map_kind: MapKind | None
    notices: list[NoticeRecord]
    input_checksums: dict[str, str]  # by raw file name
    created_at: str
    software_versions: dict[str, str]
    program_checksums: dict[str, str]  # by Stan program name

    @property
    def has_ages(self) -> bool:
        return self.loss_definition != "given"

    def substitute_units(self, pseudonyms: Mapping[str, str]) -> ReportMetadata:
        """Return a copy in which each unit of `pseudonyms` has its pseudonym, and comes after the others."""

        def substitute(units: Collection[str]) -> list[str]:
            return [
                *(unit for unit in units if unit not in pseudonyms),
                *(new for old, new in pseudonyms.items() if old in units),
            ]

        counts = {pseudonyms.get(unit, unit): count for unit, count in self.middle_counts.items()}
        changes = {
            "small_units": substitute(self.small_units),
            "middle_counts": {unit: counts[unit] for unit in substitute(self.middle_counts)},
            "notices": [notice.model_copy(update={"units": substitute(notice.units)}) for notice in self.notices],
        }
        return self.model_copy(update=changes)


def collect_metadata(study: Study, config: Config, input_checksums: dict[str, str]) -> ReportMetadata:
    """Collect the metadata of `study` and of the installed software. `input_checksums` is keyed by raw file name."""
    small_units = find_small_units(study, config)
    programs = {name: "".join(read_program_sources(name).values()) for name in PROGRAMS}
    return ReportMetadata(
        small_units=small_units,
        middle_counts={unit: count for unit, count in _count_respondents(study, ["middle"]).items() if count},
        loss_definition=study.loss_definition,
        word_count=None if study.words is None else int((~study.words["standard"]).sum()),
        generation_ranges={
            name: (_to_optional_bound(first), _to_optional_bound(last))
            for name, (first, last) in (study.generation_ranges or {}).items()
        },
        exposure_scale=study.standardization.get("exposure") if study.exposure_kind else None,
        map_kind=_detect_map_kind(study),
        notices=_record_notices(study, set(small_units)),
        input_checksums=input_checksums,
        created_at=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        software_versions={
            "dialectloss": version("dialectloss"),
            "CmdStan": get_cmdstan_version(),
            "Python": f"{platform.python_version()} ({platform.system()} {platform.machine()})",
            **{name: version(name) for name in REPORTED_LIBRARIES},
        },
        program_checksums={name: hashlib.sha256(source.encode()).hexdigest() for name, source in programs.items()},
    )


def find_small_units(study: Study, config: Config) -> list[str]:
    """Return the ids of the units with some respondents in a generation, or in total, but fewer than MIN_CELL_SIZE.

    Only people who answered most of the words count toward that size. There are none if `config.privacy` is "public".
    """
    if config.privacy == "public":
        return []
    counts = study.units[["n_old", "n_young"]].assign(
        middle=_count_respondents(study, ["middle"]), total=_count_respondents(study, GENERATION_NAMES)
    )
    is_small = ((counts > 0) & (counts < MIN_CELL_SIZE)).any(axis=1)
    return list(counts.index[is_small | _has_few_complete_respondents(study)])


def _has_few_complete_respondents(study: Study) -> pd.Series:
    """Flag each unit in which a generation has answers, but under MIN_CELL_SIZE people who answered most of the words.

    Word lists can differ between units, so "most" is over half as many as the unit's most complete respondent.
    """
    is_flagged = pd.Series(False, study.units.index)
    if study.respondents is not None and study.answers is not None:
        people, is_answered = study.respondents, study.answers >= 0
    elif study.has_tokens and study.cohorts is not None and study.cohort_counts:
        people, is_answered = study.cohorts, study.cohort_counts.asked > 0
    elif study.counts:
        asked = study.counts.asked  # (unit, generation, word)
        is_sparse = 2 * (asked >= MIN_CELL_SIZE).sum(axis=2) <= (asked > 0).sum(axis=2)
        return is_flagged | (is_sparse & asked.any(axis=2)).any(axis=1)
    else:
        return is_flagged
    word_counts = pd.Series(is_answered.sum(axis=1), people.index)
    is_complete = 2 * word_counts > word_counts.groupby(people["unit"]).transform("max")
    is_compared = people["generation"].isin(GENERATIONS)
    by_generation = is_complete[is_compared].groupby([people["unit"], people["generation"]], observed=True).sum()
    for counts in (by_generation, is_complete.groupby(people["unit"], observed=True).sum()):
        is_flagged |= is_flagged.index.isin(counts[counts < MIN_CELL_SIZE].index.get_level_values("unit"))
    return is_flagged


def _count_respondents(study: Study, generations: Sequence[str]) -> pd.Series:
    """Count the people of `generations` in each unit, from individual rows or else from aggregated counts."""
    if (people := study.cohorts if study.has_tokens else study.respondents) is not None:
        counts = people["unit"][people["generation"].isin(generations)].value_counts()
        return counts.reindex(study.units.index, fill_value=0)
    if study.counts is None:
        return pd.Series(0, study.units.index)
    indices = [index for index, name in enumerate(GENERATIONS) if name in generations]
    return pd.Series(study.counts.asked[:, indices].max(axis=2).sum(axis=1), study.units.index)


def _to_optional_bound(year: float) -> float | None:
    return year if math.isfinite(year) else None


def _detect_map_kind(study: Study) -> MapKind | None:
    if study.geometry is None:
        return None
    shapes = shapely.from_wkb(study.geometry.dropna().to_numpy())
    return "polygons" if (shapely.get_dimensions(shapes) == 2).all() else "points"


def _record_notices(study: Study, small_units: set[str]) -> list[NoticeRecord]:
    """Remove `small_units` from disclosive notices, and drop a notice that was only about them."""
    records = []
    for notice in study.notices:
        units = [unit for unit in notice.units if unit not in small_units or notice.kind not in DISCLOSIVE_NOTICES]
        if units or not notice.units:
            records.append(NoticeRecord(kind=notice.kind, units=units, values=notice.values))
    return records

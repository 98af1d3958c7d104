"""The config keys that describe the survey's files."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, model_validator

from dialectloss.config.geography import BoundariesConfig, CensusConfig, NeighboursConfig
from dialectloss.config.questionnaire import CountsConfig, GenerationsConfig, ResponsesConfig, WordsConfig
from dialectloss.config.section import ConfigSection
from dialectloss.config.values import CompositeKey, LabelList, TableFile


class UnitsConfig(TableFile):
    """A table with one row per unit."""

    id: CompositeKey = "unit"
    name: str | None = None
    district: str | None = None
    longitude: str | None = None
    latitude: str | None = None
    n_old: str | None = None
    n_young: str | None = None

    @model_validator(mode="after")
    def _check_column_pairs(self) -> Self:
        for first, second in (("longitude", "latitude"), ("n_old", "n_young")):
            if (getattr(self, first) is None) != (getattr(self, second) is None):
                raise ValueError(f"Give both `{first}` and `{second}`, or neither.")
        return self


class LossConfig(ConfigSection):
    """The definition of loss, or the column that gives it."""

    definition: Literal["repertoire", "usage"] | None = None
    column: str | None = None
    percent: bool = False

    @model_validator(mode="after")
    def _check_alternatives(self) -> Self:
        if self.definition and self.column:
            raise ValueError("Give a `definition` or a `column`, not both.")
        if self.percent and not self.column:
            raise ValueError("`percent` describes a `column`. Name one, or remove `percent`.")
        return self


class ExposureConfig(ConfigSection):
    """The column, or the pair of population columns, that gives the exposure."""

    growth: tuple[str, str] | None = None
    log_growth: tuple[str, str] | None = None
    column: str | None = None

    @property
    def kind(self) -> Literal["growth", "log_growth", "column"]:
        return "growth" if self.growth else "log_growth" if self.log_growth else "column"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.growth or self.log_growth or (str(self.column),)

    @model_validator(mode="after")
    def _check_alternatives(self) -> Self:
        if sum(value is not None for value in (self.growth, self.log_growth, self.column)) != 1:
            raise ValueError("Give exactly one of `growth: [START, END]`, `log_growth: [START, END]` and `column`.")
        return self


class SurveyConfig(ConfigSection):
    """The keys that describe the data. A wave may override any of them."""

    units: UnitsConfig | None = None
    responses: ResponsesConfig | None = None
    counts: CountsConfig | None = None
    generations: GenerationsConfig = GenerationsConfig()
    words: WordsConfig | None = None
    boundaries: BoundariesConfig | None = None
    neighbours: NeighboursConfig | None = None
    census: dict[str, CensusConfig] = Field(default={})
    loss: LossConfig = LossConfig()
    exposure: ExposureConfig | None = None
    covariates: LabelList = Field(default=[])
    factors: LabelList = Field(default=[])
    adjust_for_sample_size: bool = True

    @property
    def uses_thirds(self) -> bool:
        """Whether the generations are the thirds of the birth years, because nothing else defines them."""
        observations = self.responses or self.counts
        has_only_birth_years = observations and observations.birth_year and not observations.generation
        return bool(has_only_birth_years and not self.generations.ranges)

    @property
    def lacks_ages(self) -> bool:
        """Whether the wave has no generations to compare, and so no models of its own."""
        return bool(self.counts and self.counts.lacks_ages)

    @property
    def by_concept(self) -> bool:
        """Whether respondents gave forms for concepts, and not a yes or no for each word."""
        spec = self.responses
        if spec is None or spec.used:
            return False
        return bool(
            spec.forms or spec.concept or (spec.word and self.words and self.words.concept and self.words.standard)
        )

    @property
    def respondent_covariates(self) -> list[str]:
        """`responses.covariates` or `counts.covariates`."""
        observations = self.responses or self.counts
        return observations.covariates if observations else []

    def iter_table_files(self) -> Iterator[TableFile]:
        """Yield every section that names a table's file."""
        forms = self.responses.forms if self.responses else None
        tables: list[object] = [
            self.units,
            self.responses,
            self.counts,
            self.words,
            self.neighbours,
            forms and forms.variants,
            self.responses and self.responses.speakers,
        ]
        tables += [source.areas for source in (self.boundaries, *self.census.values()) if source]
        return (table for table in tables if isinstance(table, TableFile))

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if sum(source is not None for source in (self.responses, self.counts, self.loss.column)) != 1:
            raise ValueError("Give exactly one source of loss: `responses`, `counts` or `loss: {column: NAME}`.")
        observations, ranges = self.responses or self.counts, self.generations.ranges
        if self.units is None and (self.exposure or self.covariates or self.census or self.loss.column):
            raise ValueError("`exposure`, `covariates`, `census` and `loss.column` need a table of `units`.")
        if observations and not observations.unit and (self.units or self.boundaries or self.neighbours):
            raise ValueError(
                "Name the column of places as `unit`, or remove `units` and any map for a survey of one place."
            )
        if self.uses_thirds and self.generations != GenerationsConfig():
            raise ValueError("With `birth_year` alone, give `generations` as ranges, such as `old: {to: 1950}`.")
        if observations and observations.birth_year and ranges and ranges["old"] > ranges["young"]:
            raise ValueError("With `birth_year`, `generations` are years of birth, so `old` must be the earlier range.")
        if self.responses and self.by_concept:
            if not (self.words and self.words.concept):
                raise ValueError("Forms need a `words` table with `concept`, and `standard` if any is a standard form.")
            if not (self.words.standard or self.responses.allows_no_form):
                raise ValueError(
                    "Name `words.standard`: unless some form is marked as standard, every answer counts as dialect and "
                    "no loss could show. For a checklist of dialect forms alone, set `responses.blank: no`."
                )
        if (
            self.counts
            and self.loss.definition == "repertoire"
            and not (self.counts.word or self.counts.has_word_columns)
        ):
            raise ValueError("Repertoire loss needs counts for each word. Name `counts.word`, or use `usage`.")
        return self

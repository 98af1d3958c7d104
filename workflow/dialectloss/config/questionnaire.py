"""Config sections for responses, counts, generations and words."""

from itertools import combinations
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from dialectloss.config.section import ConfigSection
from dialectloss.config.values import CompositeKey, LabelList, Range, Selection, TableFile

GENERATIONS = ("old", "middle", "young")


def _normalize_blank(value: Any) -> Any:
    aliases = {"no": "not_used", "false": "not_used", "0": "not_used", "missing": "not_asked"}
    text = str(value).lower().replace(" ", "_")
    return aliases.get(text, text)


class AnswerCoding(ConfigSection):
    """The labels that count as used, not used and missing."""

    used: LabelList
    not_used: LabelList = Field(default=[])
    missing: LabelList = Field(default=[])


class VariantsConfig(TableFile):
    """A table that maps spelling variants to listed forms."""

    variant: str = "variant"
    word: str = "word"
    concept: str | None = None


class FormsConfig(ConfigSection):
    """One column per concept, whose cell holds the forms given."""

    separators: Annotated[str, Field(min_length=1)] = "、,;/\n"
    none: LabelList = Field(default=[])
    unlisted: Literal["refuse", "dialect"] = "refuse"
    variants: VariantsConfig | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_flag(cls, value: Any) -> Any:
        return {} if value is True else value


class SpeakersConfig(TableFile):
    """A table with one row per respondent, separate from the table of answers."""

    id: CompositeKey | None = None


class ColumnRange(ConfigSection):
    """An inclusive range of columns. An omitted end defaults to the table's first or last column."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    start: str | None = Field(default=None, alias="from")
    to: str | None = None


class PersonColumns(TableFile):
    """The columns that identify and describe a row's respondent or group. With no `unit`, there is one unit."""

    unit: CompositeKey | None = None
    id: CompositeKey | None = None
    generation: str | None = None
    birth_year: str | None = None
    age: str | None = None
    interview_year: str | None = None
    covariates: LabelList = Field(default=[])


class ResponsesConfig(PersonColumns):
    """A table of individual answers."""

    speakers: SpeakersConfig | None = None
    word: str | None = None
    used: str | None = None
    concept: str | None = None
    words: ColumnRange | None = None
    forms: FormsConfig | None = None
    answers: AnswerCoding | None = None
    blank: Annotated[Literal["not_used", "not_asked"], BeforeValidator(_normalize_blank)] | None = None
    ignore: LabelList = Field(default=[])
    household: str | None = None

    @property
    def allows_no_form(self) -> bool:
        """Whether a respondent could say that they use none of a concept's forms."""
        return self.blank == "not_used" or bool(self.forms and self.forms.none)

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        if not (self.generation or self.birth_year):
            raise ValueError("Name the column that holds the `generation`, or the `birth_year`.")
        if (self.word or self.used or self.concept) and not (self.word and self.id):
            raise ValueError("A table with a row for each answer or form needs `id` and `word`.")
        if self.speakers and not self.id:
            raise ValueError("Name the `id` by which the answers are matched with the `speakers`.")
        if (self.forms or self.concept) and (self.used or self.answers):
            raise ValueError("With `forms` or `concept` a cell holds the forms given, so remove `used` and `answers`.")
        if self.word and self.answers and not self.used:
            raise ValueError("`answers` describes the column `used`. Name it, or remove `answers`.")
        if self.words and (self.word or self.forms):
            raise ValueError("`words` is for a table with a column for each word, so remove it, or `word` and `forms`.")
        return self


class CountColumns(ConfigSection):
    """The columns of successes, failures and trials."""

    used: str | None = None
    not_used: str | None = None
    asked: str | None = None

    @property
    def column_names(self) -> list[str]:
        return [name for name in (self.used, self.not_used, self.asked) if name]


class CountsConfig(PersonColumns, CountColumns):
    """A table of counts: of each speaker's tokens if `id` is set, and of people otherwise."""

    word: str | None = None
    words: ColumnRange | None = None
    columns: dict[Literal["old", "middle", "young"], CountColumns] = Field(default={})
    ignore: LabelList = Field(default=[])
    answers: AnswerCoding | None = None

    @property
    def lacks_ages(self) -> bool:
        """Whether the counts are of everyone, as in a census with no ages. Only another wave can then show a change."""
        return not (self.generation or self.birth_year or self.age or self.columns or self.interview_year)

    @property
    def has_token_rows(self) -> bool:
        """Whether each row is one token of a speaker, with yes or no in `used`."""
        return bool(self.id) and self.column_names == [self.used]

    @property
    def has_word_columns(self) -> bool:
        """Whether each word has a column of its own, beside `asked`."""
        return not self.word and self.column_names == [self.asked]

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        has_generations = bool(self.generation or self.birth_year) != bool(self.columns)
        if not (has_generations or self.lacks_ages) or (self.columns and self.column_names):
            raise ValueError(
                "Give either `generation` or `birth_year` with `used` and `asked`, or `columns` for old and young."
            )
        if self.columns and (self.id or self.age or self.interview_year):
            raise ValueError(
                "With `columns` a row is about several generations, so remove `id`, `age` and `interview_year`."
            )
        if self.columns and self.covariates:
            raise ValueError("`covariates` need a row for each generation, with `generation` in place of `columns`.")
        if self.words and not self.has_word_columns:
            raise ValueError("`words` is for a table with a column for each word, beside `asked` alone.")
        if self.columns and not {"old", "young"} <= set(self.columns):
            raise ValueError("`columns` needs `old` and `young`.")
        if self.answers and not self.has_token_rows:
            raise ValueError("`answers` is for a table with a row for each token, which names `id` and `used` alone.")
        is_incomplete = any(len(part.column_names) < 2 for part in self.columns.values() or [self])
        if is_incomplete and not (self.has_word_columns or self.has_token_rows):
            raise ValueError(
                "Name two of the columns `used`, `not_used` and `asked`; with a row for each token, `id` and `used`."
            )
        return self


class GenerationsConfig(ConfigSection):
    """The labels or the range that define each generation."""

    old: Selection = Field(default=["old"])
    middle: Selection | None = None
    young: Selection = Field(default=["young"])
    ignore: LabelList = Field(default=[])

    @property
    def selections(self) -> dict[str, Range | list[str]]:
        return {name: getattr(self, name) for name in GENERATIONS if getattr(self, name) is not None}

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Each generation's range; empty when generations are labels."""
        return {name: value.bounds for name, value in self.selections.items() if isinstance(value, Range)}

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if self.ranges and len(self.ranges) < len(self.selections):
            raise ValueError("Give every generation as labels, or every generation as a range {from, to}.")
        for (first, first_range), (second, second_range) in combinations(self.ranges.items(), 2):
            if max(first_range[0], second_range[0]) <= min(first_range[1], second_range[1]):
                raise ValueError(f"The ranges of {first} and {second} overlap. Both ends of a range are included.")
        return self


class WordsConfig(TableFile):
    """A table with one row per word."""

    id: str = "word"
    concept: str | None = None
    lineage: str | None = None
    standard: str | None = None
    code: str | None = None
    predictors: LabelList = Field(default=[])

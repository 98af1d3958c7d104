"""Config keys for the report's wording and disclosure. None of them affects a fit."""

from typing import Annotated, Literal, Self

from pydantic import StringConstraints, model_validator

from dialectloss.config.section import ConfigSection

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]


class LabelsConfig(ConfigSection):
    """User-defined terms in the report's language. The message catalog has a default for each."""

    exposure: Phrase | None = None
    lost: Phrase | None = None
    place: Phrase | None = None
    places: Phrase | None = None
    word: Phrase | None = None
    words: Phrase | None = None

    @model_validator(mode="after")
    def _check_singulars(self) -> Self:
        for singular, plural in (("place", "places"), ("word", "words")):
            if getattr(self, plural) and not getattr(self, singular):
                raise ValueError(f"Give the singular too, as `{singular}`.")
        return self


class PresentationConfig(ConfigSection):
    title: str = "Dialect loss and settlement growth"
    language: Literal["en", "ja"] = "en"
    labels: LabelsConfig = LabelsConfig()
    privacy: Literal["protected", "public"] = "protected"

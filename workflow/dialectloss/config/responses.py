"""Declarations of the responses that a model can describe.

The Snakefile imports this module, so it imports no scientific library. `model.responses.registry` adds each
response's row builder, and `estimands.registry` its tables.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from dialectloss.config.survey import SurveyConfig

Program = Literal["beta", "count"]
PROGRAMS: tuple[Program, ...] = ("beta", "count")


@dataclass(frozen=True, kw_only=True)
class ResponseSpec:
    """The properties of a response that do not depend on the data.

    Code that treats responses differently tests these properties, never the name of a response or a model.

    Attributes
    ----------
    program
        The Stan program that fits the response.
    default_model
        The built-in model whose formula is used when the config gives none.
    measure
        The quantity reported: the loss as the config defines it, the usage loss of the young against the old, the
        diversity of the young's words, or the rate of use.
    row_level
        What a row stands for: a unit, a lineage in a unit, a person (or a generation's total in a unit), or a pool of
        people that may span units.
    is_configured
        Whether a config names the inputs of the response. The data can still turn out to lack them.
    change_columns
        The columns that multiply the exposure in the focal term.
    loss_sign
        The sign of the focal coefficient when more exposure goes with more loss.
    """

    program: Program
    default_model: str
    measure: Literal["loss", "usage_loss", "diversity", "use"]
    row_level: Literal["unit", "lineage", "person", "pool"]
    is_configured: Callable[[SurveyConfig], bool]
    change_columns: tuple[str, ...] = ()
    loss_sign: int = 1

    @property
    def compares_generations(self) -> bool:
        """Whether the loss is a contrast between rows of the old and of the young, and not the response itself."""
        return self.measure == "usage_loss"

    @property
    def measures_loss(self) -> bool:
        """Whether the effect of the exposure is in points of loss."""
        return self.measure in ("loss", "usage_loss")

    @property
    def needs_exposure(self) -> bool:
        """Whether its models are skipped in a survey with no exposure. Other models drop their optional terms in it."""
        return self.row_level in ("unit", "lineage")

    @property
    def is_descriptive(self) -> bool:
        """Whether the response only describes use: it has no focal term, and needs neither units nor an exposure."""
        return self.measure == "use"


def _has_answers(survey: SurveyConfig) -> bool:
    return not survey.loss.column


RESPONSE_SPECS = {
    "loss": ResponseSpec(
        program="beta", default_model="base", measure="loss", row_level="unit", is_configured=lambda _: True
    ),
    "answers": ResponseSpec(
        program="count",
        default_model="count",
        measure="usage_loss",
        row_level="person",
        is_configured=_has_answers,
        change_columns=("young",),
        loss_sign=-1,
    ),
    "diversity": ResponseSpec(
        program="beta",
        default_model="diversity",
        measure="diversity",
        row_level="unit",
        is_configured=lambda survey: bool(survey.words and survey.words.concept),
    ),
    "lineage_loss": ResponseSpec(
        program="beta",
        default_model="lineage",
        measure="loss",
        row_level="lineage",
        is_configured=lambda survey: bool(survey.words and survey.words.lineage),
    ),
    "age": ResponseSpec(
        program="count", default_model="age", measure="use", row_level="person", is_configured=_has_answers
    ),
    "words": ResponseSpec(
        program="count", default_model="words", measure="use", row_level="pool", is_configured=_has_answers
    ),
}

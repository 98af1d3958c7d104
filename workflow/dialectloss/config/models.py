"""Model specifications: the built-in models, and the config keys that declare more.

The Snakefile imports this module, so it imports no scientific library until a formula has to be parsed.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from dialectloss.config.formula import Term, Variable, parse_formula
from dialectloss.config.responses import RESPONSE_SPECS, Program, ResponseSpec
from dialectloss.config.section import ConfigSection
from dialectloss.config.survey import SurveyConfig
from dialectloss.config.values import LabelList
from dialectloss.core.errors import suggest_closest_match

# For each term that a built-in model can require, whether a config names its input.
_IS_TERM_CONFIGURED: dict[str, Callable[[SurveyConfig], object]] = {
    "covariates": lambda survey: survey.covariates,
    "icar(unit)": lambda survey: survey.boundaries or survey.neighbours or (survey.units and survey.units.longitude),
}


@dataclass(frozen=True)
class ModelSpec:
    """A response and a formula, independent of any data.

    Attributes
    ----------
    name
        The model's key in the config, and its name in tables and files.
    response
        A key of `RESPONSE_SPECS`.
    formula
        The right-hand side, in R notation.
    optional_terms
        The terms of `formula` that are dropped if the survey lacks their input. Any other missing input skips the
        model.
    without_units
        Ids of the units to leave out.
    precision_terms
        Predictors of the log precision of a beta likelihood.
    enabled
        False if the config switches the model off.
    is_user_defined
        Whether the config gave the terms, in which case a missing input is an error and not a reason to skip.
    defining_term
        The term that sets a built-in model apart from base, if that term needs an input of its own.
    """

    name: str
    response: str
    formula: str
    optional_terms: str = "1"
    without_units: tuple[str, ...] = ()
    precision_terms: tuple[str, ...] = ()
    enabled: bool = True
    is_user_defined: bool = False
    defining_term: str = ""

    @property
    def response_spec(self) -> ResponseSpec:
        return RESPONSE_SPECS[self.response]

    @property
    def terms(self) -> tuple[Term, ...]:
        return parse_formula(self.formula)

    @property
    def columns(self) -> list[str]:
        """The columns and column sets that the formula names."""
        return [column for term in self.terms for column in term.columns]

    @property
    def program(self) -> Program:
        return self.response_spec.program

    @property
    def loss_sign(self) -> int:
        """The sign of the focal coefficient when more exposure goes with more loss."""
        return self.response_spec.loss_sign

    @property
    def is_descriptive(self) -> bool:
        return self.response_spec.is_descriptive

    @property
    def is_response_default(self) -> bool:
        """Whether this is its response's default model, with or without changes from the config."""
        return self.name == self.response_spec.default_model

    @property
    def focal_term(self) -> str:
        """The name of the exposure's coefficient, or "" if there is none. For a curve it is the linear part."""
        if self.is_descriptive:
            return ""
        change = tuple(map(Variable, self.response_spec.change_columns))
        for term in self.terms:
            if term.kind == "coefficient" and term.variables[:-1] == change:
                last = term.variables[-1]
                if last.column == "exposure" and last.function != "factor":
                    return ":".join(variable.name for variable in term.variables)
        return ""

    @property
    def baseline_term(self) -> str:
        """The name that the exposure's coefficient for the old would have, or "" if the response has no generations."""
        return self.focal_term.rpartition(":")[2] if self.response_spec.change_columns else ""

    def is_applicable(self, survey: SurveyConfig) -> bool:
        """Return False if the config `survey` alone shows that the model would be skipped."""
        if not self.enabled or (survey.exposure is None and self.response_spec.needs_exposure):
            return False
        if self.is_user_defined:
            return True  # a missing input is then an error, which the fit reports
        has_term = not self.defining_term or bool(_IS_TERM_CONFIGURED[self.defining_term](survey))
        return has_term and self.response_spec.is_configured(survey)

    def add_terms(self, terms: str) -> ModelSpec:
        """Return a copy with the formula `terms` appended as required terms."""
        added = {term.key for term in parse_formula(terms)}
        optional = [str(term) for term in parse_formula(self.optional_terms) if term.key not in added]
        return replace(self, formula=f"{self.formula} + {terms}", optional_terms=" + ".join(optional) or "1")

    def remove_exposure(self) -> ModelSpec:
        """Return a copy without the terms that name the exposure, and so with no focal term."""
        terms = (term.format_with_siblings() for term in self.terms if "exposure" not in term.columns)
        return replace(self, formula=" + ".join(dict.fromkeys(terms)) or "1")

    def adjust_for(self, columns: str) -> ModelSpec:
        """Return a copy with `columns` as predictors of the loss: `young * (columns)` in a model of answers."""
        return self.add_terms(" * ".join([*self.response_spec.change_columns, f"({columns})"]))

    def transform_exposure(self, variable: str) -> ModelSpec:
        """Return a copy with `variable`, such as `ns(exposure, 3)`, for the exposure in every coefficient term."""
        (replacement,) = parse_formula(variable)[0].variables

        def format_term(term: Term) -> str:
            if term.kind != "coefficient":
                return term.format_with_siblings()
            variables = tuple(replacement if old.column == "exposure" else old for old in term.variables)
            return str(replace(term, variables=variables))

        return replace(self, formula=" + ".join(dict.fromkeys(map(format_term, self.terms))))


def _declare_model(name: str, response: str, required: str, optional: str, defining_term: str = "") -> ModelSpec:
    formula = " + ".join(filter(None, (required, optional, defining_term)))
    return ModelSpec(name, response, formula, optional, defining_term=defining_term)


_BASE_OPTIONAL_TERMS = "sizes + (1 | district)"
BASE = _declare_model("base", "loss", "exposure", _BASE_OPTIONAL_TERMS)
COVARIATE = _declare_model("covariate", "loss", "exposure", _BASE_OPTIONAL_TERMS, "covariates")
SPATIAL = _declare_model("spatial", "loss", "exposure", _BASE_OPTIONAL_TERMS, "icar(unit)")
COUNT = _declare_model(
    "count",
    "answers",
    "young",
    "exposure + young:exposure + respondent_covariates + birth_in_generation + young:birth_in_generation + blank_share"
    " + offset(word_mix) + offset(word_spread) + (1 + young | district) + (1 + young | unit) + (1 | household)"
    " + (0 + sampling_error | unit_generation) + young:icar(unit)",
)
LINEAGE = _declare_model(
    "lineage", "lineage_loss", "exposure + (1 + exposure | lineage)", f"{_BASE_OPTIONAL_TERMS} + (1 | unit)"
)
DIVERSITY = replace(BASE, name="diversity", response="diversity")
DIVERSITY_SPATIAL = replace(SPATIAL, name="diversity_spatial", response="diversity")
AGE = _declare_model(
    "age",
    "age",
    "birth_year",
    "ps(birth_year, 12) + exposure + birth_year:exposure + respondent_covariates + offset(word_mix)"
    " + (1 + birth_year | unit)",
)
WORDS = _declare_model(
    "words",
    "words",
    "cohort",
    "exposure_half + cohort:exposure_half + word_columns + cohort:word_columns"
    " + (1 + cohort + exposure_half + cohort:exposure_half | word) + (1 | speaker) + (1 | word:speaker)"
    " + (1 | speaker_unit) + (1 | word:speaker_unit)",
)

BUILT_IN_MODELS = {
    model.name: model for model in (BASE, COVARIATE, SPATIAL, COUNT, LINEAGE, DIVERSITY, DIVERSITY_SPATIAL, AGE, WORDS)
}


def _validate_formula(formula: str) -> str:
    parse_formula(formula)
    return formula


def _validate_response(name: str) -> str:
    if name not in RESPONSE_SPECS:
        raise ValueError(f"There is no response {name!r}. {suggest_closest_match(name, RESPONSE_SPECS)}")
    return name


Formula = Annotated[str, AfterValidator(_validate_formula)]


class ModelSettings(ConfigSection):
    """The keys under `models.NAME`. A bare `true` or `false` sets `enabled`."""

    enabled: bool = True
    response: Annotated[str, AfterValidator(_validate_response)] | None = None
    formula: Formula | None = None
    add: Formula | None = None
    without_units: LabelList = Field(default=[])

    @model_validator(mode="before")
    @classmethod
    def _expand_flag(cls, value: Any) -> Any:
        if isinstance(value, str) and not value.isalnum():
            raise ValueError('Give `true`, `false`, or keys as in {response: loss, formula: "exposure + sizes"}.')
        return {} if value is None else {"enabled": value} if isinstance(value, bool | str) else value

    def build_spec(self, name: str) -> ModelSpec:
        """Apply these settings to the built-in model `name`, or else to the default model of `response`."""
        model = BUILT_IN_MODELS[name if name in BUILT_IN_MODELS else RESPONSE_SPECS[str(self.response)].default_model]
        if self.formula:
            model = ModelSpec(name, model.response, self.formula)
        return replace(
            model.add_terms(self.add) if self.add else model,
            name=name,
            without_units=tuple(self.without_units),
            enabled=self.enabled,
            is_user_defined=bool(self.formula or self.add) or name not in BUILT_IN_MODELS,
        )


def _validate_models(models: dict[str, ModelSettings]) -> dict[str, ModelSettings]:
    for name, settings in models.items():
        if (built_in := BUILT_IN_MODELS.get(name)) is None:
            if not settings.response:
                hint = suggest_closest_match(name, BUILT_IN_MODELS)
                raise ValueError(f"{name!r} is no built-in model. {hint} A model of your own needs a `response`.")
            if not re.fullmatch("[a-z][a-z0-9_]{0,39}", name):
                raise ValueError(f"{name!r} will name files, so use up to 40 of a-z, 0-9 and _, with a letter first.")
        elif settings.response not in (None, built_in.response):
            raise ValueError(f"The response of {name} is {built_in.response}. Give your model another name.")
        elif settings.formula and built_in.focal_term and not settings.build_spec(name).focal_term:
            raise ValueError(
                f"The formula of {name} must keep its term of interest, {built_in.focal_term}, or a curve or log "
                "in its place. To do without it, give your model another name."
            )
    if not models.get("base", ModelSettings()).enabled:
        raise ValueError("Base is always fitted. Remove `base: false`.")
    return models


class ModelsConfig(ConfigSection):
    """The config keys that declare the models and choose the lead model, which gives the verdict."""

    lead: Literal["base", "count"] | None = None
    negligible_points: PositiveFloat = 2
    models: Annotated[dict[str, ModelSettings], AfterValidator(_validate_models)] = Field(default={})

    @property
    def declared_models(self) -> dict[str, ModelSpec]:
        """The built-in models with the config's changes, then the user's models. Disabled models are included."""
        return BUILT_IN_MODELS | {name: settings.build_spec(name) for name, settings in self.models.items()}

    @property
    def lead_model(self) -> ModelSpec:
        return self.declared_models[self.lead or ("count" if self._can_count_lead() else "base")]

    @property
    def formula_columns(self) -> tuple[str, ...]:
        """The columns that user-defined formulas name, and that may have to be read from the survey's files."""
        columns = []
        for model in (model for model in self.declared_models.values() if model.enabled and model.is_user_defined):
            # A Study derives the columns of the built-in formulas, so a file's column `unit` is not a predictor.
            comparable = (other for other in BUILT_IN_MODELS.values() if other.is_descriptive == model.is_descriptive)
            derived = {column for other in comparable for column in other.columns}
            columns += [column for column in model.columns if column not in derived]
        return tuple(dict.fromkeys(columns))

    def _can_count_lead(self) -> bool:
        # `loss` is a field of SurveyConfig, which a complete Config also inherits.
        loss_column = getattr(getattr(self, "loss", None), "column", None)
        return not loss_column and self.models.get("count", ModelSettings()).enabled

    @model_validator(mode="after")
    def _validate_lead(self) -> Self:
        if self.lead == "count" and not self._can_count_lead():
            raise ValueError("`lead: count` needs `responses` or `counts`, and the count model switched on.")
        return self

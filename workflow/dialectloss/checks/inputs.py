"""The part of the config that one check receives.

A check runs on its `CheckInputs` and never sees the `Config`, so a fingerprint of these inputs covers every setting
that can affect its result. The Snakefile imports this module, so it imports no scientific library.
"""

from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from dialectloss.checks.declaration import is_verdict_model
from dialectloss.checks.registry import CHECKS
from dialectloss.config.analysis import Analysis, InferenceSettings
from dialectloss.config.models import ModelSpec
from dialectloss.config.priors import PRIOR_KEYS, Priors


@dataclass(frozen=True)
class VerdictInputs:
    """What a check needs to tell whether a refit can change the verdict."""

    lead_name: str
    negligible_points: float
    counted_models: tuple[str, ...]  # the models whose refits by this check count


@dataclass(frozen=True)
class CheckInputs:
    """The config values that one check declares.

    Attributes
    ----------
    name
        The check's name.
    settings
        The value of `robustness.<name>`.
    other_settings
        The settings of its upstream checks, and of its replayed checks that count toward the verdict.
    models
        Model specifications by name: those of `fitted_models`, of `Check.model_specs`, and of its replayed models
        that count toward the verdict.
    fitted_models, upstream_checks
        The names of the models and checks whose results it receives.
    inference
        The inference settings. Priors that none of `models` uses have their default values.
    verdict
        None unless some of its refits count toward the verdict.
    """

    name: str
    settings: Any
    other_settings: dict[str, Any]
    models: dict[str, ModelSpec]
    fitted_models: tuple[str, ...]
    upstream_checks: tuple[str, ...]
    inference: InferenceSettings
    verdict: VerdictInputs | None

    def serialize(self) -> dict[str, Any]:
        """Return every field as JSON-compatible values, for the check's fingerprint."""
        return to_jsonable_python(self)


def get_check_inputs(config: Analysis, name: str) -> CheckInputs:
    """Select from `config` the values that the check `name` declares in the registry."""
    check, declared_models, lead_name = CHECKS[name], config.declared_models, config.lead_model.name
    fitted_models = check.resolve_model_names(config)
    replayed_models = [
        model
        for model in check.replayed_models
        if declared_models[model].enabled and is_verdict_model(model, lead_name)
    ]
    replayed_checks = [
        other
        for other in check.replayed_checks
        if config.robustness.is_enabled(other) and CHECKS[other].counts_toward_verdict(lead_name, lead_name)
    ]
    models = {model: declared_models[model] for model in (*fitted_models, *check.model_specs, *replayed_models)}
    priors = Priors(
        **{key: getattr(config.priors, key) for model in models.values() for key in PRIOR_KEYS[model.program]}
    )
    inference = {key: getattr(config, key) for key in InferenceSettings.model_fields} | {"priors": priors}
    counted_models = tuple(model for model in fitted_models if check.counts_toward_verdict(model, lead_name))
    return CheckInputs(
        name=name,
        settings=getattr(config.robustness, name),
        other_settings={
            other: getattr(config.robustness, other) for other in (*check.upstream_checks, *replayed_checks)
        },
        models=models,
        fitted_models=tuple(fitted_models),
        upstream_checks=check.upstream_checks,
        inference=InferenceSettings.model_validate(inference),
        verdict=VerdictInputs(lead_name, config.negligible_points, counted_models) if counted_models else None,
    )

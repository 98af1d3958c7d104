"""A submission's config, with the default formulas and checks of the release that wrote it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from pydantic import PrivateAttr

from dialectloss.audit.releases import DefaultFormula, Release
from dialectloss.checks.registry import CHECKS
from dialectloss.config import Config
from dialectloss.config.load import build_config
from dialectloss.config.models import BUILT_IN_MODELS, ModelSpec


class ReleaseConfig(Config):
    """A Config whose built-in models have another release's formulas. One that the release lacked is disabled."""

    _formulas: Mapping[str, DefaultFormula] | None = PrivateAttr(None)

    @classmethod
    def from_settings(cls, settings: dict[str, Any], release: Release) -> Self:
        """Validate `settings`, a resolved config in the current format. Raises InputError with each problem."""
        build_config(settings, is_resolved=True)
        if release.is_installed:
            return cls.model_validate(settings)
        # A resolved config names every check of its release, so any other was added later.
        config = cls.model_validate(settings | {"robustness": dict.fromkeys(CHECKS, False) | settings["robustness"]})
        config._formulas = release.formulas
        return config

    @property
    def declared_models(self) -> dict[str, ModelSpec]:
        return {name: self._restore_formula(model) for name, model in super().declared_models.items()}

    def _restore_formula(self, model: ModelSpec) -> ModelSpec:
        settings = self.models.get(model.name)
        if self._formulas is None or (settings and settings.formula):
            return model
        if model.name in BUILT_IN_MODELS:
            default = self._formulas.get(model.name)
        else:
            default = next((other for other in self._formulas.values() if other.response == model.response), None)
        if default is None:
            return replace(model, enabled=False)
        model = replace(model, formula=default.formula, optional_terms=default.optional_terms)
        return model.add_terms(settings.add) if settings and settings.add else model

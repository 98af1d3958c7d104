"""The declaration of a check: its inputs, its outputs, and whether it counts toward the verdict.

The Snakefile imports this module, so it imports no scientific library.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from dialectloss.config.models import ModelsConfig

# Placeholders for `Check.models`. A model's name cannot contain these characters.
LEAD_MODEL, ALL_MODELS = "<lead>", "<all>"
VERDICT_MODELS = ("base", "covariate", "spatial", "count")


def is_verdict_model(model_name: str, lead_name: str) -> bool:
    """Return whether estimates of `model_name` count toward the verdict when `lead_name` is the lead model.

    The beta models treat each unit's loss as exact, so they do not count beside the count model.
    """
    return model_name in VERDICT_MODELS and lead_name in ("base", model_name)


@dataclass(frozen=True)
class Check:
    """The declaration of one check. At run time the check receives only the inputs that are declared here.

    Attributes
    ----------
    name
        The check's key under `robustness`, and the name of its module and of its main table.
    package
        The subpackage that holds its module, which defines `run(context: CheckContext) -> Tables`.
    models
        The models whose main fits it receives: names, `LEAD_MODEL` or `ALL_MODELS`.
    model_specs
        Further models whose specifications it receives, without their fits.
    upstream_checks
        The checks whose tables and settings it receives.
    replayed_checks, replayed_models
        The checks and models that it repeats on simulated data. It receives the settings or the specification of
        those that are enabled and count toward the verdict.
    case_kind
        What the `case` column of its tables identifies. The report masks small units and their districts.
    in_verdict
        Whether any of its refits can count toward the verdict. `counts_toward_verdict` says which do.
    criterion
        What a refit must do to hold: exclude zero from its 90% `interval`, or retain half of the slope's `size`.
    needs_exposure
        Whether it is skipped for a survey with no exposure.
    parallel
        Whether it has enough independent tasks to use all cores.
    """

    name: str
    package: Literal["sensitivity", "diagnostics"]
    _: KW_ONLY
    models: tuple[str, ...] = ()
    model_specs: tuple[str, ...] = ()
    upstream_checks: tuple[str, ...] = ()
    replayed_checks: tuple[str, ...] = ()
    replayed_models: tuple[str, ...] = ()
    case_kind: Literal["units", "districts", "words", "settings"] = "settings"
    in_verdict: bool = False
    criterion: Literal["interval", "size"] = "interval"
    needs_exposure: bool = True
    parallel: bool = False

    @property
    def module(self) -> str:
        """The qualified name of the module that runs the check."""
        return f"dialectloss.checks.{self.package}.{self.name}"

    def resolve_model_names(self, config: ModelsConfig) -> list[str]:
        """Return `models` with its placeholders replaced by the model names of `config`."""
        expansions = {
            LEAD_MODEL: [config.lead_model.name],
            ALL_MODELS: [name for name, model in config.declared_models.items() if not model.is_descriptive],
        }
        return list(dict.fromkeys(name for entry in self.models for name in expansions.get(entry, [entry])))

    def counts_toward_verdict(self, model_name: str, lead_name: str) -> bool:
        """Return whether the check's refits of `model_name` count toward the verdict when `lead_name` leads."""
        refits_model = model_name in self.models or (model_name == lead_name and LEAD_MODEL in self.models)
        return self.in_verdict and refits_model and is_verdict_model(model_name, lead_name)

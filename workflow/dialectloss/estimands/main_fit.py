"""Fit one of the config's models by name."""

from functools import partial

from dialectloss.config import Config
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.study import Study
from dialectloss.inference.result import FitResult
from dialectloss.model.build import build_design
from dialectloss.model.design import Design
from dialectloss.model.validation import validate_models


def build_main_design(study: Study, config: Config, model: str) -> Design:
    """Build the design of the model named `model`. Raise NotApplicableError if it is off or `study` lacks an input."""
    return build_design(study, config.declared_models[model], config.priors)


def fit_model(study: Study, config: Config, model: str, threads: int = 1) -> FitResult:
    """Fit the model named `model` to `study` on `threads` cores, and tabulate it. An inapplicable model is skipped.

    Raises
    ------
    InputError
        If `config` gives the model a term that `study` cannot fit.
    """
    validate_models(study, [config.declared_models[model]], config.priors)
    try:
        design = build_main_design(study, config, model)
    except NotApplicableError as error:
        return FitResult("skipped", str(error))
    # Imported here, so that a skipped model does not pay for these imports.
    from dialectloss.estimands.fit_tables import build_fit_tables
    from dialectloss.inference.datatree import build_datatree
    from dialectloss.inference.fit import fit_design
    from dialectloss.inference.stan.sampler import SamplingJob

    result = fit_design(SamplingJob(design, model, config.seed, threads), config)
    draws = partial(build_datatree, result, config.simulated)
    return FitResult(
        result.status,
        tables=build_fit_tables(study, result, config.seed),
        adaptation=result.run.adaptation.to_stored(),
        draws=draws,
    )

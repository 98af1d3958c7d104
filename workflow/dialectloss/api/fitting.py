"""One model or one check at a time, in memory."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from dialectloss.api.arguments import NoResultError, require_name
from dialectloss.api.progress import ProgressLine
from dialectloss.checks.registry import CHECKS
from dialectloss.checks.result import CheckResult
from dialectloss.checks.runner import run_check
from dialectloss.config import Config
from dialectloss.core.applicability import SKIP_REASONS, NotApplicableError
from dialectloss.core.errors import InputError, Problem
from dialectloss.data.study import Study
from dialectloss.estimands.main_fit import build_main_design, fit_model
from dialectloss.inference.result import FitResult, Tables
from dialectloss.inference.stan.compiler import get_executable_path
from dialectloss.inference.stan.data import build_stan_data, serialize_stan_data
from dialectloss.report.formatting import format_interval

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, repr=False)
class FittedModel:
    """The result of `fit` for the model `name`. `design_digest` identifies the rows, terms and priors that it had."""

    name: str
    result: FitResult
    design_digest: str | None

    def __repr__(self) -> str:
        return f"<FittedModel {self.name!r}: {_summarize_fit(self.result)}>"

    @property
    def passed(self) -> bool:
        """Whether it passed the convergence gate."""
        return self.result.status == "pass"

    @property
    def estimates(self) -> pd.DataFrame:
        """The estimates, indexed by term. They are NaN unless the model passed."""
        return self.result.tables["estimates"].set_index("term")

    @property
    def tables(self) -> Tables:
        return self.result.tables

    def draws(self) -> xr.DataTree:
        """Return the draws as ArviZ data. A failed fit's are for diagnosis only, and `attrs["gate"]` is `fail`."""
        assert self.result.draws
        return self.result.draws()


def fit(study: Study, config: Config, model: str, cores: int = 1, progress: bool = True) -> FittedModel:
    """Fit the declared `model` to `study` on `cores` cores, with the seed and convergence gate of `dialectloss run`.

    With `progress`, a line on stderr shows the elapsed time and then the result.
    """
    require_name(model, config.declared_models, "model")
    result = _require_result(_fit_with_progress(study, config, model, cores, progress), model)
    return FittedModel(model, result, _hash_design(study, config, model))


def check(
    study: Study, config: Config, name: str, fits: Iterable[FittedModel] = (), cores: int = 1, progress: bool = True
) -> Tables:
    """Run the check `name` and return its tables by name. Any model that it needs and `fits` lacks is fitted first.

    `cores` and `progress` are as for `fit`.

    Raises
    ------
    InputError
        If one of `fits` was fitted to other data than `study`, or with another formula or other priors.
    """
    declaration, provided = CHECKS[require_name(name, CHECKS, "check")], {}
    for fitted in fits:
        if fitted.name not in config.declared_models or fitted.design_digest != _hash_design(
            study, config, fitted.name
        ):
            message = f"The fit of {fitted.name!r} is of another study, or has another formula or other priors."
            raise InputError([Problem(None, None, None, message, "Fit it to this study, or leave it out of `fits`.")])
        provided[fitted.name] = fitted.result
    models = {
        model: provided.get(model) or _fit_with_progress(study, config, model, cores, progress)
        for model in declaration.resolve_model_names(config)
    }
    line = ProgressLine(f"check {name}", progress)
    line.update("running")
    result = run_check(study, config, name, models, {}, cores, lambda done, total: line.update(f"{done}/{total}"))
    line.finish(result.status)
    return _require_result(result, name).tables


def _fit_with_progress(study: Study, config: Config, model: str, cores: int, progress: bool) -> FitResult:
    line = ProgressLine(f"model {model}", progress)
    is_compiled = get_executable_path(config.declared_models[model].program).exists()
    with line.keep_updating("sampling" if is_compiled else "compiling (once, for a few minutes), then sampling"):
        result = fit_model(study, config, model, cores)
    line.finish(_summarize_fit(result))
    return result


def _summarize_fit(result: FitResult) -> str:
    if result.status != "pass":
        return "skipped" if result.status == "skipped" else "failed the convergence gate, so it has no estimates"
    estimates = result.tables["estimates"]
    if effects := [row for row in estimates.to_dict("records") if pd.notna(row.get("points"))]:
        return "passed, {term} {mean} points (95% interval {lower} to {upper})".format(
            term=effects[0]["term"], **format_interval(effects[0])
        )
    if losses := result.tables.get("overall_loss", pd.DataFrame()).to_dict("records"):
        return "passed, overall loss {mean:.1f}% (95% interval {lower:.1f} to {upper:.1f})".format(**losses[0])
    return f"passed, {len(estimates)} terms"


def _hash_design(study: Study, config: Config, model: str) -> str | None:
    """Hash the Stan data and the labels that `model` has in `study`. Return None if it cannot be fitted there."""
    try:
        design = build_main_design(study, config, model)
    except NotApplicableError:
        return None
    labels = [list(design.coefficients), list(design.frame.get("unit", ()))]
    return hashlib.sha256(f"{labels}{serialize_stan_data(build_stan_data(design))}".encode()).hexdigest()


def _require_result[Result: (FitResult, CheckResult)](result: Result, name: str) -> Result:
    if result.status == "skipped":
        raise NoResultError(f"{name} was skipped. {SKIP_REASONS[result.reason]}")
    return result

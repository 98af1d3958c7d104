"""Report the models of a config that a study cannot fit as they are written."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from dialectloss.config.formula import FormulaError, Variable
from dialectloss.config.models import ModelSpec
from dialectloss.config.priors import Priors
from dialectloss.core.applicability import SKIP_REASONS, NotApplicableError
from dialectloss.core.errors import CONFIG_FILE, InputError, Problem, format_list, suggest_closest_match
from dialectloss.data.study import Study
from dialectloss.model.build import assemble_design
from dialectloss.model.columns import compute_log_size
from dialectloss.model.contrasts import list_coded_together
from dialectloss.model.design import Design
from dialectloss.model.encoding import DesignInfo
from dialectloss.model.responses.registry import RESPONSES
from dialectloss.model.terms import MissingInputError

# Reasons to skip a model that are findings about the answers, and not errors in the config.
DATA_FINDINGS = ("few_between_ends", "young_all_alike")


def validate_models(study: Study, models: Iterable[ModelSpec], priors: Priors) -> None:
    """Raise an InputError that lists each term or unit of the enabled `models` that `study` lacks or cannot fit."""
    problems = [
        Problem(CONFIG_FILE, None, f"models.{model.name}", message, "See config/models.md.")
        for model in models
        if model.enabled
        for message in _find_errors(study, model, priors)
    ]
    if problems:
        raise InputError(problems)


def _find_errors(study: Study, model: ModelSpec, priors: Priors) -> Iterator[str]:
    for unit in model.without_units:
        if unit not in study.units.index:
            yield f"There is no unit {unit!r} to leave out. {suggest_closest_match(unit, study.units.index)}"
    if not model.is_user_defined:
        return
    for name in find_shadowed_columns(study, model):
        yield (
            f"{name!r} is a column of your data, and also the name of a different column that dialectloss computes. "
            "Rename your column."
        )
    try:
        design = assemble_design(study, model, priors, DesignInfo())
    except FormulaError as error:
        yield str(error)
    except MissingInputError as error:
        yield str(error.formula_error)
    except NotApplicableError as error:
        if str(error) not in DATA_FINDINGS:
            yield f"The model cannot be fitted. {SKIP_REASONS[str(error)]}"
    else:
        yield from find_ambiguities(study, design)
        yield from _find_collinearity(design)


def find_ambiguities(study: Study, design: Design) -> Iterator[str]:
    """Yield a message for each part of the formula that `design` may not fit as its author meant it."""
    yield from _find_name_collisions(design)
    yield from _find_missing_margins(study, design)


def find_shadowed_columns(study: Study, model: ModelSpec) -> Iterator[str]:
    """Yield each name in `model` that is both a user's column in `study` and a derived column with other values."""
    derived = study.units[["n_old", "n_young"]].astype(float).assign(log_size=compute_log_size(study))
    for name in ("log_n_old", "log_n_young", "old_rate"):
        mean, sd = study.standardization.get(name, (0, 1))
        derived[name] = study.units[name] * sd + mean
    for name in dict.fromkeys(model.columns):
        for table in (study.unit_columns, study.respondent_columns):
            if table is None or name not in table:
                continue
            values, is_of_units = table[name], table is study.unit_columns
            if name in RESPONSES[model.response].internal_columns or (
                name in derived and not (is_of_units and _are_equal(values, derived[name]))
            ):
                yield name


def _are_equal(first: pd.Series | np.ndarray, second: pd.Series | np.ndarray) -> bool:
    """Compare two columns where both have values, numbers up to rounding."""
    pairs = pd.DataFrame({"first": np.asarray(first), "second": np.asarray(second)}).dropna()
    if all(map(pd.api.types.is_numeric_dtype, pairs.dtypes)):
        return not pairs.empty and np.allclose(pairs["first"], pairs["second"])
    return bool((pairs["first"] == pairs["second"]).all())


def _find_name_collisions(design: Design) -> Iterator[str]:
    """A column named like an encoded one, such as `log(x)` or `a:b`, would take its place in the frame."""
    for name, values in design.design_info.compute_columns(design.frame):
        if not _are_equal(values, design.frame[name]):
            yield f"Two different columns would be called {name!r}. Rename the one in your data."


def _find_missing_margins(study: Study, design: Design) -> Iterator[str]:
    """Factors in a set of covariates always have treatment contrasts, which are valid only beside the term's margin."""
    contrast_columns = {
        Variable(str(name))
        for table in (study.covariates, study.respondent_terms)
        if table is not None
        for name, values in table.items()
        if values.dropna().isin([0, 1]).all() and name not in design.model.columns
    }
    terms = design.design_info.terms
    for term in (term for term in terms if term.kind != "offset"):
        margins = [{variable.name for variable in variables} for variables in list_coded_together(term, terms)]
        for variable in contrast_columns.intersection(term.variables):
            if {other.name for other in term.variables if other != variable} not in margins:
                factor = variable.column.partition("[")[0]
                yield (
                    f"The term {str(term)!r} comes from a set of covariates, and leaves out the first level of "
                    f"{factor!r}. Name {factor!r} itself in the formula, or add the same term without the set."
                )


def _find_collinearity(design: Design) -> Iterator[str]:
    """Find the predictors in the null space of X'X."""
    x = design.cells[list(design.predictors)].to_numpy(float)
    x = np.column_stack([np.ones(len(x)), x])
    if len(design.frame) <= x.shape[1]:
        yield f"The formula has {x.shape[1]} coefficients, and only {len(design.frame)} rows have all that it needs."
        return
    eigenvalues, eigenvectors = np.linalg.eigh(x.T @ x)
    is_collinear = (np.abs(eigenvectors[1:, eigenvalues <= 1e-12 * eigenvalues[-1]]) > 1e-5).any(axis=1)
    if names := [repr(name) for name, flag in zip(design.predictors, is_collinear, strict=True) if flag]:
        yield f"The terms {format_list(names, 20)} are constant or follow from one another. Remove one."

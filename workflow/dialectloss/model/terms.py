"""Resolve a model's terms against a study: expand column sets, and drop optional terms that lack their input."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import pandas as pd

from dialectloss.config.formula import FormulaError, Term, Variable, parse_formula
from dialectloss.config.models import ModelSpec
from dialectloss.core.applicability import SKIP_REASONS, NotApplicableError
from dialectloss.core.errors import suggest_closest_match
from dialectloss.data.trials import ADJUSTMENT_COLUMNS
from dialectloss.data.unit_statistics import has_variation
from dialectloss.model.columns import MISSING_INPUT_REASONS, RESERVED_NAMES, ColumnResolver

ROWS_PER_BASIS_COLUMN = 8


class MissingInputError(NotApplicableError):
    """The study lacks the input of a required term. `formula_error` reports the same as an error in the config."""

    def __init__(self, reason: str, term: Term, hint: str = "") -> None:
        super().__init__(reason)
        self.formula_error = FormulaError(term, f"cannot be fitted. {SKIP_REASONS[reason]} {hint}".strip())


class ResolvedTerms(NamedTuple):
    """The terms to fit, their input columns, and each dropped term with a key of SKIP_REASONS."""

    terms: list[Term]
    columns: dict[str, pd.Series]
    dropped_terms: dict[str, str]


def resolve_terms(model: ModelSpec, resolver: ColumnResolver) -> ResolvedTerms:
    """Resolve the terms of `model` through `resolver`. Raise MissingInputError if a required term lacks its input."""
    optional_keys = {term.key for term in parse_formula(model.optional_terms)}
    terms: dict[object, Term] = {}
    columns: dict[str, pd.Series] = {}
    dropped_terms = {}
    for declared in model.terms:
        is_optional = declared.key in optional_keys
        try:
            expanded, inputs = _resolve_term(declared, resolver)
        except NotApplicableError as error:
            if not is_optional:
                hint = _suggest_column(declared, resolver) if str(error) == "no_column" else ""
                raise MissingInputError(str(error), declared, hint) from None
            dropped_terms[str(declared)] = str(error)
            continue
        for term in expanded:
            if is_optional:
                term = replace(term, variables=tuple(_limit_basis_size(v, inputs) for v in term.variables))
            terms[term.key] = term
        columns |= inputs
    return ResolvedTerms(list(terms.values()), columns, dropped_terms)


def _resolve_term(declared: Term, resolver: ColumnResolver) -> tuple[list[Term], dict[str, pd.Series]]:
    if declared.kind == "icar" and resolver.study.edges is None:
        raise NotApplicableError("no_map")
    siblings = tuple(variables for effect in declared.siblings for variables in _expand_product(effect, resolver))
    products = _expand_product(declared.variables, resolver)
    terms = [replace(declared, variables=variables, siblings=siblings) for variables in products]
    inputs = {name: resolver.resolve_column(name) for term in terms for name in term.columns}
    for name in inputs.keys() & set(ADJUSTMENT_COLUMNS):
        # The generations can have different slopes on the birth year only if it varies in each.
        values, is_by_generation = inputs[name], inputs.keys() == {"young", "birth_in_generation"}
        groups = [values[inputs["young"] == young] for young in (0, 1)] if is_by_generation else [values]
        if not all(has_variation(group.to_numpy()) for group in groups):
            raise NotApplicableError(MISSING_INPUT_REASONS[name])
    return terms, inputs


def _expand_product(variables: tuple[Variable, ...], resolver: ColumnResolver) -> list[tuple[Variable, ...]]:
    def expand_variable(variable: Variable) -> list[Variable]:
        if (members := resolver.expand_set(variable.column)) is None:
            return [variable]
        if variable.function:
            raise FormulaError(variable, f"needs one column, but {variable.column} is a set of them.")
        return [Variable(name) for name in members]

    return list(product(*map(expand_variable, variables)))


def _limit_basis_size(variable: Variable, inputs: dict[str, pd.Series]) -> Variable:
    """Reduce an optional curve to the number of columns that its rows and distinct values support."""
    if not variable.basis_size:
        return variable
    values = inputs[variable.column]
    max_size = len(values) // (1 if variable.function == "ps" else ROWS_PER_BASIS_COLUMN)  # a penalty needs few rows
    size = min(variable.basis_size, values.nunique() - 1, max_size)
    return replace(variable, basis_size=max(size, 1))


def _suggest_column(term: Term, resolver: ColumnResolver) -> str:
    """Name the first column of `term` that cannot be resolved."""
    for name in term.columns:
        if name in RESERVED_NAMES:
            return f"{name!r} is a name that the models keep for themselves: rename that column."
        try:
            if resolver.expand_set(name) is None:
                resolver.resolve_column(name)
        except NotApplicableError:
            return f"It needs {name!r}. {suggest_closest_match(name, resolver.available_names)}"
    return ""

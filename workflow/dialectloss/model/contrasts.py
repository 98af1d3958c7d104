"""Choose between treatment contrasts and full indicators for each factor of each term.

A factor has contrasts where the model also has the term without that factor, and otherwise an indicator for every
level, as in R. formulae's algorithm is used, which also gives full rank where R's does not, as in a lone `a:b`.
"""

from collections.abc import Mapping, Sequence

from formulae.contrasts import pick_contrasts

from dialectloss.config.formula import CURVES, Term, Variable
from dialectloss.model.encoders import Encoder, FactorEncoder

# A block of columns, as the product of these variables' columns from these start indices. A factor's start index is 1
# for treatment contrasts and 0 for full indicators.
ColumnBlock = tuple[tuple[Variable, int], ...]


def choose_contrasts(term: Term, terms: Sequence[Term], encoders: Mapping[Variable, Encoder]) -> list[ColumnBlock]:
    """Return the blocks of columns that `term` adds to the lower-order terms among `terms`.

    Parameters
    ----------
    term
        A coefficient, group or ICAR term.
    terms
        All the model's terms.
    encoders
        The encoder of each variable, which says whether it is a factor.
    """

    def is_factor(variable: Variable) -> bool:
        return isinstance(encoders[variable], FactorEncoder)

    def list_factors(variables: tuple[Variable, ...]) -> list[str]:
        return list(dict.fromkeys(variable.column for variable in variables if is_factor(variable)))

    def get_numeric_part(variables: tuple[Variable, ...]) -> set[Variable]:
        return {variable for variable in variables if not is_factor(variable)}

    if not list_factors(term.variables):
        return [tuple((variable, 0) for variable in term.variables)]
    products = [variables for variables in list_coded_together(term, terms) if set(variables) <= encoders.keys()]
    # A curve includes its linear term.
    products += [tuple(Variable(v.column) if v.function in CURVES else v for v in variables) for variables in products]
    numeric = get_numeric_part(term.variables)
    comparable = [v for v in products if set(v) <= encoders.keys() and get_numeric_part(v) == numeric]
    factors = {variables: list_factors(variables) for variables in (*comparable, term.variables)}
    codings = pick_contrasts(dict(sorted(factors.items(), key=lambda item: len(item[1]))))[term.variables]
    return [
        tuple(
            (variable, int(is_factor(variable) and not is_full[variable.column]))
            for variable in term.variables
            if not is_factor(variable) or variable.column in is_full
        )
        for is_full in codings
    ]


def list_coded_together(term: Term, terms: Sequence[Term]) -> list[tuple[Variable, ...]]:
    """Return the products of variables that can be margins of `term`: its siblings, or the `terms` of its kind."""
    if term.kind == "group":
        return list(term.siblings)
    intercept: list[tuple[Variable, ...]] = [()] if term.kind == "coefficient" else []
    return intercept + [other.variables for other in terms if other.kind == term.kind]

"""Format the formula of a design as it was fitted: with column sets expanded and dropped terms removed."""

from collections.abc import Mapping

from dialectloss.config.formula import Term, Variable
from dialectloss.model.design import Design
from dialectloss.model.encoders import FactorEncoder

TERM_KIND_ORDER = ("coefficient", "offset", "group", "icar")


def format_formula(design: Design, brms_names: Mapping[str, str] | None = None) -> str:
    """Return the formula of `design` in the config's notation, or for brms if `brms_names` is given.

    Parameters
    ----------
    design
        The fitted design.
    brms_names
        An R name for each of `list_brms_columns(design)`, and under "icar(unit)" for a copy of `unit`. brms is given
        the encoded columns, so it fits the same numbers. Its ICAR is a group term with the covariance matrix `icar`.
    """
    if brms_names is None:
        left_side = design.model.response if design.response_column == "y" else design.family.formula_lhs
        return f"{left_side} ~ {' + '.join(_format_terms(design)) or 1}"

    def rename_column(column: str) -> tuple[Variable]:
        return (Variable(brms_names[column]),)

    summands = [str(Term(rename_column(column))) for column in design.predictors]
    summands += [str(Term(rename_column(column), "offset")) for column in design.offsets]
    for group in design.groups:
        factor = f"gr({brms_names['icar(unit)']}, cov = icar)" if group.spatial else brms_names[group.factor]
        summands.append(f"({f'0 + {brms_names[group.slope]}' if group.slope else 1} | {factor})")
    return f"{design.family.formula_lhs} ~ {' + '.join(summands) or 1}"


def _format_terms(design: Design) -> list[str]:
    """Group effects are listed one by one, unless their brackets hold a factor, whose coding depends on the rest."""
    encoders = design.design_info.encoders

    def format_term(term: Term) -> str:
        has_factor = any(isinstance(encoders.get(v), FactorEncoder) for effect in term.siblings for v in effect)
        return term.format_with_siblings() if has_factor else str(term)

    terms = sorted(design.design_info.terms, key=lambda term: TERM_KIND_ORDER.index(term.kind))
    return list(dict.fromkeys(map(format_term, terms)))


def list_brms_columns(design: Design) -> list[str]:
    """Return the columns of `design.frame` on the right-hand side of the formula for brms."""
    group_columns = (column for group in design.groups for column in (group.factor, group.slope) if column)
    return list(dict.fromkeys([*design.predictors, *design.offsets, *group_columns]))

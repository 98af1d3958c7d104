"""Detect models that releases up to format 2 built differently, so that their stored fits cannot be reproduced."""

from dialectloss.config.formula import FormulaError, Term
from dialectloss.config.models import ModelSpec
from dialectloss.config.priors import Priors
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.study import Study
from dialectloss.data.trials import build_answer_rows
from dialectloss.model.build import assemble_design
from dialectloss.model.encoders import FactorEncoder
from dialectloss.model.encoding import DesignInfo
from dialectloss.model.responses.age import UNIT_POOL_COUNT
from dialectloss.model.validation import find_ambiguities, find_shadowed_columns


def is_read_differently_in_format_2(study: Study, model: ModelSpec, priors: Priors) -> bool:
    """Return whether a release of format 2 gave `model` other columns, or another formula text, on `study`.

    Those releases gave every factor treatment contrasts, listed a factor's group effects apart from their brackets,
    ignored `scale`, and accepted ambiguous names.
    """
    if not model.is_user_defined:
        return False
    if any(find_shadowed_columns(study, model)):
        return True
    try:
        design = assemble_design(study, model, priors, DesignInfo())
    except FormulaError, NotApplicableError:
        return False
    info = design.design_info
    return any(_is_coded_differently(term, info) for term in info.terms) or any(find_ambiguities(study, design))


def has_other_rows_in_format_2(study: Study, model: ModelSpec, _: Priors) -> bool:
    """Return whether a release of format 2 built other rows for `model` on `study`, or dropped other terms from it."""
    spec, unit_count = model.response_spec, len(study.units)
    if spec.needs_exposure:
        return False
    if spec.compares_generations:
        rows = build_answer_rows(study, with_adjustments=True)
        return not study.exposure_kind or study.has_tokens or (rows is not None and "word_list_mix" in rows)
    if spec.row_level == "pool":
        has_thirds = any(notice.kind == "generations_by_thirds" for notice in study.notices)
        is_user_table = not model.is_response_default  # its estimates lacked the shared error
        return (
            has_thirds or is_user_table or study.words is None or bool(study.respondent_covariates) or unit_count == 2
        )
    return unit_count == 2 or unit_count > UNIT_POOL_COUNT


def _is_coded_differently(term: Term, design_info: DesignInfo) -> bool:
    if any(variable.function == "scale" for variable in term.variables):
        return True
    is_factor = [isinstance(design_info.encoders[variable], FactorEncoder) for variable in term.variables]
    if not any(is_factor):
        return False
    treatment_block = tuple(zip(term.variables, map(int, is_factor), strict=True))
    return term.kind == "group" or design_info.column_blocks[term] != [treatment_block]

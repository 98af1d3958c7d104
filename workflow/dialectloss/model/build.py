"""Build a Design from a Study and a ModelSpec."""

from collections import Counter
from dataclasses import replace

import pandas as pd

from dialectloss.config.formula import FormulaError
from dialectloss.config.models import ModelSpec
from dialectloss.config.priors import Priors
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.study import Study
from dialectloss.data.transforms import drop_units
from dialectloss.model.columns import ColumnResolver
from dialectloss.model.design import Design
from dialectloss.model.encoders import FactorEncoder
from dialectloss.model.encoding import DesignInfo, fit_encoders
from dialectloss.model.families.base import Family
from dialectloss.model.responses.registry import RESPONSES
from dialectloss.model.terms import resolve_terms

MIN_UNITS = 3
MAX_COLUMNS_PER_TERM = 200


def build_design(study: Study, model: ModelSpec, priors: Priors, reference_design: Design | None = None) -> Design:
    """Build the design of `model` on the rows of `study` that have all its inputs.

    Parameters
    ----------
    study, model, priors
        The data, the response and formula, and the priors.
    reference_design
        For a refit, the main design. Its standardization, levels and knots are reused, so that the coefficients keep
        their meaning. If its units vary much less in exposure, the priors are rescaled to them.

    Raises
    ------
    NotApplicableError
        If the model is disabled or the study cannot support it.
    """
    reference = reference_design.design_info if reference_design else DesignInfo()
    try:
        design = assemble_design(study, model, priors, reference)
    except FormulaError:
        raise NotApplicableError("term_unfit") from None
    if reference_design is None:
        return design
    return replace(design, exposure_levels=reference_design.exposure_levels, is_refit=True)


def build_design_from_rows(
    model: ModelSpec, family: Family, rows: pd.DataFrame, priors: Priors, edges: pd.DataFrame | None = None
) -> Design:
    """Build a design without a Study. `rows` has `unit`, the family's columns and the formula's, used unscaled."""
    return Design(model, family, rows, fit_encoders(model.terms, rows, {}, {}), priors, edges).replace_rows(rows)


def select_fitted_units(study: Study, model: ModelSpec) -> Study:
    """Return `study` without `model.without_units` if the model's rows may pool units, and else unchanged."""
    return drop_units(study, model.without_units) if model.is_descriptive and model.without_units else study


def assemble_design(study: Study, model: ModelSpec, priors: Priors, reference: DesignInfo) -> Design:
    """Like `build_design`, reusing the encoders of `reference`, but raise a FormulaError for an unusable term."""
    if not model.enabled:
        raise NotApplicableError("switched_off")
    if study.lacks_ages:
        raise NotApplicableError("no_ages")
    if model.response_spec.needs_exposure and not study.exposure_kind:
        raise NotApplicableError("no_exposure")
    response = RESPONSES[model.response]
    min_units = MIN_UNITS if study.exposure_kind and not model.is_descriptive else 1
    rows, family = response.build_rows(select_fitted_units(study, model), model)
    rows = rows[rows[family.columns[0]].notna() & ~rows["unit"].isin(model.without_units)]
    if rows["unit"].nunique() < min_units:
        raise NotApplicableError("too_few_units")

    resolver = ColumnResolver(study, rows, dict(reference.standardization))
    terms, inputs, dropped_terms = resolve_terms(model, resolver)
    inputs |= {name: resolver.resolve_column(name) for name in model.precision_terms}
    retained = {name: rows[name] for name in ("unit", *family.columns, *response.retained_columns) if name in rows}
    frame = pd.DataFrame(retained | inputs).dropna().reset_index(drop=True)
    if frame["unit"].nunique() < min_units or ("exposure" in frame and frame["exposure"].nunique() < 2):
        raise NotApplicableError("too_few_units")
    family.validate_rows(frame)

    design_info = fit_encoders(terms, frame, resolver.standardization, reference.encoders)
    _validate_column_counts(design_info)
    edges = study.edges if any(term.kind == "icar" for term in terms) else None
    if model.focal_term and "exposure" not in frame:
        model = model.remove_exposure()
    design = Design(model, family, frame, design_info, priors, edges, dropped_terms, _find_exposure_levels(study))
    design = design.replace_rows(frame)
    _validate_parameter_names(design)
    return design


def _find_exposure_levels(study: Study) -> tuple[float, float] | None:
    """Return the lower and the higher z-score of the exposure if the analysable units of `study` have only two."""
    exposure = study.units["exposure"][study.units["excluded"] == ""]
    return (exposure.min(), exposure.max()) if exposure.nunique() == 2 else None


def _validate_column_counts(design_info: DesignInfo) -> None:
    for term in design_info.terms:
        encoders = (design_info.encoders[variable] for variable in term.variables)
        if any(isinstance(encoder, FactorEncoder) and len(encoder.levels) < 2 for encoder in encoders):
            raise FormulaError(term, "has a factor with only one level.")
    for term in design_info.terms:
        if design_info.count_columns(term) > MAX_COLUMNS_PER_TERM:
            raise FormulaError(term, f"makes more than {MAX_COLUMNS_PER_TERM} columns.")


def _validate_parameter_names(design: Design) -> None:
    """Draws are looked up by name, so a column such as `sd_district` must not share its name with a parameter."""
    names = Counter([*design.parameter_names, *(f"effect_{name}" for name in design.group_names)])
    for name, count in names.items():
        if count > 1:
            raise FormulaError(name, "would be the name of two parameters. Rename a column.")

"""Checks that the exposure's effect is identifiable: enough units, variation, full rank, leverage and collinearity."""

import numpy as np
import pandas as pd

from dialectloss.config.survey import SurveyConfig
from dialectloss.core.errors import ValidationReport, format_list
from dialectloss.data.study import Study
from dialectloss.data.trials import build_trial_table
from dialectloss.data.unit_statistics import compute_raw_exposure, has_variation
from dialectloss.io.survey.units import UnitTable

MIN_UNITS_FOR_EXPOSURE = 5
VIF_THRESHOLD = 5  # a variance inflation factor above this is reported as collinearity


def compares_units(survey: SurveyConfig, units: UnitTable) -> bool:
    """Return whether `survey` has an exposure and `units` has more than one row to compare."""
    return survey.exposure is not None and len(units.values) > 1


def check_units(survey: SurveyConfig, units: UnitTable, is_fitted: np.ndarray, report: ValidationReport) -> None:
    """Report too few units or districts, and constant predictors, among the `units` where `is_fitted` is true."""
    if not compares_units(survey, units):
        return
    assert survey.units and survey.exposure
    file, values = survey.units.file, units.values[is_fitted]
    invalid_columns = {problem.column for problem in report.problems if problem.file == file}
    if len(values) < MIN_UNITS_FOR_EXPOSURE:
        message = f"Too few units: {len(values)} can be analysed, and at least {MIN_UNITS_FOR_EXPOSURE} are needed."
        remedy = "Add units, fill in what the others lack, or remove `exposure` to ask only what was lost."
        report.add_error(file, message, remedy)
    if len(values) < 2:
        return
    if survey.units.district not in {None, *invalid_columns} and values["district"].nunique() < 2:
        remedy = "Remove `units.district` from the config to fit without districts."
        report.add_error(file, "Too few districts: at least 2 are needed.", remedy, column=survey.units.district)
    exposure = compute_raw_exposure(values, survey.exposure.kind)
    is_reported = invalid_columns.intersection(survey.exposure.columns) or (survey.census and np.isnan(exposure).all())
    if not is_reported and not has_variation(exposure):
        message = "The exposure is constant or empty, so its effect cannot be estimated."
        remedy = "Check the columns under `exposure`."
        report.add_error(file, message, remedy, column=format_list(survey.exposure.columns))
    check_variation(units.covariates.loc[is_fitted, ~units.covariates.columns.isin(invalid_columns)], file, report)


def check_variation(covariates: pd.DataFrame, file: str, report: ValidationReport) -> None:
    """Report each column of `covariates`, read from `file`, that has fewer than two distinct values."""
    for name in covariates.columns[covariates.nunique() < 2]:
        report.add_error(file, "This covariate is constant or empty.", "Remove it from `covariates`.", column=name)


def check_designs(study: Study, survey: SurveyConfig, report: ValidationReport) -> None:
    """Report rank deficiency, high leverage and collinearity in the designs of the base, covariate and count models."""
    units = study.units[study.units["excluded"] == ""]
    if survey.units and survey.units.district:
        units = units[units["district"].notna()]
    base_design = units[["exposure", *study.size_terms]].dropna()
    remedy = "Set `adjust_for_sample_size: false`, or check the sample sizes."
    if _compute_vif(base_design, "adjust_for_sample_size", remedy, report) is None:
        return
    _report_leverage(base_design, report)
    remedy = "Remove a covariate among these."
    if (vif := _compute_vif(base_design.join(study.covariates).dropna(), "covariates", remedy, report)) is not None:
        _report_collinearity(vif, report)
    if study.respondent_covariates and (rows := build_trial_table(study)) is not None:
        rows = rows.join(study.units["exposure"], on="unit")
        design = rows[["young", "exposure", *study.respondent_covariates]]
        design = design.assign(**{"young:exposure": rows["young"] * rows["exposure"]}).dropna()
        vif = _compute_vif(design, f"{'counts' if survey.counts else 'responses'}.covariates", remedy, report)
        # The exposure is collinear with young:exposure whenever most respondents are young, which is harmless.
        if vif is not None and (vif[list(study.respondent_covariates)] > VIF_THRESHOLD).any():
            _report_collinearity(vif, report)


def _compute_vif(design: pd.DataFrame, config_key: str, remedy: str, report: ValidationReport) -> pd.Series | None:
    """Return each column's variance inflation factor, or report an error and return None if the rank is not full."""
    if len(design) <= design.shape[1] + 1:
        message = (
            f"Too few units: {len(design)} have all of {format_list(design.columns)}, "
            "which leaves no degree of freedom."
        )
        report.add_config_error(config_key, message, f"Fill in the missing values. Or: {remedy}")
        return None
    centred = design.to_numpy(float, copy=True)
    centred -= centred.mean(axis=0)
    gram = centred.T @ centred
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    null_space = eigenvectors[:, eigenvalues <= 1e-13 * eigenvalues[-1]]
    if len(dependent := design.columns[(np.abs(null_space) > 1e-5).any(axis=1)]):
        message = f"The design is rank-deficient: {format_list(dependent, 20)} are constant or follow from one another."
        report.add_config_error(config_key, message, remedy)
        return None
    return pd.Series(np.diag(gram) * (eigenvectors**2 / eigenvalues).sum(axis=1), index=design.columns)


def _report_leverage(design: pd.DataFrame, report: ValidationReport) -> None:
    """Add a notice for each unit whose hat value is over three times the mean, clipped to [0.2, 0.9]."""
    basis = np.linalg.qr(np.column_stack([np.ones(len(design)), design])).Q
    leverage = pd.Series((basis**2).sum(axis=1), index=design.index)
    for unit, value in leverage[leverage > min(max(3 * leverage.mean(), 0.2), 0.9)].items():
        text = (
            f"The exposure or sample sizes of {{units}} are extreme (leverage {value:.2f}), so it can sway the slope."
        )
        report.add_notice("leverage", text, [str(unit)], leverage=round(value, 3))


def _report_collinearity(vif: pd.Series, report: ValidationReport) -> None:
    if len(high := vif[vif > VIF_THRESHOLD]):
        text = (
            f"The predictors {format_list(high.index)} are collinear (variance inflation up to {high.max():.1f}), "
            "so their separate effects are uncertain."
        )
        report.add_notice("collinear", text, columns=list(high.index), inflation=round(float(high.max()), 2))

"""The slope's standard error against generalized least squares (GLS), where every rate and loss is 1/2."""

import numpy as np
import pytest
from scipy import stats

from dialectloss.inference.posterior import Posterior
from dialectloss.power.planner.candidates import Candidate
from dialectloss.power.planner.precision import UNLIMITED, build_analytic_power, compute_slope_variances

CANDIDATE = Candidate(unit_count=17, added_old=3, added_young=11)


def make_draw(design, **values):
    """Return a posterior of one draw, with `values` and with every other parameter at or near zero."""
    draw = Posterior(design, np.zeros((1, 1, len(design.parameter_names) + sum(map(len, design.levels.values())))))
    for term, value in (dict.fromkeys(design.auxiliary_parameters["sds"], 1e-4) | values).items():
        draw[term][:] = value
    return draw


def compute_direct_error(design, **values):
    """Return the standard error at the expected response, with no simulation and no interpolation."""
    response = design.frame["asked"] // 2 if "asked" in design.frame else np.full(len(design.frame), 0.5)
    return compute_slope_variances(design.replace_response(response), make_draw(design, **values)).item() ** 0.5


def compute_interpolated_error(survey, candidate, **values):
    """Return the planner's standard error, with grid designs on both sides of `candidate`."""
    largest = Candidate(40, 12, 20) if survey.models_sample_size else Candidate(40)
    draw, rng = make_draw(survey.design, **values), np.random.default_rng(1)
    return build_analytic_power(survey, draw, 0, [candidate, survey.current_candidate, largest], rng).standard_errors[
        0, 0
    ]


def build_indicator_matrix(column):
    return np.equal.outer(column.to_numpy(object), column.to_numpy(object))


def compute_gls_error(design, covariance):
    x = np.column_stack([np.ones(len(design.frame)), design.frame[list(design.predictors)]])
    index = design.coefficients.index(design.model.focal_term)
    return np.linalg.inv(x.T @ np.linalg.solve(covariance, x))[index, index] ** 0.5


@pytest.mark.parametrize("kind", ["respondents", "aggregated"])
def test_standard_error_of_the_count_model_matches_gls(make_survey, study, kind):
    survey, precision = make_survey(study, kind), {"phi": 19} if kind == "respondents" else {}
    design, values = survey.build_candidate_design(CANDIDATE), {"sd_unit": 0.2, "sd_unit_young": 0.4, **precision}
    rows = design.frame
    noise = 4 * (1 + (rows["asked"] - 1) / 20 * bool(precision)) / rows["asked"]
    unit_covariance = build_indicator_matrix(rows["unit"]) * (0.2**2 + 0.4**2 * np.outer(rows["young"], rows["young"]))
    expected = compute_gls_error(design, np.diag(noise) + unit_covariance)
    assert compute_direct_error(design, **values) == pytest.approx(expected, rel=1e-4)
    # The planner takes the information at a simulated response, and interpolates from 12 and 22 units to 17.
    assert compute_interpolated_error(survey, CANDIDATE, **values) == pytest.approx(expected, rel=0.05)


def test_standard_error_of_a_given_loss_matches_gls_with_district_effects(make_survey, study):
    survey, values, step = make_survey(study, "given"), {"phi": 20, "sd_district": 0.3}, 1e-5
    design = survey.build_candidate_design(Candidate(17))
    y = stats.beta(10, 10).ppf((np.arange(10**5) + 0.5) / 10**5)
    score = (stats.beta.logpdf(y, 10 + 5 * step, 10 - 5 * step) - stats.beta.logpdf(y, 10, 10)) / step
    covariance = np.eye(len(design.frame)) / score.var() + 0.3**2 * build_indicator_matrix(design.frame["district"])
    expected = compute_gls_error(design, covariance)
    assert compute_direct_error(design, **values) == pytest.approx(expected, rel=1e-3)
    # Interpolation alone is 8% off here: it ignores the districts and sample sizes of the 5 particular new units.
    assert compute_interpolated_error(survey, Candidate(17), **values) == pytest.approx(expected, rel=0.1)


def test_standard_error_with_unlimited_respondents_is_that_of_the_unit_effects(make_survey, study):
    values, expected = {"sd_unit": 0.2, "sd_unit_young": 0.4}, 0.4 / np.sqrt(11)
    design = make_survey(study, "aggregated").build_candidate_design(Candidate(12, 10**5, 10**5))
    survey, unlimited = make_survey(study, "respondents"), Candidate(12, UNLIMITED, UNLIMITED)
    assert compute_direct_error(design, **values) == pytest.approx(expected, rel=1e-4)
    # The planner extrapolates to this limit, linearly in the reciprocal sample sizes, from two simulated sizes.
    assert compute_interpolated_error(survey, unlimited, phi=19, **values) == pytest.approx(expected, rel=0.05)

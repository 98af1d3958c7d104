import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import BSpline, CubicSpline

from dialectloss.config.models import COUNT
from dialectloss.model.build import build_design


def _standardize(values):
    return stats.zscore(np.asarray(values), ddof=1)


def test_log_applies_to_the_raw_column(survey):
    design = survey.build_design(response="loss", formula="exposure * log(distance) + log(height) + kind + distance")
    assert design.predictors[1:] == (
        *("log(distance)", "exposure:log(distance)", "log(height)", "kind[port]", "kind[town]", "distance"),
    )
    units, frame = survey.units, design.frame
    expected = _standardize(units["growth"]) * _standardize(np.log(units["distance"]))
    assert frame["exposure:log(distance)"].to_numpy() == pytest.approx(expected)
    assert frame["log(height)"].to_numpy() == pytest.approx(_standardize(np.log(units["height"])))
    assert frame["distance"].to_numpy() == pytest.approx(_standardize(units["distance"]))
    assert frame["kind[town]"].tolist() == [0, 0, 1] * 4


@pytest.mark.parametrize("curve", ["poly", "ns", "bs"])
def test_curve_spans_the_scipy_basis_and_starts_with_the_linear_term(survey, curve):
    design = survey.build_design(response="loss", formula=f"{curve}(exposure, 4)")
    x, columns = design.frame["exposure"].to_numpy(), design.frame[list(design.predictors)].to_numpy()
    reference = {
        "poly": np.vander(x, 5),
        "ns": CubicSpline(np.quantile(x, np.linspace(0, 1, 5)), np.eye(5), bc_type="natural")(x),
        "bs": BSpline.design_matrix(x, [*[x.min()] * 4, np.median(x), *[x.max()] * 4], 3).toarray(),
    }[curve]
    actual = np.column_stack([np.ones(12), columns])
    assert actual @ np.linalg.lstsq(actual, reference)[0] == pytest.approx(reference, abs=1e-9)
    assert np.cov(columns.T) == pytest.approx(np.eye(4), abs=1e-9)
    assert design.predictors[0] == design.model.focal_term == "exposure"


def test_normal_scores_rank_units_and_not_respondents(survey):
    survey.responses = survey.responses.drop([0, 1, 2, 12, 13])
    study, config = survey.prepare()
    design = build_design(study, COUNT.transform_exposure("normal_scores(exposure)"), config.priors)
    expected = _standardize(stats.norm.ppf((survey.units["growth"].rank() - 0.5) / 12))
    assert design.frame.groupby("unit")["normal_scores(exposure)"].first().to_numpy() == pytest.approx(expected)


def test_natural_spline_columns_are_orthogonalized_truncated_powers(survey):
    """Stored coefficients refer to this basis: equation 5.4 of Hastie, Tibshirani and Friedman (2009)."""
    design = survey.build_design(response="loss", formula="ns(exposure, 4)")
    x = design.frame["exposure"].to_numpy()
    *knots, last = np.quantile(x, np.linspace(0, 1, 5))
    d = [(np.maximum(x - knot, 0) ** 3 - np.maximum(x - last, 0) ** 3) / (last - knot) for knot in knots]
    q, r = np.linalg.qr(np.column_stack([np.ones(12), x, *(column - d[-1] for column in d[:-1])]))
    expected = (q * np.sign(np.diag(r)))[:, 1:] * np.sqrt(11)
    assert design.frame[list(design.predictors)].to_numpy() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("column", ["distance", "height"])
def test_offset_applies_its_nested_call(survey, column):
    survey.units[column] = raw = survey.units[column].abs()
    formula = f"exposure + offset({column}) + offset(scale({column})) + offset(log({column}))"
    design = survey.build_design(response="loss", formula=formula)
    expected = np.column_stack([raw, _standardize(raw), np.log(raw)])
    assert design.frame[list(design.offsets)].to_numpy() == pytest.approx(expected)


def test_scale_standardizes_a_derived_column(survey):
    frame = survey.build_design(response="answers", formula="young * exposure + scale(birth_in_generation)").frame
    assert frame["scale(birth_in_generation)"].to_numpy() == pytest.approx(_standardize(frame["birth_in_generation"]))

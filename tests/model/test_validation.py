import numpy as np
import pytest
from scipy import stats

from dialectloss.core.errors import InputError


def _standardize(values):
    return stats.zscore(np.asarray(values), ddof=1)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"formula": "exposure + hieght"}, "'hieght' cannot be fitted.*Did you mean 'height'"),
        ({"formula": "exposure + (1 | island)"}, r"'\(1 \| island\)' cannot be fitted"),
        ({"formula": "young * exposure"}, "'young' cannot be fitted"),
        ({"formula": "exposure + respondent_covariates"}, "no covariates of respondents"),
        ({"formula": "exposure + y"}, "keep for themselves"),
        ({"formula": "log(exposure)"}, "0 or less: in U00.*log_growth"),
        ({"formula": "log(kind)"}, "holds labels"),
        ({"formula": "offset(kind)"}, "holds labels"),
        ({"formula": "log(covariates)"}, "is a set"),
        ({"formula": "poly(exposure, 12)"}, "more distinct values"),
        ({"formula": "exposure + growth"}, "'exposure', 'growth' are constant or follow"),
        ({"formula": "kind * district * exposure"}, "18 coefficients"),
        ({"response": "answers", "add": "blank_share"}, "'blank_share' cannot be fitted"),
        ({"response": "diversity"}, "not grouped into concepts"),
        ({"without_units": ["U4"]}, "no unit 'U4'"),
    ],
)
def test_validate_models_reports_unusable_terms(survey, declared, message):
    with pytest.raises(InputError, match=f"models.custom: .*{message}"):
        survey.build_design(**{"response": "loss"} | declared)


def test_validate_models_rejects_log_of_a_standardized_zero(survey):
    for seed in range(20):
        survey.units["height"] = np.random.default_rng(seed).uniform(0, 2.0**seed, 12) * (np.arange(12) != 3)
        with pytest.raises(InputError, match="in U03"):
            survey.build_design(response="loss", formula="exposure + log(height)")


@pytest.mark.parametrize(
    ("column", "formula", "message"),
    [
        ("log_size", "exposure + log_size", "'log_size' is a column of your data"),
        ("old_rate", "exposure + old_rate", "'old_rate' is a column of your data"),
        ("n_old", "exposure + offset(log(n_old))", "'n_old' is a column of your data"),
        ("log(height)", "log(height) + `log(height)`", r"would be called 'log\(height\)'"),
        ("exposure:height", "exposure * height + `exposure:height`", "would be called 'exposure:height'"),
        ("sd_district", "sd_district + (1 | district)", "name of two parameters"),
        ("effect_district", "effect_district + (1 | district)", "name of two parameters"),
    ],
)
def test_validate_models_rejects_an_ambiguous_column(survey, column, formula, message):
    survey.units[column] = survey.units["distance"]
    with pytest.raises(InputError, match=message):
        survey.build_design(response="loss", formula=formula)


def test_validate_models_accepts_a_column_that_equals_the_derived_one(survey):
    survey.responses = survey.responses.drop([0, 8])
    survey.units["n_old"] = [3, 3] + [4] * 10
    assert survey.build_design(response="loss", formula="exposure + n_old").predictors == ("exposure", "n_old")


@pytest.mark.parametrize("formula", ["covariates + exposure:covariates", "exposure + (0 + covariates | district)"])
def test_validate_models_rejects_a_factor_in_a_set_without_its_margin(survey, formula):
    survey.settings["covariates"] = ["kind"]
    assert survey.build_design(response="loss", formula="exposure * covariates + (1 + covariates | district)").groups
    with pytest.raises(InputError, match="leaves out the first level of 'kind'"):
        survey.build_design(response="loss", formula=formula)

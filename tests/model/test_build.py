from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dialectloss.config.models import BASE, BUILT_IN_MODELS, COUNT
from dialectloss.core.applicability import SKIP_REASONS, NotApplicableError
from dialectloss.data.merging import merge_small_units
from dialectloss.data.transforms import drop_units
from dialectloss.model.build import build_design
from dialectloss.model.formula_text import format_formula, list_brms_columns
from dialectloss.model.responses.words import build_word_predictors


def test_build_design_drops_optional_terms_with_a_reason(survey):
    survey.settings["units"] = {"file": "units.csv"}
    design = survey.build_design("count")
    assert format_formula(design) == (
        "used | trials(asked) ~ young + exposure + young:exposure + birth_in_generation + offset(word_spread)"
        " + (1 | unit) + (0 + young | unit)"
    )
    assert design.dropped_terms["young:icar(unit)"] == "no_map"
    assert {"(1 | district)", "(0 + young | district)", "blank_share", "offset(word_mix)"} <= set(design.dropped_terms)
    assert set(design.dropped_terms.values()) <= set(SKIP_REASONS)
    with pytest.raises(NotApplicableError, match="no_map"):
        survey.build_design("spatial")


def test_count_design_has_stable_parameter_names(survey):
    survey.responses.loc[5, "w3"] = np.nan
    design = survey.build_design("count")
    assert design.parameter_names == (
        *("intercept", "young", "exposure", "young:exposure", "birth_in_generation", "blank_share", "sd_district"),
        *("sd_district_young", "sd_unit", "sd_unit_young", "sd_spatial_young", "phi"),
    )
    names = {column: f"x{number}" for number, column in enumerate([*list_brms_columns(design), "icar(unit)"])}
    assert format_formula(design, names) == (
        "used | trials(asked) ~ x0 + x1 + x2 + x3 + x4 + offset(x5) + offset(x6) + (1 | x7) + (0 + x0 | x7) + (1 | x8)"
        " + (0 + x0 | x8) + (0 + x0 | gr(x9, cov = icar))"
    )


def test_build_design_resolves_respondent_columns_and_crossed_factors(survey):
    survey.responses["sex"] = ["f", "m", "m"] * 32
    formula = "young * (exposure + sex + covariates) + birth_year + (1 | kind:young)"
    design = survey.build_design(response="answers", formula=formula)
    assert design.predictors[-4:] == ("young:exposure", "young:sex[m]", "young:height", "birth_year")
    assert design.frame["young:sex[m]"].sum() == len(survey.responses.query("sex == 'm' and born == 2001"))
    assert len(design.levels["kind:young"]) == 6
    assert set(design.frame["asked"]) == {20}


def test_build_design_reuses_reference_standardization_and_knots(survey):
    study, config = survey.prepare(custom={"response": "loss", "formula": "ns(exposure, 3) + log(distance) + distance"})
    model = config.declared_models["custom"]
    main = build_design(study, model, config.priors)
    refit = build_design(drop_units(study, ["U00"]), model, config.priors, reference_design=main)
    pd.testing.assert_frame_equal(refit.frame, main.frame[1:].reset_index(drop=True))
    assert (
        build_design(merge_small_units(study, 5), model, config.priors, reference_design=main).predictors
        == main.predictors
    )


def test_build_design_drops_the_edges_of_excluded_units(survey):
    design = survey.build_design(response="answers", without_units=["U03"])
    assert "U03" not in {*design.frame["unit"], *design.edges.to_numpy().ravel()}
    assert len(design.levels["spatial_young"]) == 11


def test_build_design_skips_a_derived_model_without_its_input(survey):
    survey.settings["covariates"] = []
    study, config = survey.prepare()
    with pytest.raises(NotApplicableError, match="no_covariates"):
        build_design(study, COUNT.adjust_for("covariates"), config.priors)


@pytest.mark.parametrize(("between", "skipped"), [(4, True), (5, False)])
def test_beta_design_requires_interior_losses(survey, between, skipped):
    survey.responses.loc[survey.responses.index >= 8 * between, "w0":] = 1.0
    study, config = survey.prepare()
    assert build_design(study, BUILT_IN_MODELS["count"], config.priors).family.name == "beta_binomial"
    if skipped:
        with pytest.raises(NotApplicableError, match="few_between_ends"):
            build_design(study, BASE, config.priors)
    else:
        assert build_design(study, BASE, config.priors).family.name == "ordered_beta"


@pytest.mark.parametrize("name", ["log_size", "young", "word_mix", "sizes", "weight", "phi"])
def test_covariate_with_a_derived_name_keeps_its_values(survey, name):
    survey.units[name] = survey.units["height"]
    survey.settings["covariates"] = [name]
    design = survey.build_design("covariate")
    assert design.frame[design.predictors[-1]].to_numpy() == pytest.approx(stats.zscore(survey.units[name], ddof=1))


def test_word_predictor_with_a_derived_name_is_renamed(survey):
    study = survey.prepare()[0]
    columns = pd.DataFrame({"exposure": np.arange(20.0), "x": np.arange(20.0) % 3}, study.words.index)
    study = replace(study, word_columns=columns, word_predictors=tuple(columns))
    assert list(build_word_predictors(study)) == ["exposure_of_word", "x"]

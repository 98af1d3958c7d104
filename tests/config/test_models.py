import subprocess
import sys

import pytest
from pydantic import ValidationError

from dialectloss.config import Config
from dialectloss.config.models import BASE, BUILT_IN_MODELS, COUNT, ModelSpec

SURVEY = {"waves": ["one"], "units": {"file": "u.csv"}, "exposure": {"column": "x"}}
ANSWERS = SURVEY | {"responses": {"file": "r.csv", "unit": "unit", "generation": "generation"}}
GIVEN = SURVEY | {"loss": {"column": "y"}}


@pytest.mark.parametrize(
    ("settings", "lead"),
    [
        (ANSWERS, "count"),
        (GIVEN, "base"),
        (ANSWERS | {"lead": "base"}, "base"),
        (ANSWERS | {"models": {"count": "no"}}, "base"),
    ],
)
def test_lead_model_defaults_to_count_if_available(settings, lead):
    assert Config.model_validate(settings).lead_model.name == lead


def test_declared_models_survive_wave_resolution():
    models = {
        "spatial": False,
        "count": {"formula": "young * exposure + (1 | unit)"},
        "covariate": {"add": "log(distance)"},
        "no_town": {"response": "answers", "without_units": "U04"},
    }
    config = Config.model_validate(ANSWERS | {"models": models}).resolve_wave("one")
    declared = config.declared_models
    assert list(declared) == [*BUILT_IN_MODELS, "no_town"]
    assert [name for name, model in declared.items() if not model.enabled] == ["spatial"]
    assert [name for name, model in declared.items() if model.is_user_defined] == ["covariate", "count", "no_town"]
    assert (config.lead_model.formula, config.lead_model.optional_terms) == (models["count"]["formula"], "1")
    assert (declared["no_town"].formula, declared["no_town"].without_units) == (COUNT.formula, ("U04",))
    assert config.formula_columns == ("distance",)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": {"spatail": False}}, "Did you mean 'spatial'"),
        ({"models": {"mine": {"formula": "exposure"}}}, "needs a `response`"),
        ({"models": {"mine": {"response": "answer"}}}, "Did you mean 'answers'"),
        ({"models": {"My model": {"response": "loss"}}}, "will name files"),
        ({"models": {"count": "young * exposure"}}, "keys as in"),
        ({"models": {"base": False}}, "always fitted"),
        ({"models": {"base": {"response": "answers"}}}, "another name"),
        ({"models": {"count": {"formula": "young + exposure"}}}, "young:exposure"),
        ({"models": {"base": {"add": "exp(x)"}}}, r"'exp\(x\)' calls exp"),
        ({"lead": "count"}, "needs `responses` or `counts`"),
    ],
)
def test_models_config_reports_invalid_settings(settings, message):
    with pytest.raises(ValidationError, match=message):
        Config.model_validate(GIVEN | settings)


@pytest.mark.parametrize(
    ("model", "slope"),
    [
        (BASE, "exposure"),
        (COUNT, "young:exposure"),
        (COUNT.transform_exposure("ns(exposure, 3)"), "young:exposure"),
        (COUNT.transform_exposure("normal_scores(exposure)"), "young:normal_scores(exposure)"),
        (ModelSpec("m", "loss", "distance:exposure + log(exposure)"), "log(exposure)"),
        (ModelSpec("m", "loss", "factor(exposure)"), ""),
        (ModelSpec("m", "answers", "young * kind + exposure"), ""),
    ],
)
def test_focal_term_is_the_exposure_coefficient(model, slope):
    assert model.focal_term == slope


def test_adjust_for_interacts_with_the_change_columns():
    assert [str(term) for term in COUNT.adjust_for("covariates").terms[-2:]] == ["covariates", "young:covariates"]
    assert BASE.adjust_for("covariates").terms == BUILT_IN_MODELS["covariate"].terms


def test_built_in_models_import_no_scientific_library():
    code = f"from dialectloss.config import Config; import sys; Config.model_validate({ANSWERS}).lead_model.program;"
    subprocess.run([sys.executable, "-c", code + "assert 'numpy' not in sys.modules"], check=True)


ANSWER_MODELS = {"base", "count", "age", "words"}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (GIVEN, {"base"}),
        (ANSWERS, ANSWER_MODELS),
        (ANSWERS | {"exposure": None}, {"count", "age", "words"}),
        (ANSWERS | {"models": {"age": False}}, ANSWER_MODELS - {"age"}),
        (GIVEN | {"covariates": ["z"], "neighbours": {"file": "n.csv"}}, {"base", "covariate", "spatial"}),
        (
            ANSWERS | {"words": {"file": "w.csv", "lineage": "l", "concept": "c"}},
            {*ANSWER_MODELS, "lineage", "diversity"},
        ),
        (GIVEN | {"models": {"custom": {"response": "answers"}}}, {"base", "custom"}),
    ],
)
def test_is_applicable_follows_the_configured_inputs(settings, expected):
    config = Config.model_validate(settings)
    assert {name for name, model in config.declared_models.items() if model.is_applicable(config)} == expected


def test_transform_exposure_keeps_group_brackets():
    model = ModelSpec("m", "loss", "exposure + (1 + kind | district) + (0 + kind | unit)")
    assert model.transform_exposure("log(exposure)").formula == model.formula.replace("exposure", "log(exposure)")

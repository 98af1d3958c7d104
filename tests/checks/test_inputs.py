import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from dialectloss.checks.inputs import get_check_inputs
from dialectloss.checks.registry import CHECKS
from dialectloss.config.analysis import Analysis
from dialectloss.config.robustness import Robustness


def serialize_inputs(**settings):
    config = Analysis.model_validate(settings)
    return {name: json.dumps(get_check_inputs(config, name).serialize()) for name in CHECKS}


def test_registry_matches_the_config_keys_and_the_modules():
    assert set(CHECKS) == set(Robustness.model_fields)
    assert all(find_spec(check.module) for check in CHECKS.values())


def test_inputs_import_no_scientific_library():
    script = "import sys, dialectloss.checks.inputs; print({'numpy', 'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"robustness": {"shuffle": {"replicates": 7}}}, {"shuffle"}),
        ({"robustness": {"subsets": {"natives": {"native": "yes"}}}}, {"subsets"}),
        ({"robustness": {"merged": {"min_old": 8}}}, {"merged", "merge_thresholds", "power"}),
        ({"robustness": {"leave_one_out": {"refits": 3}}}, {"leave_one_out", "comparison", "power"}),
        ({"models": {"covariate": False}}, {"comparison", "moran", "power_scaling"}),
        (
            {"negligible_points": 3},
            {
                *("leave_one_out", "influential_pair", "straightlining", "merged", "subsets"),
                *("restored", "normal_scores", "adjusted", "blanks_as_no"),
            },
        ),
        ({"seed": 2}, set(CHECKS)),
    ],
)
def test_inputs_change_for_exactly_the_checks_that_read_a_setting(settings, expected):
    default, changed = serialize_inputs(), serialize_inputs(**settings)
    assert {name for name in CHECKS if default[name] != changed[name]} == expected


def test_inputs_of_lineage_slopes_include_the_base_model():
    changed = serialize_inputs(models={"base": {"formula": "exposure"}})
    assert changed["lineage_slopes"] != serialize_inputs()["lineage_slopes"]


def test_inputs_exclude_priors_that_the_models_do_not_use():
    default, changed = serialize_inputs(), serialize_inputs(priors={"count_phi": {"family": "normal", "sd": 9}})
    assert changed["baseline"] == default["baseline"]
    assert changed["merged"] != default["merged"]


@pytest.mark.parametrize(
    ("settings", "checks", "models"),
    [
        ({}, {"leave_one_out", "influential_pair", "merged", "normal_scores", "adjusted"}, {"count"}),
        (
            {"robustness": {"merged": False, "adjusted": False}},
            {"leave_one_out", "influential_pair", "normal_scores"},
            {"count"},
        ),
        ({"lead": "base", "robustness": False}, set(), {"base", "count", "covariate"}),
        ({"lead": "base", "robustness": False, "models": {"covariate": False}}, set(), {"base", "count"}),
    ],
)
def test_inputs_of_power_hold_only_the_refits_that_count_toward_the_verdict(settings, checks, models):
    inputs = get_check_inputs(Analysis.model_validate(settings), "power")
    assert (set(inputs.other_settings), set(inputs.models)) == (checks, models)


@pytest.mark.parametrize(
    ("check", "lead", "expected"),
    [
        ("leave_one_out", "count", {"count"}),
        ("leave_one_out", "base", {"base", "spatial", "count"}),
        ("normal_scores", "base", {"base"}),
        ("precision", "count", set()),
        ("precision", "base", {"base"}),
        ("birth_cuts", "count", set()),
    ],
)
def test_check_counts_toward_the_verdict_as_documented(check, lead, expected):
    models = Analysis().declared_models
    assert {model for model in models if CHECKS[check].counts_toward_verdict(model, lead)} == expected

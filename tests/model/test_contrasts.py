"""The coding of factors, compared with patsy's."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import patsy
import pytest

from dialectloss.config.models import ModelSpec
from dialectloss.config.priors import Priors
from dialectloss.model.build import build_design_from_rows
from dialectloss.model.families.beta import Beta
from dialectloss.model.formula_text import format_formula

TERMS = ("a", "b", "x", "a:b", "a:x", "x:b", "x:z", "a:b:x")
FORMULAS = [" + ".join(terms) for size in (1, 2, 3) for terms in combinations(TERMS, size)]
FORMULAS += ["a:x + x", "a:b + b + a", "a * b * x", "a * b * c", "a:b:c + a"]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    factors = {name: rng.choice(list(levels), 60) for name, levels in {"a": "pqr", "b": "st", "c": "uv"}.items()}
    numbers = {"x": rng.normal(size=60), "z": rng.normal(size=60), "y": 0.5}
    return pd.DataFrame({"unit": np.arange(60), "g": np.arange(60) % 4, **factors, **numbers})


def build_design(formula, rows):
    return build_design_from_rows(ModelSpec("m", "loss", formula), Beta(), rows, Priors())


def assert_matches_patsy(design, names, formula, rows):
    expected = patsy.dmatrix(formula, rows, return_type="dataframe").drop(columns="Intercept", errors="ignore")
    expected.columns = [re.sub(r"\[T\.", "[", name) for name in expected]
    assert sorted(names) == sorted(expected), formula
    assert design.frame[list(expected)].to_numpy() == pytest.approx(expected.to_numpy()), formula


def test_coefficient_columns_match_patsy(rows):
    for formula in FORMULAS:
        design = build_design(formula, rows)
        assert_matches_patsy(design, design.predictors, formula, rows)


@pytest.mark.parametrize(
    "effects", ["0 + a", "1 + a", "a", "0 + a + b", "0 + a:x", "0 + x + a:x", "1 + a:x", "0 + a:b"]
)
def test_group_columns_match_patsy(rows, effects):
    design = build_design(f"x + a + ({effects} | g)", rows)
    assert_matches_patsy(design, [group.slope for group in design.groups if group.slope], effects, rows)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("(1 + b | g)", ("g", "g_b[t]")),
        ("(1 | g) + (0 + b | g)", ("g", "g_b[s]", "g_b[t]")),
        ("(1 | g) + (1 + b | g)", ("g", "g_b[t]")),
        ("b:icar(unit)", ("spatial_b[s]", "spatial_b[t]")),
        ("icar(unit) + b:icar(unit)", ("spatial", "spatial_b[t]")),
    ],
)
def test_group_coding_depends_on_the_brackets_and_round_trips(rows, formula, expected):
    design = build_design(formula, rows)
    assert design.group_names == expected
    assert build_design(format_formula(design).removeprefix("loss ~ "), rows).group_names == expected


def test_curve_is_the_margin_of_its_linear_interaction(rows):
    assert build_design("poly(x, 2) + x:b", rows).predictors == ("x", "poly(x, 2)[2]", "x:b[t]")


def test_factor_without_its_margin_has_a_slope_for_every_level(survey):
    design = survey.build_design(response="loss", formula="kind + exposure:kind")
    slopes = [f"exposure:kind[{level}]" for level in ("farm", "port", "town")]
    assert design.predictors == ("kind[port]", "kind[town]", *slopes)
    assert design.frame[slopes].sum(axis=1).to_numpy() == pytest.approx(design.frame["exposure"].to_numpy())

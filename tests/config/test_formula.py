import re

import pytest

from dialectloss.config.formula import FormulaError, parse_formula


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("exposure * young", "exposure + young + young:exposure"),
        ("1 + a:b + b:a + a:a", "a:b + a"),
        ("a * (b + c)", "a + b + c + a:b + a:c"),
        ("(young | unit)", "(1 | unit) + (0 + young | unit)"),
        ("(1 + young || unit)", "(1 | unit) + (0 + young | unit)"),
        ("(0 + young:exposure | word) + (1 | unit:young)", "(0 + young:exposure | word) + (1 | unit:young)"),
        ("icar(unit):young + icar(unit)", "young:icar(unit) + icar(unit)"),
        (
            "bs(x, df=5) + ns(x) + poly(x, degree = 3) + C(k) + scale(z)",
            "bs(x, 5) + ns(x, 3) + poly(x, 3) + factor(k) + z",
        ),
        ("offset(scale(n)) + scale(young):scale(n)", "offset(scale(n)) + scale(young):n"),
        ("offset(log(n)) + offset(m)", "offset(log(n)) + offset(m)"),
        ("log(人口密度)\u3000+\n`people + (km2 || 2)`", "log(人口密度) + `people + (km2 || 2)`"),
    ],
)
def test_parse_formula_follows_r_notation_and_round_trips(formula, terms):
    assert " + ".join(map(str, parse_formula(formula))) == terms
    assert parse_formula(terms) == parse_formula(formula)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("I(print(1))", "calls I"),
        ("{open(x)}", "calls I"),
        ("np.log(x)", "calls np.log, which a formula cannot. Did you mean 'log'"),
        ("__import__(os)", "cannot be read"),
        ("log(x)(y)", "name of one column"),
        ("log(exit(1))", "name of one column"),
        ("ns(x, df=exit(1))", "whole number"),
        ("ns(x, knots=3)", "whole number"),
        ("poly(x, 99)", "from 1 to 12"),
        ("poly(x, True)", "whole number"),
        ("log()", "one column"),
        ("x ** 2", "poly"),
        ("x^2", "cannot be read"),
        ("x / y", "operator /"),
        ("x - 1", "minus"),
        ("0", "intercept"),
        ("loss ~ x", "right-hand side"),
        ("x = 2", "name of one column"),
        ("rail distance", "from 'distance' on"),
        ("`rail distance", "not closed"),
        ("'rail distance'", "back quotes"),
        ("1 | district", "brackets"),
        ("(1 | district", "cannot be read"),
        ("(0 | district)", "needs 1 or columns"),
        ("(1 | log(x))", "name of one column"),
        ("x:(1 | district)", "group term"),
        ("icar(district)", "only units"),
        ("offset(ns(x))", "its log or its scale"),
        ("offset(C(x))", "its log or its scale"),
        ("offset(scale(log(x)))", "name of one column"),
        ("log(scale(x))", "name of one column"),
        ("", "empty"),
        ("²", "cannot be read"),
        ("*".join("abcdefghijklmnopqrstuvwxyz"), "past 100 terms"),
        ("(" * 600 + "x" + ")" * 600, "too many brackets"),
    ],
    ids=lambda text: text[:20],
)
def test_parse_formula_rejects_unlisted_syntax(term, message):
    with pytest.raises(FormulaError, match=re.escape(f"The term {term!r} ") + f".*{re.escape(message)}"):
        parse_formula(f"exposure + {term}")

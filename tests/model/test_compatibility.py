import pytest

from dialectloss.model.compatibility import is_read_differently_in_format_2


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("exposure * kind + ns(distance, 2) + (1 + exposure | district)", False),
        ("scale(exposure) + offset(log(distance))", False),
        ("kind + exposure:kind", True),
        ("exposure + (0 + kind | district)", True),
        ("exposure + (1 + kind | district)", True),
        ("exposure + offset(scale(distance))", True),
    ],
)
def test_is_read_differently_in_format_2_flags_only_changed_formulas(survey, formula, expected):
    study, config = survey.prepare(custom={"response": "loss", "formula": formula})
    assert is_read_differently_in_format_2(study, config.declared_models["custom"], config.priors) is expected

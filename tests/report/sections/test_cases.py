from types import SimpleNamespace

import pytest

from dialectloss.report.sections.cases import find_contradicting_cases


@pytest.mark.parametrize(
    ("verdict", "points_to", "expected"),
    [
        ("fragile", "more_loss", "shrinks"),
        ("fragile", "inconclusive", "inconclusive"),
        ("inconclusive", "more_loss", "more_loss"),
    ],
)
def test_find_contradicting_cases_names_a_clear_refit_that_shrinks(verdict, points_to, expected):
    row = {"check": "influential_pair", "model": "count", "case": "A+B", "reading": "shrinks", "points_to": points_to}
    summary = {"verdict": verdict, "direction": "more_loss", "not_holding": [], "against": [row]}
    context = SimpleNamespace(summary=summary, anonymize=lambda table: table)
    assert find_contradicting_cases(context)["change"].tolist() == [expected]

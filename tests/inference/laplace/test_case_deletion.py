from dataclasses import replace

import pytest

from dialectloss.config.models import BASE, COUNT
from dialectloss.config.priors import Priors
from dialectloss.estimands.approximate_effects import approximate_deletion_refits, approximate_slope
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.model.build import build_design


@pytest.mark.parametrize(("model", "factor"), [(BASE, "unit"), (COUNT, "unit"), (BASE, "district")])
def test_case_deletion_matches_refit_without_level(example_study, model, factor):
    model = replace(model, formula=model.formula.replace(" + young:icar(unit)", ""))
    design = build_design(example_study, model, Priors())
    table = approximate_deletion_refits(LaplaceApproximation(design).posterior, factor)
    assert set(table.index) == set(design.frame[factor])
    assert table["shift"].abs().max() > 0.3 * table["sd"].mean()
    for level in table["shift"].abs().nlargest(4).index:
        reduced = design.replace_rows(design.frame[design.frame[factor] != level])
        expected = approximate_slope(LaplaceApproximation(reduced).posterior)
        for key in ("mean", "lower", "upper"):
            assert table.loc[level, key] == pytest.approx(expected[key], abs=0.2 * expected["sd"])


def test_downdating_matches_refactorizing(example_study, monkeypatch):
    laplace = LaplaceApproximation(build_design(example_study, COUNT, Priors())).posterior
    downdated = approximate_deletion_refits(laplace, "district")[["mean", "sd"]].to_numpy()
    monkeypatch.setattr("dialectloss.inference.laplace.case_deletion.CELL_BATCH_SIZE", 1)
    refactorized = approximate_deletion_refits(laplace, "district")[["mean", "sd"]].to_numpy()
    assert refactorized == pytest.approx(downdated, rel=1e-6)

import numpy as np
import pytest
from scipy import stats


@pytest.mark.parametrize("model", ["base", "count"])
def test_bayes_factor_matches_the_normal_formula(read_example_table, model):
    slope, curve = (
        read_example_table("estimates").query("model == @model and term in ['exposure', 'young:exposure']").iloc[-1],
        read_example_table("bayes_factor").query("model == @model"),
    )
    variance = 1 / (slope["sd"] ** -2 - 1)
    centre = slope["mean"] * variance / slope["sd"] ** 2
    alternative = stats.norm.pdf(centre, 0, np.sqrt(variance + curve["prior_sd"] ** 2))
    expected = np.log10(alternative / stats.norm.pdf(centre, 0, np.sqrt(variance)))
    assert curve["log10_bf10"].to_numpy() == pytest.approx(expected, abs=0.12)

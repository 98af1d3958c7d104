import pytest


def test_prior_refits_shrinks_the_slope_as_in_normal_theory(read_example_table):
    full = read_example_table("estimates").query("model == 'base' and term == 'exposure'").iloc[0]
    narrow = read_example_table("prior_refits").query("model == 'base' and case == 'coefficients narrower'").iloc[0]
    assert narrow["sd"] == pytest.approx((full["sd"] ** -2 - 1 + 9) ** -0.5, rel=0.1)
    assert 0 < narrow["mean"] < full["mean"]

import pytest


def test_comparison_sums_the_pointwise_elpd(read_example_table):
    table = read_example_table("comparison").set_index("model")
    pointwise = read_example_table("comparison_units").pivot(index="unit", columns="model", values="elpd")
    assert table["elpd"].to_dict() == pytest.approx(pointwise.sum().to_dict())
    assert table["unreliable"].sum() == 0
    assert table["elpd_diff"].max() == 0
    # With no spatial variance in truth, the two models predict alike.
    assert pointwise["base"].corr(pointwise["spatial"]) > 0.95

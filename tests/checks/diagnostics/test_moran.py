import pandas as pd
import pytest


def test_moran_matches_the_textbook_formula(read_example_table):
    z = read_example_table("residuals").query("model == 'base'").set_index("unit")["residual"]
    z, edges = z - z.mean(), read_example_table("neighbours")
    pairs = pd.concat([edges, edges.rename(columns={"unit_a": "unit_b", "unit_b": "unit_a"})])
    lag = pairs["unit_b"].map(z).groupby(pairs["unit_a"].to_numpy()).mean()
    assert read_example_table("moran").set_index("model").loc["base", "morans_i"] == pytest.approx(
        (z * lag).sum() / (z**2).sum()
    )

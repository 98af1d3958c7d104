def test_lineage_slopes_vary_less_with_partial_pooling(read_example_table):
    dispersion = read_example_table("lineage_slopes").groupby("pooling")["mean"].agg(["std", "size"])
    assert dispersion["size"].tolist() == [3, 3]
    assert dispersion.loc["partial", "std"] < dispersion.loc["none", "std"]

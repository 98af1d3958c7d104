def test_predictive_covers_the_data_and_is_wider_under_the_prior(read_example_table):
    means = read_example_table("predictive").query("statistic == 'mean'").set_index(["source", "model"])
    assert means.loc["posterior", "p_above"].between(0.2, 0.8).all()
    width = means["upper"] - means["lower"]
    assert (width["prior"] > 4 * width["posterior"]).all()

import numpy as np


def test_merge_thresholds_leaves_fewer_units_at_higher_thresholds(read_example_table):
    base = read_example_table("merge_thresholds").query("model == 'base'")
    assert base["min_old"].tolist() == [3, 5, 8, 10]
    assert (np.diff([25, *base["fitted_units"]]) < 0).all()
    assert read_example_table("merged_members")["merged_into"].nunique() == read_example_table("merged")["units"][0]

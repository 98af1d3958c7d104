import numpy as np


def test_influential_pair_finds_two_outliers_that_mask_each_other(summarize_checks, make_loss_study):
    exposure = np.r_[np.linspace(-1, 1, 14), 4, 4.2]
    loss = np.r_[0.3 + 0.03 * np.tile([1, -1, -1, 1], 4)[:14], 0.7, 0.72]
    _, summary = summarize_checks(*make_loss_study(exposure, loss), "leave_one_out", "influential_pair")
    assert summary["verdict"] == "fragile"
    assert [(row["check"], row["case"]) for row in summary["against"]] == [("influential_pair", "U14+U15")]

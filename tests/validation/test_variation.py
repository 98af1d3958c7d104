from validation.variation import estimate_shares


def test_estimate_shares_finds_true_levelling_and_covers_changes():
    shares = estimate_shares("levelling", 4, seed=2)["mean"]
    assert shares["levelling claimed"] >= 0.75
    assert 0.9 <= shares["region: change of a form covered"] < 1

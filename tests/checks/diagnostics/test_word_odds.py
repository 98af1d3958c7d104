import pandas as pd
import pytest

from dialectloss.checks.diagnostics.word_odds import _compute_odds_ratios


def test_word_odds_flags_simpsons_paradox():
    """Charig and others (1986): the better treatment for small stones and for large looks the worse when pooled."""
    columns = pd.MultiIndex.from_product([["used", "asked"], ["young", "old"]])
    actual = _compute_odds_ratios(pd.DataFrame([[81, 234, 87, 270], [192, 55, 263, 80]], columns=columns))
    assert actual["pooled"] == pytest.approx(273 * 61 / (77 * 289))
    assert actual["mantel_haenszel"] == pytest.approx(
        (81 * 36 / 357 + 192 * 25 / 343) / (6 * 234 / 357 + 71 * 55 / 343)
    )
    assert actual["reversal"]

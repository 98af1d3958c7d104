"""A short version of `python -m validation.words`."""

import pytest

from validation.words import WORD_SCENARIOS, estimate_coverage


@pytest.mark.slow
def test_word_change_intervals_have_nominal_coverage():
    assert 0.90 <= estimate_coverage(WORD_SCENARIOS["regional_words"], 10).loc["word_change", "mean"] <= 0.98

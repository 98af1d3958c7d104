from types import SimpleNamespace

import pytest

from dialectloss.report.word_labels import format_word


@pytest.mark.parametrize(
    ("by_concept", "language", "word_id", "expected"),
    [
        (True, "en", "Eedem:Eedem", "Eedem"),
        (True, "en", "ka:t:ka:t", "ka:t"),
        (True, "en", "swing:Klunsch", "Klunsch (swing)"),
        (True, "en", "cat:ka:t", "ka:t (cat)"),
        (True, "ja", "羨ましい:ケナルイ", "ケナルイ（羨ましい）"),
        (False, "en", "ka:t", "ka:t"),
    ],
)
def test_format_word_splits_only_ids_of_forms(by_concept, language, word_id, expected):
    assert format_word(SimpleNamespace(by_concept=by_concept, language=language), word_id) == expected

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialectloss.io.tabular.cells import clean_text, normalize_label, parse_boolean, parse_number

seeded_settings = settings(derandomize=True, deadline=None, database=None)
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[(minus + "3.2", -3.2) for minus in ("-", "▲", "△", "−", "－", "▲ ")],
        ("(3.2)", -3.2),
        ("１２．５", 12.5),
        ("1,234", 1234),
        ("1\u00a0234.5", 1234.5),
        ("12.3%", 0.123),
        ("▲１２％", -0.12),
        ("1.88E+00", 1.88),
        ('="007"', 7),
    ],
)
def test_parse_number_formats(text, value):
    assert parse_number(clean_text(text)) == value


@pytest.mark.parametrize("text", ["nan", "inf", "1e999", "1,23", "0,365", "1.2.3", "12人", "1-2", "-", "%", "1_000"])
def test_parse_number_rejects_non_numbers(text):
    assert parse_number(text) is None


@seeded_settings
@given(st.integers(-(10**12), 10**12), st.sampled_from(".,"), st.sampled_from("-▲△−"), st.booleans(), st.booleans())
def test_parse_number_round_trips(hundredths, decimal, minus, grouped, wide):
    text = format(hundredths / 100, ",.2f" if grouped else ".2f").replace("-", minus)
    text = text.translate(str.maketrans(".,", ",.")) if decimal == "," else text
    assert parse_number(clean_text(text.translate(FULL_WIDTH) if wide else text), decimal) == hundredths / 100


@seeded_settings
@given(st.text() | st.text("0123456789.,-+eE%() ▲'"))
def test_parse_number_is_finite_or_none(text):
    for mark in ".,":
        value = parse_number(clean_text(text), mark)
        assert value is None or abs(value) < float("inf")


def test_normalize_label_keeps_phonetic_letters():
    assert normalize_label("　Ｏｌｄ ") == normalize_label("old")
    assert normalize_label("ﾒﾊﾞﾁｺ") == normalize_label("メバチコ")
    assert normalize_label("pʰa") != normalize_label("pha")
    assert normalize_label("1.1") != normalize_label("1.10")


def test_parse_boolean_rejects_latin_x():
    assert [parse_boolean(text) for text in ("x", "2", "1E+00", "0.0")] == [None, None, True, False]


@pytest.mark.parametrize(
    "texts", [["99", "99.0", "099", "99,00"], ["-99", "−99.00"], ["a-01", "A-1", "a-1\0"], ["l'a", "l’a", "lʼa"]]
)
def test_normalize_label_equates_spellings(texts):
    assert len(set(map(normalize_label, texts))) == 1

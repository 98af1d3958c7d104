import pytest

WORDS = list("abcd")


def recode_answers(wave, used, unused):
    wave.responses[WORDS] = wave.responses[WORDS].map({1: used, 0: unused}.get)


def test_read_wide_answers_disables_tick_labels_under_coding(wave):
    wave.responses["I agree"] = "I agree"
    wave.settings["responses"]["answers"] = {"used": 1, "not_used": 0}
    assert "The answer 'I agree' is not understood" in wave.get_error_text()


@pytest.mark.parametrize("marks", [("yes", "No"), ("TRUE", "FALSE"), ("○", "×"), ("１", "０"), ("1.0", "0.0")])
def test_read_wide_answers_boolean_formats(wave, clean_study, marks):
    recode_answers(wave, *marks)
    wave.assert_reads_as(clean_study)


def test_read_wide_answers_applies_coding(wave):
    wave.responses["a"] = wave.responses["a"].mask(wave.responses.index == 0)
    expected = wave.read_study()
    recode_answers(wave, "使う", "知らない")
    wave.responses["b"] = wave.responses["b"].replace("知らない", "聞いたことがある")
    wave.responses.loc[0, "a"] = "無回答"
    assert "'使う' is not understood" in wave.get_error_text()
    scale = {"used": "使う", "not_used": ["聞いたことがある", "知らない"], "missing": "無回答"}
    wave.settings["responses"]["answers"] = scale
    wave.assert_reads_as(expected)
    assert wave.get_notices()["not_asked"].values == {"count": 1}


def test_read_wide_answers_coding_replaces_booleans(wave, clean_study):
    recode_answers(wave, 2, 1)
    wave.settings["responses"]["answers"] = {"used": [2], "not_used": [1]}
    wave.assert_reads_as(clean_study)


def test_read_long_answers_matches_wide(wave, clean_study):
    wave.responses = wave.responses.melt(["id", "unit", "generation"], var_name="word", value_name="used")
    wave.settings["responses"] |= {"word": "word", "used": "used"}
    wave.assert_reads_as(clean_study)
    wave.responses.loc[len(wave.responses)] = ["R0", "02", "old", "a", 1]
    assert "row 146, column word: This respondent has already answered 'a'" in wave.get_error_text()
    assert "row 146, column unit: '02' differs from this respondent's first row" in wave.get_error_text()


def test_read_long_answers_keeps_na_and_phonetic_case(wave):
    wave.responses = wave.responses.rename(columns={"a": "na", "b": "bOl", "c": "bol"}).melt(
        ["id", "unit", "generation"]
    )
    wave.settings["responses"] |= {"word": "variable", "used": "value"}
    assert wave.read_study().words.index.tolist() == ["bOl", "bol", "d", "na"]

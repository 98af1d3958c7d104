import numpy as np
import pytest

WORDS = list("abcd")


def recode_answers(wave, used, unused):
    wave.responses[WORDS] = wave.responses[WORDS].map({1: used, 0: unused}.get)


@pytest.mark.parametrize(
    ("condition", "expected_message"),
    [
        ("generation == 'young'", "generation is 'young'"),
        ("unit == '03'", "unit is '03'"),
        ("asked_by == 'B'", "asked_by is 'B'"),
    ],
)
def test_resolve_blanks_refuses_tick_only_group(wave, clean_study, condition, expected_message):
    wave.responses["asked_by"] = list("ABA") * 12
    is_tick_only = wave.responses.eval(condition)
    wave.responses[WORDS] = wave.responses[WORDS].mask((wave.responses[WORDS] == 0).mul(is_tick_only, axis=0))
    wave.settings["responses"]["ignore"] = "asked_by"
    assert f"whose {expected_message} leave answers empty, but never say no" in wave.get_error_text()
    wave.settings["responses"]["blank"] = "no"
    wave.assert_reads_as(clean_study)
    wave.settings["responses"]["blank"] = "not_asked"
    assert "not_asked" in wave.get_notices()


def test_resolve_blanks_accepts_one_incomplete_respondent(wave):
    wave.responses[WORDS] = wave.responses[WORDS].astype(object)
    wave.responses.loc[0, WORDS] = [1, "", "", ""]
    assert wave.get_notices()["not_asked"].values == {"count": 3}


def test_resolve_blanks_refuses_tick_only_table(wave, clean_study):
    recode_answers(wave, "○", "")
    assert "`responses.blank: no`" in wave.get_error_text()
    wave.settings["responses"]["blank"] = "no"
    wave.assert_reads_as(clean_study)


@pytest.mark.parametrize(("marker", "keys"), [("NA", {}), ("#N/A", {}), ("-99.0", {"missing": -99})])
def test_resolve_blanks_covers_missing_markers(wave, clean_study, marker, keys):
    wave.responses[WORDS] = wave.responses[WORDS].map({1: "1", 0: marker}.get)
    wave.settings["responses"] |= keys
    assert "`responses.blank: no`" in wave.get_error_text()
    wave.settings["responses"]["blank"] = "no"
    wave.assert_reads_as(clean_study)


def test_resolve_blanks_keeps_missing_code_beside_empty_cells(wave):
    wave.responses[WORDS] = wave.responses[WORDS].map({1: "1", 0: ""}.get)
    wave.responses.loc[0, "a"] = "9"
    wave.settings["responses"] |= {"missing": 9, "blank": "no"}
    assert np.count_nonzero(wave.read_study().answers < 0) == 1


def test_resolve_blanks_refuses_tick_only_words(wave, clean_study):
    wave.responses["d"] = wave.responses["d"].map({1: "d", 0: ""})
    assert "never answered no, like tick boxes: d." in wave.get_error_text()
    wave.settings["responses"]["blank"] = "no"
    wave.assert_reads_as(clean_study)


def test_resolve_blanks_accepts_universal_word_with_one_blank(wave):
    wave.responses["e"] = ["", *["1"] * 35]
    assert wave.get_notices()["not_asked"].values == {"count": 1}


def test_resolve_blanks_refuses_tick_only_young_of_some_units(wave):
    is_tick_only = wave.responses.eval("generation == 'young' and unit < '04'")
    wave.responses[WORDS] = wave.responses[WORDS].mask((wave.responses[WORDS] == 0).mul(is_tick_only, axis=0))
    assert "whose unit and generation is '01 young'" in wave.get_error_text()


def test_resolve_blanks_counts_speakers_with_no_tick(wave):
    wave.responses.loc[5, WORDS] = 0
    expected = wave.read_study()
    wave.save_file("speakers.csv", wave.responses[["id", "unit", "generation"]])
    wave.responses = wave.responses.melt("id", WORDS).query("value == 1")
    wave.settings["responses"] |= {"speakers": {"file": "speakers.csv"}, "word": "variable", "blank": "no"}
    wave.assert_reads_as(expected)


def test_resolve_blanks_leaves_out_speakers_with_no_row_beside_noes(wave):
    wave.save_file("speakers.csv", wave.responses[["id", "unit", "generation"]])
    wave.responses = wave.responses.drop(index=5).melt("id", WORDS)
    wave.settings["responses"] |= {
        "speakers": {"file": "speakers.csv"},
        "word": "variable",
        "used": "value",
        "blank": "no",
    }
    assert wave.get_notices()["respondents_left_out"].values == {"reason": "unanswered", "count": 1}

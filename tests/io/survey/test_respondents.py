import pytest

WORDS = list("abcd")


@pytest.mark.parametrize("long", [False, True])
def test_read_respondent_rows_joins_speakers(wave, clean_study, long):
    speakers = wave.responses[["id", "unit", "generation"]].assign(native="yes").rename(columns={"id": "speaker"})
    speakers.loc[98], speakers.loc[99] = ["R98", "01", "old", "yes"], ["R99", "", "", "no"]
    wave.save_file("speakers.csv", speakers[::-1])
    wave.responses = wave.responses[["id", *WORDS]]
    wave.responses.loc[99] = ["R99", 7, 7, 7, 7]
    assert "`responses.speakers`" in wave.get_error_text()
    wave.settings["responses"] |= {"speakers": {"file": "speakers.csv", "id": "speaker"}, "where": {"native": "yes"}}
    if long:
        wave.responses = wave.responses.melt("id")
        wave.settings["responses"] |= {"word": "variable", "used": "value"}
    wave.assert_reads_as(clean_study)
    left_out = [notice.values for notice in wave.read_study().notices if notice.kind == "respondents_left_out"]
    assert left_out == [{"reason": "unanswered", "count": 1}, {"reason": "filtered", "count": 1}]
    wave.responses.loc[0, "id"] = "R77"
    assert "The speaker 'R77' is not in speakers.csv" in wave.get_error_text()


def test_read_respondent_indices_merges_ids_that_differ_by_case(wave, clean_study):
    wave.responses = wave.responses.melt(["id", "unit", "generation"])
    wave.responses.loc[72:, "id"] = wave.responses["id"].str.lower()
    wave.settings["responses"] |= {"word": "variable", "used": "value"}
    wave.assert_reads_as(clean_study)


def test_read_respondent_rows_refuses_ids_that_differ_by_zeros(wave):
    wave.responses.loc[:1, "id"] = ["007", "7"]
    assert "Duplicate respondent: '7'" in wave.get_error_text()

import pytest

WORDS = list("abcd")


def format_rows(table):
    return table.to_csv(index=False, header=False)


@pytest.mark.parametrize("import_ids", [True, False])
@pytest.mark.parametrize("names", [("Q1", "Q2"), ("Village", "Age group")])
def test_export_qualtrics(wave, clean_study, import_ids, names):
    table = wave.responses.astype(object)
    table.insert(0, "StartDate", "2024-05-01 10:00")
    table.insert(1, "Finished", "True")
    table.loc[99] = ["2024-05-02 09:00", "False", "R99", *[""] * 6]
    header = "StartDate,Finished,ResponseId,Q1,Q2,Q3_1,Q3_2,Q3_3,Q3_4\n"
    header += "Start Date,Finished,Response ID,Village,Age group," + ",".join(f"Do you say? - {w}" for w in WORDS)
    header += "\n" + (",".join(['"{""ImportId"":""QID1""}"'] * 9) + "\n") * import_ids
    wave.save_file("responses.csv", header + format_rows(table))
    del wave.settings["responses"]["id"]
    wave.settings["responses"] |= {"unit": names[0], "generation": names[1], "where": {"Finished": "yes"}}
    wave.assert_reads_as(clean_study)
    wave.save_file("words.csv", "word\na\nb\nc\nd\n")
    wave.settings["words"] = {"file": "words.csv"}
    wave.assert_reads_as(clean_study)


def test_export_surveymonkey(wave, clean_study):
    ticks = wave.responses.assign(**{word: wave.responses[word].map({1: word, 0: ""}) for word in WORDS})
    header = (
        "Respondent ID,unit,generation,Which do you say?,,,,Collector ID,IP Address\n,Response,Response,a,b,c,d,,\n"
    )
    wave.save_file("responses.csv", header + format_rows(ticks.assign(collector=7, address="")))
    wave.settings["responses"] |= {"id": "Respondent ID", "blank": "no"}
    wave.assert_reads_as(clean_study)


def test_export_google_forms(wave, clean_study):
    wave.responses = wave.responses.rename(columns={word: f"Do you say? [{word}]" for word in WORDS})
    wave.responses.insert(0, "タイムスタンプ", "2024/05/01 10:00:00")
    wave.assert_reads_as(clean_study)
    wave.save_file("words.csv", "word\na\nb\nc\nd\n")
    wave.settings["words"] = {"file": "words.csv"}
    wave.assert_reads_as(clean_study)


@pytest.mark.parametrize(
    "titles",
    [
        ["submitdate", "lastpage", "seed"],
        ["start", "end", "info/today", "group/_index", "data/meta/instanceID"],
        ["redcap_repeat_instance", "words_complete"],
        ["filter_$", "_merge", "...1"],
    ],
)
def test_find_tool_columns_excludes_tool_records(wave, clean_study, titles):
    wave.responses[titles] = ["2015-07-01", *[1] * (len(titles) - 1)]
    wave.assert_reads_as(clean_study)


def test_find_tool_columns_keeps_words_with_tool_names(wave):
    wave.responses = wave.responses.rename(columns={"a": "start", "b": "end", "c": "today"})
    assert wave.read_study().words.index.tolist() == ["d", "end", "start", "today"]


@pytest.mark.parametrize(("real", "preview"), [("IP Address", "Survey Preview"), (0, 1)])
def test_find_test_rows_drops_previews(wave, clean_study, real, preview):
    wave.responses = wave.responses.assign(ResponseId="R_1", Progress=100, Status=real)
    wave.responses.loc[99] = ["R99", "01", "young", 1, 1, 1, 1, "R_2", 100, preview]
    wave.assert_reads_as(clean_study)
    assert wave.get_notices()["respondents_left_out"].values == {"reason": "preview", "count": 1}


def test_export_legacy_qualtrics(wave, clean_study):
    header = "V1,V2,V3,id,unit,generation,Q1_1,Q1_2,Q1_3,Q1_4\nResponseID,StartDate,Finished,No.,Village,Generation,"
    header += ",".join(f"Do you say? - {word}" for word in WORDS)
    wave.save_file(
        "responses.csv",
        f"{header}\n" + "".join(f"R_1,2015-07-01,1,{line}\n" for line in format_rows(wave.responses).splitlines()),
    )
    wave.assert_reads_as(clean_study)


@pytest.mark.parametrize("use_labels", [True, False])
def test_export_redcap(wave, clean_study, use_labels):
    for word in WORDS:
        cells = {1: word, 0: ""} if use_labels else {1: "Checked", 0: "Unchecked"}
        wave.responses[f"Which do you say? (choice={word})"] = wave.responses.pop(word).map(cells)
    wave.settings["responses"]["blank"] = "no"
    wave.assert_reads_as(clean_study)


def test_export_redcap_marks_are_not_answers_elsewhere(wave):
    wave.responses["Remarks"] = "Checked"
    assert "The answer 'Checked' is not understood" in wave.get_error_text()

import pandas as pd
import pytest

from dialectloss.data.trials import build_trial_table


def test_select_word_columns_follows_word_list(wave, clean_study):
    wave.responses = wave.responses.assign(e=1, sex=1)
    wave.save_file("words.csv", "word,standard\na,\nb,no\nc,0\nd,\ne,yes\n")
    wave.settings["words"] = {"file": "words.csv", "standard": "standard"}
    study = wave.read_study()
    pd.testing.assert_series_equal(study.units["loss"], clean_study.units["loss"])
    assert set(build_trial_table(study)["asked"]) == {4}
    assert wave.get_notices()["unused_columns"].values == {"columns": ["sex"]}
    wave.responses = wave.responses.rename(columns={"d": "dd"})
    assert (
        "column d: The table of words lists this word, but there is no such column. Did you mean 'dd'"
        in wave.get_error_text()
    )


def test_select_word_columns_refuses_unnamed_answers(wave, clean_study):
    wave.save_file("responses.csv", wave.responses.to_csv())
    wave.assert_reads_as(clean_study)
    wave.save_file("responses.csv", wave.responses.rename(columns={"b": ""}))
    assert "Column number 5 has values but no name" in wave.get_error_text()


@pytest.mark.parametrize("name", ["sex", "性別", "Q2. Gender (1 = female)", "is_native"])
def test_select_word_columns_refuses_trait_names(wave, clean_study, name):
    wave.responses.insert(2, name, [0, 1] * 18)
    assert f"column {name}: By its name this column is no word" in wave.get_error_text()
    wave.settings["responses"]["words"] = {"from": "a"}
    wave.assert_reads_as(clean_study)
    wave.settings["responses"]["words"] = {"from": "b", "to": "c"}
    assert wave.read_study().words.index.tolist() == ["b", "c"]


@pytest.mark.parametrize("title", ["about/native", "person/lived_away"])
def test_select_word_columns_refuses_trait_in_group(wave, title):
    wave.responses = wave.responses.rename(columns={"generation": "person/generation"}).assign(**{title: [0, 1] * 18})
    wave.settings["responses"]["generation"] = "person/generation"
    assert f"column {title}: By its name this column is no word" in wave.get_error_text()

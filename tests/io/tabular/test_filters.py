import pandas as pd
import pytest

from dialectloss.data.transforms import filter_respondents
from dialectloss.io.tabular.filters import match_selection


def test_filter_rows_and_subsets(wave, clean_study):
    newcomers = wave.responses[wave.responses["generation"] == "young"].assign(
        native="FALSE", a=1, id=lambda r: r.id + "n"
    )
    wave.responses = pd.concat([wave.responses.assign(native="TRUE"), newcomers])
    wave.settings["robustness"] = {"subsets": {"natives": {"native": "yes"}}}
    assert set(wave.read_study().units["n_young"]) == {4}
    pd.testing.assert_series_equal(
        filter_respondents(wave.read_study(), {"native": "yes"}).units["loss"], clean_study.units["loss"]
    )
    wave.settings["responses"]["where"] = {"native": True}
    wave.assert_reads_as(clean_study)
    wave.settings["robustness"] = {"subsets": {"one": {"nativ": "yes"}, "two": {"generation": ["old", "yung"]}}}
    assert "Did you mean 'native'" in wave.get_error_text()
    assert (
        "subsets.two.generation: No row of responses.csv has the value 'yung'. Did you mean 'young'"
        in wave.get_error_text()
    )


def test_filter_rows_applies_range(wave):
    wave.responses["years"] = [40, 30, 9, 20, 10, 3] * 6
    wave.settings["responses"]["where"] = {"years": {"from": 10, "to": 40}}
    assert wave.read_study().units[["n_old", "n_young"]].drop_duplicates().to_numpy().tolist() == [[2, 1]]


def test_filter_rows_precedes_validation(wave, clean_study):
    wave.responses = wave.responses.assign(done="yes", age="70歳").astype(object)
    wave.responses.loc[98] = ["R0", "", "", "?", "", "", "", "no", "later"]
    wave.responses.loc[99] = ["", "elsewhere", "old", 1, 1, 1, 1, "yes", "9"]
    wave.settings["responses"]["where"] = {"age": {"from": 10}, "done": "yes"}
    wave.assert_reads_as(clean_study)
    assert wave.get_notices()["respondents_left_out"].values == {"reason": "filtered", "count": 2}


@pytest.mark.parametrize(
    ("label", "expected"), [("T", "T t TRUE yes"), ("yes", "T t Y TRUE yes 1"), ("1.0", "TRUE yes 1")]
)
def test_match_selection_keeps_single_letters_apart(label, expected):
    values = pd.Series(["T", "t", "Y", "TRUE", "yes", "1", "N"])
    assert values[match_selection(values, [label])].tolist() == expected.split()


def test_filter_rows_drops_units_with_their_references(wave):
    wave.save_file("pairs.csv", "from,to\n01,02\n02,03\n03,04\n04,05\n05,06\n")
    wave.settings["neighbours"] = {"file": "pairs.csv"}
    wave.settings["units"]["where"] = {"start": {"from": 100}}
    wave.responses.loc[35, "generation"] = "not checked"
    study = wave.read_study()
    assert (study.units.index.tolist(), len(study.respondents), len(study.edges)) == (
        ["01", "02", "03", "04", "05"],
        30,
        4,
    )
    assert "not used (the unit is left out of units.csv by `where`): 32-37 (6 in all)" in "".join(study.sources)
    assert wave.get_notices()["respondents_left_out"].values == {"reason": "filtered", "count": 6}


@pytest.mark.parametrize("is_long", [False, True])
def test_filter_rows_drops_words_with_their_answers(wave, clean_study, is_long):
    wave.responses["e"] = 1
    wave.save_file("words.csv", "word,keep\na,yes\nb,yes\nc,yes\nd,yes\ne,no\n")
    wave.settings["words"] = {"file": "words.csv", "where": {"keep": "yes"}}
    if is_long:
        wave.responses = wave.responses.melt(["id", "unit", "generation"])
        wave.settings["responses"] |= {"word": "variable", "used": "value"}
    wave.assert_reads_as(clean_study)
    assert "left out of the table of words by `where`" in "".join(wave.read_study().sources)

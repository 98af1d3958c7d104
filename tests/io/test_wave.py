from dialectloss.config import Config
from dialectloss.data.merging import merge_small_units
from dialectloss.data.prepare import prepare_study
from dialectloss.data.transforms import drop_units


def test_read_wave_keeps_further_columns(wave, clean_study):
    frames = {"units.csv": wave.units, "responses.csv": wave.responses.assign(school=wave.responses["unit"] + "s")}
    study = prepare_study(Config(**wave.settings), frames, ["start", "district", "school", "nowhere"])
    assert study.words.index.equals(clean_study.words.index)
    assert study.unit_columns.loc["01"].to_dict() == {"district": "north", "start": 1200}
    fewer = drop_units(study, ["02"])
    assert fewer.unit_columns.index.equals(fewer.units.index)
    assert fewer.respondent_columns["school"].tolist() == [f"{unit}s" for unit in fewer.respondents["unit"]]
    assert merge_small_units(study, 4).unit_columns.iloc[0].to_dict() == {
        "district": "north",
        "start": (1200 + 430 + 2875) / 3,
    }


def test_read_wave_reports_all_problems_at_once(wave):
    wave.units = wave.units.assign(slope=2.0, district="north").rename(columns={"name": "names"})
    wave.units.loc[6] = wave.units.loc[0]
    wave.responses.loc[1, "id"] = "R0"
    wave.responses.loc[2, "unit"] = "O2"
    wave.responses.loc[3, "generation"] = "uncle"
    wave.responses.loc[4, "a"] = 7
    assert {(problem.file, problem.row, problem.column) for problem in wave.get_problems()} == {
        ("units.csv", None, "name"),
        ("units.csv", 8, "unit"),
        ("units.csv", None, "district"),
        ("units.csv", None, "slope"),
        ("responses.csv", 3, "id"),
        ("responses.csv", 4, "unit"),
        ("responses.csv", 5, "generation"),
        ("responses.csv", 6, "a"),
    }
    assert all(problem.remedy for problem in wave.get_problems())
    assert "Did you mean 'names'" in wave.get_error_text()

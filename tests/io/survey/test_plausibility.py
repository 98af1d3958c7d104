import pytest

AGES = [80, 70, 65, 64, 19, 13] * 6
RANGES = {"old": {"from": 65}, "middle": {"from": 20, "to": 64}, "young": {"to": 19}}


@pytest.mark.parametrize("code", [999, -99, -1, 0, 9999])
@pytest.mark.parametrize("part", ["generation", "birth_year", "covariates"])
def test_reject_implausible_refuses_missing_codes(wave, part, code):
    ages = [age - index // 6 % 2 * (age > 66) for index, age in enumerate(AGES)]
    wave.responses["age"] = [code, *(2015 - age if part == "birth_year" else age for age in ages[1:])]
    wave.settings["responses"] |= {part: "age", "words": {"from": "a", "to": "d"}}
    wave.settings["generations"] = RANGES if part == "generation" else {}
    assert [(problem.row, problem.column) for problem in wave.get_problems()] == [(2, "age")]
    # The missing code 0 also applies to the answers, so `blank` has to make it a no again.
    wave.settings["responses"] |= {"missing": code, "blank": "no" if code == 0 else None}
    assert wave.read_study().units["n_old"]["01"] == (2 if part == "generation" else 3)


@pytest.mark.parametrize("year", [2199, 1600, "1900-01-01"])
def test_reject_implausible_refuses_impossible_years(wave, year):
    wave.responses["born"] = [year, *(2015 - age for age in AGES[1:])]
    wave.settings["responses"]["birth_year"] = "born"
    assert [(problem.row, problem.column) for problem in wave.get_problems()] == [(2, "born")]


def test_reject_implausible_reports_age_99(wave):
    wave.settings["generations"] = RANGES
    wave.responses["generation"] = [99, *AGES[1:]]
    assert wave.get_notices()["age_99"].values == {"count": 1}


@pytest.mark.parametrize(
    ("cell", "expected_message"), [("1905-06-23", "typed in a date cell"), ("2016", "after the year")]
)
def test_reject_implausible_refuses_serial_dates_and_future_births(wave, cell, expected_message):
    wave.responses["born"] = [cell, *(f"{2015 - age}-04-02" for age in AGES[1:])]
    wave.settings["waves"], wave.settings["responses"]["birth_year"] = [2015], "born"
    [problem] = wave.get_problems()
    assert problem.row == 2 and expected_message in problem.message


def test_reject_implausible_accepts_births_around_1905(wave):
    wave.responses["born"] = ["1905-06-23", *(f"{1985 - age + 2}-04-02" for age in AGES[1:])]
    wave.settings["responses"]["birth_year"] = "born"
    assert wave.read_study().respondents["birth_year"].min() == 1905


def test_check_populations_refuses_lost_thousands_separator(wave):
    wave.units["end"] = [1.35, 380, 2.9, 700, 18.25, 81.5]
    assert [(problem.row, problem.column) for problem in wave.get_problems()] == [(2, "end"), (4, "end"), (6, "end")]
    wave.units["start"], wave.units["end"] = [1.2, 0.43, 2.9, 1, 15.4, 0.08], [1.35, 0.38, 3, 0.7, 18.25, 0.09]
    assert wave.read_study().units["start"]["01"] == 1.2

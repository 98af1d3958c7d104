import math

import pytest

from dialectloss.io.tabular.ages import parse_band, parse_year
from dialectloss.io.tabular.cells import ParseError

AGES = [80, 70, 65, 64, 19, 13] * 6
RANGES = {"old": {"from": 65}, "middle": {"from": 20, "to": 64}, "young": {"to": 19}}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["70", "70歳", "満70才", "70 years", "70 yrs", "aged 70"], (70, 70)),
        (["70代", "70歳代", "70s", "70-79", "70 - 79 years", "70歳~79歳", "70 to 79"], (70, 79)),
        (["85+", "85歳以上", "85 years and over"], (85, math.inf)),
        (["under 20", "20歳未満", "19歳以下"], (0, 19)),
        (["1950s", "1950年代", "1950-1959"], (1950, 1959)),
        (["old", "79-70", "All ages", ""], None),
    ],
)
def test_parse_band_formats(texts, expected):
    assert [parse_band(text) for text in texts] == [expected] * len(texts)


def test_read_bands_accepts_units_and_bands(wave, clean_study):
    wave.settings["generations"] = RANGES
    wave.responses["generation"] = [f"{age}歳" for age in AGES]
    wave.assert_reads_as(clean_study)
    wave.responses["generation"] = ["80代", "70代", "65+", "40代", "10代", "under 20"] * 6
    wave.assert_reads_as(clean_study)
    wave.responses.loc[0, "generation"] = "60代"
    assert "'60代' lies only partly in a generation's range" in wave.get_error_text()


@pytest.mark.parametrize("text", ["1950", "1950.0", "1,950", "1950年", "昭和25", "S25", "昭和25年", "1950-04-01"])
def test_parse_year_formats(text):
    assert parse_year(text) == 1950


def test_parse_year_rejects_age():
    with pytest.raises(ParseError, match="not a year"):
        parse_year("65")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["> 60", "Over 60", "über 60", "older than 60 years"], (61, math.inf)),
        (["≥60", ">= 60", "60 or more", "ab 60", "60 Jahre und älter", "60 ans et plus", "60代以上"], (60, math.inf)),
        (["≤ 19", "<=19", "~19歳", "10代以下", "bis 19", "up to 19", "unter 20", "< 20"], (0, 19)),
        (["25 bis 34", "25–34 Jahre", "de 25 à 34 ans", "between 25 and 34", "25歳以上35歳未満"], (25, 34)),
        (["20~30代"], (20, 39)),
        (["60代後半"], (65, 69)),
        (["before 1950", "1949年以前"], (0, 1949)),
        (["1990-", "1990年以降", "after 1989"], (1990, math.inf)),
    ],
)
def test_parse_band_bounds(texts, expected):
    assert [parse_band(text) for text in texts] == [expected] * len(texts)


@pytest.mark.parametrize(
    "text",
    [
        *["02/04/1950", "13.4.1950", "4/13/1950", "1950.4.2", "19500402", "1950/04", "04/1950", "1950年4月2日生まれ"],
        *["2 Apr 1950", "April 2nd, 1950", "2. März 1950", "2 de abril de 1950", "1950-04-02 00:00:00"],
        *["1950-04-02T09:00:00+09:00", "昭和25年4月2日", "S25.4.2", "昭25/4/2", "1950(昭和25)年", "1950년 4월 2일"],
    ],
)
def test_parse_year_accepts_dates(text):
    assert parse_year(text) == 1950


@pytest.mark.parametrize("text", ["2/4/50", "Apr-26", "1950s", "1950-1959", "before 1950", "1950-", "18355", "1950?"])
def test_parse_year_rejects_ambiguous_text(text):
    with pytest.raises(ParseError, match="not a year"):
        parse_year(text)

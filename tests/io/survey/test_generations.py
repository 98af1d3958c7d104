import pytest


def test_read_generations_maps_and_ignores_labels(wave, clean_study):
    wave.responses["generation"] = ["祖父", "祖母", "祖母", "親", "中学生", "中学生"] * 6
    wave.responses.loc[99] = ["R99", "01", "先生", 1, 1, 1, 1]
    wave.responses["memo"] = "met twice"
    wave.settings["generations"] = {"old": ["祖父", "祖母"], "middle": "親", "young": "中学生"}
    assert "'先生' maps to no generation" in wave.get_error_text()
    assert "`responses.ignore`" in wave.get_error_text()
    wave.settings["generations"]["ignore"] = "先生"
    wave.settings["responses"]["ignore"] = "memo"
    wave.assert_reads_as(clean_study)
    assert wave.get_notices()["respondents_left_out"].values == {"reason": "ignored", "count": 1}


@pytest.mark.parametrize(
    ("key", "values", "ranges"),
    [
        (
            "birth_year",
            [1930, 1940, 1950, 1951, 1990, 2001],
            [{"to": 1950}, {"from": 1951, "to": 1989}, {"from": 1990}],
        ),
        ("generation", [80, 70, 65, 64, 19, 13], [{"from": 65}, {"from": 20, "to": 64}, {"to": 19}]),
    ],
)
def test_read_generations_applies_ranges(wave, clean_study, key, values, ranges):
    wave.responses["generation"] = values * 6
    del wave.settings["responses"]["generation"]
    wave.settings["responses"][key] = "generation"
    wave.settings["generations"] = dict(zip(("old", "middle", "young"), ranges, strict=True))
    wave.assert_reads_as(clean_study)

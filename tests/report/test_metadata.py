import json
from dataclasses import replace

import numpy as np
import pytest

from dialectloss import make_config
from dialectloss.data.simulator import Scenario, simulate_study
from dialectloss.data.unit_statistics import recount_answers
from dialectloss.report.metadata import ReportMetadata, find_small_units


def test_find_small_units_requires_one_or_two_respondents():
    study = simulate_study(Scenario(units=9, districts=3, old=20, middle=20, young=20, concepts=2), 1)
    people = study.respondents
    middle = people.index[(people["unit"] == "U6") & (people["generation"] == "middle")]
    units = study.units.assign(n_old=[0, 0, 2, 3, *[9] * 5], n_young=[0, 9, 9, 3, 1, *[9] * 4])
    study = replace(
        study, units=units, respondents=people.drop(middle[2:]), answers=np.delete(study.answers, middle[2:], 0)
    )
    settings = {"units": {"file": "u.csv"}, "loss": {"column": "y"}, "exposure": {"column": "x"}}
    assert find_small_units(study, make_config(settings)) == ["U3", "U5", "U6"]
    assert find_small_units(study, make_config(settings | {"privacy": "public"})) == []


@pytest.mark.parametrize("is_aggregated", [False, True])
@pytest.mark.parametrize(("complete_count", "expected"), [(2, ["U4"]), (3, [])])
def test_find_small_units_counts_people_who_answered_most_words(is_aggregated, complete_count, expected):
    study = simulate_study(Scenario(units=9, districts=3, old=20, middle=20, young=20, concepts=4), 1)
    people, answers = study.respondents, study.answers.copy()
    elders = people.index[(people["unit"] == "U4") & (people["generation"] == "old")]
    answers[elders[complete_count:], 1:] = -1
    answers[people["unit"] == "U5", 2:] = -1  # a short local list
    study = recount_answers(replace(study, answers=answers))
    study = replace(study, respondents=None, answers=None) if is_aggregated else study
    settings = {"units": {"file": "u.csv"}, "loss": {"column": "y"}, "exposure": {"column": "x"}}
    assert find_small_units(study, make_config(settings)) == expected


def test_report_metadata_round_trips_released_keys():
    stored = {
        "format_version": 2,
        "small": ["U04"],
        "middle": {"U04": 2},
        "definition": "usage",
        "words": 12,
        "cuts": {"old": [None, 1953.0]},
        "exposure_scale": [1.1, 0.2],
        "map": "points",
        "notices": [{"kind": "islands", "units": ["U01"], "values": {"count": 1}}],
        "inputs": {"units.csv": "abc"},
        "written": "2015-01-01 00:00 UTC",
        "software": {"CmdStan": "2.39.0"},
        "programs": {"beta": "def"},
    }
    metadata = ReportMetadata.model_validate_json(json.dumps(stored))
    assert (metadata.small_units, metadata.word_count, metadata.map_kind) == (["U04"], 12, "points")
    assert metadata.model_dump_json(indent=2) == json.dumps(stored, indent=2)

"""Inputs in the shapes of public bug reports and real files. Each gives its right result or names the cause."""

from pathlib import Path

import pandas as pd
import pytest
import yaml

from dialectloss.config import Config
from dialectloss.core.errors import InputError
from dialectloss.data.prepare import prepare_study

SAMPLES = Path(__file__).resolve().parents[3] / "shared"
CASES = sorted(path.parents[1] for name in ("files", "inputs") for path in SAMPLES.glob(f"{name}/*/config/config.yaml"))
# The right results in files/, in the notation of inputs/index.tsv. Those not listed are "clean".
FILE_RESULTS = {
    "second-sheet-skipped": "message:Several sheets could be the table: 8月, 9月",
    "age-missing-code": "message:'999' cannot be anyone's age",
    "point-at-zero": "message:far from all the other places",
    "ticks-only-in-one-generation": "message:generation is 'young' leave answers empty, but never say no",
    "checklist-nothing-ticked": "message:as on a checklist",
    "speakers-in-own-table": "message:`responses.speakers`",
    "estat-miyagi": "message:is 蛇田 in pop2015 but のぞみ野 in pop2020",
}
# The keys of `responses` that each error's remedy asks for.
REMEDIES = {
    "age-missing-code": {"missing": [999, -99]},
    "ticks-only-in-one-generation": {"blank": "no"},
    "checklist-nothing-ticked": {"blank": "no"},
    "speakers-in-own-table": {"speakers": {"file": "speakers.csv"}},
    "r-na-for-unticked": {"blank": "no"},
    "ticks-beside-yes-no": {"blank": "no"},
    "kobo-group-trait": {"ignore": "person/native"},
    "dash-and-query-as-forms": {"missing": ["-", "?"]},
    "surveymonkey-column-per-answer": {"answers": {"used": "I say it", "not_used": "I never say it"}},
}


def read_case(directory, keys):
    settings = yaml.safe_load((directory / "config/config.yaml").read_text(encoding="utf-8"))
    if keys:
        settings["responses"] |= keys
    config = Config.model_validate(settings)
    return prepare_study(config, directory / "data_raw" / config.wave_names[0])


def assert_expected_study(study, directory):
    if directory.name == "na-people-dropped":
        assert study.respondents["generation"].value_counts()[["old", "young"]].tolist() == [40, 40]
        assert (study.answers >= 0).all()
        return
    path = directory / "expected.csv" if (directory / "expected.csv").exists() else SAMPLES / "files/clean/expected.csv"
    expected = pd.read_csv(path, index_col="unit").sort_index()
    pd.testing.assert_frame_equal(study.units[expected.columns], expected, check_dtype=False)
    assert study.units["district"].nunique() == 2
    if study.edges is not None and directory.parent.name == "inputs":
        # The six villages lie on a grid of two by three. A graph from points may add the two diagonals of its cells.
        grid = pd.read_csv(SAMPLES / "inputs/neighbours-note-beside-a-pair/expected_edges.csv")
        expected_edges, edges = (set(map(frozenset, frame.iloc[:, :2].to_numpy())) for frame in (grid, study.edges))
        assert expected_edges == edges if directory.name.startswith("neighbours") else expected_edges <= edges
        assert len(edges) <= 11


@pytest.mark.parametrize("directory", CASES or [SAMPLES], ids=lambda directory: directory.name)
def test_prepare_study_gives_right_result(require_resource, directory):
    require_resource(CASES, f"the sample inputs are not at {SAMPLES}")
    results = FILE_RESULTS | pd.read_csv(SAMPLES / "inputs/index.tsv", sep="\t", index_col=0)["right_result"].to_dict()
    outcome, _, hint = results.get(directory.name, "clean").partition(":")
    try:
        study = read_case(directory, None)
    except InputError as error:
        assert outcome != "clean" and hint in str(error)
    else:
        assert outcome != "message" or (directory / "expected_edges.csv").exists()
        assert_expected_study(study, directory)
    if directory.name in REMEDIES:
        assert_expected_study(read_case(directory, REMEDIES[directory.name]), directory)

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd

from dialectloss.config import load_config
from dialectloss.data.describe import describe_study
from dialectloss.data.prepare import prepare_study


def prepare_reference_study(studies, name):
    config = load_config(studies / name)
    return prepare_study(config, studies / name / "data_raw" / config.wave_names[0])


def test_prepare_matches_maibara_reference(studies_directory):
    study = prepare_reference_study(studies_directory, "maibara-simulated")
    expected = pd.read_csv(studies_directory / "maibara-simulated" / "expected" / "units.csv", index_col="unit")
    np.testing.assert_allclose(study.units.loc[expected.index, expected.columns], expected, atol=1e-6)
    assert len(study.edges) == 51
    assert study.wave == load_config(studies_directory / "maibara-simulated").wave_names[0]


def test_prepare_finds_yucatan_borders_across_slivers(studies_directory):
    study = prepare_reference_study(studies_directory, "yucatan")
    assert (len(study.units), len(study.edges), study.is_aggregated, study.size_terms) == (106, 288, True, ())


def test_prepare_reports_daghestan_notices(studies_directory):
    notices = {
        notice.kind: len(notice.units) for notice in prepare_reference_study(studies_directory, "daghestan").notices
    }
    assert (notices["no_loss"], notices["excluded"], notices["no_geometry"]) == (7, 2, 1)


def test_study_unpickles_without_map_libraries(simulated_study):
    code = (
        "import pickle, sys; pickle.load(sys.stdin.buffer); sys.exit(bool({'shapely', 'pydantic'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], input=pickle.dumps(simulated_study)).returncode == 0


def test_describe_study_summarizes_inputs(simulated_study):
    lines = describe_study(simulated_study)
    assert "Units: 25, of which 25 are analysed, in 5 districts" in lines
    assert "Lineages, with their words: east (30), local (30), west (30)" in lines
    assert "Read words.csv: 90 rows (UTF-8, commas, header in row 1)" in lines
    assert f"Neighbours: {len(simulated_study.edges)} pairs" in lines

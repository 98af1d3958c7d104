from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dialectloss.power.planner.candidates import Candidate

CANDIDATE = Candidate(unit_count=17, added_old=3, added_young=11)


def test_candidate_design_copies_the_adjacency_graph(make_survey, study):
    survey = make_survey(study, "respondents")
    assert len(survey.build_candidate_design(Candidate(24)).edges) == 2 * len(study.edges)


@pytest.mark.parametrize("kind", ["respondents", "aggregated"])
def test_candidate_design_matches_the_interviews(make_survey, study, kind):
    survey = make_survey(study, kind)
    interviews, rows = (
        survey.tabulate_interviews(CANDIDATE).set_index("unit"),
        survey.build_candidate_design(CANDIDATE).frame,
    )
    template_sizes = study.units.loc[interviews["like"], ["n_old", "n_young"]].to_numpy()
    assert (interviews[["n_old", "n_young"]] == template_sizes + np.array([3, 11])).all(axis=None)
    trial_counts = rows.pivot_table("asked", "unit", "young", "sum").loc[interviews.index]
    assert (trial_counts.to_numpy() == 90 * interviews[["n_old", "n_young"]].to_numpy()).all()
    assert interviews["exposure"].pow(2).mean() == pytest.approx(study.units["exposure"].pow(2).mean())


def test_candidate_design_puts_added_respondents_in_new_households(make_survey, study):
    households = study.respondents["unit"].astype(str) + pd.Series(np.arange(len(study.respondents)) % 3).astype(str)
    survey = make_survey(replace(study, respondents=study.respondents.assign(household=households)), "respondents")
    rows = survey.build_candidate_design(CANDIDATE).frame
    assert rows.groupby("household")["unit"].nunique().max() == 1
    assert rows["household"].isin(households).sum() == len(survey.design.frame)


def test_candidate_keeps_its_documented_columns_and_its_seed():
    assert CANDIDATE.to_row() == {"units": 17, "more_old": 3, "more_young": 11}
    assert CANDIDATE.seed_key == "Candidate(units=17, more_old=3, more_young=11)"

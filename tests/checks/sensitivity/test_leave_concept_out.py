from dataclasses import replace

from dialectloss.data.simulator import Scenario, simulate_study
from dialectloss.data.unit_statistics import compute_unit_statistics


def test_leave_concept_out_skips_a_concept_that_holds_all_dialect_words(fit_and_check):
    study = simulate_study(Scenario(units=9, districts=3, concepts=3, lineages=12, old=3, young=3), 1)
    first = study.words["concept"].iloc[0]
    study = compute_unit_statistics(replace(study, words=study.words.assign(standard=study.words["concept"] != first)))
    table = fit_and_check(study, "leave_concept_out", robustness={"leave_concept_out": {"refits": 2}})[
        "leave_concept_out"
    ]
    assert set(table["concept"]) == set(study.words["concept"]) - {first}

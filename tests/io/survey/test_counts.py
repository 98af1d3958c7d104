import numpy as np
import pandas as pd
import pytest

from dialectloss.data.trials import build_trial_table

KEYS = {"file": "counts.csv", "unit": "unit"}
LONG = KEYS | {"generation": "generation", "word": "word", "used": "used", "asked": "asked"}


@pytest.fixture
def counts(wave):
    answers = wave.responses.melt(["id", "unit", "generation"], var_name="word")
    del wave.settings["responses"]
    return answers.groupby(["unit", "generation", "word"])["value"].agg(used="sum", asked="size").reset_index()


def read_count_study(wave, table, keys):
    wave.save_file("counts.csv", table)
    wave.settings["counts"] = keys
    return wave.read_study()


def test_read_counts_matches_responses(wave, counts, clean_study):
    study = read_count_study(wave, counts, LONG)
    pd.testing.assert_frame_equal(study.units, clean_study.units)
    assert study.is_aggregated
    assert build_trial_table(study).equals(
        build_trial_table(clean_study).groupby(["unit", "young"], as_index=False).sum()
    )


def test_read_counts_accepts_not_used(wave, counts, clean_study):
    counts["never"] = counts["asked"] - counts["used"]
    for without in ("used", "asked"):
        keys = {key: value for key, value in LONG.items() if key != without} | {"not_used": "never"}
        pd.testing.assert_frame_equal(read_count_study(wave, counts, keys).units, clean_study.units)
    counts.loc[3, "never"] += 1
    wave.save_file("counts.csv", counts)
    wave.settings["counts"] = LONG | {"not_used": "never"}
    assert "row 5, column asked: Used and not used do not add up" in wave.get_error_text()


def test_read_counts_accepts_generation_columns(wave, counts, clean_study):
    table = counts.pivot_table(index=["unit", "word"], columns="generation")
    table.columns = ["_".join(names) for names in table.columns]
    columns = {age: {"used": f"used_{age}", "asked": f"asked_{age}"} for age in ("old", "young")}
    study = read_count_study(wave, table.reset_index(), KEYS | {"word": "word", "columns": columns})
    pd.testing.assert_frame_equal(study.units, clean_study.units)


def test_read_counts_accepts_word_columns(wave, counts, clean_study):
    table = counts.pivot_table(index=["unit", "generation", "asked"], columns="word", values="used").reset_index()
    study = read_count_study(wave, table, KEYS | {"generation": "generation", "asked": "asked"})
    pd.testing.assert_frame_equal(study.units, clean_study.units)


def test_read_counts_ignores_word_of_one_generation(wave, counts):
    wave.settings["loss"] = {"definition": "usage"}
    before = read_count_study(wave, counts, LONG).units["loss"]
    counts.loc[len(counts)] = ["01", "young", "new", 500, 500]
    assert before["01"] > 0
    pd.testing.assert_series_equal(read_count_study(wave, counts, LONG).units["loss"], before)
    assert wave.get_notices()["unmatched_words"].units == ("01",)


def test_read_counts_sums_labels_of_one_generation(wave, counts):
    totals = counts.groupby(["unit", "generation"], as_index=False)[["used", "asked"]].sum()
    wave.settings["generations"] = {"old": ["old", "middle"]}
    study = read_count_study(wave, totals, {key: value for key, value in LONG.items() if key != "word"})
    middle, old, young = totals["used"][:3]
    assert (study.loss_definition, study.words) == ("usage", None)
    assert study.units["loss"]["01"] == pytest.approx(1 - (young / 8) / ((middle + old) / 16))


def test_read_counts_reports_invalid_counts(wave, counts):
    counts = pd.concat([counts, counts[:1]], ignore_index=True).astype(object)
    counts.loc[5, "used"], counts.loc[6, "used"] = 9, 0.5
    wave.save_file("counts.csv", counts)
    wave.settings["counts"] = LONG
    error_text = wave.get_error_text()
    assert "row 7, column used: '9' is more than the number asked" in error_text
    assert "row 8, column used: '0.5' is not a count" in error_text
    assert "row 74, column unit: Duplicate count" in error_text


def test_read_counts_requires_unit_column_with_units(wave, counts):
    with pytest.raises(ValueError, match="Name the column of places"):
        read_count_study(wave, counts, {key: value for key, value in LONG.items() if key != "unit"})


@pytest.mark.parametrize("coding", [None, {"used": "local", "not_used": "standard"}])
def test_read_counts_sums_token_rows(wave, coding):
    rows = wave.responses.melt(["id", "unit", "generation"], var_name="word", value_name="used")
    tokens = pd.concat([rows, rows[::3], rows[::5].assign(used=0)])
    wave.responses = tokens
    wave.settings["responses"] |= {"word": "word", "used": "used"}
    assert "put `counts` in place of `responses`" in wave.get_error_text()
    del wave.settings["responses"]
    totals = tokens.groupby(["id", "unit", "generation", "word"])["used"].agg(used="sum", asked="size").reset_index()
    expected = read_count_study(wave, totals, LONG | {"id": "id"})
    if coding:
        tokens["used"] = tokens["used"].map({1: "local", 0: "standard"})
    study = read_count_study(wave, tokens, LONG | {"id": "id", "asked": None, "answers": coding})
    pd.testing.assert_frame_equal(study.units, expected.units)
    np.testing.assert_array_equal(study.cohort_counts.used, expected.cohort_counts.used)
    assert study.cohort_counts.asked.sum() == len(tokens)


@pytest.mark.parametrize(("column", "other"), [("word", "unit"), ("unit", "word")])
def test_read_counts_refuses_totals(wave, counts, column, other):
    totals = counts.groupby([other, "generation"], as_index=False)[["used", "asked"]].sum().assign(**{column: "Shiga"})
    wave.save_file("counts.csv", pd.concat([counts, totals]))
    wave.settings = {"waves": ["one"], "counts": LONG}
    assert f"'Shiga' is a summary row, not a {column}" in wave.get_error_text()
    wave.settings["counts"] = LONG | {"where": {column: counts[column].unique().tolist()}}
    assert wave.read_study().counts.asked.sum() == counts["asked"].sum()


@pytest.fixture
def speakers(wave):
    table = wave.responses.assign(used=wave.responses[list("abcd")].sum(axis=1), asked=4).drop(columns=list("abcd"))
    del wave.settings["responses"]
    return table.assign(sex=np.resize(["f", "m", "m", "f", "f"], len(table)))


BY_SEX = KEYS | {"generation": "generation", "used": "used", "asked": "asked", "covariates": ["sex"]}


def test_read_counts_aligns_covariates_with_speakers_in_any_row_order(wave, speakers):
    study, reordered = (read_count_study(wave, rows, BY_SEX | {"id": "id"}) for rows in (speakers, speakers[::-1]))
    pd.testing.assert_frame_equal(study.respondent_terms, reordered.respondent_terms)
    assert study.reference_levels == {"sex": "f"}
    expected = speakers.query("generation != 'middle'").groupby(["unit", "sex"])["used"].sum()
    assert build_trial_table(study).groupby(["unit", "sex[m]"])["used"].sum().tolist() == expected.tolist()


def test_read_counts_keeps_totals_of_each_group_apart(wave, speakers):
    totals = speakers.groupby(["unit", "generation", "sex"], as_index=False)[["used", "asked"]].sum()
    study = read_count_study(wave, totals, BY_SEX)
    assert study.respondent_terms["sex[m]"] @ study.cohort_counts.used[:, 0] == totals.query("sex == 'm'")["used"].sum()
    wave.settings["counts"] = BY_SEX | {"covariates": []}
    assert "counts.covariates" in wave.get_error_text()


def test_read_counts_rejects_covariate_that_varies_within_speaker(wave, speakers):
    wave.save_file("counts.csv", pd.concat([speakers.assign(word="a"), speakers.assign(word="b", sex="f")]))
    wave.settings["counts"] = BY_SEX | {"id": "id", "word": "word"}
    assert "differs from this respondent's first row" in wave.get_error_text()

"""Ages, tokens, predictors of words, and surveys with no places or no exposure."""

import numpy as np
import pandas as pd
import pytest

from dialectloss.config import Config, load_config
from dialectloss.core.errors import InputError
from dialectloss.data.ages import select_known_ages
from dialectloss.data.describe import describe_study
from dialectloss.data.merging import merge_small_units
from dialectloss.data.prepare import prepare_study
from dialectloss.data.transforms import drop_concept, drop_units

TOKENS = pd.DataFrame(
    [(f"S{n}", 1930 + 10 * n, word, 10 - n - less, n + less) for n in range(6) for word, less in (("a", 0), ("b", 3))],
    columns=["speaker", "born", "word", "old_form", "new_form"],
)
KEYS = {"file": "t", "id": "speaker", "birth_year": "born", "word": "word", "used": "old_form", "not_used": "new_form"}
BANDS = {"10 - 14 years": 2, "40 - 44 years": 5, "65 - 69 years": 7, "85 years and over": 9, "All ages": 23}
GENERATIONS = dict(zip(["young", "middle", "ignore"], [*BANDS][:2] + [*BANDS][4:], strict=True), old=[*BANDS][2:4])
ANSWERS = pd.DataFrame(
    {"age": ["80代", "70代", "40代", "10代"] * 2, "place": list("PPPPQQQQ"), "a": [1, 1, 1, 0] * 2, "b": 1}
)


def prepare_frames(tables, **settings):
    return prepare_study(Config(waves="one", **settings), tables)


def test_prepare_reads_tokens_of_one_unit():
    study = prepare_frames({"t": TOKENS}, counts=KEYS)
    assert (study.has_tokens, study.exposure_kind, study.loss_definition) == (True, None, "usage")
    assert (study.generation_ranges["old"][1], study.generation_ranges["young"][0]) == (1940, 1970)
    assert study.units.loc["all", ["n_old", "n_young", "excluded"]].tolist() == [2, 2, ""]
    assert study.units.loc["all", "loss"] == pytest.approx(1 - 16 / 32)
    cohort_data = select_known_ages(study)
    assert cohort_data.has_birth_years and cohort_data.rows["born"].tolist() == list(range(1930, 1990, 10))
    assert cohort_data.counts.used.tolist() == TOKENS["old_form"].to_numpy().reshape(6, 2).tolist()
    assert "Speakers: 6, with 120 tokens" in describe_study(study)


def test_cohorts_keep_same_age_speakers_apart_in_any_row_order():
    twins = TOKENS.replace({1940: 1930})
    first, second = (prepare_frames({"t": rows}, counts=KEYS) for rows in (twins, twins[::-1]))
    assert len(first.cohorts) == 6
    np.testing.assert_array_equal(first.cohort_counts.used, second.cohort_counts.used)


def test_prepare_rejects_inconsistent_tokens():
    rows = pd.concat([TOKENS, TOKENS[:1].assign(born=1931)])
    with pytest.raises(InputError, match=r"(?s)'1931' differs.*Duplicate count for 'S0'"):
        prepare_frames({"t": rows}, counts=KEYS)


def test_cohorts_keep_age_bands_through_transforms():
    rows = pd.DataFrame([(u, band, used, 30) for u in "ABCDEF" for band, used in BANDS.items()], columns=list("ugkn"))
    keys = {"file": "t", "unit": "u", "generation": "g", "used": "k", "asked": "n"}
    settings = {"counts": keys, "generations": GENERATIONS, "adjust_for_sample_size": False}
    tables = {"t": rows, "u": pd.DataFrame({"unit": list("ABCDEF"), "x": [1, 2, 3, 5, 8, 13]})}
    study = prepare_frames(tables, units={"file": "u"}, exposure={"column": "x"}, **settings)
    cohort_data = select_known_ages(drop_units(study, "ABCDE"))
    assert not cohort_data.has_birth_years and set(cohort_data.rows["unit"]) == {"F"}
    assert dict(zip(cohort_data.rows["born"], cohort_data.counts.used[:, 0], strict=True)) == {
        -12: 2,
        -42: 5,
        -67: 7,
        -87: 9,
    }
    merged = merge_small_units(study, 100)
    assert set(merged.cohorts["unit"]) == set(merged.units.index)


@pytest.mark.parametrize("labels", [(2000, 2010, 2020), (3, 2, 1), (1, 2, 3)])
def test_select_known_ages_ignores_census_years_and_generation_numbers(labels):
    keys = {"file": "t", "generation": "g", "used": "k", "asked": "n"}
    generations = dict(zip(["old", "middle", "young"], labels, strict=True))
    assert (
        select_known_ages(
            prepare_frames({"t": pd.DataFrame({"g": labels, "k": 1, "n": 2})}, counts=keys, generations=generations)
        )
        is None
    )


@pytest.mark.parametrize(("keys", "units"), [({"ignore": "place"}, ["all"]), ({"unit": "place"}, ["P", "Q"])])
def test_prepare_works_without_unit_table(keys, units):
    generations = {"old": ["80代", "70代"], "middle": "40代", "young": "10代"}
    study = prepare_frames({"t": ANSWERS}, responses={"file": "t", "generation": "age"} | keys, generations=generations)
    assert study.units["loss"].to_dict() == dict.fromkeys(units, 0.5)
    assert set(select_known_ages(study).rows["born"]) == {-84.5, -74.5, -44.5, -14.5}


def test_prepare_ignores_exposure_of_single_unit():
    rows = ANSWERS.assign(place="P", g=["old", "old", "middle", "young"] * 2)
    settings = {"units": {"file": "u"}, "exposure": {"column": "x"}}
    keys = {"file": "t", "generation": "g", "age": "age", "unit": "place"}
    study = prepare_frames({"t": rows, "u": pd.DataFrame({"unit": ["P"], "x": [3]})}, responses=keys, **settings)
    assert study.exposure_kind is None and "one_place" in [notice.kind for notice in study.notices]
    assert len(select_known_ages(study).rows) == 8


def test_prepare_reads_word_predictors():
    words = pd.DataFrame({"word": ["b", "a"], "concept": ["x", "y"], "frequency": [20, 3], "kind": ["noun", "verb"]})
    keys = {"file": "w", "concept": "concept", "predictors": ["frequency", "kind"]}
    study = prepare_frames({"t": TOKENS, "w": words}, counts=KEYS, words=keys)
    assert study.word_columns.to_dict("list") == {"frequency": [3, 20], "kind": ["verb", "noun"]}
    reduced = drop_concept(study, "y")
    assert reduced.word_columns.index.tolist() == ["b"] and reduced.cohort_counts.used.shape == (6, 1)
    with pytest.raises(InputError, match="column kind: This covariate is constant"):
        prepare_frames({"t": TOKENS, "w": words.assign(kind="noun")}, counts=KEYS, words=keys)


@pytest.mark.parametrize(("name", "shape"), [("ustja", (33, 11)), ("gaeltacht", (8 * 17, 1)), ("german-towns", None)])
def test_select_known_ages_reads_real_surveys(require_resource, request, name, shape):
    directory = request.config.rootpath.parent / "shared" / "surveys" / name
    require_resource(directory.is_dir(), f"the survey is not at {directory}")
    config = load_config(directory)
    cohort_data = select_known_ages(prepare_study(config, directory / "data_raw" / config.wave_names[0]))
    assert (cohort_data and cohort_data.counts.used.shape) == shape

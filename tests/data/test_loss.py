"""Loss, trials and diversity against naive reference implementations, on random surveys with missing answers."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from dialectloss.data.transforms import replace_loss_definition
from dialectloss.data.trials import (
    build_trial_table,
    build_word_count_table,
    compute_lineage_losses,
    compute_no_change_loss,
)

WORDS = pd.DataFrame(
    {
        "word": list("abcdefghi"),
        "concept": list("xxxyyyzzz"),
        "lineage": list("pqspqspqp"),
        "standard": [0, 0, 1] * 2 + [0] * 3,
    }
)
DIALECT = WORDS["word"][WORDS["standard"] == 0].tolist()
KEYS = {"words": {key: key for key in ("concept", "lineage", "standard")}}


def generate_tables(seed):
    rng = np.random.default_rng(seed)
    units = pd.DataFrame({"unit": list("ABCDEFGHIJ"), "start": 100, "end": rng.integers(50, 200, 10)})
    people = [
        (unit, age) for unit in units["unit"] for age in ("old", "middle", "young") for _ in range(rng.integers(1, 5))
    ]
    responses = pd.DataFrame(people, columns=["unit", "generation"])
    responses[WORDS["word"]] = rng.choice([1, 0, np.nan], (len(people), len(WORDS)), p=[0.3, 0.45, 0.25])
    return {"units": units, "responses": responses, "words": WORDS}


def select_matched_words(people, words):
    old, young = (people.loc[people["generation"] == age, words] for age in ("old", "young"))
    both = old.notna().any() & young.notna().any()
    return old.loc[:, both], young.loc[:, both]


def compute_repertoire_loss(people, words):
    old, young = select_matched_words(people, words)
    known = [word for word in old if old[word].sum()]
    return np.mean([young[word].sum() == 0 for word in known]) if known else np.nan


def compute_usage_loss(people, words):
    old, young = select_matched_words(people, words)
    return 1 - np.nanmean(young) / np.nanmean(old) if np.nansum(old) else np.nan


def compute_diversity(people):
    young, probabilities = people[people["generation"] == "young"], []
    for _, words in WORDS.groupby("concept")["word"]:
        uses = [word for word in words for _ in range(int(young[word].sum()))]
        probabilities += [np.mean([a != b for a, b in combinations(uses, 2)])] if len(uses) > 1 else []
    return np.mean(probabilities) if probabilities else np.nan


@pytest.mark.parametrize("seed", range(6))
def test_loss_and_diversity_match_definitions(prepare_tables, seed):
    tables = generate_tables(seed)
    study, groups = prepare_tables(tables, **KEYS), tables["responses"].groupby("unit")
    np.testing.assert_allclose(study.units["diversity"], [compute_diversity(people) for _, people in groups])
    for name, definition in {"repertoire": compute_repertoire_loss, "usage": compute_usage_loss}.items():
        variant = replace_loss_definition(study, name)
        np.testing.assert_allclose(
            variant.units["loss"], [definition(people, DIALECT) for _, people in groups], atol=1e-12
        )
        lineage = (
            compute_lineage_losses(variant).query("lineage == 'q'").set_index("unit")["loss"].reindex(study.units.index)
        )
        np.testing.assert_allclose(lineage, [definition(people, list("beh")) for _, people in groups], atol=1e-12)
    expected = [
        [unit, young, row.sum(), row.count()]
        for unit, people in groups
        for young, answers in enumerate(select_matched_words(people, DIALECT))
        for _, row in answers.iterrows()
        if row.count()
    ]
    assert sorted(build_trial_table(study).to_numpy().tolist()) == sorted(expected)
    answers = tables["responses"].melt(["unit", "generation"], var_name="word").dropna()
    counts = answers.groupby(["unit", "word", "generation"], as_index=False)["value"].agg(["sum", "size"])
    assert sorted(build_word_count_table(study).to_numpy().tolist()) == counts.to_numpy().tolist()


@pytest.mark.parametrize("seed", range(6))
def test_prepare_is_invariant_to_row_order(prepare_tables, seed):
    tables = generate_tables(seed)
    study = prepare_tables(tables, **KEYS)
    shuffled = {
        key: table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
        for key, table in tables.items()
    }
    actual = prepare_tables(shuffled, **KEYS)
    for name in ("units", "respondents", "words"):
        pd.testing.assert_frame_equal(getattr(actual, name), getattr(study, name), check_exact=True)
    np.testing.assert_array_equal(actual.answers, study.answers)
    assert actual.notices == study.notices


@pytest.mark.parametrize("seed", range(6))
def test_prepare_is_invariant_to_relabelling(prepare_tables, seed):
    tables, rng = generate_tables(seed), np.random.default_rng(seed)
    names = dict(zip("ABCDEFGHIJ", rng.permutation(list("KLMNOPQRST")), strict=True))
    names |= dict(zip("abcdefghi", rng.permutation([f"w{index}" for index in range(9)]), strict=True))
    study = prepare_tables(tables, **KEYS)
    actual = prepare_tables({key: table.replace(names).rename(columns=names) for key, table in tables.items()}, **KEYS)
    columns = ["loss", "exposure", "n_old", "diversity", "old_rate"]
    np.testing.assert_allclose(
        actual.units.loc[study.units.index.map(names), columns], study.units[columns], atol=1e-12
    )


def test_no_change_loss_matches_exhaustive_permutation(prepare_tables):
    tables = generate_tables(0)
    tables["responses"] = tables["responses"].fillna(0)
    study = prepare_tables(tables, **KEYS)
    for unit, people in tables["responses"].query("generation != 'middle'").groupby("unit"):
        answers, known, lost = people[DIALECT].to_numpy(bool), 0, 0
        for old in map(list, combinations(range(len(people)), (people["generation"] == "old").sum())):
            known += answers[old].any(axis=0).sum()
            lost += (answers[old].any(axis=0) & ~np.delete(answers, old, axis=0).any(axis=0)).sum()
        assert compute_no_change_loss(study)[unit] == pytest.approx(lost / known)
    assert set(compute_no_change_loss(replace_loss_definition(study, "usage"))) == {0}


def test_excluded_units_have_reasons(prepare_tables):
    tables = generate_tables(1)
    people = tables["responses"].fillna(1)
    old = people["generation"] == "old"
    people.loc[old & (people["unit"] == "D"), DIALECT] = np.nan
    people.loc[old & (people["unit"] == "E"), DIALECT] = 0
    tables["responses"] = people.query(
        "unit != 'A' and not (unit == 'B' and generation == 'old') and not (unit == 'C' and generation == 'young')"
    )
    assert prepare_tables(tables, **KEYS).units["excluded"][:6].tolist() == [
        "no respondents",
        "no old respondents",
        "no young respondents",
        "no word was asked of both generations",
        "the old use no dialect word",
        "",
    ]

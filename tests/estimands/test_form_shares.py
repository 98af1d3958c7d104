"""The tables of forms and levelling, against direct enumeration and Student's t test."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dialectloss.config import Config
from dialectloss.data.prepare import prepare_study
from dialectloss.results.disclosure import suppress_small_cells
from dialectloss.results.study_tables import build_study_tables

FORMS = ["klunsch", "schaukel", "wipp"]
WORDS = pd.DataFrame({"word": [*FORMS, "alone"], "concept": ["swing"] * 3 + ["other"], "standard": [0, 1, 0, 0]})
KEYS = {"file": "answers.csv", "unit": "unit", "generation": "generation"}


@pytest.fixture(scope="module")
def people():
    rng, rows = np.random.default_rng(1), []
    for unit, (generation, weights) in product("ABCDEFGH", {"old": [6, 1, 1], "young": [1, 6, 1]}.items()):
        forms = rng.choice(FORMS, rng.integers(4, 12), p=rng.dirichlet(weights))
        rows += [(unit, generation, index // 2, form) for index, form in enumerate(forms)]
    return pd.DataFrame(rows, columns=["unit", "generation", "household", "form"])


def encode_answers(people):
    return people[["unit", "generation"]].assign(**{word: (people["form"] == word) * 1 for word in WORDS["word"]})


def build_tables(table, **settings):
    words = {"file": "words.csv", "concept": "concept", "standard": "standard"}
    config = Config.model_validate({"waves": ["one"], "words": words} | (settings or {"responses": KEYS}))
    return build_study_tables(prepare_study(config, {"answers.csv": table, "words.csv": WORDS}), config)


def enumerate_excess(people):
    def compute_disagreement(pairs):
        return np.mean([first.form != second.form for first, second in pairs])

    by_unit = [list(rows.itertuples()) for _, rows in people.groupby("unit")]
    between = [compute_disagreement(product(*pair)) for pair in combinations(by_unit, 2)]
    within = [
        compute_disagreement(pair for pair in combinations(rows, 2) if pair[0].household != pair[1].household)
        for rows in by_unit
    ]
    return np.mean(between) - np.mean(within)


def test_variant_shares_average_units_and_name_replacement(people):
    table = build_tables(encode_answers(people))["variant_shares"].set_index("word")
    shares = encode_answers(people).groupby(["generation", "unit"])[FORMS].mean()
    assert sorted(table.index) == FORMS
    np.testing.assert_allclose(table.loc[FORMS, ["old", "young"]].T, shares.groupby("generation").mean())
    assert table.loc[FORMS, "trend"].tolist() == ["lost", "gained", "unclear"]
    assert table["replaces"].dropna().to_dict() == {"schaukel": "klunsch"}
    paired = stats.ttest_rel(shares.loc["young"], shares.loc["old"]).confidence_interval()
    assert table.loc["schaukel", ["lower", "upper"]].tolist() == pytest.approx(100 * np.array(paired)[:, 1])
    # These units happen to agree more closely than their sample sizes allow, so the variance within them decides.
    assert table.loc["klunsch", "lower"] < 100 * paired.low[0]


def test_form_tables_ignore_units_with_one_generation(people):
    extra = pd.DataFrame({"unit": "Z", "generation": "young", "form": ["wipp"] * 30})
    expected, actual = (build_tables(encode_answers(rows)) for rows in (people, pd.concat([people, extra])))
    for name in ("variant_shares", "levelling"):
        pd.testing.assert_frame_equal(actual[name], expected[name])


def test_form_tables_are_equal_for_answers_and_counts(people):
    answers = encode_answers(people)
    counts = answers.melt(["unit", "generation"], var_name="word").groupby(["unit", "generation", "word"])["value"]
    keys = KEYS | {"word": "word", "used": "used", "asked": "asked"}
    actual = build_tables(counts.agg(used="sum", asked="size").reset_index(), counts=keys)
    tokens = answers.reset_index(names="id").melt(["id", "unit", "generation"], var_name="word", value_name="used")
    from_tokens = build_tables(tokens.assign(used=5 * tokens["used"], asked=5), counts=keys | {"id": "id"})
    for name in ("variant_shares", "variant_units", "levelling"):
        pd.testing.assert_frame_equal(actual[name], build_tables(answers)[name])
        pd.testing.assert_frame_equal(from_tokens[name], actual[name])


@pytest.mark.parametrize("has_households", [False, True])
def test_levelling_matches_enumeration_of_pairs(people, has_households):
    people = people if has_households else people.assign(household=people.index)
    answers = encode_answers(people).assign(household=people["household"])
    table = build_tables(answers, responses=KEYS | {"household": "household"})["levelling"].set_index("generation")

    def enumerate_difference(rows):
        old, young = (enumerate_excess(group) for _, group in rows.groupby("generation"))
        return old, young, young - old

    assert table["mean"].tolist() == pytest.approx(enumerate_difference(people))
    replicates = np.array([enumerate_difference(people[people["unit"] != unit]) for unit in "ABCDEFGH"])
    half_widths = stats.t.ppf(0.975, 7) * np.sqrt(7 / 8 * ((replicates - replicates.mean(axis=0)) ** 2).sum(axis=0))
    assert (table["upper"] - table["mean"]).tolist() == pytest.approx(half_widths)


def test_form_tables_of_one_place_have_shares_only(people):
    tables = build_tables(encode_answers(people).assign(unit="A"))
    assert tables["levelling"].empty and tables["variant_units"].empty
    assert (tables["variant_shares"].eval("lower < change < upper")).all() and len(tables["variant_shares"]) == 3


def test_form_tables_are_rounded_for_sending(people):
    tables = suppress_small_cells(build_tables(encode_answers(people)), ["A"])
    shares, by_unit = tables["variant_shares"], tables["variant_units"].set_index("unit")["share"]
    points = pd.concat([100 * shares[["old", "young"]], shares[["change", "lower", "upper"]]], axis=1)
    assert (points.round(6) % 5 == 0).all(axis=None)
    assert by_unit["A"].isna().all() and by_unit.drop("A").isin([0, 0.25, 0.5, 0.75, 1]).all()

"""A drafted config must read each layout of the example as its reference config does."""

import numpy as np
import pandas as pd
import pytest

from dialectloss.config import check_config
from dialectloss.config.load import build_config
from dialectloss.config.parse import parse_config
from dialectloss.core.errors import InputError
from dialectloss.core.resources import get_resource_path
from dialectloss.data.prepare import prepare_study
from dialectloss.data.simulator import EXAMPLE_SCENARIO, EXAMPLE_SEED, simulate_study
from dialectloss.draft.builder import draft_config
from dialectloss.draft.document import UnansweredError

EXAMPLE = get_resource_path("data_raw/example")
UNITS, WORDS, RESPONSES = (pd.read_csv(EXAMPLE / f"{name}.csv") for name in ("units", "words", "responses"))
WORD_TITLES = [title for title in RESPONSES if title in set(WORDS["word"])][:6]
PEOPLE = RESPONSES[["respondent", "unit", "generation"]]
WIDE = PEOPLE.join(RESPONSES[WORD_TITLES])
LONG = WIDE.melt(list(PEOPLE), var_name="word", value_name="answer")
COUNTS = LONG.groupby(["unit", "generation", "word"], as_index=False)["answer"].agg(used="sum", asked="size")


def compute_expected_use(generation):
    return WIDE[WIDE["generation"] == generation].groupby("unit")[WORD_TITLES].sum().sum(axis=1).tolist()


def draft_files(directory, files, answers=()):
    """Save `files`, and draft a config with `answers` as typed. A dict of tables is a workbook."""
    for name, content in files.items():
        if isinstance(content, dict):
            with pd.ExcelWriter(directory / name) as workbook:
                for sheet, table in content.items():
                    table.to_excel(workbook, sheet_name=sheet, index=False)
        else:
            (directory / name).write_text(content if isinstance(content, str) else content.to_csv(index=False), "utf-8")
    remaining = list(answers)

    def ask(question):
        if not remaining:
            raise UnansweredError
        return question.parse(remaining.pop(0))

    draft = draft_config(directory, "2015", ask)[0]
    assert not remaining
    return draft


def read_draft(draft, directory):
    return prepare_study(build_config(parse_config(draft.render().encode())), directory)


def assert_reads_example(study):
    used = study.counts.used[:, :, ~study.words["standard"]]
    assert used[:, 0].sum(axis=1).tolist() == compute_expected_use("grandparent")
    assert used[:, 2].sum(axis=1).tolist() == compute_expected_use("student")
    np.testing.assert_allclose(study.units["exposure_raw"], UNITS["pop_2015"] / UNITS["pop_1995"] - 1)


LAYOUTS = {
    "wide": {"a.csv": WIDE},
    "long": {"a.csv": LONG},
    "counts": {"a.csv": COUNTS},
    "speakers": {"a.csv": LONG.drop(columns=["unit", "generation"]), "b.csv": PEOPLE},
    "transposed": {"a.csv": WIDE.T.to_csv(header=False)},
    "sheet per unit": {"a.xlsx": {unit: rows.drop(columns="unit") for unit, rows in WIDE.groupby("unit")}},
    "file per unit": {f"{unit}.csv": rows.drop(columns="unit") for unit, rows in WIDE.groupby("unit")},
    "restarting ids": {"a.csv": WIDE.assign(respondent=WIDE.groupby("unit").cumcount() + 1)},
    "notes between words": {"a.csv": WIDE.iloc[:, :5].assign(notes="calm").join(WIDE.iloc[:, 5:])},
    "awkward titles": {
        "a.csv": WIDE.set_axis(
            ["番号", "住まい: #1", "世代", "true", "a, b", "[x]", "'", "<choose>", "line\nbreak"], axis=1
        )
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_draft_reads_layout_without_questions(tmp_path, layout):
    draft = draft_files(tmp_path, LAYOUTS[layout] | {"places.csv": UNITS.iloc[:, ::-1]})
    assert not draft.open_questions
    assert_reads_example(read_draft(draft, tmp_path))


def test_draft_assigns_role_to_every_example_file(tmp_path):
    expected = simulate_study(EXAMPLE_SCENARIO, EXAMPLE_SEED)
    draft = draft_files(tmp_path, {path.name: path.read_text("utf-8") for path in EXAMPLE.iterdir()})
    study = read_draft(draft, tmp_path)
    pd.testing.assert_frame_equal(study.units, expected.units)
    pd.testing.assert_frame_equal(study.words, expected.words)
    pd.testing.assert_frame_equal(study.edges, expected.edges)
    assert draft.get_value("robustness.subsets") == {"natives": {"native": ["yes"]}}
    assert [finding.partition(":")[0] for finding in draft.findings if "NOT USED" in finding] == ["SIMULATED.txt"]


def test_draft_makes_only_complete_traits_covariates(tmp_path):
    parity = np.arange(len(WIDE)) % 2
    traits = {"sex": parity, "education": np.arange(len(WIDE)) % 3 + 1, "occupation": np.where(parity, "a", None)}
    traits["occupation"][0] = "b"
    study = read_draft(draft_files(tmp_path, {"a.csv": WIDE.assign(**traits), "u.csv": UNITS}), tmp_path)
    assert study.respondent_covariates == ("sex", "education[2]", "education[3]")
    assert sorted(study.words.index) == sorted(WORD_TITLES)


def recode_answers(codes):
    return PEOPLE.join(WIDE[WORD_TITLES].map(codes.get))


BORN = WIDE.assign(generation=RESPONSES["birth_year"])
AMBIGUOUS = {
    "responses.blank": ({"a.csv": recode_answers({1: "yes"})}, ["1"]),
    "responses.answers": ({"a.csv": recode_answers({1: "I say it", 0: "heard it"})}, None),
    "generations": ({"a.csv": BORN.rename(columns={"generation": "born"})}, ["1953、１９９０"]),
    "generations ": ({"a.csv": WIDE.drop(columns="generation").assign(age=2015 - BORN["generation"])}, ["25 62"]),
    "exposure": ({"a.csv": WIDE, "u.csv": UNITS.assign(pop_2020=UNITS["pop_2015"] + 7)}, ["1"]),
    "responses.sheet": ({"a.xlsx": {"first try": WIDE[:-40], "final": WIDE}}, ["2"]),
}


@pytest.mark.parametrize("key", AMBIGUOUS)
def test_draft_applies_typed_answers(tmp_path, key):
    files, answers = AMBIGUOUS[key]
    answers = answers or ["1" if WIDE[WORD_TITLES].mean(axis=None) > 0.5 else "2"]  # most frequent first
    assert_reads_example(read_draft(draft_files(tmp_path, {"u.csv": UNITS} | files, answers), tmp_path))


@pytest.mark.parametrize("key", AMBIGUOUS)
def test_unanswered_question_is_named_by_validation(tmp_path, key):
    draft = draft_files(tmp_path, {"u.csv": UNITS} | AMBIGUOUS[key][0])
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text(draft.render(), "utf-8")
    assert [problem.column for problem in check_config(tmp_path)[1]] == [key.strip()]


def test_draft_asks_for_unrecognised_generation_column_and_labels(tmp_path):
    codes = WIDE["generation"].map({"grandparent": "G1", "parent": "G2", "student": "G3"})
    files = {"a.csv": WIDE.assign(generation=codes).rename(columns={"generation": "q7"}), "u.csv": UNITS}
    assert_reads_example(read_draft(draft_files(tmp_path, files, ["1", "1", "2", "1"]), tmp_path))


def test_draft_asks_about_blanks_of_one_generation(tmp_path):
    ticks = recode_answers({1: 1}).where(WIDE["generation"] == "student", WIDE)
    assert list(draft_files(tmp_path, {"a.csv": ticks, "u.csv": UNITS}).open_questions) == ["responses.blank"]


def test_draft_reads_given_loss_and_neighbours(tmp_path):
    pairs = pd.DataFrame({"a": UNITS["unit"][:-1], "b": UNITS["unit"][1:].tolist()})
    files = {"n.csv": pairs, "u.csv": UNITS.assign(loss=np.linspace(0.1, 0.6, len(UNITS)))}
    study = read_draft(draft_files(tmp_path, files), tmp_path)
    assert (study.units["loss"].max(), len(study.edges), study.exposure_kind) == (0.6, len(pairs), "growth")


def test_draft_rejects_files_without_table(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv"):
        draft_files(tmp_path, {"a.csv": ""})


def test_draft_asks_which_columns_are_counts(tmp_path):
    counts = COUNTS.assign(dialect=COUNTS["used"], other=COUNTS["asked"] - COUNTS["used"])
    files = {"a.csv": counts.drop(columns=["used", "asked"]), "u.csv": UNITS}
    assert_reads_example(read_draft(draft_files(tmp_path, files, ["1", "2", "1"]), tmp_path))


def test_draft_reads_forms_with_list_of_standard_forms(tmp_path):
    concepts = [f"concept {index}" for index in range(len(WORD_TITLES))]
    forms = PEOPLE.join(WIDE[WORD_TITLES].map({1: "local", 0: "std"}.get).set_axis(concepts, axis=1))
    words = pd.DataFrame({"word": "std", "concept": concepts, "standard": "yes"})
    assert_reads_example(read_draft(draft_files(tmp_path, {"a.csv": forms, "u.csv": UNITS, "w.csv": words}), tmp_path))


def test_draft_does_not_hide_sheet_that_continues_words(tmp_path):
    sheets = {"first": WIDE.iloc[:, :6], "second": WIDE[["respondent", *WORD_TITLES[3:]]]}
    draft = draft_files(tmp_path, {"a.xlsx": sheets, "u.csv": UNITS})
    with pytest.raises(InputError, match="sheet second looks like more data"):
        read_draft(draft, tmp_path)

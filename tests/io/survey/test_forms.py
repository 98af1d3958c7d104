import pandas as pd
import pytest

from dialectloss.data.transforms import replace_loss_definition
from dialectloss.data.trials import build_trial_table, compute_lineage_losses
from dialectloss.io import limits

WORDS = """word,concept,lineage,standard,code
メバチコ,sty,west,,1
メイボ,sty,local,,2
モノモライ,sty,,yes,3
ホカス,discard,west,,1
ステル,discard,,yes,2
"""
FORMS = {
    "sty": ["メバチコ、モノモライ", "メバチコ/メイボ", "メイボ", "メイボ", "ﾒﾊﾞﾁｺ", "モノモライ"],
    "discard": ["ホカス", "ステル", "", "ホカス", "ステル", "ステル"],
}
CODES = {"sty": ["1,3", "1，2", "2", "2", "1", "3"], "discard": ["1", "2", "", "1", "2", "2"]}


@pytest.fixture
def forms(wave):
    wave.responses = wave.responses[["id", "unit", "generation"]].assign(**{key: 6 * FORMS[key] for key in FORMS})
    wave.save_file("words.csv", WORDS)
    wave.settings["words"] = {"file": "words.csv"} | {key: key for key in ("concept", "lineage", "standard", "code")}
    wave.settings["responses"]["forms"] = True
    return wave


def convert_to_long(forms):
    rows = forms.responses.melt(["id", "unit", "generation"], var_name="concept", value_name="form")
    forms.responses = rows.assign(form=rows["form"].str.split("[、/]")).explode("form").query("form != ''")
    del forms.settings["responses"]["forms"]
    forms.settings["responses"]["word"] = "form"


def test_read_form_answers_counts_concepts_as_trials(forms):
    study = forms.read_study()
    rows = build_trial_table(study).query("unit == '01'")
    assert sorted(rows[["young", "used", "asked"]].to_numpy().tolist()) == [
        [0, 1, 1],
        [0, 1, 2],
        [0, 2, 2],
        [1, 0, 2],
        [1, 1, 2],
    ]
    assert study.units["loss"]["01"] == pytest.approx(2 / 3)
    usage = replace_loss_definition(study, "usage")
    assert usage.units["loss"]["01"] == pytest.approx(1 - (1 / 4) / (4 / 5))
    assert compute_lineage_losses(usage)["loss"][:2].tolist() == pytest.approx([1, 1 - (1 / 4) / (3 / 5)])


def test_read_form_answers_accepts_codes(forms):
    expected = forms.read_study()
    forms.responses = forms.responses.assign(**{key: 6 * CODES[key] for key in CODES})
    forms.assert_reads_as(expected)


def test_read_form_answers_applies_variants(forms):
    expected = forms.read_study()
    forms.responses["sty"] = forms.responses["sty"].str.replace("メイボ", "めーぼ")
    assert "column sty: 'めーぼ' is not a listed form" in forms.get_error_text()
    forms.save_file("variants.csv", "variant,word\nめーぼ,メイボ\n")
    forms.settings["responses"]["forms"] = {"variants": {"file": "variants.csv"}}
    forms.assert_reads_as(expected)


def test_read_form_answers_counts_unlisted_as_dialect(forms):
    forms.responses.loc[0, "discard"] = "ホカス、ホール"
    forms.settings["responses"]["forms"] = {"unlisted": "dialect"}
    assert forms.read_study().units["loss"]["01"] == pytest.approx(3 / 4)
    assert "discard:ホール" in forms.get_notices()["unlisted_forms"].text


def test_read_form_answers_counts_none_as_asked(forms):
    forms.responses["discard"] = forms.responses["discard"].replace("", "知らない")
    forms.settings["responses"]["forms"] = {"none": "知らない"}
    assert set(build_trial_table(forms.read_study())["asked"]) == {2}


def test_read_words_requires_standard_form(forms):
    forms.save_file("words.csv", WORDS.replace("yes", ""))
    assert "No form is marked as standard" in forms.get_error_text()
    del forms.settings["words"]["standard"]
    with pytest.raises(ValueError, match="no loss could show"):
        forms.read_study()


def test_form_parser_drops_notes(forms):
    expected = forms.read_study()
    noted = (
        forms.responses["sty"].str.replace("メバチコ", "メバチコ（古、稀）").str.replace("メイボ", "〈古〉メイボ [?]")
    )
    forms.responses["sty"] = noted.replace("モノモライ", "[モノモライ]、(新)")
    forms.settings["responses"]["forms"] = {"unlisted": "dialect"}
    forms.assert_reads_as(expected)
    forms.responses.loc[0, "sty"] = "(忘れた)"
    assert "'(忘れた)' is only a note" in forms.get_error_text()


@pytest.mark.parametrize("form", ["na", "NA", "n/a", "a,b", "me(i)bo"])
def test_form_parser_prefers_listed_form(forms, form):
    expected = forms.read_study()
    forms.save_file("words.csv", WORDS.replace("メイボ", f'"{form}"'))
    forms.responses["sty"] = forms.responses["sty"].str.replace("メイボ", form)
    study = forms.read_study()
    pd.testing.assert_frame_equal(study.units, expected.units)
    pd.testing.assert_frame_equal(build_trial_table(study).describe(), build_trial_table(expected).describe())


def test_form_parser_matches_phonetic_case(forms):
    forms.save_file("words.csv", "word,concept,lineage,standard,code\nbol,sty,,yes,\nステル,discard,,yes,\n")
    forms.settings["responses"]["forms"] = {"unlisted": "dialect"}
    forms.responses["sty"] = ["Dor", "dor", "Bol", "bol", "dor", "bol"] * 6
    assert forms.read_study().words.query("concept == 'sty'").index.tolist() == ["sty:Dor", "sty:bol", "sty:dor"]
    assert "sty:Dor, sty:dor" in forms.get_notices()["forms_by_case"].text
    forms.responses.loc[0, "sty"] = "bOl"
    assert {"sty:bOl", "sty:Bol"} < set(forms.read_study().words.index)
    forms.responses.loc[0, "sty"] = "na"
    assert "'na' could be a form" in forms.get_error_text()


@pytest.mark.parametrize("listed", [WORDS, "".join(line for line in WORDS.splitlines(True) if "yes" not in line)])
def test_read_form_answers_requires_blank_for_checklist(forms, listed):
    loss = forms.read_study().units["loss"]
    forms.save_file("words.csv", listed)
    forms.responses = forms.responses.replace("、?モノモライ|ステル", "", regex=True)
    assert "`responses.blank: no`" in forms.get_error_text()
    forms.settings["responses"]["blank"] = "no"
    pd.testing.assert_series_equal(forms.read_study().units["loss"], loss)


@pytest.mark.parametrize("column", ["concept", "item", None])
def test_read_form_answers_accepts_long_table(forms, column):
    wide = forms.read_study()
    convert_to_long(forms)
    forms.responses = forms.responses.rename(columns={"concept": column or "other"})
    forms.settings["responses"]["concept"] = column if column == "item" else None
    forms.assert_reads_as(wide)
    assert forms.read_study().by_concept


@pytest.mark.parametrize("keys", [{}, {"blank": "no"}, {"blank": "no", "used": "given"}])
def test_read_form_answers_skips_unasked_concept(forms, keys):
    convert_to_long(forms)
    forms.responses = forms.responses.query("generation != 'young' or concept != 'discard'").assign(given=1)
    forms.settings["responses"] |= keys
    assert set(forms.read_study().units["loss"]) == {1 / 2}


def test_read_form_answers_applies_limit(forms, monkeypatch):
    convert_to_long(forms)
    monkeypatch.setattr(limits, "MAX_ANSWERS", 150)
    assert "36 respondents by 5 words is past the limit" in forms.get_error_text()


@pytest.mark.parametrize(
    ("cell", "expected_message"),
    [
        *[(cell, "does not look like a form") for cell in ("-", "?", "/", "1.7", "不明", "don’t know", "メイボ、NA")],
        *[(cell, "is a date") for cell in ("2015-01-02", "1月2日", "2-Jan")],
        *[(cell, "made of listed forms") for cell in ("メバチコ・メイボ", "メバチコ or メイボ", "モノモライ?")],
    ],
)
def test_form_parser_refuses_non_forms_under_unlisted_dialect(forms, cell, expected_message):
    forms.responses.loc[0, "sty"] = cell
    forms.settings["responses"]["forms"] = {"unlisted": "dialect"}
    assert expected_message in forms.get_error_text()


def test_form_parser_ignores_apostrophes_and_capital_in_name(forms):
    forms.save_file("words.csv", WORDS.replace("モノモライ", "stye'a"))
    forms.responses["sty"] = forms.responses["sty"].str.replace("モノモライ", "Stye’a (McLeod, MacKay)")
    forms.settings["responses"]["forms"] = {"unlisted": "dialect"}
    assert "unlisted_forms" not in forms.get_notices()


def test_read_form_answers_skips_forms_dropped_by_where(forms):
    forms.settings["words"]["where"] = {"lineage": ["west", ""]}
    forms.settings["responses"]["forms"] = {"unlisted": "dialect"}
    assert forms.read_study().words.query("concept == 'sty'").index.tolist() == ["sty:メバチコ", "sty:モノモライ"]

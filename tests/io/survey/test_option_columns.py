import pytest

WORDS = list("abcd")


def split_into_options(wave, template, options, write_labels):
    for word in WORDS:
        answers = wave.responses.pop(word)
        for value, option in zip((1, 0), options, strict=True):
            cells = (answers == value).map({True: option, False: ""} if write_labels else {True: 1, False: 0})
            wave.responses[template.format(word, option)] = cells


@pytest.mark.parametrize("write_labels", [True, False])
@pytest.mark.parametrize(
    ("template", "options"),
    [("{} - {}", ("I say it", "I never say it")), ("{}_{}", ("used", "not_used")), ("{} [{}]", ("使う", "聞くだけ"))],
)
def test_merge_option_columns_follows_answer_coding(wave, clean_study, template, options, write_labels):
    split_into_options(wave, template, options, write_labels)
    wave.settings["responses"]["blank"] = "no"
    assert "options of an answer" in wave.get_error_text()
    wave.settings["responses"] |= {"answers": {"used": options[0], "not_used": options[1]}, "blank": None}
    wave.assert_reads_as(clean_study)
    assert wave.read_study().words.index.tolist() == WORDS


def test_merge_option_columns_accepts_yes_and_no(wave, clean_study):
    split_into_options(wave, "{}/{}", ("yes", "no"), write_labels=False)
    wave.assert_reads_as(clean_study)


@pytest.mark.parametrize("title", ["Which do you say? [None of these]", "どれも使わない"])
def test_report_option_columns_refuses_none_option(wave, title):
    wave.responses[title] = (wave.responses[WORDS].sum(axis=1) == 0) * 1
    assert f"would count as words: {title}" in wave.get_error_text()

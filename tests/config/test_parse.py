"""Parsing any bytes gives settings or an InputError."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from dialectloss.config import check_config
from dialectloss.config.parse import parse_config
from dialectloss.core.errors import InputError


def chain_aliases(first, later):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {later.replace('@', f'*a{n}')}\n" for n in range(25))


MALFORMED_CASES = {
    "aliases of aliases": (chain_aliases("[x]", "[@, @, @]"), "repeat far more"),
    "merges of merges": (chain_aliases("{x: 1}", "{<<: [@, @, @]}"), "repeat far more"),
    "long text repeated": (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 100}]", "repeat far more"),
    "a list inside itself": ("title: x\nwaves: &a [*a]", r"line 2: The alias \*a is inside"),
    "a merge of itself": ("units: &a {<<: *a}", "is inside"),
    "no anchor": ("units: *a", "undefined alias"),
    "brackets": ("title: " + "[" * 600 + "]" * 600, "nested more than 30"),
    "braces": ("title: " + "{a: " * 600, "nested more than 30"),
    "dashes": ("title:\n" + "- " * 600, "nested more than 30"),
    "nesting by aliases": (chain_aliases("x", "[[[@]]]"), "nested more than 30"),
    "a list as a key": ("{[a]: b}", "a key is a list"),
    "past Unicode": (r'title: "\U99999999"', "no character"),
    "half a character": (r'title: "\ud800"', "no character"),
    "a null": (r'title: "a\0"', "no character"),
    "size": ("#" * 1_000_001, "limit of 1 MB"),
}


@pytest.mark.parametrize("case", MALFORMED_CASES)
def test_parse_config_rejects_malformed_yaml(case):
    text, expected_message = MALFORMED_CASES[case]
    with pytest.raises(InputError, match=expected_message):
        parse_config(text.encode())


@pytest.mark.parametrize("value", ["x", "[x]", "{x: y}"])
def test_parse_config_rejects_every_tag(value):
    known = [tag.replace("tag:yaml.org,2002:", "!!") for tag in yaml.SafeLoader.yaml_constructors if tag]
    for tag in {*known, "!!merge", "!!python/name:print", "!mine", "!"} - ({"!!str"} if value == "x" else set()):
        with pytest.raises(InputError, match=f"line 2: YAML takes '{tag}' for a tag"):
            parse_config(f"title: x\nseed: {tag} {value}".encode())


def test_parse_config_expands_aliases_and_merges():
    text = "a: &a {x: 010, y: !!str true}\nb: {deep: &b {<<: *a, x: 2}}\nc: {<<: [*b, {z: no}]}\nd: *a"
    a, b = {"x": "010", "y": "true"}, {"x": "2", "y": "true"}
    assert parse_config(text.encode()) == {"a": a, "b": {"deep": b}, "c": b | {"z": "no"}, "d": a}


KEYS = st.sampled_from(["waves", "name", "units", "file", "exposure", "growth", "census", "priors", "seed", True, None])
VALUES = st.recursive(KEYS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3))
VALID_SETTINGS = {"waves": ["a"], "units": {"file": "u"}, "loss": {"column": "l"}, "exposure": {"column": "e"}}


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.dictionaries(KEYS, VALUES, max_size=2), st.text("[]{}:,&*!<a?-|>'\"% \n", max_size=6))
def test_check_config_returns_config_or_problems_for_any_input(tmp_path_factory, changes, ending):
    directory = tmp_path_factory.getbasetemp() / "any shape"
    (directory / "config").mkdir(parents=True, exist_ok=True)
    for text in ("", ending):
        (directory / "config/config.yaml").write_text(yaml.safe_dump(VALID_SETTINGS | changes, sort_keys=False) + text)
        config, problems = check_config(directory)
        assert config or problems

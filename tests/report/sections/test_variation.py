"""The sections on groups, forms and levelling, from tables with known values."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dialectloss.report.sections import groups, levelling, variants
from dialectloss.results.schemas import TABLE_SCHEMAS


def replace_table(context, name, rows):
    return replace(context, tables=context.tables | {name: TABLE_SCHEMAS[name].conform(pd.DataFrame(rows))})


@pytest.mark.parametrize(
    ("section", "table"), [(groups, "group_effects"), (variants, "variant_shares"), (levelling, "levelling")]
)
def test_section_is_absent_without_its_data(context, section, table):
    assert section.build_section(replace_table(context, table, [])) is None


@pytest.fixture
def group_context(context):
    shared = {"model": "count", "covariate": "sex", "reference": "f", "people": 50, "loss_lower": 10, "loss_upper": 60}
    differences = {"mean": -25, "lower": -30, "upper": -20, "loss_difference": 25, "differs": True}
    differences |= {"loss_difference_lower": 5, "loss_difference_upper": 45}
    rows = [
        shared | {"level": "f", "old": 0.8, "young": 0.6, "loss": 25, "differs": False},
        shared | {"level": "m", "old": 0.6, "young": 0.3, "loss": 50} | differences,
    ]
    return replace_table(context, "group_effects", rows)


def test_groups_section_states_direction_and_rates(group_context, override_config, read_page):
    page = read_page(group_context)
    assert "25 percentage points lower among people whose sex is “m”" in page.text["groups"]
    assert "(95% interval 20 to 30)" in page.text["groups"]
    assert "from 60% among the old to 30% among the young for “m”, and from 80% to 60% for “f”" in page.text["groups"]
    assert page.get_table("group_effects")["Difference in use"].tolist() == ["reference", "−25 (−30 to −20)"]
    assert "「f」の人より25ポイント低い" in read_page(override_config(group_context, language="ja")).text["groups"]


def build_forms(trends, replaces):
    shares = {
        "old": [0.573, 0.307],
        "young": [0.266, 0.733],
        "change": [-30.7, 42.6],
        "lower": [-50, 23],
        "upper": [-11, 62],
    }
    shared = {"concept": "swing", "rank": 1, "n_old": 40, "n_young": 40, "standard": [False, True]}
    return shares | shared | {"word": ["Klunsch", "Schaukel"], "trend": trends, "replaces": [np.nan, replaces]}


def test_variants_section_rounds_shares_unless_public(context, override_config):
    context = replace_table(context, "variant_shares", build_forms(["lost", "gained"], "Klunsch"))
    sentence = "“Schaukel” is replacing “Klunsch”. It rises from {} of the old to {} of the young"
    assert variants.describe_replacements(context).startswith(sentence.format("30%", "75%"))
    public = override_config(context, privacy="public")
    assert variants.describe_replacements(public).startswith(sentence.format("31%", "73%"))


@pytest.mark.parametrize(("trend", "expected"), [("lost", "Some forms clearly fall, but"), ("unclear", "No form")])
def test_variants_section_claims_no_replacement_without_clear_gain(context, trend, expected):
    context = replace_table(context, "variant_shares", build_forms([trend, "unclear"], np.nan))
    assert variants.build_section(context).answer.startswith(expected)


@pytest.mark.parametrize(("young", "expected"), [(0.02, "Yes"), (0.04, "The survey does not show"), (0.08, "No")])
def test_levelling_section_claims_only_clear_difference(context, young, expected):
    means = np.array([0.05, young, young - 0.05])
    rows = {"generation": ["old", "young", "difference"], "mean": means, "lower": means - 0.015, "upper": means + 0.015}
    section = levelling.build_section(
        replace_table(context, "levelling", rows | {"units": 9, "concepts": 4, "people": 90})
    )
    assert section.answer.startswith(expected)
    assert f"5.0 points among the old, and {100 * young:.1f} among the young" in section.blocks[0]

import pandas as pd
import pytest

from dialectloss.audit.printed_numbers import NumberSources

ESTIMATES = pd.DataFrame(
    {
        "model": ["base", "count"],
        "mean": [0.2256, -0.1892],
        "sd": [0.1484, 0.1136],
        "lower": [-0.0662, -0.4099],
        "upper": [0.5212, 0.0362],
        "p_positive": [0.9996, 0.0496],
    }
)
COUNT_ROW = ["All answers", "−0.19", "−0.410", "5%"]


def create_sources(**tables):
    overall_loss = pd.DataFrame({"mean": [-20.3], "lower": [-31.0], "upper": [-9.8]})
    return NumberSources({"estimates": ESTIMATES, "overall_loss": overall_loss} | tables, {"007": 4}, is_gain=True)


@pytest.mark.parametrize(
    ("row", "is_traced"),
    [
        (["any wording", "+0.226", "−0.066", ">0.999"], True),
        (["base", "0.2", "−0.0662", ""], True),
        (["base", "+0.227", "−0.066", ">0.999"], False),
        (["base", "+0.226", "−0.410", ">0.999"], False),  # the bound of another row
        (["base", "+0.226", "about −0.01", ">0.999"], False),
    ],
)
def test_diff_table_requires_the_numbers_of_one_row(row, is_traced):
    assert any(create_sources().diff_table("slopes", [COUNT_ROW, row])) != is_traced


def test_diff_table_rejects_a_number_from_another_column_of_its_row():
    rows = [COUNT_ROW, COUNT_ROW, ["base", "+0.226", "+0.148", ">0.999"]]
    assert [line[:5] for line in create_sources().diff_table("slopes", rows)] == ["row 3"]


def test_diff_table_accepts_numeric_ids_and_derived_unit_columns():
    units = pd.DataFrame({"unit": ["007"], "name": ["12.5"], "loss": [-0.3], "exposure_raw": [0.0953]})
    losses = pd.DataFrame({"unit": ["007"], "raw": -31.0, "mean": -25.0, "lower": -41.0, "upper": -12.0})
    sources = create_sources(units=units, unit_losses=losses)
    assert not any(sources.diff_table("units", [["12.5", "4", "31%", "25%", "12%", "41%", "30%", "+10.0%"]]))
    assert any(sources.diff_table("units", [["12.5", "5", "31%", "25%", "12%", "41%", "30%", "+10.0%"]]))


@pytest.mark.parametrize(
    ("sentence", "is_traced"),
    [
        ("The slope is +0.23 logits (95% interval −0.07 to +0.52).", True),
        ("The slope is +0.33 logits (95% interval −0.07 to +0.52).", False),
        ("The slope is +0.226 [+0.066, +0.521].", False),
        ("使用率は20%（95%信用区間 10～31%）高い。", True),
        ("使用率は20%（95%信用区間 15～31%）高い。", False),
        ("Use had halved by 1975 (95% interval 1970 to 1981), with a gamma(0.1, 0.1) prior.", True),
    ],
)
def test_diff_sentences_requires_the_estimate_and_bounds_of_one_row(sentence, is_traced):
    assert any(create_sources().diff_sentences([sentence])) != is_traced

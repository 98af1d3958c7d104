"""The results paragraph, in each kind of survey."""

import re
from dataclasses import replace

import pytest

from dialectloss.config.survey import ExposureConfig
from dialectloss.report.manuscript.wave import build_manuscript, build_results
from dialectloss.results.departures import build_departures_table

VERDICT_PHRASES = {
    "supported": "with more loss is clear, and holds",
    "fragile": "with more loss, but it is not robust",
    "inconclusive": "do not settle",
    "negligible": "very probably under 2 points",
    "withheld": "did not converge",
    "gain": "with a larger gain is clear",
    "given": "its robustness was not tested",
}


@pytest.mark.parametrize("name", [*VERDICT_PHRASES, "no places"])
def test_results_state_own_verdict_and_no_other(scenarios, name):
    context = scenarios[name].protect()
    manuscript = build_manuscript(context)
    paragraph = manuscript.macros["Results"].text
    assert {key for key, phrase in VERDICT_PHRASES.items() if phrase in paragraph} == {name} - {"no places"}
    assert ("points (95% interval" in manuscript.results["effect"]) == (name not in ("withheld", "no places"))
    assert ("between generations" in paragraph) == (name != "given")
    assert not re.search("Next:|config|this report|None|nan|[{}]", paragraph.replace("{x}", ""))


def test_results_give_estimates_and_what_fragile_link_depends_on(scenarios, unit_names):
    results = build_results(scenarios["fragile"].protect())
    assert "+8.0 percentage points (95% interval +4.0 to +12.0)" in results["effect"]
    assert f"{scenarios['fragile'].summary['overall_loss']['mean']:.0f}%" in results["loss"]
    assert f"without {unit_names['U08']}" in results["caveats"]


def test_manuscript_compares_two_values_of_yes_no_exposure(context, make_scenario):
    effects = context.tables["plain_effects"].assign(per="two_values", exposure_low=0.0, exposure_high=1.0)
    scenario = make_scenario(8.0, 4.0, source=replace(context, tables=context.tables | {"plain_effects": effects}))
    config = scenario.config.model_copy(update={"exposure": ExposureConfig(column="new_town")})
    manuscript = build_manuscript(replace(scenario, config=config))
    assert "“new_town” is 0, and" in manuscript.results["effect"]
    assert "It has two values" in manuscript.methods[0]
    assert "one standard deviation" not in manuscript.methods[0] + manuscript.macros["Results"].text


def test_results_and_units_macro_count_only_fitted_units(scenarios, override_config):
    models = scenarios["supported"].config.model_dump(mode="json", by_alias=True)["models"]
    context = override_config(scenarios["supported"], models=models | {"count": {"without_units": ["U01", "U02"]}})
    tables = context.tables | {"departures": build_departures_table(context.config)}
    manuscript = build_manuscript(replace(context, tables=tables, summary=context.summary | {"units_fitted": 8}))
    assert "fitted to 8 of the 10 places" in manuscript.results["sample"]
    assert "2 places from the count model" in manuscript.results["caveats"]
    assert [manuscript.macros[name].text for name in ("Units", "UnitsSurveyed")] == ["8", "10"]


def test_results_macros_have_same_names_in_every_scenario_and_language(scenarios, override_config):
    expected = {f"Results{part}" for part in ("", "Sample", "Loss", "Effect", "Verdict", "Caveats", "Variation")}
    for context in scenarios.values():
        macros = build_manuscript(override_config(context, language="ja").protect()).macros
        assert {name for name in macros if name.startswith("Results")} == expected
        assert macros["Results"].text.endswith("。")


def test_methods_describe_count_model_without_exposure_or_places(scenarios):
    methods = " ".join(build_manuscript(scenarios["no places"]).methods)
    assert "regression of use on generation." in methods
    assert not re.search("growth|varied by place|called clear", methods)

import re

import pytest

import dialectloss
from dialectloss.report.comparison_report import ComparisonContext, build_comparison_document
from dialectloss.storage.wave import StoredWave


@pytest.fixture(scope="module")
def stored(comparison_paths):
    return StoredWave(comparison_paths)


def build_manuscript(wave_contexts, stored, **tables):
    return build_comparison_document(ComparisonContext(wave_contexts, stored.tables | tables), stored.config).manuscript


def test_comparison_macros_have_summary_values(wave_contexts, stored):
    macros, summary = build_manuscript(wave_contexts, stored).macros, stored.summary
    assert all(name.startswith("Comparison") for name in macros)
    assert macros["ComparisonSameCohortChange"].value == pytest.approx(summary["real_time"]["same_cohort"]["mean"])
    assert "ComparisonSameAgeChange" not in macros  # the waves have no years, so ages are not known
    assert macros["ComparisonPooledLinkPerSdLower"].value == pytest.approx(summary["pooled_link"]["points_lower"])
    assert macros["ComparisonPooledLinkPerSd"].text in macros["ComparisonResultsLink"].text
    assert not re.search("Yes|Next:", macros["ComparisonResults"].text)


def test_comparison_methods_give_each_fitted_formula(wave_contexts, stored):
    manuscript, models = build_manuscript(wave_contexts, stored), stored.tables["stacked_models"]
    formulas = models["formula"][models["status"] != "skipped"]
    assert len(formulas) and all(formula in " ".join(manuscript.methods) for formula in formulas)
    assert {"carpenter2017", "vehtari2021"} <= {reference.key for reference in manuscript.references}


def test_comparison_withholds_failed_models(wave_contexts, stored):
    tables = {name: stored.tables[name][:0] for name in ("real_time", "real_time_curves", "word_trends", "wave_links")}
    tables["stacked_models"] = stored.tables["stacked_models"].assign(status="fail")
    macros = build_manuscript(wave_contexts, stored, **tables).macros
    assert macros["ComparisonSameAgeChange"].text == macros["ComparisonPooledLinkPerSd"].text == "withheld"
    assert "could not be estimated" in macros["ComparisonResultsLink"].text


def test_open_comparison_gives_waves_text_and_figures(two_wave_directory, wave_contexts):
    comparison = dialectloss.open_comparison(two_wave_directory)
    assert list(comparison.waves) == list(wave_contexts) and "same age" in comparison.paragraph
    assert repr(comparison).startswith("<FinishedComparison: simulated data, example ")
    assert comparison.figure(comparison.figure_names[0]).axes

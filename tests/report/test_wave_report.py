import re
from dataclasses import replace

import pytest
from PIL import Image

from dialectloss.audit.word_document import read_word_document
from dialectloss.core.paths import WavePaths
from dialectloss.report.blocks import Figure, Section, find_blocks
from dialectloss.report.metadata import ReportMetadata
from dialectloss.report.wave_report import build_wave_document, render_wave_report

# Names in the example's released output, which a manuscript may refer to.
RELEASED_CHECKS = (
    "baseline birth_cuts leave_concept_out leave_district_out merge_thresholds merged other_loss precision "
    "prior_refits subsets"
)
RELEASED_ANALYSES = (
    "leave_one_out lineage_slopes bayes_factor comparison diversity effort moran power power_scaling predictive shuffle"
)
RELEASED_NAMES = f"{RELEASED_CHECKS} {RELEASED_ANALYSES} effect_size word_odds"
RELEASED_FIGURES = (
    f"{RELEASED_ANALYSES} checks word_change fitted_line generation_use map_exposure map_loss map_spatial overview "
    "ranks"
)
RELEASED_TABLES = (
    f"{RELEASED_NAMES} attempts checklist formulas gates generation_use inputs parameters plain_effects priors "
    "provenance readings refit_attempts slopes units"
)
RELEASED_IDS = (
    f"{RELEASED_NAMES} answer data left_out maps estimates robustness further_checks model_checks diagnostics "
    "priors methods references checklist provenance"
)


def test_wave_report_is_reproducible_without_study(context, wave_paths):
    metadata = ReportMetadata.model_validate_json((wave_paths.root / "facts.json").read_bytes())
    for name, content in render_wave_report(
        replace(context, metadata=metadata, study=None), draw_figures=False
    ).items():
        stored_content = (wave_paths.root / name).read_bytes()
        if name.endswith(".docx"):  # the stored file also embeds the figures
            assert read_word_document(content).markup == read_word_document(stored_content).markup
        else:
            assert content == re.sub(rb"<svg.*?</svg>", b"", stored_content, flags=re.DOTALL), name


def test_document_has_section_answers_and_alt_text(scenarios):
    for name, context in scenarios.items():
        document = build_wave_document(context)
        assert all(section.answer for section in find_blocks(Section, document.sections)), name
        for figure in find_blocks(Figure, document.blocks):
            assert figure.alt_text and figure.alt_text != document.format_caption(figure), (name, figure.name)


def test_figures_are_watermarked_and_saved_as_pdf_and_png(context, wave_paths, page):
    names = build_wave_document(context).figures
    assert {path.name for path in wave_paths.figures.iterdir()} == {f"{n}.{s}" for n in names for s in ("pdf", "png")}
    assert len({(wave_paths.figures / f"{name}.png").read_bytes() for name in names}) == len(names)
    for name in names:
        if f"figure-{name}" in page.ids:
            assert "Simulated data" in page.text[f"figure-{name}"].replace(page.text[f"caption-{name}"], "")
        with Image.open(wave_paths.figures / f"{name}.png") as image:
            assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
        assert (wave_paths.figures / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert all("Simulated data" in path.read_text(encoding="utf-8") for path in (wave_paths.paper / "tables").iterdir())


@pytest.mark.slow
def test_wave_report_keeps_released_names(example_run, read_page):
    paths = WavePaths(example_run / "results" / "example")
    assert set(RELEASED_FIGURES.split()) <= {path.stem for path in paths.figures.glob("*.pdf")}
    assert set(RELEASED_TABLES.split()) <= {path.stem for path in (paths.paper / "tables").iterdir()}
    assert set(RELEASED_IDS.split()) <= set(read_page(paths).ids)
    names = re.findall(r"\\dl([A-Za-z]+)", (paths.paper / "numbers.tex").read_text(encoding="utf-8"))
    suffixes = (
        "Mean",
        "Sd",
        "Lower",
        "Upper",
        "PPositive",
        "HdiLower",
        "HdiUpper",
        "WithinFive",
        "WithinTen",
        "PointsLower",
    )
    models = ("Lead", "Base", "Covariate", "Spatial", "Count", "Lineage", "Diversity", "DiversitySpatial")
    others = {"Verdict", "LeadModel", "Units", "UnitsFitted", "ChecksCounted", "PowerA", "PowerEffectD", "Simulated"}
    assert {model + suffix for model in models for suffix in suffixes} | others <= set(names)

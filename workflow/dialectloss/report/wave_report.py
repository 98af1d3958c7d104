"""A wave's report: the order of its sections, and its files."""

from collections.abc import Callable

from dialectloss.report.blocks import Document, Manuscript, Section, Table, find_blocks
from dialectloss.report.context import ReportContext
from dialectloss.report.manuscript.wave import build_manuscript
from dialectloss.report.metadata import METADATA_FILE
from dialectloss.report.render import render_document
from dialectloss.report.sections import (
    ages,
    amount,
    answer,
    checklist,
    data,
    departures,
    diagnostics,
    estimates,
    further_checks,
    groups,
    levelling,
    methods,
    model_checks,
    parameters,
    power,
    priors,
    provenance,
    real_time,
    robustness,
    sampling,
    skipped,
    variants,
    word_odds,
    words,
)

# A builder returns None if the survey has no data for its section.
type SectionBuilder = Callable[[ReportContext], Section | None]

CHANGE_SECTIONS: tuple[SectionBuilder, ...] = (
    amount.build_section,
    real_time.build_section,
    ages.build_section,
    groups.build_section,
    words.build_section,
    variants.build_section,
    levelling.build_section,
)
EXPOSURE_SECTIONS: tuple[SectionBuilder, ...] = (
    estimates.build_section,
    robustness.build_section,
    power.build_section,
)
SURVEY_SECTIONS: tuple[SectionBuilder, ...] = (
    diagnostics.build_section,
    data.build_section,
)
APPENDIX_SECTIONS: tuple[SectionBuilder, ...] = (
    methods.build_section,
    departures.build_section,
    further_checks.build_section,
    parameters.build_section,
    word_odds.build_section,
    model_checks.build_section,
    priors.build_section,
    sampling.build_section,
    skipped.build_section,
)


def build_wave_document(context: ReportContext) -> Document:
    """Build the report of the wave in `context`. The exposure sections need a lead model."""
    context = context.protect()
    config, messages = context.config, context.messages
    subtitle = messages("page.wave", wave=config.wave_names[0])
    if config.lacks_ages:
        first_screen = answer.build_first_screen(context)
        manuscript = Manuscript(config.wave_names[0], [first_screen.to_plain_text()], {}, {}, (), ())
        sections = [provenance.build_section(context)]
        return Document(config.title, subtitle, messages, config.simulated, first_screen, manuscript, sections)
    body_builders = (*CHANGE_SECTIONS, *(EXPOSURE_SECTIONS if context.lead else ()), *SURVEY_SECTIONS)
    body = [section for build in body_builders if (section := build(context))]
    appendix = [section for build in APPENDIX_SECTIONS if (section := build(context))]
    link_targets = {"answer", "provenance", *(section.name for section in find_blocks(Section, [*body, *appendix]))}
    link_targets |= {anchor for table in find_blocks(Table, [*body, *appendix]) for anchor in table.anchors}
    appendix += [checklist.build_section(context, link_targets), provenance.build_section(context)]
    first_screen, manuscript = answer.build_first_screen(context), build_manuscript(context)
    return Document(config.title, subtitle, messages, config.simulated, first_screen, manuscript, body, appendix)


def render_wave_report(context: ReportContext, draw_figures: bool = True) -> dict[str, bytes]:
    """Return report.html, facts.json, figures/ and paper/, by path relative to the wave's results directory.

    With `draw_figures=False`, no figure is drawn or embedded, and `context.study` is not needed.
    """
    metadata = {METADATA_FILE: context.metadata.model_dump_json(indent=2).encode()}
    return metadata | render_document(build_wave_document(context), draw_figures)

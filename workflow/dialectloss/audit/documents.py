"""Verification of report.html and paper/ against the tables.

The installed release's documents are rendered again and compared exactly. Another release's have other wording, so
their numbers are traced to the tables.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from dialectloss.audit.diff import diff_json
from dialectloss.audit.figures import list_svg_texts, read_svg_figures
from dialectloss.audit.printed_numbers import NUMERIC_CELL, SOURCE_TABLES, NumberSources
from dialectloss.audit.quoted_number import QuotedNumber
from dialectloss.audit.readers import HtmlContent, read_latex_lines, read_latex_rows, read_workbook, strip_svg_figures
from dialectloss.audit.rebuild import RebuiltWave, SubmittedWave
from dialectloss.audit.submission import Submission
from dialectloss.audit.verification import Verification
from dialectloss.audit.word_document import diff_word_layout, read_word_document
from dialectloss.core.errors import format_list
from dialectloss.core.paths import WavePaths
from dialectloss.inference.result import Tables
from dialectloss.report.catalog import create_catalog
from dialectloss.report.context import ReportContext
from dialectloss.report.macros import collect_macros
from dialectloss.report.metadata import METADATA_FILE, find_small_units
from dialectloss.report.wave_report import render_wave_report
from dialectloss.report.writers.latex import strip_wave_commands
from dialectloss.report.writers.word import MANUSCRIPT_FILE
from dialectloss.storage.tables import serialize_table

CONTEXT_LENGTH = 50  # characters quoted on each side of a difference
MACRO_DEFINITION = re.compile(r"\\newcommand\{\\dl([A-Za-z]+)\}\{([^{}]*)\}")
VERDICTS = ("supported", "fragile", "inconclusive", "negligible", "withheld")


def build_report_context(wave: SubmittedWave) -> ReportContext:
    """Return what the report of `wave` is rendered from, but for the Study, which only the maps need."""
    return ReportContext(wave.config, dict(wave.tables), wave.summary, wave.metadata)


def verify_documents(wave: RebuiltWave, submission: Submission, verification: Verification) -> None:
    """Compare facts.json with the data, and the report and paper/ of `wave` with its tables."""
    submitted, is_bundle = wave.submitted, bool(submission.manifest)
    if submitted.release.has_metadata:
        with verification.examine(METADATA_FILE):
            raw_checksums = submission.get_raw_checksums(submitted.paths.root.name)
            verification.add_differences(METADATA_FILE, _diff_metadata(wave, raw_checksums))
        verification.unchecked.append(
            f"What the report takes from {METADATA_FILE} alone: its notes on the data, and the libraries' versions."
        )
    if not submitted.release.is_installed:
        _trace_wave_documents(submitted, is_bundle, verification)
        return
    agreement = "The report's text, and the macros, tables and methods in paper/, are what the tables give."
    with verification.examine("the report", agreement):
        context = build_report_context(submitted)
        files = render_wave_report(context, draw_figures=False)
        if not wave.is_masked:
            files["tables/report_labels.csv"] = serialize_table(context.labels.build_pseudonym_key())
        compare_files(submitted.paths, files, is_bundle, verification)
    verification.verified_tables.add("report_labels")


def _diff_metadata(wave: RebuiltWave, raw_checksums: dict[str, str]) -> Iterator[str]:
    study, metadata = wave.study, wave.submitted.metadata
    expected: dict[str, object] = {"inputs": raw_checksums}
    if study.exposure_kind:
        expected["exposure_scale"] = list(study.standardization["exposure"])
    if wave.from_raw:
        word_count = None if study.words is None else int((~study.words["standard"]).sum())
        expected |= {"definition": study.loss_definition, "words": word_count}
    actual = metadata.model_dump(mode="json")
    yield from diff_json({key: actual[key] for key in expected}, expected, "the data")
    if (version := metadata.software_versions["dialectloss"]) != wave.submitted.release.version:
        yield f"it was written by dialectloss {version}, but the manifest names {wave.submitted.release.version}"
    if wave.submitted.release.format_version < 3:  # it counted rows, whatever they answered
        study = replace(study, respondents=None, cohorts=None, counts=None)
    for unit in find_small_units(study, wave.config):
        if unit not in metadata.small_units:
            yield f"{unit} is not listed as small"


def compare_files(paths: WavePaths, expected: dict[str, bytes], is_bundle: bool, verification: Verification) -> None:
    """Compare the files under `paths` with their `expected` content. Only a bundle may have no others in paper/."""
    for name, content in expected.items():
        with verification.examine(name):
            verification.add_differences(name, _diff_file(paths, name, content))
    for path in sorted(paths.paper.rglob("*")) if is_bundle else ():
        if path.is_file() and (name := path.relative_to(paths.root).as_posix()) not in expected:
            verification.add_differences(name, ["the tables give no such file"])


def _diff_file(paths: WavePaths, name: str, expected_bytes: bytes) -> Iterator[str]:
    actual_bytes = (paths.root / name).read_bytes()
    if name.endswith(".xlsx"):
        yield from diff_json(read_workbook(actual_bytes), read_workbook(expected_bytes), "tables/")
        return
    if name == MANUSCRIPT_FILE:
        actual_content, expected_content = read_word_document(actual_bytes), read_word_document(expected_bytes)
        figures = {path.read_bytes() for path in paths.root.glob("figures/*.png")}
        yield from diff_word_layout(actual_content, expected_content, figures)
        actual, expected = actual_content.text, expected_content.text
    else:
        actual, expected = actual_bytes.decode(), expected_bytes.decode()
    if name.endswith(".html"):
        actual, expected = strip_svg_figures(actual), strip_svg_figures(expected)
    if actual != expected:
        pairs = enumerate(zip_longest(actual, expected))
        offset = next(index for index, (actual_char, expected_char) in pairs if actual_char != expected_char)
        start = max(offset - CONTEXT_LENGTH, actual.rfind("\n", 0, offset) + 1)
        actual, expected = (text[start : offset + CONTEXT_LENGTH].partition("\n")[0] for text in (actual, expected))
        yield f"it has “{actual}”, where the tables give “{expected}”"


def _trace_wave_documents(wave: SubmittedWave, is_bundle: bool, verification: Verification) -> None:
    agreement = "In the report and paper/, the macros, the tables' numbers and each estimate with an interval match."
    with verification.examine("the report", agreement):
        tables: Tables = wave.stored_tables
        middle_counts = wave.metadata.middle_counts if wave.release.has_metadata else {}
        if wave.release.format_version >= 3:  # its documents print the masked tables, in which some values are rounded
            context = build_report_context(wave).protect()
            tables, middle_counts = context.tables, context.metadata.middle_counts
        sources = NumberSources(
            tables,
            middle_counts,
            is_gain=(wave.summary.get("overall_loss") or {}).get("mean", 0) < 0,
        )
        with verification.examine("paper/numbers.tex"):
            verification.add_differences("paper/numbers.tex", _diff_macros(wave, sources, verification))
        trace_files(wave.paths, sources, wave.config.title, is_bundle, verification)
    verification.unchecked.append(describe_unchecked_wording(wave.release.version))


def describe_unchecked_wording(version: str) -> str:
    """Say what tracing leaves unchecked in the documents of release `version`, and how to check it."""
    return (
        f"The wording of the report and paper/, which dialectloss {version} wrote, and any number in a sentence that "
        f"has no interval. To check these too, run verify with dialectloss {version}."
    )


def trace_files(
    paths: WavePaths, sources: NumberSources, title: str, is_bundle: bool, verification: Verification
) -> None:
    """Trace the numbers in the report and paper/ under `paths` to `sources`. `title` is the user's text, and exempt."""
    with verification.examine("report.html"):
        page = HtmlContent(paths.report.read_text(encoding="utf-8"))
        paragraphs = (paragraph for paragraph in page.paragraphs if not paragraph.startswith(title or "\0"))
        verification.add_differences("report.html", sources.diff_sentences(paragraphs))
        if overview := read_svg_figures(paths.report.read_text(encoding="utf-8")).get("overview"):
            verification.add_differences("report.html", sources.diff_sentences(list_svg_texts(overview)))
        for table_id, rows in page.tables:
            verification.add_differences("report.html", sources.diff_table(table_id.removeprefix("table-"), rows))
    with verification.examine("paper/tables.xlsx"):
        for name, sheet in read_workbook((paths.paper / "tables.xlsx").read_bytes()).items():
            rows = [[_format_cell(cell) for cell in row] for row in sheet[2:]]
            verification.add_differences("paper/tables.xlsx", sources.diff_table(name, rows))
    for path in sorted(paths.paper.glob("tables/*.tex")):
        # Results without a manifest of their files can include the user's own tables.
        if is_bundle or SOURCE_TABLES.get(path.stem, path.stem) in sources.tables:
            with verification.examine(name := f"paper/tables/{path.name}"):
                rows = read_latex_rows(path.read_text(encoding="utf-8"))
                verification.add_differences(name, sources.diff_table(path.stem, rows))
    if (path := paths.root / MANUSCRIPT_FILE).exists():
        with verification.examine(MANUSCRIPT_FILE):
            content = read_word_document(path.read_bytes())
            paragraphs = (paragraph for paragraph in content.text.splitlines() if paragraph != title)
            verification.add_differences(MANUSCRIPT_FILE, sources.diff_sentences(paragraphs))
        verification.unchecked.append(f"The tables in {MANUSCRIPT_FILE}.")
    for path in sorted(paths.paper.glob("methods.*")):
        with verification.examine(name := f"paper/{path.name}"):
            lines = read_latex_lines(path.read_text(encoding="utf-8"))
            verification.add_differences(name, sources.diff_sentences(lines))


def _format_cell(cell: Any) -> str:
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)


def _diff_macros(wave: SubmittedWave, sources: NumberSources, verification: Verification) -> Iterator[str]:
    """Compare each macro's value with summary.json. Every release keeps the macros of the earlier ones."""
    messages = create_catalog(wave.config)
    macros, reworded = collect_macros({"detectable_points": None} | wave.summary, messages), []
    verdict_words = {messages(f"code.verdict.{verdict}") for verdict in VERDICTS}
    if wave.release.format_version < 3:  # it counted the units that the lead model left out
        macros["Units"] = macros["UnitsSurveyed"]
    latex = strip_wave_commands((wave.paths.paper / "numbers.tex").read_text(encoding="utf-8"), wave.paths.root.name)
    for line in read_latex_lines(latex):
        if line.startswith(r"\newcommand{\dlResults"):
            yield from sources.diff_sentences([line])
            continue
        if not (match := MACRO_DEFINITION.fullmatch(line)) or match[1] not in macros:
            yield f"{line[:200]} is not a macro that summary.json gives"
            continue
        (name, text), macro = match.groups(), macros[match[1]]
        if text == macro.text:
            continue
        if macro.is_wording and text not in verdict_words and not re.search(r"\d", text):
            reworded.append(rf"\dl{name}")
        elif macro.is_wording or not _is_rounding_of(text, macro.value):
            yield rf"\dl{name} is {text}, but summary.json gives {macro.text}"
    if reworded:
        verification.unchecked.append(f"In paper/numbers.tex, the words of {format_list(reworded)}.")


def _is_rounding_of(text: str, value: Any) -> bool:
    return bool(NUMERIC_CELL.fullmatch(text)) and QuotedNumber.parse(text).compute_distance(value) == 0

"""The step that renders a wave's report, figures and paper files."""

from dialectloss.pipeline.steps.context import StepContext
from dialectloss.report.context import ReportContext, create_report_context
from dialectloss.report.terminal import format_terminal_summary
from dialectloss.report.wave_report import render_wave_report
from dialectloss.storage.artifact_store import FileContents
from dialectloss.storage.tables import serialize_tables
from dialectloss.storage.wave import StoredWave


def render_report(context: StepContext) -> FileContents:
    paths, report = context.paths, load_report_context(context.stored)
    files = {paths.root / name: content for name, content in render_wave_report(report).items()}
    answer = {paths.answer: format_terminal_summary(report.without_suppression()).encode()}
    return serialize_tables(paths, {"report_labels": report.labels.build_pseudonym_key()}) | answer | files


def load_report_context(stored: StoredWave) -> ReportContext:
    return create_report_context(stored.study, stored.config, stored.tables, stored.summary, stored.input_checksums)

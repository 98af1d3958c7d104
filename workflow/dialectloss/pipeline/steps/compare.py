"""The step that compares the waves, in results/comparison/."""

from dialectloss.core.paths import WavePaths
from dialectloss.pipeline.steps.context import StepContext
from dialectloss.pipeline.steps.fit import read_fits
from dialectloss.pipeline.steps.report import load_report_context
from dialectloss.report.comparison_report import (
    ComparisonContext,
    build_comparison_first_screen,
    render_comparison_report,
)
from dialectloss.results.schemas.waves import COMPARABILITY, STACKED_FIT_TABLES
from dialectloss.results.waves import build_comparison_results, extract_wave_slopes
from dialectloss.storage.artifact_store import FileContents
from dialectloss.storage.tables import serialize_summary, serialize_tables
from dialectloss.storage.wave import StoredWave


def compare_waves(context: StepContext) -> FileContents:
    paths, config = context.paths, context.config
    waves = {name: StoredWave(WavePaths(paths.root.with_name(name))) for name in config.wave_names}
    slopes = [extract_wave_slopes(name, wave.study, wave.config, read_fits(wave)) for name, wave in waves.items()]
    summaries = {name: wave.summary for name, wave in waves.items()}
    stacked_tables = context.stored.read_tables([*STACKED_FIT_TABLES, COMPARABILITY])
    tables, summary = build_comparison_results(slopes, summaries, stacked_tables, config)

    reports = {name: load_report_context(wave) for name, wave in waves.items()}
    comparison = ComparisonContext(reports, stacked_tables | tables)
    rendered = render_comparison_report(reports, comparison.tables, config)
    files = {paths.root / name: content for name, content in rendered.items()}
    answer = {paths.answer: build_comparison_first_screen(comparison).to_plain_text().encode()}
    tables = {name: table.assign(simulated=summary["simulated"]) for name, table in tables.items()}
    tables["report_labels"] = comparison.labels.build_pseudonym_key()
    return serialize_tables(paths, tables) | {paths.summary: serialize_summary(summary)} | answer | files

"""The steps that assemble tables/ and summary.json."""

from dialectloss.checks.registry import CHECKS
from dialectloss.core.environment import export_environment
from dialectloss.inference.stan.compiler import get_cmdstan_version
from dialectloss.pipeline.steps.check import read_checks
from dialectloss.pipeline.steps.context import StepContext
from dialectloss.pipeline.steps.fit import read_fits
from dialectloss.results.check_tables import build_check_tables
from dialectloss.results.model_tables import build_model_tables
from dialectloss.results.real_time import summarize_real_time
from dialectloss.results.schemas.waves import STACKED_FIT_TABLES
from dialectloss.results.study_tables import build_study_tables
from dialectloss.storage.artifact_store import FileContents
from dialectloss.storage.tables import serialize_summary, serialize_tables


def tabulate_units(context: StepContext) -> FileContents:
    return serialize_tables(context.paths, build_study_tables(context.stored.study, context.config))


def tabulate_fits(context: StepContext) -> FileContents:
    tables = build_model_tables(read_fits(context.stored), context.config)
    environment = export_environment(get_cmdstan_version()).encode()
    return {context.paths.environment: environment} | serialize_tables(context.paths, tables)


def tabulate_checks(context: StepContext) -> FileContents:
    stored = context.stored
    tables, summary = build_check_tables(stored.study, context.config, read_fits(stored), read_checks(stored, CHECKS))
    if context.config.spans_years:
        summary |= summarize_real_time(stored.read_tables(STACKED_FIT_TABLES), context.config.negligible_points)
    return serialize_tables(context.paths, tables) | {context.paths.summary: serialize_summary(summary)}

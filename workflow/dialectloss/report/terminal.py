"""The summary of a wave that ends a run, as plain text in the report's language."""

from collections.abc import Iterator

from dialectloss.report.catalog import convert_to_plain_text
from dialectloss.report.context import ReportContext
from dialectloss.report.sections.answer import build_first_screen
from dialectloss.report.sections.data import describe_exclusions, describe_notices
from dialectloss.report.sections.overview import build_overview_rows
from dialectloss.report.sections.priors import describe_prior_conflicts


def format_terminal_summary(context: ReportContext) -> str:
    """Return the first screen with a line for each row of its figure and, unless it is in English, the notices.

    In English the command prints each notice's own text instead, which also has a remedy.
    """
    messages, first_screen = context.messages, build_first_screen(context)
    lines = [first_screen.to_plain_text()]
    if first_screen.verdict and first_screen.figure:
        lines.append(messages("overview.heading"))
        lines += [f"  {row['note']:<26}{row['label']}" for row in build_overview_rows(context)]
    if messages.language != "en":
        lines += [convert_to_plain_text(messages("terminal.note", text=text)) for text in _list_notices(context)]
    return "\n".join(lines)


def _list_notices(context: ReportContext) -> Iterator[str]:
    yield from describe_exclusions(context)
    yield from describe_notices(context)
    yield from describe_prior_conflicts(context.messages, context.get_table("power_scaling"))
    if any(context.get_table("dispersion").get("under_dispersed", ())):
        yield context.messages("terminal.under_dispersed")

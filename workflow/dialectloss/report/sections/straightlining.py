"""Sentences on the respondents who gave one answer throughout."""

from dialectloss.report.context import ReportContext
from dialectloss.report.formatting import format_integer


def describe_straightlining(context: ReportContext) -> str:
    """Give the overall loss without those respondents, or return "" unless it differs from the main one."""
    if not (refit := context.summary["straightlining"]) or not refit["differs"]:
        return ""
    sign = -1 if refit["mean"] < 0 else 1
    lower, upper = sorted(sign * refit[bound] for bound in ("lower", "upper"))
    return context.messages(
        "straightlining.loss" if sign > 0 else "straightlining.gain",
        count=refit["respondents"],
        mean=format_integer(sign * refit["mean"]),
        lower=format_integer(lower),
        upper=format_integer(upper),
    )

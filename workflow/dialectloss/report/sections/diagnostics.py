"""Whether the main fits and the refits passed the convergence gate."""

from dialectloss.config.analysis import Gates
from dialectloss.report.blocks import Section
from dialectloss.report.context import ReportContext


def build_section(context: ReportContext) -> Section:
    messages, refits = context.messages, context.get_table("attempts").query("check != 'model'")
    sentences = [messages("diagnostics.meaning")]
    if len(final_attempts := refits.drop_duplicates(["check", "model", "case"], keep="last")):
        failed_count = (final_attempts["status"] == "fail").sum()
        passed_count = len(final_attempts) - failed_count
        key = "diagnostics.refits_failed" if failed_count else "diagnostics.refits"
        sentences.append(messages(key, count=failed_count or passed_count, passed=passed_count))
    return Section("diagnostics", describe_convergence(context), [messages.join_sentences(sentences)])


def describe_convergence(context: ReportContext) -> str:
    """State whether the main fits converged, and whether the config changed the thresholds."""
    messages, failed_models, gates = context.messages, context.summary["failed_models"], context.config.gates
    if context.get_table("gates").empty:
        return messages("diagnostics.nothing")
    if failed_models:
        return messages("diagnostics.failed", models=messages.format_models(failed_models), count=len(failed_models))
    return messages("diagnostics.passed" if gates == Gates(retries=gates.retries) else "diagnostics.other_gate")

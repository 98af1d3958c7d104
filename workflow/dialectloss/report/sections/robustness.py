"""The checks that count toward the verdict."""

from dialectloss.report.blocks import Block, Note, Section
from dialectloss.report.context import ReportContext
from dialectloss.report.sections.cases import build_worst_cases_table, describe_sensitivity, find_worst_cases
from dialectloss.report.sections.influence import build_influence_blocks

MAX_NAMED_CASES = 8


def build_section(context: ReportContext) -> Section:
    messages, worst_cases = context.messages, find_worst_cases(context)
    blocks: list[Block] = []
    if len(counted := worst_cases[worst_cases["is_counted"]]):
        blocks += [messages("robustness.rule"), build_worst_cases_table(context, "counted_checks", counted)]
        if counted["points"].isna().any() and context.has_small_units:
            blocks.append(Note(messages("robustness.small")))
    lead_fit = context.get_table("checks", context.lead["model"]).query("check == 'model'")
    if context.lead["status"] == "pass" and (lead_fit["reading"] == "borderline").any():
        blocks.append(messages("robustness.borderline"))
    if context.summary["verdict"] == "withheld":
        answer = messages("robustness.withheld")
    else:
        answer = messages.join_sentences(describe_sensitivity(context, MAX_NAMED_CASES)) or messages("curve.hangs")
    return Section("robustness", answer, [*blocks, *build_influence_blocks(context)])

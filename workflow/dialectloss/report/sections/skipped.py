"""The models and checks that did not run. Those that the survey has no data for are only counted."""

import pandas as pd

from dialectloss.checks.registry import CHECKS
from dialectloss.report.blocks import Block, Section, Table
from dialectloss.report.catalog import capitalize_first
from dialectloss.report.context import MISSING_DATA_REASONS, ReportContext


def build_section(context: ReportContext) -> Section | None:
    messages, reasons = context.messages, context.skip_reasons
    if not reasons:
        return None
    all_checks_disabled = all(reasons.get(name) in ("switched_off", "no_subsets") for name in CHECKS)
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        if reason not in MISSING_DATA_REASONS and not (all_checks_disabled and name in CHECKS):
            label = messages(f"{name}.name") if name in CHECKS else messages.format_models([name])
            names_by_reason.setdefault(reason, []).append(label)
    if all_checks_disabled:
        names_by_reason.setdefault("switched_off", []).append(messages("skipped.every_check"))
    blocks: list[Block] = []
    if missing_data_count := sum(reason in MISSING_DATA_REASONS for reason in reasons.values()):
        blocks.append(messages("skipped.lacking", count=missing_data_count))
    if rows := [(capitalize_first(messages.format_list(names, 100)), key) for key, names in names_by_reason.items()]:
        blocks.append(Table("skipped", pd.DataFrame(rows, columns=["item", "reason"]), collapsed=False))
    return Section("skipped", messages("skipped.count", count=len(reasons)), blocks)

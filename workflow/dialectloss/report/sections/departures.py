"""The settings that differ from their defaults and bear on the verdict."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from dialectloss.report.blocks import Section, Table
from dialectloss.report.catalog import mark_as_code
from dialectloss.report.context import ReportContext
from dialectloss.report.formatting import format_interval, orient_points
from dialectloss.results.departures import DISABLES_CHECK, EXCLUDES_DATA


def build_section(context: ReportContext) -> Section | None:
    messages, departures = context.messages, context.get_table("departures")
    if departures.empty:
        return None
    table = pd.DataFrame(
        {
            "setting": departures["setting"].map(mark_as_code),
            "chosen": departures["value"].map(mark_as_code),
            "default": departures["default"].map(mark_as_code),
        }
    )
    answer = messages.join_sentences([messages("departures.count", count=len(table)), describe_departures(context)])
    return Section("departures", answer, [Table("departures", table)])


def describe_departures(context: ReportContext) -> str:
    """State what data the config leaves out, and which models and how many checks it switches off, if any."""
    messages, departures = context.messages, context.get_table("departures")
    if departures.empty:
        return ""
    sentences = list(_describe_exclusions(context, list(departures["setting"][departures["effect"] == EXCLUDES_DATA])))
    disabled = [setting.split(".") for setting in departures["setting"][departures["effect"] == DISABLES_CHECK]]
    if disabled and context.lead:
        models = [name for section, name, _ in disabled if section == "models"]
        items = [messages.format_models(models)] if models else []
        # Checks are only counted: a name such as "leaving out each place" would read as what the settings do.
        if check_count := len(disabled) - len(models):
            items.append(messages("departures.checks", count=check_count))
        sentences.append(messages("departures.disabled", what=messages.format_list(items, conjunction="also")))
    return messages.join_sentences(sentences)


def _describe_exclusions(context: ReportContext, settings: list[str]) -> Iterator[str]:
    messages, models, items = context.messages, context.config.declared_models, []
    for section, name, *_ in (setting.split(".") for setting in settings):
        if section == "models":
            count = len(models[name].without_units)
            items.append(messages("departures.without_units", count=count, model=messages.format_models([name])))
        else:
            items.append(messages(f"departures.filtered.{section}"))
    if not items:
        return
    yield messages("departures.excluded", what=messages.format_list(dict.fromkeys(items)))
    if context.lead.get("status") != "pass":
        return
    restored: dict[Any, Any] = next(iter(context.get_table("restored").to_dict("records")), {})
    if restored.get("status") == "pass":
        yield messages("departures.restored", **format_interval(orient_points(restored, context.loss_sign)))
    has_filters = any(not setting.startswith(("models.", "words.")) for setting in settings)
    if has_filters and context.skip_reasons.get("restored") != "switched_off" and not restored.get("restores_filters"):
        yield messages("departures.unreadable")

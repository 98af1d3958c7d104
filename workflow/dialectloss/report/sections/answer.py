"""The first screen of the report, which is also printed in the terminal."""

from collections.abc import Collection, Iterable, Iterator

from dialectloss.checks.registry import CHECKS
from dialectloss.report.blocks import FirstScreen
from dialectloss.report.context import MISSING_DATA_REASONS, NOTHING_TO_CHECK_REASONS, ReportContext
from dialectloss.report.sections.ages import build_age_curve_figure, describe_age_curve
from dialectloss.report.sections.amount import describe_generations, list_overall_loss_sentences
from dialectloss.report.sections.cases import CLEAR_VERDICTS, describe_sensitivity, find_contradicting_cases
from dialectloss.report.sections.departures import describe_departures
from dialectloss.report.sections.diagnostics import describe_convergence
from dialectloss.report.sections.estimates import (
    describe_disagreement,
    describe_effect,
    describe_question,
    describe_verdict,
)
from dialectloss.report.sections.groups import describe_largest_difference
from dialectloss.report.sections.overview import OVERVIEW_MODELS, build_overview_figure
from dialectloss.report.sections.power import describe_power
from dialectloss.report.sections.real_time import describe_real_time
from dialectloss.report.sections.straightlining import describe_straightlining
from dialectloss.report.sections.variants import describe_replacements, has_replacements
from dialectloss.report.sections.words import build_word_ranking_figure, describe_word_changes

MAX_NAMED_ITEMS = 2


def build_first_screen(context: ReportContext) -> FirstScreen:
    """Summarize the overall loss and then the verdict or, with no exposure, the age curve, the groups and the words."""
    if context.config.lacks_ages:
        return FirstScreen({"amount": context.messages("waves.no_ages")}, None)
    lines, verdict = _build_amount_lines(context), context.summary["verdict"]
    if verdict is None:
        figure = build_age_curve_figure(context) or build_word_ranking_figure(context)
        return FirstScreen(lines | _build_descriptive_lines(context), figure)
    style = "provisional" if _is_provisional(context) else verdict
    return FirstScreen(lines | _build_verdict_lines(context), build_overview_figure(context), style)


def _build_amount_lines(context: ReportContext) -> dict[str, str]:
    """Return the overall loss as a headline, and a line with what defines or qualifies it."""
    headline, *qualifications = list_overall_loss_sentences(context)
    details = [describe_generations(context), *qualifications, describe_straightlining(context)]
    return {
        "amount": headline,
        "details": context.messages.join_sentences(details),
        "real_time": describe_real_time(context),
    }


def _build_descriptive_lines(context: ReportContext) -> dict[str, str]:
    messages = context.messages
    return {
        "when": describe_age_curve(context),
        "who": describe_largest_difference(context),
        "which": describe_replacements(context) if has_replacements(context) else describe_word_changes(context),
        "departures": describe_departures(context),
        "trust": messages.join_sentences([messages("answer.no_exposure"), *_describe_reliability(context)]),
        "next": messages("next.failed" if context.summary["failed_models"] else "next.no_exposure"),
    }


def _build_verdict_lines(context: ReportContext) -> dict[str, str]:
    messages, verdict, caveats = context.messages, context.summary["verdict"], []
    if verdict != "withheld":
        caveats = list(describe_sensitivity(context, MAX_NAMED_ITEMS))
        if any(pseudonym in caveat for caveat in caveats for pseudonym in context.pseudonyms):
            caveats.append(messages("against.small"))
        described_models = set(find_contradicting_cases(context).query("check == 'model'")["model"])
        caveats.append(describe_disagreement(context, described_models))
    verdict_key = "answer.provisional_verdict" if _is_provisional(context) else "answer.verdict"
    return {
        "question": describe_question(context),
        "answer": describe_verdict(context),
        "verdict": messages(verdict_key, verdict=messages(f"code.verdict.{verdict}")),
        "effect": describe_effect(context),
        "departures": describe_departures(context),
        "doubts": messages.join_sentences(caveats),
        "trust": messages.join_sentences([describe_power(context), *_describe_reliability(context)]),
        "next": messages(f"next.{_choose_next_step(context)}"),
    }


def _is_provisional(context: ReportContext) -> bool:
    """Return whether there is a verdict that no check has tested."""
    return context.summary["verdict"] != "withheld" and not context.summary["checks_counted"]


def _describe_reliability(context: ReportContext) -> Iterator[str]:
    """Yield sentences on convergence, and on skipped models and checks that bear on the answer.

    Models are counted and not named, since the first screen defines only OVERVIEW_MODELS, in its figure.
    """
    messages, summary, reasons = context.messages, context.summary, context.skip_reasons
    failed_models = set(summary["failed_models"])
    if not failed_models:
        yield describe_convergence(context)
    elif failed_models := failed_models - {context.lead.get("model")}:  # the answer states the lead's failure
        yield messages("answer.failed_others" if context.lead else "answer.failed", count=len(failed_models))

    def filter_skipped(names: Iterable[str], ignored_reasons: Collection[str]) -> list[str]:
        return [name for name in names if name in reasons and reasons[name] not in ignored_reasons]

    if summary["verdict"] is None:
        if models := filter_skipped(("age", "words"), MISSING_DATA_REASONS):
            topics = messages.format_list(messages(f"answer.topic.{model}") for model in models)
            yield messages("answer.not_run", what=topics)
        return
    other_models = (name for name in context.config.declared_models if name not in OVERVIEW_MODELS)
    models = filter_skipped(other_models, (*MISSING_DATA_REASONS, "no_map", "switched_off"))
    lead = context.lead["model"]
    counted_checks = (name for name, check in CHECKS.items() if check.counts_toward_verdict(lead, lead))
    checks = filter_skipped(counted_checks, (*NOTHING_TO_CHECK_REASONS, "nothing_to_restore", "switched_off"))
    checks_with_data = filter_skipped(checks, (*MISSING_DATA_REASONS, "no_covariates"))
    is_checked = summary["checks_counted"] and summary["verdict"] != "withheld"
    items = [messages(f"{name}.name") for name in checks_with_data if is_checked]
    items += [messages("answer.further_models", count=len(models))] if models else []
    if items:
        yield messages("answer.not_run", what=messages.format_list(items, MAX_NAMED_ITEMS))
    if is_checked and (missing_data_count := len(checks) - len(checks_with_data)):
        yield messages("answer.lacking", count=missing_data_count)


def _choose_next_step(context: ReportContext) -> str:
    """Return a key under `next` in the catalog."""
    summary, contradicting_checks = context.summary, set(find_contradicting_cases(context)["check"])
    if summary["verdict"] == "withheld":
        return "failed" if context.lead["status"] == "fail" else "skipped"
    if not summary["checks_counted"] and "switched_off" in context.skip_reasons.values():
        return "unchecked"
    if "curve" in contradicting_checks:
        return "curve"
    if summary["verdict"] in (*CLEAR_VERDICTS, "negligible"):
        return str(summary["verdict"])
    if summary["elders_differed"]:
        return "elders_differed"
    return "both" if contradicting_checks else "plan" if summary["wide"] else "negligible"

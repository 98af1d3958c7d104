"""The manuscript of one wave. Its results paragraph states each estimate in the report's own sentences."""

from collections.abc import Iterator

from dialectloss.report.blocks import Manuscript
from dialectloss.report.context import ReportContext
from dialectloss.report.macros import collect_macros, collect_results_macros
from dialectloss.report.sections.ages import describe_age_curve
from dialectloss.report.sections.amount import describe_overall_loss
from dialectloss.report.sections.cases import CLEAR_VERDICTS, describe_sensitivity, find_contradicting_cases
from dialectloss.report.sections.departures import describe_departures
from dialectloss.report.sections.diagnostics import describe_convergence
from dialectloss.report.sections.estimates import describe_disagreement, describe_effect
from dialectloss.report.sections.groups import describe_groups
from dialectloss.report.sections.levelling import describe_levelling
from dialectloss.report.sections.methods import build_methods_paragraphs
from dialectloss.report.sections.power import describe_power
from dialectloss.report.sections.real_time import describe_real_time
from dialectloss.report.sections.straightlining import describe_straightlining
from dialectloss.report.sections.variants import describe_replacements
from dialectloss.report.sections.words import describe_word_changes

MAX_NAMED_CASES = 4
LOSS_SENTENCES = (
    describe_overall_loss,
    describe_straightlining,
    describe_age_curve,
    describe_word_changes,
    describe_real_time,
)
TABLE_NAMES = ("models", "counted_checks", "departures", "real_time", "group_effects", "levelling", "word_change")
FIGURE_NAMES = ("overview", "fitted_line", "map_pooled_loss", "age_curve", "word_change", "variant_shares")


def build_manuscript(context: ReportContext) -> Manuscript:
    """Build the manuscript of the wave in `context`."""
    results = build_results(context)
    macros = collect_macros(context.summary, context.messages) | collect_results_macros(results, context.messages)
    scope, methods = context.config.wave_names[0], build_methods_paragraphs(context)
    return Manuscript(scope, methods, results, macros, TABLE_NAMES, FIGURE_NAMES)


def build_results(context: ReportContext) -> dict[str, str]:
    """Return the parts of the results paragraph in order. Every survey has the same keys, and a part may be empty."""
    messages = context.messages
    parts = {
        "sample": list(_describe_fitted_sample(context)),
        "loss": [describe(context) for describe in LOSS_SENTENCES],
        "effect": [describe_effect(context)] if context.lead else [],
        "verdict": [_describe_verdict(context)],
        "caveats": list(_describe_caveats(context)),
        "variation": [
            describe_groups(context),
            describe_replacements(context),
            describe_levelling(context, "manuscript.levelling"),
        ],
    }
    return {name: messages.join_sentences(sentences) for name, sentences in parts.items()}


def _describe_fitted_sample(context: ReportContext) -> Iterator[str]:
    messages, summary = context.messages, context.summary
    if summary["simulated"]:
        yield messages("methods.simulated")
    surveyed_count, fitted_count = summary["units"], summary["units_fitted"] or summary["units"]
    if fitted_count < surveyed_count:
        yield messages("manuscript.some_units", count=fitted_count, all=surveyed_count)
    elif surveyed_count > 1:
        yield messages("manuscript.all_units", count=surveyed_count)


def _describe_verdict(context: ReportContext) -> str:
    messages, summary = context.messages, context.summary
    key = verdict = summary["verdict"]
    if verdict is None:
        return ""
    if verdict == "withheld":
        key = f"withheld_{context.lead['status']}"
    elif verdict in CLEAR_VERDICTS and not summary["checks_counted"]:
        key = "unchecked"
    elif verdict == "inconclusive" and "curve" in set(find_contradicting_cases(context)["check"]):
        key = "bends"
    side, points = messages.shared_values.get(summary["direction"]), f"{summary['negligible_bound']:.2g}"
    return messages(f"manuscript.verdict.{key}", side=side, points=points)


def _describe_caveats(context: ReportContext) -> Iterator[str]:
    messages, summary = context.messages, context.summary
    if summary["verdict"] not in (None, "withheld"):
        if summary["verdict"] == "inconclusive" and summary["elders_differed"]:
            yield messages(f"manuscript.elders_differed.{summary['elders_differed']}")
        # The sentence on a supported verdict has already said whether the checks ran and held.
        sentences = [] if summary["verdict"] == "supported" else list(describe_sensitivity(context, MAX_NAMED_CASES))
        yield from sentences
        if any(pseudonym in sentence for sentence in sentences for pseudonym in context.pseudonyms):
            yield messages("against.small")
        described_models = set(find_contradicting_cases(context).query("check == 'model'")["model"])
        yield describe_disagreement(context, described_models)
        if summary["verdict"] == "inconclusive" and summary["large_enough"] is not None:
            yield describe_power(context)
    yield describe_departures(context)
    if set(summary["failed_models"]) - {context.lead.get("model")}:
        yield describe_convergence(context)
    if context.metadata.has_ages and summary["overall_loss"]:
        yield messages("manuscript.apparent_time")

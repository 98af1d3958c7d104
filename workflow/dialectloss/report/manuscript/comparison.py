"""The manuscript of the comparison of waves."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dialectloss.config import Config
from dialectloss.core.paths import COMPARISON_DIRECTORY
from dialectloss.report.blocks import FirstScreen, Manuscript
from dialectloss.report.formatting import format_interval
from dialectloss.report.macros import collect_comparison_macros, collect_results_macros
from dialectloss.report.references import get_citations
from dialectloss.report.sections.data import describe_sample
from dialectloss.report.sections.methods import describe_sampler, describe_stacked_models
from dialectloss.report.sections.priors import describe_priors
from dialectloss.report.sections.wave_links import describe_link_robustness
from dialectloss.results.real_time import select_last_pair, summarize_links

if TYPE_CHECKING:
    from dialectloss.report.comparison_report import ComparisonContext

TABLE_NAMES = ("real_time", "wave_links", "word_trends")
FIGURE_NAMES = ("use_by_age", "use_by_birth", "real_time", "wave_links", "word_trends")
STACKED_PRIOR_KEYS = ("coefficients", "intercept", "sd")


def build_manuscript(comparison: ComparisonContext, first_screen: FirstScreen, config: Config) -> Manuscript:
    """Build the manuscript of `comparison` from its `first_screen`. `config` has the stacked models' settings."""
    messages, lines = comparison.messages, first_screen.lines
    parts = {
        "sample": [_describe_simulation(comparison)],
        "change": [lines["amount"], lines["when"], lines["which"]],
        "link": [*_describe_pooled_link(comparison), lines["effect"], lines["doubts"]] if "answer" in lines else [],
        "caveats": [lines["trust"]],
    }
    results = {name: messages.join_sentences(sentences) for name, sentences in parts.items()}
    models = select_last_pair(comparison.tables, "stacked_models")
    summary = comparison.real_time.summary | summarize_links(comparison.tables)
    summary["failed_models"] = list(models["model"][models["status"] == "fail"])
    macros = collect_comparison_macros(summary, messages) | collect_results_macros(results, messages)
    # The prefix lets its numbers.tex load beside the waves'.
    macros = {f"Comparison{name}": macro for name, macro in macros.items()}
    sentences = (_describe_waves(comparison), _describe_models(comparison), _describe_sampling(comparison, config))
    methods = list(filter(None, map(messages.join_sentences, sentences)))
    return Manuscript(COMPARISON_DIRECTORY, methods, results, macros, TABLE_NAMES, FIGURE_NAMES)


def _describe_simulation(comparison: ComparisonContext) -> str:
    is_simulated = any(wave.summary["simulated"] for wave in comparison.waves.values())
    return comparison.messages("methods.simulated") * is_simulated


def _describe_pooled_link(comparison: ComparisonContext) -> Iterator[str]:
    messages, report = comparison.messages, comparison.real_time
    if link := summarize_links(report.tables)["pooled_link"]:
        yield messages(f"manuscript.pooled_link.{link['reading']}", **format_interval(link))
        yield describe_link_robustness(messages, link)
    else:
        yield messages("manuscript.pooled_link.unknown")
        yield report.explain_absence("pooled_link")


def _describe_waves(comparison: ComparisonContext) -> Iterator[str]:
    messages = comparison.messages
    yield _describe_simulation(comparison)
    yield messages("manuscript.waves", waves=messages.format_list(comparison.waves))
    for name, wave in comparison.waves.items():
        if sample := describe_sample(wave):
            yield messages("page.labelled", label=name, content=sample)


def _describe_models(comparison: ComparisonContext) -> Iterator[str]:
    yield from describe_stacked_models(comparison.real_time)
    if len(comparison.get_table("wave_links")):
        yield comparison.messages("wave_links.method")
    if len(comparison.get_table("differences")):
        yield comparison.messages("manuscript.differences")


def _describe_sampling(comparison: ComparisonContext, config: Config) -> Iterator[str]:
    messages, models = comparison.messages, comparison.get_table("stacked_models")
    versions = list(comparison.waves.values())[-1].metadata.software_versions
    if len(fitted := models[models["status"] != "skipped"]):
        has_precision = (fitted["likelihood"] == "beta_binomial").any()
        yield describe_priors(messages, config.priors, [*STACKED_PRIOR_KEYS, *["count_phi"] * bool(has_precision)])
        yield from describe_sampler(messages, config, versions["CmdStan"])
        yield messages("manuscript.stopped_early") * config.sampler.stop_early
        yield messages("manuscript.retried") * bool(config.gates.retries)
    yield messages("methods.intervals")
    yield messages("methods.software", version=versions["dialectloss"], **get_citations())

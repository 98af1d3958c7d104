"""The methods text for a paper, with citations. It describes only what ran."""

from collections.abc import Iterator

from dialectloss.checks.registry import CHECKS
from dialectloss.config import Config
from dialectloss.config.models import BUILT_IN_MODELS
from dialectloss.report.blocks import BulletList, Section
from dialectloss.report.catalog import MessageCatalog, mark_as_code
from dialectloss.report.context import ReportContext
from dialectloss.report.formatting import format_general, format_integer, format_to_scale
from dialectloss.report.references import find_cited_references, get_citations
from dialectloss.report.sections.amount import describe_loss_definition
from dialectloss.report.sections.data import describe_sample
from dialectloss.report.sections.priors import describe_priors, list_used_priors
from dialectloss.report.sections.real_time import RealTimeReport, create_real_time_report

# A substring of a built-in model's fitted formula, and the key under `methods.allowed` that describes the adjustment.
ADJUSTMENT_KEYS = {
    "log_n_": "sizes",
    "| district": "district",
    "| household": "household",
    "birth_in_generation": "birth",
    "blank_share": "blanks",
    "word_mix": "word_mix",
    "word_spread": "word_spread",
    "sampling_error": "sampling_error",
    "young:icar": "neighbours",
}


def build_section(context: ReportContext) -> Section:
    paragraphs = build_methods_paragraphs(context)
    references = find_cited_references("".join([*paragraphs, context.messages("checklist.about")]))
    bibliography = BulletList([reference.to_plain_text() for reference in references])
    return Section("methods", "", [*paragraphs, Section("references", "", [bibliography])])


def build_methods_paragraphs(context: ReportContext) -> list[str]:
    """Return a paragraph each on the survey, the models, any change over the years, sampling and the checks."""
    parts = (_describe_survey, _describe_models, _describe_real_time, _describe_sampling, _describe_checks)
    return [text for describe in parts if (text := context.messages.join_sentences(describe(context)))]


def _describe_survey(context: ReportContext) -> Iterator[str]:
    messages, exposure = context.messages, context.config.exposure
    if context.config.simulated:
        yield messages("methods.simulated")
    yield describe_sample(context)
    yield from describe_loss_definition(context)
    if exposure and (scale := context.metadata.exposure_scale):
        mean, sd = (format_to_scale(value, scale[1] / 10) for value in scale)
        yield messages(f"methods.exposure.{exposure.kind}", mean=mean, sd=sd)
        is_binary = any(effect["per"] == "two_values" for effect in context.summary["plain_effects"].values())
        yield messages("methods.points_two_values" if is_binary else "methods.points")


def _describe_models(context: ReportContext) -> Iterator[str]:
    messages, formulas = context.messages, context.sort_lead_first(context.get_table("formulas"))
    for row in formulas.itertuples():
        spec, model = context.config.declared_models[row.model], messages.format_models([row.model])
        likelihood = messages.translate_code("likelihood", row.likelihood)
        if row.model not in BUILT_IN_MODELS or spec.is_user_defined:
            yield messages("methods.own", model=model, likelihood=likelihood, formula=mark_as_code(row.formula))
        else:
            yield from _describe_built_in_model(context, row.model, likelihood, row.formula)
        if spec.without_units:
            yield messages("methods.without", model=model, count=len(spec.without_units))
    if len(ordered := formulas["model"][formulas["likelihood"] == "ordered_beta"]):
        yield messages("methods.ordered", models=messages.format_models(ordered), **get_citations())
    if (context.summary["overall_loss"] or {}).get("model") == "count":
        yield messages("methods.overall_loss")
    if context.lead.get("status") == "pass":
        yield messages("methods.lead", model=messages.format_models([context.lead["model"]]))
        if context.get_response(context.lead["model"]).compares_generations:
            yield messages("methods.both_generations")


def _describe_built_in_model(context: ReportContext, name: str, likelihood: str, formula: str) -> Iterator[str]:
    messages, config = context.messages, context.config
    values = get_citations() | {
        "likelihood": likelihood,
        "covariates": messages.format_list(config.covariates, 100),
        "graph": _describe_neighbour_graph(context),
    }
    if name == "count":
        values["predictors"] = messages(f"methods.count.{'exposure' if 'exposure' in formula else 'no_exposure'}")
    yield messages(f"methods.model.{name}", **values)
    if name == "count" and "| unit)" in formula:
        yield messages("methods.count.units")
    # The messages of the other built-in models state their adjustments.
    if name not in ("base", "count"):
        return
    adjustments = [
        messages(f"methods.allowed.{key}", **values) for term, key in ADJUSTMENT_KEYS.items() if term in formula
    ]
    if context.get_response(name).compares_generations:
        adjustments += config.respondent_covariates
    if adjustments:
        yield messages("methods.allowed_for", what=messages.format_list(adjustments, 100))


def _describe_neighbour_graph(context: ReportContext) -> str:
    messages, config = context.messages, context.config
    if config.neighbours:
        return messages("methods.graph_listed")
    if config.boundaries and context.metadata.map_kind == "polygons":
        return messages("methods.graph_polygons", metres=format_general(config.boundaries.tolerance))
    return messages("methods.graph_points", **get_citations())


def describe_stacked_models(report: RealTimeReport) -> Iterator[str]:
    """Yield sentences on the models that compare waves, or the years of one wave."""
    messages, models = report.messages, report.tables["stacked_models"]
    if (fitted := models[models["status"] != "skipped"]).empty:
        return
    yield messages("methods.stacked")
    for row in fitted.drop_duplicates(["model", "likelihood", "formula"]).itertuples():
        model = messages.format_models([messages("label.quoted", name=messages.translate_code("model", row.model))])
        likelihood = messages.translate_code("likelihood", row.likelihood)
        yield messages("methods.own", model=model, likelihood=likelihood, formula=mark_as_code(row.formula))
    yield messages("methods.stacked_columns")
    if len(failed := fitted["model"][fitted["status"] == "fail"].unique()):
        yield messages("methods.stacked_failed", models=messages.format_models(failed))
    yield messages("real_time.method")
    if report.real_time["basis"] == "ages":
        yield messages("real_time.limit", bound=format_general(report.negligible_points))


def _describe_real_time(context: ReportContext) -> Iterator[str]:
    if report := create_real_time_report(context):
        yield from describe_stacked_models(report)


def _describe_sampling(context: ReportContext) -> Iterator[str]:
    messages, config = context.messages, context.config
    yield describe_priors(messages, config.priors, set(list_used_priors(context)["parameter"]))
    yield from describe_sampler(messages, config, context.metadata.software_versions["CmdStan"])
    yield from _describe_attempts(context)
    yield messages("methods.intervals")
    for table in ("group_effects", "variant_shares", "levelling"):
        if len(context.get_table(table)):
            yield messages(f"methods.{table}")


def describe_sampler(messages: MessageCatalog, config: Config, cmdstan_version: str) -> Iterator[str]:
    """Yield sentences on the sampler's settings and the convergence gate in `config`."""
    settings, citations = config.sampler.model_dump(), get_citations()
    yield messages("methods.sampler", cmdstan=cmdstan_version, seed=str(config.seed), **settings, **citations)
    yield messages(
        "methods.gate",
        rhat=format_general(config.gates.max_rhat),
        ess=format_integer(config.gates.min_ess),
        divergences=f"{100 * config.gates.max_divergence_share:g}%",
        depth=f"{100 * config.gates.max_treedepth_share:g}%",
        bfmi=format_general(config.gates.min_bfmi),
        **citations,
    )


def _describe_attempts(context: ReportContext) -> Iterator[str]:
    """Yield sentences on the main fits that were retried, had shorter chains, or failed."""
    messages = context.messages
    final = context.get_table("attempts").query("check == 'model'").drop_duplicates("model", keep="last")
    for row in final[(final["attempt"] > 1) & (final["status"] == "pass")].itertuples():
        yield messages(
            "methods.retried",
            model=messages.format_models([row.model]),
            attempt=format_integer(row.attempt),
            draws=format_integer(row.draws),
            adapt_delta=format_general(row.adapt_delta),
        )
    shortened = final[(final["attempt"] == 1) & (final["draws"] < context.config.sampler.draws)]
    for draws, models in shortened.groupby("draws")["model"]:
        yield messages("methods.shorter", models=messages.format_models(models), draws=format_integer(draws))
    if failed_models := context.summary["failed_models"]:
        yield messages("methods.failed", models=messages.format_models(failed_models))
    elif len(final):
        yield messages("methods.passed")


def _describe_checks(context: ReportContext) -> Iterator[str]:
    messages, summary, config, citations = context.messages, context.summary, context.config, get_citations()
    checks = [name for name in CHECKS if context.was_run(name) and name != "power"]
    counted = set(context.get_table("checks").query("in_verdict")["check"]) if context.lead else set()
    settings = {
        "min_old": config.robustness.merged.min_old,
        "years": config.robustness.birth_cuts.years,
        "factor": format_general(config.robustness.prior_refits.factor),
    }
    for key, is_counted in (("methods.counted", True), ("methods.beside", False)):
        phrases = [
            messages(f"{name}.method" if f"{name}.method" in messages else f"{name}.name", **settings, **citations)
            for name in checks
            if (name in counted) == is_counted
        ]
        if phrases:
            yield messages(key, checks=messages.format_list(phrases, 100))
    if summary["verdict"] not in (None, "withheld"):
        yield messages("methods.clear")
        yield messages("methods.holds") * bool(summary["checks_counted"])
        yield messages("methods.holds_pair") * ("influential_pair" in counted)
        yield messages("methods.negligible", points=f"{summary['negligible_bound']:.2g}")
    if (context.get_table("attempts")["check"] != "model").any():
        yield messages("methods.refits", ess=format_integer(config.gates.min_refit_ess))
    if summary["not_refitted"] or "approximation" in set(context.get_table("checks").get("method", ())):
        yield messages("methods.approximated")
    if power := summary["power"]:
        model, replicate_count = messages.format_models([power[0]["model"]]), sum(row["replicates"] for row in power)
        yield messages("power.method", model=model, count=replicate_count, **citations)
        if any(row.get("method") not in (None, "nuts") for row in power):
            yield messages("power.approximated")
    yield messages("methods.software", version=context.metadata.software_versions["dialectloss"], **citations)

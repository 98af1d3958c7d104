"""The priors, and the sensitivity of the posteriors to them."""

from collections.abc import Collection

import pandas as pd

from dialectloss.config.priors import Priors
from dialectloss.report.blocks import Block, Section, Table
from dialectloss.report.catalog import MessageCatalog, mark_as_code
from dialectloss.report.context import ReportContext
from dialectloss.report.formatting import format_general
from dialectloss.report.sections.model_checks import build_model_forest_figure

DISTRIBUTION_NAMES = {"normal": "Normal", "student_t": "Student-t", "gamma": "Gamma", "lognormal": "LogNormal"}
POSITIVE_PARAMETERS = ("sd", "phi", "count_phi")


def build_section(context: ReportContext) -> Section | None:
    if context.get_table("estimates").empty:
        return None
    blocks: list[Block] = [Table("priors", list_used_priors(context))]
    if len(table := context.get_table("power_scaling")):
        blocks.append(_build_power_scaling_section(context.messages, table))
    return Section("priors", "", blocks)


def list_used_priors(context: ReportContext) -> pd.DataFrame:
    """Return the `parameter` (config key) and formatted `distribution` of each prior that a fitted model uses."""
    used_keys, estimates = {"coefficients", "intercept"}, context.get_table("estimates")
    for model, term in zip(estimates["model"], estimates["term"], strict=True):
        is_count_model = context.config.declared_models[model].program == "count"
        used_keys.add("sd" if term.startswith("sd_") else "count_phi" if term == "phi" and is_count_model else term)
    return pd.DataFrame(
        _format_priors(context.messages, context.config.priors, used_keys), columns=["parameter", "distribution"]
    )


def describe_priors(messages: MessageCatalog, priors: Priors, keys: Collection[str]) -> str:
    """State those of `priors` whose config key is in `keys`, as a sentence for the methods."""
    phrases = (
        messages("methods.prior", parameter=messages.translate_code("parameter", key), distribution=distribution)
        for key, distribution in _format_priors(messages, priors, keys)
    )
    return messages("methods.priors", priors=messages.format_list(phrases))


def _format_priors(messages: MessageCatalog, priors: Priors, keys: Collection[str]) -> list[tuple[str, str]]:
    rows = []
    for key, prior in priors:
        if key in keys:
            arguments = ", ".join(format_general(value) for name, value in prior if name != "family")
            distribution = f"{DISTRIBUTION_NAMES[prior.family]}({arguments})"
            is_truncated = key in POSITIVE_PARAMETERS and prior.family in ("normal", "student_t")
            rows.append((key, messages("priors.cut", prior=distribution) if is_truncated else distribution))
    return rows


def _build_power_scaling_section(messages: MessageCatalog, table: pd.DataFrame) -> Section:
    answer = messages.join_sentences(describe_prior_conflicts(messages, table)) or messages("power_scaling.none")
    sensitive_terms = [mark_as_code(term) for term in table["term"][table["diagnosis"] != "insensitive"].unique()]
    max_sensitivity = table.groupby("model", sort=False)["prior"].max().rename("mean").reset_index()
    table = table.rename(columns={"prior": "to_prior", "likelihood": "to_likelihood"})
    columns = ["model", "term", "to_prior", "to_likelihood", "diagnosis", "pull_in_sds", "fights_data"]
    blocks: list[Block] = [
        messages("power_scaling.sensitive", terms=messages.format_list(sensitive_terms)) if sensitive_terms else "",
        Table("power_scaling", table[columns], collapsed=True),
        build_model_forest_figure(messages, "power_scaling", max_sensitivity, messages("power_scaling.axis"), answer),
    ]
    return Section("power_scaling", answer, blocks)


def describe_prior_conflicts(messages: MessageCatalog, table: pd.DataFrame) -> list[str]:
    """Return a sentence for each prior that conflicts with the data, according to the table `power_scaling`."""
    if table.empty:
        return []
    return [
        messages(
            "power_scaling.fights",
            term=mark_as_code(term),
            key=mark_as_code(f"priors.{key}"),
            models=messages.format_models(models),
        )
        for (term, key), models in table[table["fights_data"]].groupby(["term", "prior_key"])["model"]
    ]

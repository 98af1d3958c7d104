"""The sampler's diagnostics for every attempt, and rank plots."""

import pandas as pd

from dialectloss.report.blocks import Block, Figure, Section, Table
from dialectloss.report.catalog import MessageCatalog
from dialectloss.report.context import ReportContext
from dialectloss.report.figures.plots import RankPlot
from dialectloss.report.sections.cases import format_case
from dialectloss.report.sections.diagnostics import describe_convergence

REFIT_DIAGNOSTICS = ["max_rhat", "min_ess_bulk", "min_ess_tail", "divergences"]
MAIN_FIT_DIAGNOSTICS = [*REFIT_DIAGNOSTICS, "treedepth_hits", "min_bfmi"]


def build_section(context: ReportContext) -> Section | None:
    messages, attempts = context.messages, context.get_table("attempts")
    if attempts.empty:
        return None
    failed_criteria = attempts["failures"].map(
        lambda names: messages.format_list(messages.translate_code("criterion", name) for name in names.split())
    )
    attempts = attempts.assign(outcome=failed_criteria.replace("", messages("code.status.pass")))
    main_fits = attempts[attempts["check"] == "model"]
    columns = ["model", "attempt", "warmup", "draws", "adapt_delta", "step_size", *MAIN_FIT_DIAGNOSTICS, "outcome"]
    blocks: list[Block] = [
        Table("gates", context.get_table("gates")[["model", "status", "attempts", *MAIN_FIT_DIAGNOSTICS]]),
        Table("attempts", main_fits[columns], collapsed=True),
    ]
    if len(refits := attempts[attempts["check"] != "model"]):
        blocks.append(_build_refits_table(messages, refits))
    blocks.append(_build_ranks_figure(context))
    if len(retried := main_fits["model"][main_fits["attempt"] > 1].unique()):
        return Section("sampling", messages("sampling.again", models=messages.format_models(retried)), blocks)
    return Section("sampling", messages("sampling.once"), blocks)


def _build_refits_table(messages: MessageCatalog, refits: pd.DataFrame) -> Table:
    # Sorted by label, since the order of the ids would identify a small unit.
    refits = refits.sort_values(["check", "model", "case", "attempt"])
    refits = refits.assign(
        case=[format_case(messages, row.check, row.case) for row in refits.itertuples()],
        check=[messages(f"{check}.name") for check in refits["check"]],
    )
    columns = ["check", "model", "case", "attempt", "draws", *REFIT_DIAGNOSTICS, "outcome"]
    return Table("refit_attempts", refits[columns], collapsed=True)


def _build_ranks_figure(context: ReportContext) -> Figure:
    """Plot the rank histogram of each model's first term."""
    ranks, histograms = context.get_table("ranks"), {}
    ranks = ranks[ranks["term"] == ranks.groupby("model")["term"].transform("first")]
    for model, rows in ranks.groupby("model", sort=False):
        counts = rows.pivot(index="chain", columns="bin", values="draws").to_numpy(float)
        histograms[context.messages.format_model_title(str(model))] = counts
    return Figure("ranks", RankPlot(histograms), describe_convergence(context))

"""Each lineage's slope, partially pooled by the lineage model and unpooled by a refit of the base model."""

from dataclasses import replace

import pandas as pd

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.core.applicability import NotApplicableError
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import summarize_slope


def run(context: CheckContext) -> Tables:
    (model,) = context.get_passed_models()
    posterior = context.load_posterior(model)
    if "lineage_exposure" not in posterior.design.levels:
        raise NotApplicableError("no_lineages")
    losses = posterior.design.frame.pivot(index="unit", columns="lineage", values="y")
    pooled_rows, specs = [], []
    for index, lineage in enumerate(posterior.design.levels["lineage_exposure"]):
        slope = summarize_slope(posterior["exposure"] + posterior["effect_lineage_exposure"][:, :, index])
        keys = {"model": model.name, "case": lineage, "lineage": lineage, "pooling": "partial", "term": "exposure"}
        pooled_rows.append({**keys, **slope, "status": "pass"})
        study = replace(context.study, units=context.study.units.assign(loss=losses[lineage]))
        specs.append(RefitSpec(context.inputs.models["base"], lineage, study, {"lineage": lineage, "pooling": "none"}))
    tables = run_refits(context, specs)
    return tables | {context.name: pd.concat([pd.DataFrame(pooled_rows), tables[context.name]])}

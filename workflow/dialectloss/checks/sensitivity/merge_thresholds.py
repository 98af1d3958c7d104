"""Repeat the check `merged` at several thresholds."""

import pandas as pd

from dialectloss.checks.context import CheckContext
from dialectloss.checks.sensitivity.merging import build_merged_studies, run_merged_refits
from dialectloss.config.robustness import MergeThresholdsSettings
from dialectloss.inference.result import Tables


def run(context: CheckContext[MergeThresholdsSettings]) -> Tables:
    studies = build_merged_studies(context.study, context.settings.min_old)
    # The rows of `merged` are reused, so that the report never shows two intervals for one threshold.
    reused = context.upstream_results["merged"].tables.get("merged", pd.DataFrame(columns=["min_old"]))
    reused = reused[reused["min_old"].isin(list(studies))]
    pending = {min_old: study for min_old, study in studies.items() if min_old not in set(reused["min_old"])}
    tables = run_merged_refits(context, pending)
    table = pd.concat([rows for rows in (tables[context.name], reused) if len(rows)])
    return tables | {context.name: table.sort_values("min_old", kind="stable")}

"""Refit after merging each unit that has too few old respondents with a neighbour."""

import pandas as pd

from dialectloss.checks.context import CheckContext
from dialectloss.checks.sensitivity.merging import build_merged_studies, run_merged_refits
from dialectloss.config.robustness import MergedSettings
from dialectloss.inference.result import Tables


def run(context: CheckContext[MergedSettings]) -> Tables:
    studies = build_merged_studies(context.study, [context.settings.min_old])
    members = studies[context.settings.min_old].units["members"].explode()
    member_table = pd.DataFrame({"unit": members.to_numpy(), "merged_into": members.index})
    return run_merged_refits(context, studies) | {"merged_members": member_table}

"""The Bayesian analysis reporting guidelines (Kruschke, 2021), each linked to the section that addresses it."""

from collections.abc import Collection

import pandas as pd

from dialectloss.report.blocks import Section, Table
from dialectloss.report.context import ReportContext

# The guideline's step, the id of the section with its evidence, and whether the author must add to it.
GUIDELINE_STEPS = (
    ("0A", "", True),
    ("0B", "answer", True),
    ("1A", "data", False),
    ("1B", "methods", False),
    ("1C", "priors", True),
    ("1D", "methods", False),
    ("1E", "predictive", False),
    ("2A", "provenance", False),
    ("2B", "sampling", False),
    ("2C", "sampling", False),
    ("3A", "predictive", False),
    ("3B", "effect_size", False),
    ("3C", "bayes_factor", True),
    ("4A", "robustness", True),
    ("4B", "", True),
    ("4C", "effect_size", True),
    ("4D", "bayes_factor", True),
    ("4E", "answer", False),
    ("5A–C", "prior_refits", False),
    ("5D", "bayes_factor", False),
    ("5E", "prior_refits", False),
    ("6A–B", "provenance", False),
    ("6C–H", "", True),
    ("6I", "provenance", False),
)
STEPS_REQUIRING_CONVERGENCE = ("2B", "2C", "3B", "4E")


def build_section(context: ReportContext, link_targets: Collection[str]) -> Section:
    """Build the checklist. A step whose evidence is not among the ids in `link_targets` is marked as not run."""
    messages, rows, links = context.messages, [], []
    for step, evidence, needs_author in GUIDELINE_STEPS:
        if evidence and evidence not in link_targets:
            state, evidence = "not_run", ""
        elif step in STEPS_REQUIRING_CONVERGENCE and context.summary["failed_models"]:
            state = "failed"
        else:
            state = ("partly" if evidence else "open") if needs_author else "shown"
        links.append(evidence)
        title = evidence and messages(f"{evidence}.title")
        rows.append((step, messages(f"checklist.steps.{step[:2]}"), messages(f"checklist.{state}"), title))
    table = pd.DataFrame(rows, columns=["step", "asks", "state", "evidence"])
    answer = messages("checklist.left", count=sum(not state.startswith("☑") for state in table["state"]))
    return Section("checklist", answer, [Table("checklist", table, links=links)])

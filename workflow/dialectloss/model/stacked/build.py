"""Build the Design of a model of the stacked waves."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from dialectloss.config.formula import Term
from dialectloss.config.models import ModelSpec
from dialectloss.config.priors import Priors
from dialectloss.data.stacked import StackedWaves
from dialectloss.model.build import build_design_from_rows
from dialectloss.model.design import Design
from dialectloss.model.stacked.cells import MIN_GROUP_LEVELS, StackedRows, list_covariates
from dialectloss.model.stacked.contrast_rows import build_contrast_rows, build_panel_rows
from dialectloss.model.stacked.link_rows import build_link_rows
from dialectloss.model.stacked.word_rows import build_word_rows

ROW_BUILDERS: dict[str, Callable[[StackedWaves], StackedRows]] = {
    "same_age": partial(build_contrast_rows, column="age"),
    "same_cohort": partial(build_contrast_rows, column="birth_year"),
    "overall": partial(build_contrast_rows, column=None),
    "panel": build_panel_rows,
    "word_trends": build_word_rows,
    "link_change": partial(build_link_rows, is_paired=True),
    "pooled_link": partial(build_link_rows, is_paired=False),
}


@dataclass(frozen=True, eq=False)
class StackedDesign:
    """A `design` and the `stack` that it was built from. See StackedRows for `shared_error_sd`."""

    stack: StackedWaves
    design: Design
    shared_error_sd: float


def build_stacked_design(stack: StackedWaves, model: ModelSpec, priors: Priors) -> StackedDesign:
    """Build the design of `model` on `stack`. Raise NotApplicableError if `stack` cannot support it."""
    rows, family, shared_error_sd = ROW_BUILDERS[model.response](stack)
    resolved = replace(model, formula=" + ".join(_select_terms(model, rows)))
    return StackedDesign(stack, build_design_from_rows(resolved, family, rows, priors), shared_error_sd)


def _select_terms(model: ModelSpec, rows: pd.DataFrame) -> list[str]:
    """Expand the covariates, and drop each term whose column is absent or constant, or that `rows` cannot identify."""
    terms: list[str] = []
    group_term_counts: Counter[str] = Counter()

    def is_identified(term: Term) -> bool:
        if term.kind != "group":  # a census has one age for each band, which the strata then imply
            return str(term) != "position" or bool(rows.groupby("band")["position"].nunique().max() > 1)
        (factor,) = term.factors
        group_term_counts[factor] += 1
        sizes = rows[factor].value_counts()
        if factor == "word":  # its two effects are the estimands, and its rows have no other error
            return True
        return len(sizes) >= MIN_GROUP_LEVELS and group_term_counts[factor] < int(sizes.max())

    for term in model.terms:
        if "respondent_covariates" in term.columns:
            terms += [name for name in list_covariates(rows) if rows[name].nunique() > 1]
        elif all(name in rows and rows[name].nunique() > 1 for name in term.columns):
            terms += [str(term)] * is_identified(term)
    return terms

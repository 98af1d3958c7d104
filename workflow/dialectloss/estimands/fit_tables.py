"""The rows that a main fit contributes to the result tables."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from dialectloss.core.seeds import create_rng
from dialectloss.data.study import Study
from dialectloss.estimands.registry import ERROR_CORRECTIONS, TABLE_BUILDERS
from dialectloss.estimands.slope import summarize_fit_slope
from dialectloss.inference.fit import Fit, NutsFit
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.result import Tables
from dialectloss.inference.summaries import Estimate, summarize_slope, summarize_with_mcse
from dialectloss.model.build import select_fitted_units
from dialectloss.model.design import Design
from dialectloss.model.formula_text import format_formula

RANK_BIN_COUNT = 20


def build_attempt_rows(fit: Fit) -> list[dict[str, object]]:
    """Return the diagnostics of each attempt of `fit`, as rows of the table `attempts`."""
    return [{"attempt": number, **attempt.to_row()} for number, attempt in enumerate(fit.diagnostics, 1)]


def build_fit_tables(study: Study, fit: NutsFit, seed: int = 1) -> Tables:
    """Return the tables of a main `fit` to `study`, with `seed` for any random draws. A failed fit has no estimates."""
    design = fit.run.posterior.design
    model, fitted_study = design.model, select_fitted_units(study, design.model)
    tables = {
        "attempts": pd.DataFrame(build_attempt_rows(fit)),
        "ranks": _build_rank_histograms(fit.run.posterior),
        **_describe_design(fitted_study, design),
        "estimates": pd.DataFrame({"term": design.parameter_names, "status": fit.status}),
    }
    if not (posterior := fit.posterior):
        return tables
    if add_error := ERROR_CORRECTIONS.get(model.response):
        posterior = add_error(fitted_study, posterior, create_rng(seed, "shared error"))
    summaries = [_summarize_parameter(fit, posterior, name) for name in design.parameter_names]
    tables["estimates"] = tables["estimates"].join(pd.DataFrame(summaries))
    if model.is_descriptive and not model.is_response_default:
        return tables  # a descriptive table holds the results of one model
    return tables | TABLE_BUILDERS[model.response](fitted_study, posterior)


def _describe_design(study: Study, design: Design) -> Tables:
    model, frame, tables = design.model, design.frame, {}
    if model.is_descriptive:  # its rows may pool units
        unit_count = len(study.units)
    else:
        units = frame.groupby("unit").size().rename("rows").reset_index()
        if design.family.cutpoint_names:
            at_boundary = pd.DataFrame({"rows_at_none": frame["y"] == 0, "rows_at_all": frame["y"] == 1})
            units = units.join(at_boundary.groupby(frame["unit"]).sum(), on="unit")
        tables["model_units"], unit_count = units, len(units)
    row = {"response": model.response, "likelihood": design.family.name, "term": model.focal_term, "units": unit_count}
    return tables | {
        "formulas": pd.DataFrame([row | {"formula": format_formula(design)}]),
        "dropped_terms": pd.DataFrame(design.dropped_terms.items(), columns=["term", "reason"]),
    }


def _summarize_parameter(fit: Fit, posterior: Posterior, name: str) -> Estimate:
    if name == posterior.design.model.focal_term:
        return summarize_fit_slope(fit)
    return summarize_slope(posterior[name]) if name == "exposure" else summarize_with_mcse(posterior[name])


def _build_rank_histograms(posterior: Posterior) -> pd.DataFrame:
    """Count each chain's draws in each bin of ranks. This shows mixing without disclosing a failed fit's values."""
    rows, design = [], posterior.design
    auxiliary = design.auxiliary_parameters
    for name in (design.model.focal_term or "intercept", *auxiliary["phi"], *auxiliary["sds"]):
        ranks = rankdata(posterior[name]).reshape(posterior[name].shape)
        for chain, chain_ranks in enumerate(ranks, 1):
            counts = np.histogram(chain_ranks, RANK_BIN_COUNT, (0.5, ranks.size + 0.5))[0]
            rows += [(name, chain, bin_number, count) for bin_number, count in enumerate(counts, 1)]
    return pd.DataFrame(rows, columns=["term", "chain", "bin", "draws"])

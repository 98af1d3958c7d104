"""Estimate the slope without each unit: by case deletion for all units, and by a refit where that is not enough."""

import numpy as np
import pandas as pd

from dialectloss.checks.context import CheckContext
from dialectloss.checks.held_out import build_held_out_spec
from dialectloss.checks.refits import (
    BOUND_ERROR_TOLERANCE,
    RefitSpec,
    can_change_verdict,
    compute_deletion_rows,
    compute_holding_margin,
    is_cheap_to_sample,
    run_refits,
)
from dialectloss.config.models import ModelSpec
from dialectloss.config.robustness import LeaveOneOutSettings
from dialectloss.inference.result import Tables
from dialectloss.model.design import Design

LARGE_SHIFT = 0.5  # in posterior sds


def run(context: CheckContext[LeaveOneOutSettings]) -> Tables:
    plans = [_plan_model(context, model) for model in context.get_passed_models()]
    table = pd.concat([rows for rows, _ in plans]).set_index(["model", "unit"])
    specs = [spec for _, model_specs in plans for spec in model_specs]
    tables = run_refits(context, specs)
    if specs:
        refitted = tables[context.name].set_index(["model", "unit"]).join(table["approximate_shift"])
        table = pd.concat([table.drop(refitted.index), refitted]).loc[table.index]
    return tables | {context.name: table.reset_index()}


def _plan_model(context: CheckContext[LeaveOneOutSettings], model: ModelSpec) -> tuple[pd.DataFrame, list[RefitSpec]]:
    """Return a row for each unit of `model`, and the refits that are to replace some of those rows."""
    posterior = context.load_posterior(model)
    design = posterior.design
    if design.family.supports_laplace:
        rows = compute_deletion_rows(context, posterior, "unit")
        selection = _select_refits(context, design, rows)
    else:
        units = pd.Index(sorted(design.frame["unit"].unique()), name="unit")
        rows, selection = pd.DataFrame({"model": model.name, "shift": np.nan}, units), dict.fromkeys(units, True)
    specs = [build_held_out_spec(context, design, unit, use_nuts) for unit, use_nuts in selection.items()]
    return rows.rename(columns={"shift": "approximate_shift"}).reset_index(), specs


def _select_refits(context: CheckContext[LeaveOneOutSettings], design: Design, rows: pd.DataFrame) -> dict[str, bool]:
    """Map each unit whose case deletion in `rows` must be replaced by a refit to whether that refit requires NUTS."""
    method, settings = context.inference.refit_method, context.settings
    is_counted, is_cheap = context.counts_toward_verdict(design.model), is_cheap_to_sample(design)
    is_unreliable = rows["doubt"] != ""
    is_small = len(rows) <= settings.max_units
    if method == "nuts" or (is_small and (is_unreliable.all() or (method == "auto" and is_cheap))):
        return dict.fromkeys(rows.index, method != "approximation")
    identifying_units = _find_identifying_units(design)
    # An influential unit only invalidates the importance weights, so a new approximation is enough for it.
    needs_nuts = (is_unreliable & (rows["doubt"] != "influential")) | rows.index.isin(identifying_units)
    if method == "auto" and (is_counted or is_cheap):
        needs_nuts |= rows["shift"].abs() > LARGE_SHIFT * rows["sd"]
    if method == "auto" and is_counted and not _is_certainly_fragile(context, rows):
        needs_nuts |= rows.apply(lambda row: can_change_verdict(context, row), axis=1)
    selected = rows["shift"][needs_nuts | is_unreliable].abs().nlargest(settings.refits).index.union(identifying_units)
    return (needs_nuts[selected] & (method != "approximation")).to_dict()


def _is_certainly_fragile(context: CheckContext, rows: pd.DataFrame) -> bool:
    """Return whether the lead is clear and one of `rows` fails to hold by more than its approximation error."""
    margins = (compute_holding_margin(context, row) for _, row in rows.iterrows())
    return context.is_lead_clear and min(margins) < -BOUND_ERROR_TOLERANCE


def _find_identifying_units(design: Design) -> list[str]:
    """Find the units without which the exposure is constant. Case deletion would silently return the prior."""
    exposure = design.frame.groupby("unit")["exposure"].first()
    return list(exposure.drop_duplicates(keep=False).index) if exposure.nunique() == 2 else []

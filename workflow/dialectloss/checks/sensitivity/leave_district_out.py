"""Refit without each district, or without each of the most influential ones."""

from functools import partial

import pandas as pd

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import SMALL_SURVEY_UNIT_COUNT, RefitSpec, compute_deletion_rows, run_refits
from dialectloss.checks.screening import select_most_influential
from dialectloss.config.robustness import LeaveGroupOutSettings
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.transforms import drop_units
from dialectloss.inference.result import Tables

MIN_DISTRICTS = 3


def run(context: CheckContext[LeaveGroupOutSettings]) -> Tables:
    study, max_refits = context.study, context.settings.refits
    units_by_district = study.units.groupby("district").groups
    if len(units_by_district) < MIN_DISTRICTS:
        raise NotApplicableError("no_districts")
    # Case deletion replaces refits only in a large survey. Otherwise it only ranks the districts.
    accepts_deletion = len(study.units) > SMALL_SURVEY_UNIT_COUNT and context.inference.refit_method != "nuts"
    specs, deletion_tables = [], []
    for model in context.get_passed_models():
        design = context.build_design(model)
        districts = sorted(study.units["district"][design.frame["unit"].unique()].dropna().unique())
        district_count = len(districts)
        can_delete = "district" in design.cells and design.family.supports_laplace
        if can_delete and (accepts_deletion or district_count > max_refits):
            rows = compute_deletion_rows(context, context.load_posterior(model), "district")
            rows = rows.loc[sorted(rows["shift"].abs().nlargest(max_refits).index)]
            accepted = rows[(rows["doubt"] == "") & accepts_deletion].drop(columns=["shift", "doubt"])
            deletion_tables.append(accepted.reset_index().assign(candidates=district_count))
            districts = list(rows.index.difference(accepted.index))
        model_specs = [
            RefitSpec(
                model,
                district,
                partial(drop_units, study, list(units_by_district[district])),
                {"district": district, "candidates": district_count},
            )
            for district in districts
        ]
        specs += select_most_influential(context, model_specs, max_refits)
    tables = run_refits(context, specs)
    table = pd.concat([rows for rows in (tables[context.name], *deletion_tables) if len(rows)])
    return tables | {context.name: table.sort_values(["model", "district"], ignore_index=True)}

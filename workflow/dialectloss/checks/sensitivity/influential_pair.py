"""Refit the lead model without the two units that add most to its slope.

Two outliers mask each other in leave-one-out, because either alone still carries the slope.
"""

from functools import partial

import numpy as np

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec, run_refits
from dialectloss.core.applicability import NotApplicableError
from dialectloss.data.transforms import drop_units
from dialectloss.inference.laplace.case_deletion import compute_case_deletion
from dialectloss.inference.result import Tables
from dialectloss.model.build import MIN_UNITS


def run(context: CheckContext) -> Tables:
    (lead,) = context.get_passed_models()
    design = context.build_design(lead)
    if design.frame["unit"].nunique() < MIN_UNITS + 2:
        raise NotApplicableError("too_few_units")
    if not design.family.supports_laplace:
        raise NotApplicableError("no_approximation")
    # The approximation alone ranks the units, so that the pair does not depend on the seed.
    laplace = context.approximate_posterior(lead)
    shifts = compute_case_deletion(laplace, design.cells["unit"]).shifts.mean(axis=1)
    units = sorted((np.sign(laplace.slope_quantiles.mean()) * shifts).nsmallest(2).index)
    return run_refits(context, [RefitSpec(lead, "+".join(units), partial(drop_units, context.study, units))])

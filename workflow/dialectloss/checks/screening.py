"""Select the refits worth running when there are too many, by their approximate influence on the slope."""

from collections.abc import Sequence

import pandas as pd

from dialectloss.checks.context import CheckContext
from dialectloss.checks.refits import RefitSpec
from dialectloss.core.applicability import NotApplicableError
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.model.design import Design


def select_most_influential(context: CheckContext, specs: Sequence[RefitSpec], max_count: int) -> list[RefitSpec]:
    """Return the `max_count` of one model's `specs` that shift its slope most, in their original order.

    A family without Laplace methods cannot be screened, so all of `specs` are returned.
    """
    if len(specs) <= max_count:
        return list(specs)
    main_design = context.build_design(specs[0].model)
    if not main_design.family.supports_laplace:
        return list(specs)

    def approximate_refit(spec: RefitSpec) -> float:
        try:
            return _approximate_mean_slope(spec.build_design(context.inference.priors, main_design))
        except NotApplicableError:
            return float("nan")

    shifts = pd.Series(context.map_parallel(approximate_refit, specs)) - _approximate_mean_slope(main_design)
    return [specs[index] for index in sorted(shifts.dropna().abs().nlargest(max_count).index)]


def _approximate_mean_slope(design: Design) -> float:
    return float(LaplaceApproximation(design).posterior.slope_quantiles.mean())

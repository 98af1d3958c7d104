"""The focal term of a fit as a table row, on the logit scale and in points of loss, for any fitting method."""

from dialectloss.estimands.approximate_effects import approximate_effect_in_points, merge_approximation_error
from dialectloss.estimands.marginal_effects import compute_effect_in_points
from dialectloss.inference.fit import Fit
from dialectloss.inference.laplace.fit import LaplaceFit
from dialectloss.inference.summaries import Estimate, summarize_points


def summarize_fit_slope(fit: Fit) -> Estimate:
    """Summarize the focal term of `fit`. The result is empty if the fit did not pass or the model has no focal term."""
    if not fit.slope_summary:
        return {}
    if isinstance(fit, LaplaceFit):
        points = approximate_effect_in_points(fit.laplace)
    else:
        assert fit.posterior is not None
        points = compute_effect_in_points(fit.posterior)
    return merge_approximation_error(fit.slope_summary, fit.approximation_error) | summarize_points(points)

"""Analytic power, from the slope's standard error by the Laplace approximation under each posterior draw."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
from scipy import stats
from scipy.special import ndtr

from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.summaries import INTERVAL_PROBABILITIES
from dialectloss.model.design import Design
from dialectloss.power.planner.candidates import SIZE_COLUMNS, Candidate, FittedSurvey
from dialectloss.power.simulation import DataGenerator

DRAW_COUNT = 100
UNIT_KNOT_COUNT = 3
UNLIMITED = 10**12  # a number of added respondents that removes all sampling error within units
MIN_VARIANCE_SHARE = 0.01
EPSILON = 1e-9
BISECTION_STEPS = 18


@dataclass(frozen=True)
class AnalyticPower:
    """The approximate power of candidate designs. `calibration` is a factor on all standard errors.

    Attributes
    ----------
    standard_errors
        Of the slope, without its prior, of shape (candidate, draw).
    degrees_of_freedom
        Of the slope's t statistic, of shape (candidate,).
    prior_sd
        Of the slope's prior.
    revisit_shifts, revisit_variances
        What the known effects of revisited units add to the estimate, and take from its variance between surveys. Of
        shape (candidate, draw), or None if all units are drawn afresh.
    """

    candidates: list[Candidate]
    standard_errors: np.ndarray
    degrees_of_freedom: np.ndarray
    prior_sd: float
    revisit_shifts: np.ndarray | None = None
    revisit_variances: np.ndarray | None = None

    def compute_power(self, effect: float | np.ndarray, calibration: float) -> np.ndarray:
        """Return each candidate's power at `effect`, a scalar or of shape (candidate,), averaged over the draws.

        The posterior interval is treated as a t test whose critical value is raised by the prior's shrinkage. The
        noncentral t distribution is replaced by its normal approximation.
        """
        errors, df = self.standard_errors * calibration, self.degrees_of_freedom[:, None]
        t_quantiles = _compute_t_quantiles(tuple(self.degrees_of_freedom))[:, None]
        critical_values = t_quantiles * np.sqrt(1 + (errors / self.prior_sd) ** 2)
        expected, variance = np.reshape(effect, (-1, 1)), 1 + critical_values**2 / (2 * df)
        if self.revisit_shifts is not None and self.revisit_variances is not None:
            expected = expected + self.revisit_shifts
            variance *= (1 - self.revisit_variances / self.standard_errors**2).clip(MIN_VARIANCE_SHARE)
        return ndtr((expected / errors - critical_values * (1 - 1 / (4 * df))) / np.sqrt(variance)).mean(axis=1)

    def add_revisits(self, persistent_slopes: np.ndarray, unlimited: Candidate) -> AnalyticPower:
        """Return a copy in which the units of `unlimited`, which has no sampling error, are revisited.

        `persistent_slopes` is the slope of their known effects, of shape (draw,). It enters a candidate's estimate in
        proportion to their share of its units.
        """
        shares = unlimited.unit_count / np.array([[candidate.unit_count] for candidate in self.candidates])
        errors = self.standard_errors[self.candidates.index(unlimited)]
        return replace(self, revisit_shifts=shares * persistent_slopes, revisit_variances=(shares * errors) ** 2)

    def compute_detectable_effect(self, power: float, calibration: float) -> np.ndarray:
        """Return each candidate's smallest effect that reaches `power`, by bisection on the log scale.

        It is that of units drawn afresh: what is known of revisited ones depends on the effect that is assumed.
        """
        fresh = replace(self, revisit_shifts=None)
        lower, upper = np.full(len(self.candidates), 1e-6), np.full(len(self.candidates), 1e3)
        for _ in range(BISECTION_STEPS):
            middle = np.sqrt(lower * upper)
            is_sufficient = fresh.compute_power(middle, calibration) >= power
            lower, upper = np.where(is_sufficient, lower, middle), np.where(is_sufficient, middle, upper)
        return upper

    def select_candidates(self, candidates: list[Candidate]) -> AnalyticPower:
        """Return the rows of `candidates`, in their order."""
        rows = [self.candidates.index(candidate) for candidate in candidates]
        errors, degrees_of_freedom = self.standard_errors[rows], self.degrees_of_freedom[rows]
        revisits = (
            None if values is None else values[rows] for values in (self.revisit_shifts, self.revisit_variances)
        )
        return AnalyticPower(candidates, errors, degrees_of_freedom, self.prior_sd, *revisits)


@cache
def _compute_t_quantiles(degrees_of_freedom: tuple[int, ...]) -> np.ndarray:
    return stats.t.ppf(INTERVAL_PROBABILITIES[1], degrees_of_freedom)


def build_analytic_power(
    survey: FittedSurvey, posterior: Posterior, slope: float, candidates: list[Candidate], rng: np.random.Generator
) -> AnalyticPower:
    """Compute the slope's variance on a coarse grid of designs, and interpolate it to `candidates`.

    The variance is interpolated linearly in the mean reciprocal sample size of each generation, and then log-log in
    the number of units. Each grid design gets one response, simulated with `rng` from `posterior` and the true `slope`.
    """
    finite = [candidate for candidate in candidates if candidate.added_old != UNLIMITED]
    unit_counts = [candidate.unit_count for candidate in finite]
    unit_knots = np.unique(np.geomspace(min(unit_counts), max(unit_counts), UNIT_KNOT_COUNT).round().astype(int))
    old_knots = sorted({0, max(candidate.added_old for candidate in finite)})
    young_knots = sorted({0, max(candidate.added_young for candidate in finite)})

    knot_variances = []
    for unit_count, added_old, added_young in product(unit_knots, old_knots, young_knots):
        design = survey.build_candidate_design(Candidate(int(unit_count), added_old, added_young))
        (response,) = DataGenerator(posterior.median, design).create_sampler(slope, rng)(1)
        knot_variances.append(compute_slope_variances(design.replace_response(response), posterior.thin(DRAW_COUNT)))
    grid = np.reshape(knot_variances, (len(unit_knots), len(old_knots), len(young_knots), -1))

    old_sizes, young_sizes = (survey.units[column].to_numpy(float) for column in SIZE_COLUMNS)
    standard_errors = []
    for candidate in candidates:
        variances = _interpolate_sample_size(grid, old_sizes, old_knots, candidate.added_old)
        variances = _interpolate_sample_size(variances, young_sizes, young_knots, candidate.added_young)
        weights = [np.interp(np.log(candidate.unit_count), np.log(unit_knots), row) for row in np.eye(len(unit_knots))]
        standard_errors.append(np.exp(weights @ np.log(variances.clip(EPSILON)) / 2))
    coefficient_count = 2 if survey.models_sample_size else len(survey.design.coefficients)
    degrees_of_freedom = np.array([max(candidate.unit_count - coefficient_count, 1) for candidate in candidates])
    prior_sd = survey.design.priors.coefficients.width
    return AnalyticPower(candidates, np.array(standard_errors), degrees_of_freedom, prior_sd)


def compute_slope_variances(design: Design, draws: Posterior) -> np.ndarray:
    """Return the slope's variance without its prior, given the sds and φ of each of `draws`, of shape (draw,)."""
    posterior_sds = LaplaceApproximation(design).compute_conditional_slope_sds(draws)
    return 1 / (posterior_sds**-2 - design.priors.coefficients.width**-2).clip(EPSILON)


def _interpolate_sample_size(variances: np.ndarray, sizes: np.ndarray, knots: list[int], added: int) -> np.ndarray:
    """Interpolate axis 1 of `variances`, which corresponds to `knots`, to `added` respondents on top of `sizes`."""
    if len(knots) == 1:
        return variances[:, 0]
    first, last, target = (np.mean(1 / (sizes[sizes > 0] + count)) for count in (*knots, added))
    return variances[:, 1] + (variances[:, 0] - variances[:, 1]).clip(0) * (target - last) / (first - last)

"""The Laplace approximation to a posterior, used for simulated surveys and for refits.

Iteratively reweighted least squares (IRLS) replaces the likelihood by a Gaussian working response. Given the
hyperparameters, all linear effects then have a Gaussian posterior, and the hyperparameters are integrated out by
importance sampling.

The *effects* are the group effects (spatial ones as weights of their basis), then the coefficients, with the focal
term last. The *hyperparameters* are each sd^(1/2), then φ^(-1/4); on these scales their posterior is roughly Gaussian.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from dialectloss.inference.laplace.precision import MAX_DENSE_DIMENSION, CholeskyFactor, Matrix, PrecisionModel
from dialectloss.inference.laplace.quadrature import (
    compute_importance_ess,
    draw_importance_sample,
    resample_systematically,
    take_newton_step,
)
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.predictive import get_prior_distribution
from dialectloss.model.design import Design
from dialectloss.model.families.base import WorkingResponse
from dialectloss.model.icar import factorize_symmetric

# A distribution is represented by equally likely quantiles, which can be summarized in the same way as draws.
QUANTILE_COUNT = 2000
QUANTILE_PROBABILITIES = (np.arange(QUANTILE_COUNT) + 0.5) / QUANTILE_COUNT
_NORMAL_QUANTILES = ndtri(QUANTILE_PROBABILITIES)
MAX_NEWTON_STEPS = 40
MAX_MOMENT_POINTS = 32
# Outside these limits the approximation can be inaccurate, and has a fallback reason.
MIN_IMPORTANCE_ESS = 10
MIN_APPROXIMATION_UNITS = 8
MIN_LOGIT_INFORMATION = 1.5  # the Fisher information on one observed logit
MAX_LOW_INFORMATION_SHARE = 0.25  # of the observed logits
MAX_BOUNDARY_SHARE = 0.25  # of the rows


class Moments(NamedTuple):
    """A mean of shape (..., variable) and a covariance of shape (..., variable, variable)."""

    mean: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True, eq=False)
class LaplaceApproximation:
    """The matrices and priors of `design` that do not depend on its response. Its family must support Laplace."""

    design: Design

    @cached_property
    def posterior(self) -> LaplacePosterior:
        """The approximate posterior given the design's own response."""
        design = self.design
        dispersion = design.family.approximate_logits(design.frame, design.cell_index).dispersion
        initial_mode = [0.7] * len(design.groups) + [dispersion**0.25] * len(design.auxiliary_parameters["phi"])
        return self._fit(design, np.array(initial_mode))

    def refit_to_response(self, response: np.ndarray) -> LaplacePosterior:
        """Approximate the posterior given another `response`, of shape (row,), such as a simulated one."""
        return self._fit(self.design.replace_response(response), self.posterior.mode)

    def compute_conditional_slope_sds(self, known: Posterior) -> np.ndarray:
        """Compute the focal term's posterior sd, conditional on the sds and φ of each draw in `known`."""
        design, names = self.design, self.design.auxiliary_parameters
        hyperparameters = np.hstack(
            [
                np.empty((known.draw_count, 0)),
                *(known.stack_chains(name) ** 0.5 for name in names["sds"]),
                *(known.stack_chains(name) ** -0.25 for name in names["phi"]),
            ]
        )
        eta = design.family.approximate_logits(design.frame, design.cell_index).values
        phi = known.median["phi"].item() if names["phi"] else np.inf
        _, _, slope_sds = self._linearize(design, eta, phi).evaluate(hyperparameters)
        return slope_sds

    @cached_property
    def parameter_matrix(self) -> sparse.csr_array:
        """The linear map from the effects to a Posterior's parameters, of shape (parameter, effect)."""
        return self._unordered_parameter_matrix[:, self._elimination_order]

    @cached_property
    def effect_matrix(self) -> Matrix:
        """The model matrix, of shape (cell, effect)."""
        return self._convert_to_fastest_format(self.design.build_matrix(self.design.cells) @ self.parameter_matrix)

    @cached_property
    def offset(self) -> np.ndarray:
        """The offset of each cell."""
        return self.design.compute_offset(self.design.cells)

    @cached_property
    def priors(self) -> tuple[list[Matrix], np.ndarray]:
        """The precision matrix and information vector of the coefficients' prior, then of each group's at sd 1."""
        design, precisions, order = self.design, self._unordered_prior_precisions, self._elimination_order
        means = np.zeros((len(precisions), len(order)))
        means[0, 0] = design.priors.intercept.mean
        means[0, 1 : len(design.coefficients)] = design.priors.coefficients.mean
        means[0, : len(design.coefficients)] /= self._coefficient_scales
        information_vectors = (means * precisions[0].diagonal())[:, order]
        return [self._convert_to_fastest_format(matrix[order][:, order]) for matrix in precisions], information_vectors

    def compute_log_prior(self, hyperparameters: np.ndarray) -> np.ndarray:
        """Compute the log prior of `hyperparameters`, of shape (point, hyperparameter).

        It includes the normalizing constants of the group effects' priors, which depend only on the sds.
        """
        sd_count, log_values = len(self._bases), np.log(hyperparameters)
        ranks = np.array([basis.shape[1] for basis in self._bases])
        total = -log_values.sum(axis=1) - 2 * log_values[:, :sd_count] @ ranks
        grid, tables = self._log_prior_tables
        for name, table in tables.items():
            log_parameters = -4 * log_values[:, sd_count:] if name == "phi" else 2 * log_values[:, :sd_count]
            total += np.interp(log_parameters, grid, table).sum(axis=1)
        return total

    @cached_property
    def _log_prior_tables(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """A grid, and the log densities of log sd and log φ on it. Interpolation is much faster than SciPy's logpdf."""
        grid, names = np.linspace(-30, 30, 6001), self.design.auxiliary_parameters
        return grid, {
            name: get_prior_distribution(self.design, name).logpdf(np.exp(grid)) + grid
            for name in (*names["sds"][:1], *names["phi"])  # all sds share one prior
        }

    @cached_property
    def observed_logits(self) -> tuple[sparse.csr_array, int]:
        """The indicator matrix (observed logit, cell) of the logits that inform the slope, and their number of units.

        If the model compares generations, they are the generations of the units that have both. Otherwise each cell
        is one.
        """
        cells = self.design.cells.reset_index(drop=True)
        if not self.design.model.response_spec.compares_generations:
            return sparse.eye_array(len(cells), format="csr"), cells["unit"].nunique()
        paired = cells[cells.groupby("unit")["young"].transform("nunique") == 2]
        groups = paired.groupby(["unit", "young"])
        indices = (groups.ngroup().to_numpy(), paired.index.to_numpy())
        indicator = sparse.csr_array((np.ones(len(paired)), indices), shape=(groups.ngroups, len(cells)))
        return indicator, paired["unit"].nunique()

    @cached_property
    def _bases(self) -> list[sparse.csr_array]:
        """For each group term, the map from its effects to its levels."""
        design = self.design
        return [
            design.icar.basis if design.icar and group.spatial else sparse.eye_array(len(design.levels[group.name]))
            for group in design.groups
        ]

    @cached_property
    def _unordered_parameter_matrix(self) -> sparse.csr_array:
        """`parameter_matrix` with the coefficients first. It undoes the design's `prior_transform`."""
        design = self.design
        inverse = np.linalg.inv(design.prior_transform) * self._coefficient_scales
        coefficient_map = np.eye(len(design.parameter_names), len(design.coefficients)) @ inverse
        return sparse.block_diag([sparse.csr_array(coefficient_map), *self._bases], format="csr")

    @cached_property
    def _coefficient_scales(self) -> np.ndarray:
        """Each coefficient's value under its prior, over its effect. This keeps the last effect equal to the slope."""
        return self.design.prior_transform.diagonal()

    @cached_property
    def slope_pair_matrix(self) -> np.ndarray:
        """The map, of shape (2, effect), from the effects to the baseline term (or 0) and the focal term."""
        design = self.design
        terms = (design.model.baseline_term, design.model.focal_term)
        return (
            np.array([[name == term for name in design.coefficients] for term in terms], float)
            @ (self.parameter_matrix[: len(design.coefficients)])
        )

    @cached_property
    def _unordered_prior_precisions(self) -> list[sparse.csr_array]:
        """The precision matrices of `priors`, each of shape (effect, effect), with the coefficients first."""
        design = self.design
        prior_sds = [design.priors.intercept.width, *[design.priors.coefficients.width] * len(design.predictors)]
        blocks = [sparse.diags_array(np.square(self._coefficient_scales / prior_sds))]
        for group, basis in zip(design.groups, self._bases, strict=True):
            blocks.append(design.icar.precision if design.icar and group.spatial else basis)
        precisions = [sparse.block_diag([block * (block is kept) for block in blocks], format="csr") for kept in blocks]
        for precision in precisions:
            precision.eliminate_zeros()
        return precisions

    @cached_property
    def _elimination_order(self) -> np.ndarray:
        """The order of the effects. If the algebra is sparse, the group effects are in a fill-reducing order."""
        design, parameter_matrix = self.design, self._unordered_parameter_matrix
        coefficient_count, effect_count = len(design.coefficients), parameter_matrix.shape[1]
        group_order = np.arange(coefficient_count, effect_count)
        if effect_count > MAX_DENSE_DIMENSION and len(group_order):
            groups = slice(coefficient_count, None)
            group_matrix = (design.build_matrix(design.cells) @ parameter_matrix)[:, groups]
            prior_precision = sum(precision[groups, groups] for precision in self._unordered_prior_precisions)
            factor = factorize_symmetric(group_matrix.T @ group_matrix + prior_precision)
            group_order = group_order[np.argsort(factor.perm_c)]
        slope_index = design.coefficients.index(design.model.focal_term or "intercept")
        return np.array([*group_order, *np.delete(np.arange(coefficient_count), slope_index), slope_index])

    def _convert_to_fastest_format(self, matrix: sparse.csr_array) -> Matrix:
        return matrix if len(self._elimination_order) > MAX_DENSE_DIMENSION else matrix.toarray()

    def _linearize(self, design: Design, eta: np.ndarray, phi: float) -> ConditionalPosterior:
        likelihood = design.family.compute_working_response(design.frame, self.design.cell_index, eta, phi)
        return ConditionalPosterior(self, likelihood)

    def _extract_phi(self, hyperparameters: np.ndarray) -> float:
        sd_count = len(self.design.groups)
        return float(hyperparameters[sd_count] ** -4) if len(hyperparameters) > sd_count else np.inf

    def _fit(self, design: Design, mode: np.ndarray) -> LaplacePosterior:
        """Alternate Newton steps for the hyperparameters, from `mode`, with IRLS steps for the effects."""
        eta = design.family.approximate_logits(design.frame, self.design.cell_index).values
        for _ in range(MAX_NEWTON_STEPS):
            conditional = self._linearize(design, eta, self._extract_phi(mode))
            mode, covariance, decrement = take_newton_step(conditional.compute_log_density, mode)
            effects = conditional.factorize(mode).mean
            eta_change = np.clip(self.effect_matrix @ effects + self.offset - eta, -2, 2)
            eta = eta + eta_change
            if converged := bool(decrement < 0.1 and np.sqrt(np.mean(eta_change**2)) < 0.05):
                break
        conditional = self._linearize(design, eta, self._extract_phi(mode))
        # More effects determine the hyperparameters more precisely, so fewer points are needed.
        point_count = 128 if len(effects) <= 400 else 64 if len(effects) <= 1000 else 32
        points, weights, (means, sds) = draw_importance_sample(conditional.evaluate, mode, covariance, point_count)
        return LaplacePosterior(design, conditional, mode, effects, points, weights, means, sds, converged)


@dataclass(frozen=True, eq=False)
class ConditionalPosterior:
    """The Gaussian posterior of the effects given the hyperparameters, for one working response.

    Unless stated otherwise, `hyperparameters` has shape (point, hyperparameter), and each result has shape (point,).
    """

    approximation: LaplaceApproximation
    likelihood: WorkingResponse

    @cached_property
    def observations(self) -> np.ndarray:
        """The working response minus the offset, of shape (likelihood component, cell)."""
        return self.likelihood.values - self.approximation.offset

    @cached_property
    def precision_model(self) -> PrecisionModel:
        """The likelihood's components, then the coefficients' prior, then each group term's prior."""
        effect_matrix, weights = self.approximation.effect_matrix, self.likelihood.weights
        prior_precisions, prior_vectors = self.approximation.priors
        precisions = [effect_matrix.T @ (effect_matrix * cell_weights[:, None]) for cell_weights in weights]
        vectors = np.vstack([weights * self.observations @ effect_matrix, prior_vectors])
        return PrecisionModel([*precisions, *prior_precisions], vectors)

    def compute_weights(self, hyperparameters: np.ndarray) -> np.ndarray:
        """Compute the weights of the components of `precision_model`, of shape (point, component)."""
        sd_count = len(self.approximation.design.groups)
        ones = np.ones((len(hyperparameters), len(self.observations)))
        has_phi = hyperparameters.shape[1] > sd_count
        precision_ratio = self.likelihood.precision_ratio(hyperparameters[:, sd_count] ** -4) if has_phi else ones[:, 0]
        return np.column_stack([precision_ratio, ones, hyperparameters[:, :sd_count] ** -4])

    def factorize(self, point: np.ndarray) -> CholeskyFactor:
        """Factorize the effects' precision at one `point`, of shape (hyperparameter,)."""
        return self.precision_model.factorize(self.compute_weights(point[None])[0])

    def evaluate(self, hyperparameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Compute the unnormalized log posterior of `hyperparameters`, and the focal term's mean and sd given them."""
        weights, likelihood = self.compute_weights(hyperparameters), self.likelihood
        sum_of_squares = likelihood.weights[0] @ self.observations[0] ** 2 + likelihood.within_cell_squares
        log_marginal, means, sds = self.precision_model.evaluate(weights)
        log_marginal += (likelihood.row_count * np.log(weights[:, 0]) - weights[:, 0] * sum_of_squares) / 2
        return log_marginal + self.approximation.compute_log_prior(hyperparameters), means, sds

    def compute_slope_pair_moments(self, hyperparameters: np.ndarray) -> Moments:
        """Compute the moments of the baseline term and the focal term given each point of `hyperparameters`."""
        pair, factors = self.approximation.slope_pair_matrix, map(self.factorize, hyperparameters)
        means, covariances = zip(
            *((pair @ factor.mean, pair @ factor.solve(pair.T)) for factor in factors), strict=True
        )
        return Moments(np.array(means), np.array(covariances))

    def compute_log_density(self, hyperparameters: np.ndarray) -> np.ndarray:
        """Compute the unnormalized log posterior of `hyperparameters`."""
        return self.evaluate(hyperparameters)[0]


@dataclass(frozen=True, eq=False)
class LaplacePosterior:
    """A mixture of Gaussian posteriors of the effects, one for each importance point of the hyperparameters."""

    design: Design
    conditional: ConditionalPosterior
    mode: np.ndarray  # (hyperparameter,)
    effects: np.ndarray  # (effect,): the conditional mean at `mode`
    hyperparameters: np.ndarray  # (point, hyperparameter)
    weights: np.ndarray  # (point,), normalized
    slope_means: np.ndarray  # (point,)
    slope_sds: np.ndarray  # (point,)
    converged: bool

    @cached_property
    def slope_quantiles(self) -> np.ndarray:
        """The focal term's marginal quantiles at QUANTILE_PROBABILITIES."""
        return compute_mixture_quantiles(self.weights, self.slope_means, self.slope_sds)

    @cached_property
    def slope_pair_moments(self) -> Moments:
        """The joint moments of the baseline term and the focal term."""
        points, weights = resample_systematically(self.weights, MAX_MOMENT_POINTS)
        return mix_moments(weights, self.conditional.compute_slope_pair_moments(self.hyperparameters[points]))

    @cached_property
    def mode_draw(self) -> Posterior:
        """A single draw with the hyperparameters at `mode` and the effects at their conditional mean."""
        return self._build_posterior(self.effects[None], self.mode[None])

    @cached_property
    def fallback_reason(self) -> str:
        """The first reason why the approximation may be inaccurate, so that NUTS must be used, or an empty string."""
        likelihood = self.conditional.likelihood
        indicator, unit_count = self.conditional.approximation.observed_logits
        information = indicator @ likelihood.weights.sum(axis=0)
        has_enough_points = len(self.mode) == 0 or compute_importance_ess(self.weights) >= MIN_IMPORTANCE_ESS
        conditions = {
            "unsettled": not (self.converged and has_enough_points),
            "few_units": unit_count < MIN_APPROXIMATION_UNITS,
            "losses_at_ends": 1 - likelihood.row_count / len(self.design.frame) > MAX_BOUNDARY_SHARE,
            "small_samples": np.mean(information < MIN_LOGIT_INFORMATION) > MAX_LOW_INFORMATION_SHARE,
            "varying_precision": bool(self.design.model.precision_terms),
        }
        return next((reason for reason, applies in conditions.items() if applies), "")

    @cached_property
    def linear_slope_estimator(self) -> Callable[[np.ndarray], np.ndarray]:
        """A function from responses, of shape (survey, row), to each survey's slope up to a constant.

        It is linear in the empirical logits: the hyperparameters and the IRLS weights are held at their values here.
        """
        conditional, design, effect_count = self.conditional, self.design, len(self.effects)
        (weights,) = conditional.compute_weights(self.mode[None])
        slope_covariance = conditional.factorize(self.mode).solve(np.eye(1, effect_count, effect_count - 1)[0])
        cell_precision = weights[: len(conditional.observations)] @ conditional.likelihood.weights
        influence = conditional.approximation.effect_matrix @ slope_covariance * cell_precision

        def estimate_slopes(responses: np.ndarray) -> np.ndarray:
            return design.family.compute_empirical_logits(design.frame, design.cell_index, responses) @ influence

        return estimate_slopes

    def sample(self, draw_count: int, rng: np.random.Generator) -> Posterior:
        """Generate `draw_count` draws of every parameter from `rng`, as one chain."""
        effect_count = len(self.effects)
        points, weights = resample_systematically(self.weights, min(draw_count, 64 if effect_count <= 1000 else 8))
        selected, effects = rng.choice(points, draw_count, p=weights), np.empty((draw_count, effect_count))
        for point in points:
            factor = self.conditional.factorize(self.hyperparameters[point])
            noise = rng.standard_normal((effect_count, np.sum(selected == point)))
            effects[selected == point] = factor.mean + factor.transform_noise(noise).T
        return self._build_posterior(effects, self.hyperparameters[selected])

    def _build_posterior(self, effects: np.ndarray, hyperparameters: np.ndarray) -> Posterior:
        design, approximation = self.design, self.conditional.approximation
        coefficient_count, sd_count = len(design.coefficients), len(design.groups)
        values = (approximation.parameter_matrix @ effects.T).T
        # A replaced response can have other cutpoints than the original design, and so other auxiliary parameters.
        auxiliary = np.zeros((len(values), len(design.parameter_names) - coefficient_count))
        group_effects = values[:, len(approximation.design.parameter_names) :]
        posterior = Posterior(design, np.hstack([values[:, :coefficient_count], auxiliary, group_effects])[None])
        names = (*design.auxiliary_parameters["sds"], *design.auxiliary_parameters["phi"])
        untransformed = [*hyperparameters.T[:sd_count] ** 2, *hyperparameters.T[sd_count:] ** -4]
        for name, draws in (
            dict(zip(names, untransformed, strict=True)) | self.conditional.likelihood.cutpoints
        ).items():
            posterior[name][:] = draws
        return posterior


def mix_moments(weights: np.ndarray, components: Moments) -> Moments:
    """Compute the moments of the mixture of `components`, whose first axis has the normalized `weights`."""
    mean = weights @ components.mean
    deviations = components.mean - mean
    return Moments(mean, np.tensordot(weights, components.covariance, 1) + deviations.T * weights @ deviations)


def compute_mixture_quantiles(weights: np.ndarray, means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """Compute the quantiles at QUANTILE_PROBABILITIES of the normal mixture with these `weights`, `means` and `sds`.

    The CDF is interpolated on the probit scale, where it is nearly linear.
    """
    mean = weights @ means
    grid = mean + np.sqrt(weights @ (sds**2 + (means - mean) ** 2)) * np.linspace(-7, 7, 43)
    cdf = ndtr((grid[:, None] - means) / sds) @ weights
    return np.interp(_NORMAL_QUANTILES, ndtri(cdf.clip(1e-15, 1 - 1e-15)), grid)

"""Posterior and prior predictions. `eta` is a linear predictor; it and every prediction have shape (draw, row)."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from dialectloss.config.priors import Gamma, LogNormal, Normal, StudentT
from dialectloss.inference.posterior import Posterior
from dialectloss.model.design import Design


def compute_linear_predictor(
    posterior: Posterior, frame: pd.DataFrame, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Compute the linear predictor of the rows of `frame` for each draw of `posterior`.

    A level that is not in the fitted design gets a new effect drawn from `rng`, which is then required. Its spatial
    effect is zero.
    """
    design = posterior.design
    eta = posterior.flat_values @ design.build_matrix(frame).T + design.compute_offset(frame)
    for group in design.groups:
        labels = frame[group.factor]
        new_index, new_levels = pd.factorize(labels.mask(labels.isin(design.levels[group.name])))
        if len(new_levels) and not group.spatial:
            assert rng is not None
            new_effects = posterior.stack_chains(f"sd_{group.name}") * rng.standard_normal((len(eta), len(new_levels)))
            eta += new_effects[:, new_index] * (new_index >= 0) * group.get_multiplier(frame)
    return eta


def compute_expected_response(posterior: Posterior, eta: np.ndarray) -> np.ndarray:
    """Compute the mean response, a loss or a rate of use, at `eta` for each draw of `posterior`."""
    return posterior.design.family.compute_mean(posterior.stack_chains, eta)


def compute_log_likelihood(posterior: Posterior, frame: pd.DataFrame, eta: np.ndarray) -> np.ndarray:
    """Compute the pointwise log likelihood of the responses in `frame` at `eta` for each draw of `posterior`."""
    return posterior.design.family.compute_log_likelihood(posterior.stack_chains, frame, eta)


def simulate_response(
    posterior: Posterior, frame: pd.DataFrame, eta: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Simulate a response for each row of `frame` at `eta` for each draw of `posterior`, using `rng`."""
    return posterior.design.family.simulate_response(posterior.stack_chains, frame, eta, rng)


def get_prior_distribution(design: Design, term: str) -> Any:
    """Return the prior of the parameter `term` of `design` as a SciPy distribution, without any truncation at zero."""
    match prior := getattr(design.priors, design.get_prior_key(term)):
        case Normal():
            return stats.norm(prior.mean, prior.sd)
        case StudentT():
            return stats.t(prior.df, prior.mean, prior.scale)
        case Gamma():
            return stats.gamma(prior.shape, scale=1 / prior.rate)
        case LogNormal():
            return stats.lognorm(prior.sdlog, scale=np.exp(prior.meanlog))


def transform_to_prior_scale(posterior: Posterior, term: str) -> np.ndarray:
    """Return the draws (chain, draw) of `term` on its prior's scale: the intercept is that at the predictors' means."""
    design = posterior.design
    if term not in design.coefficients:
        return posterior[term]
    return posterior.values[..., : len(design.coefficients)] @ design.prior_transform[design.coefficients.index(term)]


def sample_prior(design: Design, draw_count: int, rng: np.random.Generator) -> Posterior:
    """Generate `draw_count` draws of every parameter of `design` from its prior, as one chain."""
    parameter_count = len(design.parameter_names) + sum(map(len, design.levels.values()))
    prior, cutpoint_names = Posterior(design, np.zeros((1, draw_count, parameter_count))), design.family.cutpoint_names
    for name in design.parameter_names:
        # Inverse transform sampling, truncated at zero for positive parameters.
        distribution = get_prior_distribution(design, name)
        min_probability = 0 if name in (*design.coefficients, *cutpoint_names) else distribution.cdf(0)
        prior[name][:] = distribution.ppf(rng.uniform(min_probability, 1, draw_count))
    # Rejection sampling enforces the order of the cutpoints.
    while len(cutpoint_names) == 2 and (is_unordered := prior["cut_none"] >= prior["cut_all"]).any():
        for name in cutpoint_names:
            prior[name][is_unordered] = get_prior_distribution(design, name).rvs(is_unordered.sum(), random_state=rng)
    coefficients = prior.values[..., : len(design.coefficients)]
    coefficients[:] = coefficients @ np.linalg.inv(design.prior_transform).T
    redraw_group_effects(prior, rng)
    return prior


def redraw_group_effects(posterior: Posterior, rng: np.random.Generator) -> None:
    """Replace every group effect of `posterior`, in place, by a draw from its prior given that draw's sd."""
    icar = posterior.design.icar
    for group in posterior.design.groups:
        effects = posterior[f"effect_{group.name}"]
        if group.spatial and icar:
            standardized = icar.sample_effects(posterior.draw_count, rng).reshape(effects.shape)
        else:
            standardized = rng.standard_normal(effects.shape)
        effects[:] = posterior[f"sd_{group.name}"][:, :, None] * standardized

"""What the fitted wave says about the next one's revisited units, and the chance that both together show a link."""

import math

import numpy as np
import pandas as pd

from dialectloss.core.parallel import map_parallel
from dialectloss.core.seeds import create_rng
from dialectloss.inference.laplace.approximation import LaplaceApproximation
from dialectloss.inference.posterior import Posterior
from dialectloss.model.design import Design
from dialectloss.power.detection import DetectionRule
from dialectloss.power.simulation import PERSISTENT_FACTORS, DataGenerator


def condition_on_slope(posterior: Posterior, slope: float) -> Posterior:
    """Return the draws given that the focal term is `slope`, by linear regression of the other effects on it.

    If the units showed less than `slope`, their own effects must offset it, and will do so again on a second visit.
    The sds and the family's parameters are unchanged.
    """
    design, values = posterior.design, posterior.flat_values
    slopes = posterior.stack_chains(design.model.focal_term)
    deviations = slopes - slopes.mean()
    coefficients = deviations.T @ values / (deviations**2).sum()
    coefficients[:, len(design.coefficients) : len(design.parameter_names)] = 0
    return Posterior(design, (values + (slope - slopes) * coefficients).reshape(posterior.values.shape))


def compute_persistent_slopes(posterior: Posterior) -> np.ndarray:
    """Return the least-squares slope, on the exposure, of what persistent effects add to each unit's loss, by draw."""
    design = posterior.design
    cells = design.cells.reset_index(drop=True)
    contributions = np.zeros((len(cells), posterior.draw_count))
    for group in (group for group in design.groups if group.factor in PERSISTENT_FACTORS):
        contributions += design.build_group_matrix(group, cells) @ posterior.stack_chains(f"effect_{group.name}").T
    table = pd.DataFrame(contributions)
    if design.model.response_spec.compares_generations:
        old, young = (table[cells["young"] == value].groupby(cells["unit"]).mean() for value in (0, 1))
        by_unit = (young - old).dropna()
    else:
        by_unit = table.groupby(cells["unit"]).mean()
    exposure = cells.groupby("unit")["exposure"].first()[by_unit.index].to_numpy()
    return design.model.loss_sign * np.polyfit(exposure, by_unit.to_numpy(), 1)[0]


def estimate_pooled_power(
    posterior: Posterior, next_design: Design, slope: float, mcse: float, seed: int, cores: int
) -> float | None:
    """Return the chance that the fitted wave and one like `next_design`, fitted together, clearly show `slope`.

    The fitted wave keeps its observed answers. The next is simulated from `posterior`, which is conditioned on `slope`,
    often enough for a Monte Carlo error of at most `mcse`. The result is None if the family has no Laplace methods.
    """
    design = posterior.design
    if not design.family.supports_laplace:
        return None
    transient = {group.factor for group in design.groups if group.factor not in PERSISTENT_FACTORS}
    next_rows = next_design.frame.assign(**{name: next_design.frame[name].astype(str) + "\nnext" for name in transient})
    pooled = design.replace_rows(pd.concat([design.frame, next_rows[design.frame.columns]], ignore_index=True))
    approximation, rule = LaplaceApproximation(pooled), DetectionRule.from_posterior(posterior)
    generator = DataGenerator(posterior, next_design, revisits_units=True)
    approximation.posterior  # noqa: B018 (computed once, before the workers are forked)

    def is_detected(index: int) -> bool:
        (response,) = generator.create_sampler(slope, create_rng(seed, f"plan pooled {index}"))(1)
        responses = np.concatenate([design.frame[design.response_column], response])
        estimate = rule.summarize_approximation(approximation.refit_to_response(responses))
        return estimate["lower"] > 0 if slope > 0 else estimate["upper"] < 0

    return float(np.mean(list(map_parallel(is_detected, range(math.ceil(0.25 / mcse**2)), cores))))

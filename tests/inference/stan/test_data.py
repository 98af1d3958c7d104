"""The Stan programs and their data, against log densities written independently in SciPy."""

import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from dialectloss.config.models import ModelSpec
from dialectloss.config.priors import Priors
from dialectloss.config.responses import PROGRAMS
from dialectloss.core.resources import get_resource_path
from dialectloss.inference.stan.compiler import find_cmdstan
from dialectloss.inference.stan.data import build_stan_data
from dialectloss.inference.stan.sampler import load_program
from dialectloss.model.build import build_design_from_rows
from dialectloss.model.families.beta import Beta
from dialectloss.model.families.binomial import Binomial
from dialectloss.model.families.rising_factorial import TOLERANCE
from validation.generators import GENERATORS


def _generate_design(name, **changes):
    return replace(GENERATORS[name](np.random.default_rng(5)).design, priors=Priors(), **changes)


def _build_design_with_formula(formula):
    design = _generate_design("spatial")
    return build_design_from_rows(ModelSpec("other", "loss", formula), Beta(), design.frame, Priors(), design.edges)


def _build_design_with_boundaries(*boundary_values):
    design = _generate_design("base")
    return design.replace_response(np.concatenate([boundary_values, design.frame["y"][len(boundary_values) :]]))


def _build_large_map_design():
    """A lattice too large for one eigenbasis, a pair, and an island."""
    rng, units = np.random.default_rng(1), [f"u{index:02}" for index in range(73)]
    pairs = [(a, a + 1) for a in range(70) if a % 10 < 9] + [(a, a + 10) for a in range(60)] + [(70, 71)]
    edges = pd.DataFrame([(units[a], units[b]) for a, b in pairs], columns=["unit_a", "unit_b"])
    frame = pd.DataFrame({"unit": units, "y": rng.beta(4, 6, 73), "exposure": rng.normal(size=73)})
    return build_design_from_rows(ModelSpec("map", "loss", "exposure + icar(unit)"), Beta(), frame, Priors(), edges)


DESIGNS = {
    **{name: _generate_design(name) for name in ("base", "spatial", "lineage", "count", "own_formula")},
    "no districts": _build_design_with_formula("exposure + size"),
    "zeros": _build_design_with_boundaries(0, -0.2),
    "ones": _build_design_with_boundaries(1),
    "zeros and ones": _build_design_with_boundaries(0, 1, 1),
    "precision": _generate_design("base", family=Beta(precision_columns=("size",))),
    "binomial": _generate_design("count", family=Binomial()),
    "two spatial terms": _build_design_with_formula("exposure * icar(unit) + (1 | district) + offset(size)"),
    "spatial with boundaries": _generate_design("spatial").replace_response(
        [0, 0.3, 1, 0, *np.linspace(0.1, 0.9, 11), 0]
    ),
    "large map": _build_large_map_design(),
}


def _sample_point(design, data, rng):
    return {
        "raw_effects": rng.normal(size=data["n_effects"]),
        "raw_sds": rng.normal(size=len(design.group_names)),
        "phi": rng.uniform(3, 90, len(design.auxiliary_parameters["phi"])),
        "precision": rng.uniform(0.1, 1, len(design.auxiliary_parameters.get("precision", ()))),
        "cut": np.sort(rng.normal(0, 2, len(design.family.cutpoint_names))),
    }


def _transform_points(design, data, points):
    """Evaluate the transformed parameters at each of `points`, by one fixed-parameter draw."""
    inits = [{name: values.tolist() for name, values in point.items() if len(values)} for point in points]
    output = load_program(design.model.program).sample(
        data, chains=len(inits), inits=inits, fixed_param=True, adapt_engaged=False, iter_sampling=1, sig_figs=18,
        show_progress=False,
    )  # fmt: skip
    variables = output.stan_variables()
    return [{name: values[index] for name, values in variables.items()} for index in range(len(points))]


def _compute_stan_log_density(design, data, point, jacobian):
    return load_program(design.model.program).log_prob(point, data, jacobian=jacobian, sig_figs=18)["lp__"].item()


def _compute_scipy_log_density(design, values):
    frame, beta, sds = design.frame, values["beta"], values.get("sds", np.empty(0))
    x = frame[list(design.predictors)].to_numpy(float)
    eta = (
        beta[0]
        + (x - x.mean(axis=0)) @ beta[1:]
        + sum(frame[name] for name in ("word_mix", "word_spread", "size") if f"offset({name})" in design.model.formula)
    )
    total = stats.norm.logpdf(beta[0], 0, 2) + stats.norm.logpdf(beta[1:]).sum() + stats.t.logpdf(sds, 3, 0, 2.5).sum()
    effects = iter(values.get("group_effects", ()))
    for group, sd in zip(design.groups, sds, strict=False):
        effect_by_level = {level: next(effects) for level in sorted(set(frame[group.factor]))}
        level_effects = np.array(list(effect_by_level.values()))
        total += (
            _compute_icar_log_density(design, level_effects, sd)
            if group.spatial
            else stats.norm.logpdf(level_effects, 0, sd).sum()
        )
        eta = eta + frame[group.factor].map(effect_by_level) * (frame[group.slope] if group.slope else 1)
    mean = expit(np.asarray(eta))
    if design.family.name == "binomial":
        return total + stats.binom.logpmf(frame["used"], frame["asked"], mean).sum()
    phi = values["phi"][0]
    if design.model.program == "count":
        likelihood = stats.betabinom.logpmf(frame["used"], frame["asked"], mean * phi, (1 - mean) * phi)
        return total + stats.lognorm.logpdf(phi, 2, scale=np.exp(3)) + likelihood.sum()

    total += stats.lognorm.logpdf(phi, 2, scale=np.exp(3))
    if design.family.precision_columns:
        total += stats.norm.logpdf(values["precision"][0])
        phi = phi * np.exp(values["precision"][0] * (frame["size"] - frame["size"].mean()))
    cuts = dict(zip(design.family.cutpoint_names, values.get("cut", ()), strict=True))
    total += sum(stats.norm.logpdf(cut, {"cut_none": -3, "cut_all": 3}[name], 2) for name, cut in cuts.items())
    p_positive, p_one = expit(eta - cuts.get("cut_none", -np.inf)), expit(eta - cuts.get("cut_all", np.inf))
    y = frame["y"].to_numpy()
    interior_density = (p_positive - p_one) * stats.beta.pdf(np.where(y % 1 == 0, 0.5, y), mean * phi, (1 - mean) * phi)
    return total + np.log(np.select([y == 0, y == 1], [1 - p_positive, p_one], interior_density)).sum()


def _compute_icar_log_density(design, effect, sd):
    units = pd.Index(design.frame["unit"].unique())
    adjacency = np.zeros((len(units), len(units)))
    adjacency[units.get_indexer(design.edges["unit_a"]), units.get_indexer(design.edges["unit_b"])] = 1
    adjacency += adjacency.T
    degree, component = adjacency.sum(axis=1), connected_components(adjacency)[1]
    assert np.bincount(component, effect * (degree > 0)) == pytest.approx(0, abs=1e-9)
    covariance = sd**2 * np.linalg.pinv(np.diag(np.maximum(degree, 1)) - adjacency, 1e-10)
    return stats.multivariate_normal(cov=covariance, allow_singular=True).logpdf(effect)


@pytest.mark.parametrize("name", DESIGNS)
def test_log_density_matches_scipy_up_to_a_constant(name):
    design, rng = DESIGNS[name], np.random.default_rng(0)
    data = build_stan_data(design)
    points = [_sample_point(design, data, rng) for _ in range(4)]
    actual = np.array([_compute_stan_log_density(design, data, point, jacobian=False) for point in points])
    expected = np.array(
        [_compute_scipy_log_density(design, values) for values in _transform_points(design, data, points)]
    )
    assert np.ptp(expected) > 1
    # The beta-binomial uses two quadrature rules per cell and one overall, each accurate to TOLERANCE.
    tolerance = (2 * data["N"] + 1) * TOLERANCE if data.get("overdispersed") else 1e-7
    assert actual - actual[0] == pytest.approx(expected - expected[0], abs=tolerance)


@pytest.mark.parametrize("name", ["spatial", "count"])
def test_log_jacobian_matches_finite_differences(name):
    """A correct Jacobian guarantees that the preconditioner cannot change the posterior."""
    design, rng, step = DESIGNS[name], np.random.default_rng(0), 1e-6
    data, differences = build_stan_data(design), []
    for point in (_sample_point(design, data, rng) for _ in range(2)):
        perturbed_points = [
            point | {key: point[key] + shift}
            for key in ("raw_effects", "raw_sds")
            for shift in step * np.eye(len(point[key]))
        ]
        central, *perturbed = (
            np.concatenate([values.get(key, []) for key in ("beta", "group_effects", "sds")])
            for values in _transform_points(design, data, [point, *perturbed_points])
        )
        log_determinant = np.log(np.linalg.svd((np.array(perturbed) - central) / step, compute_uv=False)).sum()
        log_jacobian = _compute_stan_log_density(design, data, point, True) - _compute_stan_log_density(
            design, data, point, False
        )
        differences.append(log_jacobian - np.log(point["phi"][0]) - log_determinant)
    assert differences[0] == pytest.approx(differences[1], abs=1e-3)


@pytest.mark.parametrize("name", DESIGNS)
def test_gradients_match_finite_differences(name):
    """The programs are compiled with stanc's optimizer enabled."""
    design = DESIGNS[name]
    data = build_stan_data(design)
    point = _sample_point(design, data, np.random.default_rng(2))
    inits = {key: values.tolist() for key, values in point.items() if len(values)}
    table = load_program(design.model.program).diagnose(inits, data, require_gradients_ok=False)
    assert table["model"].to_numpy() == pytest.approx(table["finite_diff"].to_numpy(), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("program", PROGRAMS)
def test_programs_use_struct_of_arrays_layout(program, tmp_path):
    """One function without support disables it for every vector, which slows a fit by a third."""
    source_directory = get_resource_path("stan")
    options = ["--O1", "--debug-mem-patterns", f"--include-paths={source_directory}", f"--o={tmp_path / 'model.hpp'}"]
    output = subprocess.check_output(
        [find_cmdstan() / "bin/stanc", *options, source_directory / f"{program}.stan"], text=True
    )
    assert "eta: SoA" in output
    assert ": AoS" not in output

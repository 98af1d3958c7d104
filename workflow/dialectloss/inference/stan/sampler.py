"""One run of NUTS on one design, through cmdstanpy."""

import logging
import resource
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import cmdstanpy
import numpy as np

from dialectloss.config.analysis import Sampler
from dialectloss.config.responses import Program
from dialectloss.core.seeds import derive_cmdstan_seed
from dialectloss.inference.posterior import Posterior
from dialectloss.inference.stan.compiler import compile_program
from dialectloss.inference.stan.data import build_stan_data, serialize_stan_data
from dialectloss.model.design import Design

WARMUP_WITHOUT_ADAPTATION = 25
MAX_STEP_SIZE_RATIO = 2.2

# The convergence gate reports divergences and tree depth, so cmdstanpy's warnings about them are redundant.
cmdstanpy.utils.get_logger().setLevel(logging.ERROR)


@dataclass(frozen=True)
class AdaptationState:
    """The result of warm-up, keyed by name so that a refit on other rows can reuse it and skip adaptation."""

    step_size: float
    inverse_metric: dict[str, float]  # the mean for the coefficients and each group term; each auxiliary parameter's
    initial_values: dict[str, float]  # the posterior median of each auxiliary parameter, as the Stan program samples it

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """Read the `stored` form that `to_stored` returns."""
        return cls(stored["step_size"], stored["inverse_metric"], stored["start"])

    def to_stored(self) -> dict[str, Any]:
        """Return the JSON form in a stored fit. Its keys are part of the results format."""
        return {"step_size": self.step_size, "inverse_metric": self.inverse_metric, "start": self.initial_values}

    def lengthen_step(self) -> Self:
        """Return a copy with a larger step size, for a first attempt. The gate detects one that is too large.

        The parameters are close to N(0, 1), so a trajectory makes a U-turn after an integration time of π. NUTS takes
        2^depth - 1 steps. The result is the largest step size, up to MAX_STEP_SIZE_RATIO times the adapted one, at
        which some depth just exceeds that time.
        """
        candidates = (1.05 * np.pi / (2**depth - 1) for depth in range(3, 12))
        largest = next((step for step in candidates if step <= MAX_STEP_SIZE_RATIO * self.step_size), 0)
        return replace(self, step_size=max(self.step_size, largest))


@dataclass(frozen=True)
class SamplerRun:
    """The output of one run, before the convergence gate. Each sampler statistic has shape (chain, draw)."""

    posterior: Posterior
    divergent: np.ndarray
    treedepth: np.ndarray
    leapfrog_steps: np.ndarray
    energy: np.ndarray
    settings: Sampler
    warmup: int  # the iterations that ran: fewer than `settings.warmup` without adaptation
    adapted: bool
    adaptation: AdaptationState
    cpu_seconds: float


@dataclass(frozen=True)
class SamplingJob:
    """A design to fit. `seed` and `name` determine its random stream; `threads` is the number of parallel chains."""

    design: Design
    name: str
    seed: int
    threads: int = 1

    @cached_property
    def data(self) -> dict[str, Any]:
        return build_stan_data(self.design)

    @cached_property
    def data_json(self) -> str:
        return serialize_stan_data(self.data)


class _CachedInfoModel(cmdstanpy.CmdStanModel):
    """Caches `exe_info`, for which cmdstanpy starts a subprocess before every run."""

    @cache  # noqa: B019
    def exe_info(self) -> dict[str, str]:
        return super().exe_info()


@cache
def load_program(name: Program) -> cmdstanpy.CmdStanModel:
    """Load the executable of stan/<name>.stan, compiling it if it is not cached."""
    return _CachedInfoModel(exe_file=compile_program(name))


def run_nuts(job: SamplingJob, settings: Sampler, adaptation: AdaptationState | None = None) -> SamplerRun:
    """Run NUTS once.

    Parameters
    ----------
    job
        The design and its random stream.
    settings
        The sampler settings.
    adaptation
        The state of an earlier run. If it covers every parameter, this run does not adapt, and its short warm-up only
        removes the dependence on the initial values.
    """
    design, labels = job.design, _label_unconstrained_parameters(job)
    if adaptation and set(labels) <= set(adaptation.inverse_metric):
        adapted, options = False, _build_fixed_options(design, labels, settings, adaptation)
    else:
        adapted, options = True, _build_adaptive_options(design, labels, settings)
    seed = derive_cmdstan_seed(
        job.seed,
        job.name,
        chains=settings.chains,
        warmup=settings.warmup,
        draws=settings.draws,
        adapt_delta=settings.adapt_delta,
        max_treedepth=settings.max_treedepth,
        step_size=adaptation.step_size if adaptation else None,
    )

    program, initial_cpu_seconds = load_program(design.family.program), _get_child_cpu_seconds()
    with tempfile.TemporaryDirectory(prefix="dialectloss-") as output_directory:
        data_path = Path(output_directory, "data.json")
        data_path.write_text(job.data_json, encoding="utf-8")
        output = program.sample(
            data_path,
            chains=settings.chains,
            parallel_chains=min(job.threads, settings.chains),
            force_one_process_per_chain=job.threads > 1,
            seed=seed,
            iter_sampling=settings.draws,
            max_treedepth=settings.max_treedepth,
            metric="diag_e",
            output_dir=Path(output_directory),
            sig_figs=7,
            refresh=settings.warmup + settings.draws,
            show_progress=False,
            **options,
        )
        draws = output.draws().swapaxes(0, 1)
        statistics = {name: values.T.copy() for name, values in output.method_variables().items()}
        if adapted:
            inverse_metric = np.mean([_read_inverse_metric(path) for path in output.csv_files], axis=0)
        else:
            inverse_metric = options["inv_metric"]

    variables = np.array([column.partition("[")[0] for column in output.column_names])
    new_adaptation = AdaptationState(
        step_size=float(np.median(statistics["stepsize__"][:, 0])),
        inverse_metric={
            label: float(np.mean(inverse_metric[np.equal(labels, label)])) for label in dict.fromkeys(labels)
        },
        initial_values={
            name: float(median)
            for variable, names in _get_sampled_variables(design).items()
            for name, median in zip(names, np.median(draws[:, :, variables == variable], axis=(0, 1)), strict=True)
        },
    )
    return SamplerRun(
        posterior=_extract_posterior(design, draws, variables),
        divergent=statistics["divergent__"],
        treedepth=statistics["treedepth__"],
        leapfrog_steps=statistics["n_leapfrog__"],
        energy=statistics["energy__"],
        settings=settings,
        warmup=options["iter_warmup"],
        adapted=adapted,
        adaptation=new_adaptation,
        cpu_seconds=_get_child_cpu_seconds() - initial_cpu_seconds,
    )


def _label_unconstrained_parameters(job: SamplingJob) -> list[str]:
    """Return the key in `AdaptationState.inverse_metric` of each element of Stan's unconstrained parameter vector."""
    design = job.design
    # The effects of one block share a variance component.
    _, block_sizes = np.unique(job.data["precond_prior_index"], return_counts=True)
    effect_labels = np.repeat(["coefficients", *design.group_names], block_sizes).tolist()
    return effect_labels + [name for names in design.auxiliary_parameters.values() for name in names]


def _get_sampled_variables(design: Design) -> dict[str, tuple[str, ...]]:
    """Map each non-empty auxiliary variable of the Stan `parameters` block to the names of its elements."""
    return {
        "raw_sds" if variable == "sds" else variable: names
        for variable, names in design.auxiliary_parameters.items()
        if names
    }


def _build_fixed_options(
    design: Design, labels: list[str], settings: Sampler, adaptation: AdaptationState
) -> dict[str, Any]:
    return {
        "adapt_engaged": False,
        "iter_warmup": min(settings.warmup, WARMUP_WITHOUT_ADAPTATION),
        "step_size": adaptation.step_size,
        "inv_metric": np.array([adaptation.inverse_metric[label] for label in labels]),
        "inits": {
            variable: [adaptation.initial_values[name] for name in names]
            for variable, names in _get_sampled_variables(design).items()
        },
    }


def _build_adaptive_options(design: Design, labels: list[str], settings: Sampler) -> dict[str, Any]:
    # With many rows, log φ and the cutpoints have small posterior variances. Under a unit metric, early warm-up would
    # need very small steps.
    boundary_count = design.family.is_boundary_observation(design.frame).sum()
    variances = {"phi": 16 / len(design.frame)} | dict.fromkeys(
        design.family.cutpoint_names, 2 / max(boundary_count, 1)
    )
    return {
        "adapt_delta": settings.adapt_delta,
        "iter_warmup": settings.warmup,
        "inv_metric": np.array([min(variances.get(label, 1.0), 1.0) for label in labels]),
        # The initial metric is nearly correct, so the final step size window is longer than CmdStan's 50 iterations,
        # which leave some chains with unnecessarily small steps.
        "adapt_init_phase": min(settings.warmup // 8, 75),
        "adapt_step_size": settings.warmup * 2 // 5,
    }


def _read_inverse_metric(csv_path: str) -> list[float]:
    """Read the adapted diagonal inverse metric from the comments of a chain's CSV file.

    cmdstanpy's `inv_metric` is rounded differently, which would change the draws of every refit for a given seed.
    """
    with Path(csv_path).open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if line.startswith("# Diagonal elements of inverse mass matrix"):
                return [float(value) for value in next(lines).removeprefix("#").split(",")]
    raise RuntimeError(f"CmdStan's output {csv_path} has no inverse metric.")


def _extract_posterior(design: Design, draws: np.ndarray, variables: np.ndarray) -> Posterior:
    """Select the parameters from `draws` (chain, draw, column), given each column's Stan variable in `variables`."""
    selected = ("beta", *design.auxiliary_parameters, "group_effects")
    values = draws[:, :, np.concatenate([np.flatnonzero(variables == variable) for variable in selected])]
    # Stan's coefficients are on the scale of their priors.
    coefficients = values[:, :, : len(design.coefficients)]
    coefficients[:] = coefficients @ np.linalg.inv(design.prior_transform).T
    return Posterior(design, values)


def _get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

"""Simulation-based calibration: under a correct sampler, the rank of a true value among its draws is uniform.

python -m validation.calibration [--replicates 500] [--world NAME] [--without-jacobian effects|sds] [--figure FILE]
"""

import os
import re
import shutil
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import typer
from scipy import stats

from dialectloss.config.analysis import Sampler
from dialectloss.core.parallel import map_parallel
from dialectloss.core.resources import get_resource_path
from dialectloss.core.seeds import create_rng
from dialectloss.inference.stan.compiler import compile_program
from dialectloss.inference.stan.sampler import SamplingJob, run_nuts
from validation.generators import GENERATORS

DRAW_COUNT, THINNING = 99, 4
SAMPLER = Sampler(warmup=150, draws=DRAW_COUNT * THINNING, adapt_delta=0.9).model_copy(update={"chains": 1})
SIGNIFICANCE_LEVEL = 0.01  # family-wise, over all quantities of one model


def compute_ranks(generator_name: str, replicate_count: int, seed: int = 1) -> pd.DataFrame:
    """Compute the ranks of the true values, of shape (replicate, quantity). No replicate is gated or discarded."""

    def rank_replicate(index: int) -> dict[str, int]:
        name = f"calibration {generator_name} {index}"
        replicate = GENERATORS[generator_name](create_rng(seed, name))
        posterior = run_nuts(SamplingJob(replicate.design, name, seed), SAMPLER).posterior
        ranks = {}
        for quantity, true_value in replicate.true_values.items():
            term, _, level = quantity.partition(" ") if quantity.startswith("effect_") else (quantity, "", "")
            column = replicate.design.levels[term.removeprefix("effect_")].get_loc(level) if level else 0
            ranks[quantity] = int((posterior.stack_chains(term)[::THINNING, column] < true_value).sum())
        return ranks

    return pd.DataFrame(map_parallel(rank_replicate, range(replicate_count), os.cpu_count() or 1))


def compute_uniformity_p_values(ranks: pd.DataFrame) -> pd.Series:
    """Compute a p-value for each column of `ranks`, Bonferroni-adjusted over two tests and all columns.

    The Kolmogorov–Smirnov test detects a shift, and the chi-squared test on ten bins detects a wrong width.
    """
    jitter = np.random.default_rng(0).random(len(ranks))
    min_p_values = {
        quantity: min(
            stats.kstest((column + jitter) / (DRAW_COUNT + 1), "uniform").pvalue,
            stats.chisquare(np.bincount(column * 10 // (DRAW_COUNT + 1), minlength=10)).pvalue,
        )
        for quantity, column in ranks.items()
    }
    return (pd.Series(min_p_values) * 2 * len(min_p_values)).clip(upper=1)


def plot_ranks(ranks_by_generator: dict[str, pd.DataFrame], path: Path) -> None:
    """Save to `path` each quantity's empirical CDF of ranks minus the uniform CDF, with one panel per generator."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2.4 * len(ranks_by_generator) + 0.6, 2.9), layout="constrained")
    uniform_cdf = np.arange(DRAW_COUNT + 2) / (DRAW_COUNT + 1)
    panels = figure.subplots(1, len(ranks_by_generator), sharey=True, squeeze=False)[0]
    for axes, (name, ranks) in zip(panels, ranks_by_generator.items(), strict=True):
        critical_value = stats.kstwo.isf(SIGNIFICANCE_LEVEL / 2 / ranks.shape[1], len(ranks))
        axes.axhspan(-critical_value, critical_value, color="0.92")
        for _, column in ranks.items():
            empirical_cdf = np.searchsorted(np.sort(column), np.arange(DRAW_COUNT + 2)) / len(ranks)
            axes.plot(uniform_cdf, empirical_cdf - uniform_cdf, color="#0072B2", linewidth=0.7)
        axes.set(title=f"{name}: {ranks.shape[1]} quantities", xlabel="Rank of the true value")
    panels[0].set_ylabel("Empirical minus uniform CDF")
    figure.suptitle(f"{len(ranks)} simulated surveys each; a line that leaves the grey band fails", fontsize=10)
    figure.savefig(path, dpi=110)


def copy_sources_without_jacobian(transform: str, output_directory: Path) -> Path:
    """Copy stan/ into `output_directory` without the Jacobian of `transform`, "effects" or "sds"; return the copy."""
    source_directory = Path(shutil.copytree(get_resource_path("stan"), output_directory / "stan"))
    path = source_directory / "shared" / "functions.stan"
    text = path.read_text(encoding="utf-8")
    definition = re.search(
        rf"^vector transform_{re.escape(transform)}_jacobian\(.*?^}}", text, re.MULTILINE | re.DOTALL
    )
    if not definition:
        raise typer.BadParameter(f"--without-jacobian must be effects or sds, not {transform!r}.")
    path.write_text(text.replace(definition[0], re.sub(r"jacobian \+= .*;", "", definition[0])), encoding="utf-8")
    return source_directory


def main(replicates: int = 500, world: list[str] | None = None, without_jacobian: str = "", figure: str = "") -> None:
    """Calibrate each generator in `world` (default: all), and exit with status 1 if any fails."""
    ranks_by_generator, all_passed = {}, True
    with tempfile.TemporaryDirectory() as directory:
        sources = copy_sources_without_jacobian(without_jacobian, Path(directory)) if without_jacobian else None
        compile_sources = partial(compile_program, source_directory=sources)
        with mock.patch("dialectloss.inference.stan.sampler.compile_program", compile_sources):
            for name in world or GENERATORS:
                ranks_by_generator[name] = compute_ranks(name, replicates)
                p_values = compute_uniformity_p_values(ranks_by_generator[name])
                passed = p_values.min() >= SIGNIFICANCE_LEVEL
                all_passed &= passed
                summary = f"{len(p_values)} quantities, smallest adjusted p {p_values.min():.2g}"
                print(f"{name}: {'pass' if passed else 'FAIL'}; {summary}", flush=True)
    if figure:
        plot_ranks(ranks_by_generator, Path(figure))
    raise typer.Exit(0 if all_passed else 1)


if __name__ == "__main__":
    typer.run(main)

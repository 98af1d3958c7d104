"""Comparison with brms, Bambi with nutpie and glmmTMB, on the example."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from benchmarks.measurement import DIALECTLOSS, BenchmarkContext, Comparison, measure_command, update_config
from dialectloss.checks.registry import CHECKS
from dialectloss.config import load_config
from dialectloss.config.models import BUILT_IN_MODELS
from dialectloss.core.paths import WavePaths
from dialectloss.data.prepare import prepare_study
from dialectloss.estimands.main_fit import build_main_design
from dialectloss.inference.fit import fit_design
from dialectloss.inference.stan.sampler import SamplingJob
from dialectloss.model.build import build_design
from dialectloss.model.design import Design
from dialectloss.storage.tables import read_table
from validation.power import compare_power_with_nuts

SCRIPT_DIRECTORY = Path(__file__).parent
CORES = 2
MODEL_LABELS = {"base": "base", "covariate": "covariate", "spatial": "spatial", "count": "the study's count"}
NUTS_SURVEY_COUNT = 300  # surveys at each effect
# The settings of the original study, whose models every peer can fit.
STUDY_SETTINGS: dict[str, Any] = {
    "lead": "base",
    "models": {"count": {"formula": "young * exposure + (1 | district) + (1 | unit) + (0 + young | unit)"}},
    "priors": {"phi": {"family": "gamma", "shape": 0.1, "rate": 0.1}},
}


@dataclass(frozen=True)
class PeerBenchmark:
    directory: Path
    peer_prefix: list[str]  # the command prefix that enters the peers' environment
    seed_count: int
    appendices: list[str]

    @property
    def paths(self) -> WavePaths:
        return WavePaths(self.directory / "results" / load_config(self.directory).wave_names[0])

    def run_peer(self, program: str, script: str, *arguments: object) -> pd.DataFrame:
        """Run `script` with the interpreter `program`, and return one row for each JSON line that it prints."""
        command = [
            *self.peer_prefix,
            program,
            str(SCRIPT_DIRECTORY / script),
            str(self.directory),
            *map(str, arguments),
        ]
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode:
            sys.exit(process.stderr)
        return pd.DataFrame(json.loads(line) for line in process.stdout.splitlines() if line.startswith("{"))

    def configure_run(self, stage: str, *checks: str) -> tuple[object, ...]:
        """Enable only the compared models and `checks`, and return the command that runs up to `stage`."""
        robustness = {name: name in checks for name in CHECKS} | {"subsets": {}}
        disabled = dict.fromkeys(BUILT_IN_MODELS.keys() - {*MODEL_LABELS}, False)
        update_config(self.directory, robustness=robustness, models=STUDY_SETTINGS["models"] | disabled)
        return (*DIALECTLOSS, "run", self.directory, "--to", stage, "--cores", CORES)


def export_design(design: Design, name: str, output_directory: Path) -> None:
    """Write the rows of `design` and a right-hand side that all three peers can parse. Only brms adds the ICAR term."""
    groups = [f"({f'0 + {g.slope}' if g.slope else 1} | {g.factor})" for g in design.groups if not g.spatial]
    spec = {
        "terms": " + ".join([*design.predictors, *["offset(total_offset)"] * bool(design.offsets), *groups]),
        "icar": next((group.slope or "1" for group in design.groups if group.spatial), ""),
    }
    (output_directory / f"{name}.json").write_text(json.dumps(spec), encoding="utf-8")
    rows = design.frame.drop(columns=["young:exposure", *design.offsets], errors="ignore")
    rows.assign(total_offset=design.compute_offset(design.frame)).to_csv(output_directory / f"{name}.csv", index=False)
    if design.edges is not None:
        design.edges.to_csv(output_directory / "edges.csv", index=False)


def compare_sampling(benchmark: PeerBenchmark, brms: dict[str, pd.DataFrame]) -> Iterator[Comparison]:
    config = load_config(benchmark.directory)
    study = prepare_study(config, benchmark.directory / "data_raw" / config.wave_names[0])
    designs = {name: build_main_design(study, config, name) for name in MODEL_LABELS}
    designs["default_count"] = build_design(study, BUILT_IN_MODELS["count"], config.priors)
    for name, design in designs.items():
        export_design(design, name, benchmark.directory)

    def measure_efficiency(design: Design) -> float:
        fits = (
            fit_design(SamplingJob(design, design.model.name, seed, CORES), config).diagnostics
            for seed in range(1, benchmark.seed_count + 1)
        )
        return median(attempts[-1].min_ess_bulk / sum(attempt.cpu_seconds for attempt in attempts) for attempts in fits)

    def compute_peer_efficiency(table: pd.DataFrame) -> float:
        return (table["ess"] / table["cpu"]).median()

    for name, design in designs.items():
        label, refits = MODEL_LABELS.get(name, "default count"), 2 * (name in CHECKS["leave_one_out"].models)
        # A peer needs minutes for each fit of the other models.
        seeds = benchmark.seed_count if name in ("base", "covariate") else 1
        table = benchmark.run_peer("Rscript", "peer_brms.R", name, seeds, refits, CORES)
        efficiency = measure_efficiency(design)
        brms_target, bambi_target = (2, 2) if name in MODEL_LABELS else (30, 10)
        if name in MODEL_LABELS:
            brms[name] = table
        yield Comparison(
            f"{label}: smallest ESS per CPU s",
            efficiency,
            "brms",
            compute_peer_efficiency(table.query("kind != 'refit'")),
            brms_target,
            is_rate=True,
        )
        if name not in MODEL_LABELS:
            non_spatial = replace(design.model, formula=design.model.formula.removesuffix(" + young:icar(unit)"))
            label += " without its ICAR term"
            efficiency = measure_efficiency(build_design(study, non_spatial, config.priors))
        if name != "spatial":
            bambi = compute_peer_efficiency(benchmark.run_peer("python", "peer_bambi.py", name, seeds, CORES))
            yield Comparison(
                f"{label}: smallest ESS per CPU s", efficiency, "Bambi with nutpie", bambi, bambi_target, is_rate=True
            )


def compare_leave_one_out(benchmark: PeerBenchmark, brms: dict[str, pd.DataFrame]) -> Iterator[Comparison]:
    """Compilation is excluded. The time of brms is extrapolated from two refits of each model."""
    seconds = measure_command(*benchmark.configure_run("robustness", "leave_one_out")).wall_seconds
    peer_seconds = sum(table.query("kind != 'cold'")["wall"].median() for table in brms.values())
    for name, refits in read_table(benchmark.paths, "leave_one_out").groupby("model"):
        peer_seconds += len(refits) * brms[name].query("kind == 'refit'")["wall"].mean()
    yield Comparison("The study's fits and leave-one-out: wall s", seconds, "brms", peer_seconds, 100)


def compare_power(benchmark: PeerBenchmark) -> Iterator[Comparison]:
    """The default count model is fitted first, so that the timed run executes only the power check."""
    directory, only_power = benchmark.directory.with_name("power"), {name: name == "power" for name in CHECKS}
    measure_command(*DIALECTLOSS, "init", directory)
    update_config(directory, robustness=only_power | {"subsets": {}})
    measure_command(*DIALECTLOSS, "run", directory, "--to", "fit")
    seconds = measure_command(*DIALECTLOSS, "run", directory, "--to", "robustness").cpu_seconds
    powers = read_table(WavePaths(directory / "results" / benchmark.paths.root.name), "power")["power"]
    replicate_count = (powers * (1 - powers)).sum() / 0.02**2
    peer_seconds = replicate_count * benchmark.run_peer("Rscript", "peer_glmmtmb.R", "default_count", 40)["cpu"].item()
    yield Comparison(
        "Power at four effects, to 0.02: CPU s", seconds, f"glmmTMB, {replicate_count:,.0f} surveys", peer_seconds, 15
    )
    table = compare_power_with_nuts(NUTS_SURVEY_COUNT)
    benchmark.appendices.append(table.round(3).to_string())
    max_z_score = table["z_score"].abs().max()
    yield Comparison("Its largest gap from plain NUTS, in their combined errors", max_z_score, "the limit", 2, 1)


def compare_cold_start(benchmark: PeerBenchmark, brms: dict[str, pd.DataFrame]) -> Iterator[Comparison]:
    shutil.rmtree(benchmark.directory / "results")
    environment = os.environ | {"DIALECTLOSS_CACHE": str(benchmark.directory / "cache")}
    command, start_time = list(map(str, benchmark.configure_run("fit"))), time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        fit_path = benchmark.paths.get_fit_path("base")
        while process.poll() is None and not fit_path.exists():
            time.sleep(0.1)
        first_seconds = time.perf_counter() - start_time
    assert process.returncode == 0
    cold = {name: table["wall"][0] for name, table in brms.items()}
    total_seconds, peer_seconds = time.perf_counter() - start_time, sum(cold.values())
    yield Comparison("Cold cache to base's result: wall s", first_seconds, "brms", cold["base"], 3)
    yield Comparison("Cold cache to all four models: wall s", total_seconds, "brms", peer_seconds)


def compare_no_op_commands(benchmark: PeerBenchmark) -> Iterator[Comparison]:
    def measure_median_seconds(*command: object) -> float:
        return median(
            measure_command(*command, cwd=minimal_workflow, stderr=subprocess.DEVNULL).wall_seconds for _ in range(5)
        )

    (minimal_workflow := benchmark.directory / "one rule").mkdir()
    (minimal_workflow / "Snakefile").write_text('rule one:\n    output: touch("done")\n', encoding="utf-8")
    snakemake_seconds = measure_median_seconds(sys.executable, "-m", "snakemake", "-n")
    commands = {
        "A run with nothing to do": benchmark.configure_run("fit"),
        "validate": (*DIALECTLOSS, "validate", benchmark.directory),
    }
    for name, command in commands.items():
        seconds = measure_median_seconds(*command)
        yield Comparison(f"{name}: wall s", seconds, "snakemake -n", snakemake_seconds, 1 / 3)


def run_benchmark(context: BenchmarkContext) -> Iterator[Comparison]:
    benchmark = PeerBenchmark(
        context.output_directory / "study", context.peer_prefix, context.seed_count, context.appendices
    )
    measure_command(*DIALECTLOSS, "init", benchmark.directory)
    update_config(benchmark.directory, **STUDY_SETTINGS)
    brms: dict[str, pd.DataFrame] = {}
    for part in (
        compare_sampling(benchmark, brms),
        compare_leave_one_out(benchmark, brms),
        compare_power(benchmark),
        compare_cold_start(benchmark, brms),
        compare_no_op_commands(benchmark),
    ):
        yield from part

"""The error rates and coverage of the results in simulated surveys, each beside its target.

python -m validation.claims [--surveys 200] [--scenario NAME] [--seed 2027] [--cores 1]

Each survey's outcomes are appended to a file as they arrive, so an interrupted run resumes, and a run with more
surveys adds only the new ones.
"""

import hashlib
import json
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

import dialectloss
from dialectloss.core.parallel import map_parallel
from validation.outcomes import evaluate_survey

DEFAULT_SEED = 2027
CHUNK_SIZE = 10  # surveys of one scenario, before the next scenario has its turn
# Stored outcomes are stale after a change to these packages or to the simulation.
SOURCE_PACKAGES = ("config", "data", "model", "inference", "estimands", "checks", "results")

type Row = dict[str, Any]


@dataclass(frozen=True)
class Target:
    """The acceptable range of the mean of an `outcome` of `outcomes.OUTCOMES` in each of `scenarios`."""

    outcome: str
    lower: float
    upper: float
    scenarios: tuple[str, ...]


_COVERAGE_SCENARIOS = (
    *("plain", "tokens", "counts", "census", "households", "local_lists", "continuous", "person_variance", "floor"),
)
_NULL_SCENARIOS = (
    *("plain", "smooth", "smooth100", "districts", "regional_words", "baseline", "baseline100", "older_elders"),
    *("stop_early", "blank_for_no", "flat200", "proportional", "proportional_mild", "discrimination", "age_grading"),
)
TARGETS = (
    Target("overall_loss_covered", 0.9, 0.99, _COVERAGE_SCENARIOS),
    Target("unit_losses_covered", 0.9, 0.99, _COVERAGE_SCENARIOS),
    Target("straightlining_noticed", 0.99, 1, ("careless_yes",)),
    Target("loss_without_straightliners_covered", 0.85, 1, ("careless_yes",)),
    Target("supported", 0, 0.05, (*_NULL_SCENARIOS, "two_towns")),
    Target("clear", 0, 0.1, _NULL_SCENARIOS),
    Target("effect_covered", 0.9, 1, ("proportional", "baseline", "ceiling", "rare_binary")),
    Target("supported", 0.65, 1, ("moderate",)),
    Target("supported", 0.95, 1, ("strong",)),
    Target("supported", 0.85, 1, ("precise",)),
    Target("negligible", 0, 0.05, ("floor_effect",)),
    Target("rise_claimed", 0, 0.05, ("generation_steps",)),
)
EXTENDED_TARGETS = (
    Target("negligible", 0.8, 1, ("flat200",)),
    Target("negligible", 0, 0.02, ("moderate", "strong", "precise", "small_loss", "new_town")),
    Target("outlier_named", 0.9, 1, ("new_town",)),
)


def hash_sources() -> str:
    """Return a digest of the code on which the outcomes depend."""
    package, directory = Path(dialectloss.__file__).parent, Path(__file__).parent
    paths = [path for name in SOURCE_PACKAGES for path in sorted((package / name).rglob("*.py"))]
    paths += [directory / f"{name}.py" for name in ("scenarios", "population", "outcomes")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


def read_rows(path: Path, outcomes: set[str], digest: str | None) -> dict[int, Row]:
    """Return by index the surveys in `path` that have all `outcomes` and, unless it is None, this source `digest`."""
    lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
    rows = map(json.loads, lines)
    return {row["index"]: row for row in rows if outcomes <= row.keys() and digest in (None, row["digest"])}


def summarize_target(target: Target, scenario: str, rows: list[Row]) -> Row:
    """Compare the mean of the target's outcome in the `rows` of `scenario` with its range."""
    values = np.array([row[target.outcome] for row in rows], float)
    rate = values.mean()
    bounds = f"{target.lower:.0%} to {target.upper:.0%}"
    return {
        "outcome": target.outcome,
        "scenario": scenario,
        "rate": f"{rate:.1%}",
        "mcse": f"{values.std() / np.sqrt(len(values)):.1%}",
        "target": bounds,
        "result": "met" if target.lower <= round(rate, 9) <= target.upper else "MISSED",
        "surveys": len(rows),
        "by_nuts": sum(row["method"] == "nuts" for row in rows),
        "cpu_seconds": round(np.mean([row["cpu_seconds"] for row in rows]), 2),
    }


def _evaluate_timed(scenario: str, outcomes: set[str], seed: int, use_nuts: bool, index: int) -> Row:
    start = time.process_time()
    row = evaluate_survey(scenario, index, outcomes, seed, use_nuts)
    return {"index": index, **row, "cpu_seconds": time.process_time() - start}


def main(
    surveys: Annotated[int, typer.Option(min=1, help="Surveys of each scenario.")] = 200,
    scenario: Annotated[list[str] | None, typer.Option(help="Run only this scenario. May be repeated.")] = None,
    seed: int = DEFAULT_SEED,
    cores: int = 1,
    nuts: Annotated[bool, typer.Option(help="Fit the main model by NUTS, and not by the approximation.")] = False,
    extended: Annotated[bool, typer.Option(help="Also measure `negligible` and the naming of an outlier.")] = False,
    keep_stale: Annotated[bool, typer.Option(help="Reuse outcomes that other source code computed.")] = False,
    output_directory: Path = Path(".validation_cache"),
) -> None:
    """Print each rate beside its target. The exit status is 1 if any is missed."""
    targets = [(target, name) for target in TARGETS + EXTENDED_TARGETS * extended for name in target.scenarios]
    if unknown := set(scenario or ()) - {name for _, name in targets}:
        raise typer.BadParameter(f"no target uses {', '.join(sorted(unknown))}.", param_hint="--scenario")
    targets = [(target, name) for target, name in targets if not scenario or name in scenario]
    outcomes = {name: {target.outcome for target, other in targets if other == name} for _, name in targets}
    output_directory.mkdir(parents=True, exist_ok=True)
    paths = {name: output_directory / f"{name}-{seed}{'-nuts' * nuts}.jsonl" for name in outcomes}
    digest = hash_sources()
    rows = {name: read_rows(path, outcomes[name], None if keep_stale else digest) for name, path in paths.items()}
    for start in range(0, surveys, CHUNK_SIZE * cores):
        stop = min(start + CHUNK_SIZE * cores, surveys)
        for name, path in paths.items():
            pending = [index for index in range(start, stop) if index not in rows[name]]
            for row in map_parallel(partial(_evaluate_timed, name, outcomes[name], seed, nuts), pending, cores):
                rows[name][row["index"]] = row
                with path.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(row | {"digest": digest}) + "\n")
        typer.echo(f"{stop} of {surveys} surveys of each scenario", err=True)
    table = pd.DataFrame(
        summarize_target(target, name, [rows[name][index] for index in range(surveys)]) for target, name in targets
    )
    print(table.to_string(index=False))
    raise typer.Exit(int((table["result"] == "MISSED").any()))


if __name__ == "__main__":
    typer.run(main)

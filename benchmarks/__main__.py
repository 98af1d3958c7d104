"""Run the benchmarks and print one table of ratios and targets. Use `make benchmark`, on an otherwise idle machine."""

import shlex
import tempfile
from pathlib import Path

import typer

from benchmarks import commands, peers, release, sizes, words
from benchmarks.measurement import TABLE_HEADER, BenchmarkContext

BENCHMARKS = {"release": release, "peers": peers, "sizes": sizes, "words": words, "commands": commands}


def main(
    peers: str = "",
    part: list[str] | None = None,
    study: list[Path] | None = None,
    seeds: int = 3,
    keep: Path | None = None,
) -> None:
    """Run each `part`: release, peers, sizes, words or commands (default: all).

    `peers` is the command prefix that enters the peers' environment. `study` is an analysis directory on which to time
    each command. `keep` is a new directory in which to keep the results.
    """
    if unknown := set(part or ()) - set(BENCHMARKS):
        raise typer.BadParameter(f"there is no part {', '.join(sorted(unknown))}.")
    appendices: list[str] = []
    print(TABLE_HEADER, flush=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in part or BENCHMARKS:
            output_directory = Path(keep or temporary_directory, name).resolve()
            output_directory.mkdir(parents=True)
            context = BenchmarkContext(output_directory, shlex.split(peers), max(seeds, 2), study or [], appendices)
            for comparison in BENCHMARKS[name].run_benchmark(context):
                print(comparison, flush=True)
    print(*(f"\n{appendix}" for appendix in appendices), sep="\n")


if __name__ == "__main__":
    typer.run(main)

"""dialectloss run"""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from dialectloss.core.errors import CONFIG_FILE
from dialectloss.core.exit_status import FAILED_GATE, INTERRUPTED, CannotRunError
from dialectloss.core.paths import Stage

DEFAULT_CLUSTER_CORES = 8


def run(
    directory: Annotated[Path, typer.Argument(help="The folder that holds config/ and data_raw/.")],
    options: Annotated[list[str] | None, typer.Argument(help="Options for Snakemake, after --.")] = None,
    cores: Annotated[
        int | None, typer.Option(min=1, help="Cores to use; with --slurm, for each job.", show_default="all")
    ] = None,
    to: Annotated[Stage, typer.Option(help="The last stage to do.")] = Stage.REPORT,
    slurm: Annotated[bool, typer.Option("--slurm", help="Send the jobs to a Slurm cluster.")] = False,
) -> None:
    """Take the survey from its raw files to the report, doing only what is out of date."""
    from dialectloss.cli.slurm import build_slurm_options
    from dialectloss.cli.snakemake import build_command, run_snakemake
    from dialectloss.cli.stacked_gates import list_failed_stacked_models
    from dialectloss.cli.summary import list_failed_models, print_summary
    from dialectloss.config import load_config
    from dialectloss.pipeline.processes import count_usable_cores
    from dialectloss.pipeline.snakemake_options import is_dry_run
    from dialectloss.pipeline.startup import start_run

    directory, options = directory.resolve(), options or []
    if not (directory / CONFIG_FILE).exists():
        load_config(directory)  # raises, before the lock would create the directory
    cores = cores or (DEFAULT_CLUSTER_CORES if slurm else count_usable_cores())
    slurm_options = build_slurm_options(directory, load_config(directory).wave_names) if slurm else []
    command = build_command(directory, to, cores, [*slurm_options, *options])
    if options and is_dry_run(options):
        os.execv(command[0], command)

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.default_int_handler)
    try:
        with start_run(directory) as analysis:
            pending, changed_waves = analysis.list_pending_steps(to), []
            if options or pending:
                run_snakemake(command, analysis, pending)
                pending, changed_waves = analysis.list_pending_steps(to), analysis.list_waves_with_changed_input()
            else:
                print("Nothing to do: the results are up to date.")
            if not pending:
                print_summary(analysis, to)
            elif not options:  # options such as --until may leave steps pending on purpose
                steps = ", ".join(f"{step} of {wave}" for wave, step in pending)
                raise CannotRunError(f"Results or the config were changed during the run ({steps}). Run again.")
            for wave in changed_waves:
                message = "These results are of the copies in input/. Run again to use the new files."
                print(f"The raw files of wave {wave} changed during the run. {message}", file=sys.stderr)
            if failed := list_failed_stacked_models(analysis, to):
                print(f"Failed the convergence gate, so no estimate is given: {', '.join(failed)}.")
            if failed or any(list_failed_models(analysis, wave, to) for wave in analysis.wave_configs):
                raise typer.Exit(FAILED_GATE)
    except KeyboardInterrupt:
        print("Stopped. The same command will go on from here.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None

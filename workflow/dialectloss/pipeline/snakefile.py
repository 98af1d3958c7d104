"""The input functions of the rules, and the start of the workflow. Paths are relative to the analysis directory."""

import atexit
import os
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from dialectloss.checks.inputs import get_check_inputs
from dialectloss.checks.registry import CHECKS
from dialectloss.config.responses import Program
from dialectloss.core.errors import InputError
from dialectloss.core.exit_status import BAD_INPUT, FAILED, CannotRunError
from dialectloss.core.paths import COMPARISON_DIRECTORY, Stage, WavePaths
from dialectloss.inference.stan.compiler import get_executable_path
from dialectloss.pipeline.directory import STATE_DIRECTORY, AnalysisDirectory
from dialectloss.pipeline.processes import PARENT_PID_VARIABLE, exit_with_parent
from dialectloss.pipeline.schedule import get_main_output, list_checks_to_run, list_models_to_fit
from dialectloss.pipeline.snakemake_options import is_dry_run
from dialectloss.pipeline.startup import start_run
from dialectloss.results.schemas.definition import TableSchema
from dialectloss.storage.artifact_store import ArtifactStore

COMPILED_MARKER = str(STATE_DIRECTORY / "{program}.compiled")
INVALIDATED_MARKER = str(STATE_DIRECTORY / "invalidated")
# A cluster job starts another Snakemake with all the cores of its node. This passes on the submitter's --cores.
CORES_VARIABLE = "DIALECTLOSS_CORES"


@dataclass(frozen=True)
class RuleFunctions:
    """The functions that rules call for their inputs, threads and memory.

    Inputs are `ancient`. Modification times decide nothing, since a run starts by moving stale results away.
    """

    analysis: AnalysisDirectory
    cores: int
    is_dry_run: bool = False

    def list_targets(self, stage: str) -> list[str]:
        targets = [_get_relative_output(wave, step) for wave, step in self.analysis.list_steps(Stage(stage))]
        return targets + ([INVALIDATED_MARKER] if self._stale_logs else [])

    def list_raw_files(self, wildcards: Any) -> list[str]:
        return [ancient(str(file.relative_to(self.analysis.path))) for file in self._find_raw_files(wildcards.wave)]

    def list_program_markers(self, wildcards: Any) -> list[str]:
        """Return the marker of the fit's Stan program, unless the executable is cached or the fit is current."""
        program = self._get_program(wildcards)
        if get_executable_path(program).exists() or (wildcards.wave, f"fit-{wildcards.model}") not in self._pending:
            return []
        return [COMPILED_MARKER.format(program=program)]

    def list_fits(self, wildcards: Any) -> list[str]:
        return self._list_fit_files(wildcards.wave, self.analysis.config.declared_models)

    def list_checks(self, wildcards: Any) -> list[str]:
        return self._list_check_files(wildcards.wave, CHECKS)

    def list_check_inputs(self, wildcards: Any) -> list[str]:
        wave = wildcards.wave
        inputs = get_check_inputs(self.analysis.wave_configs[wave], wildcards.check)
        return self._list_fit_files(wave, inputs.fitted_models) + self._list_check_files(wave, inputs.upstream_checks)

    def list_comparison_inputs(self, wildcards: Any) -> list[str]:
        files = [ancient(_get_relative_output(COMPARISON_DIRECTORY, "fit_stacked"))]
        for wave in self.analysis.wave_configs:
            files += [ancient(_get_relative_output(wave, step)) for step in ("prepare", "tabulate_checks", "report")]
            files += self._list_fit_files(wave, self.analysis.config.declared_models)
        return files

    def list_stacked_inputs(self, wildcards: Any) -> list[str]:
        """Return the studies that a stacked fit reads, and the marker of its Stan program as for any other fit."""
        directory = getattr(wildcards, "wave", COMPARISON_DIRECTORY)
        waves = self.analysis.wave_configs if directory == COMPARISON_DIRECTORY else [directory]
        needs_compiling = not get_executable_path("count").exists() and (directory, "fit_stacked") in self._pending
        markers = [COMPILED_MARKER.format(program="count")] if needs_compiling else []
        return [*(ancient(_get_relative_output(wave, "prepare")) for wave in waves), *markers]

    def list_stacked_tables(self, wildcards: Any) -> list[str]:
        spans_years = self.analysis.wave_configs[wildcards.wave].spans_years
        return [ancient(_get_relative_output(wildcards.wave, "fit_stacked"))] if spans_years else []

    def count_stacked_threads(self, wildcards: Any) -> int:
        return min(self.cores, self.analysis.config.sampler.chains)

    def count_fit_threads(self, wildcards: Any) -> int:
        # Six models share the beta program, so on a small machine running them concurrently beats parallel chains.
        available = self.cores if self._get_program(wildcards) == "count" else self.cores // 4
        return max(1, min(available, self.analysis.config.sampler.chains))

    def count_check_threads(self, wildcards: Any) -> int:
        return self.cores if CHECKS[wildcards.check].parallel else max(1, self.cores // 4)

    def estimate_memory(self, wildcards: Any, threads: int) -> int:
        """Return the megabytes to request from a cluster: for the libraries, the survey and each worker."""
        waves = [wildcards.wave] if hasattr(wildcards, "wave") else self.analysis.wave_configs
        raw_megabytes = sum(file.stat().st_size for wave in waves for file in self._find_raw_files(wave)) / 1e6
        return int(1500 + 60 * raw_megabytes + threads * (250 + 10 * raw_megabytes))

    def mark_stale_jobs(self, rules: Iterable[Any]) -> None:
        """A dry run invalidates nothing, so give each stale job a missing input, which makes Snakemake list it."""
        stale = self._stale_logs
        for rule in [rule for rule in rules if stale and rule.log]:
            rule.set_input(
                lambda wildcards, log=rule.log[0]: (
                    [INVALIDATED_MARKER] if log.apply_wildcards(wildcards) in stale else []
                )
            )

    def vacate_outputs(self, jobs: Iterable[Any]) -> None:
        """Move away what is at the outputs of `jobs`: results to outdated/, as after --forceall, and the rest to kept/.

        Snakemake would otherwise back these files up, and copy them back over later edits if a job failed.
        """
        for job in [job for job in jobs if job.log]:
            log = self.analysis.path / job.log[0]
            store = ArtifactStore(WavePaths(log.parents[1]))
            store.invalidate_steps([log.stem])
            store.quarantine_untracked_files(self.analysis.path / file for file in job.output)

    @cached_property
    def _pending(self) -> list[tuple[str, str]]:
        return self.analysis.list_pending_steps()

    @cached_property
    def _stale_logs(self) -> set[str]:
        """In a dry run, the log path of each pending step whose output exists."""
        steps = (
            [step for step in self._pending if Path(_get_relative_output(*step)).exists()] if self.is_dry_run else []
        )
        return {str(_get_relative_paths(wave).get_log_path(step)) for wave, step in steps}

    def _get_program(self, wildcards: Any) -> Program:
        return self.analysis.config.declared_models[wildcards.model].program

    def _find_raw_files(self, wave: str) -> list[Path]:
        files = self.analysis.wave_configs[wave].list_raw_files(self.analysis.get_raw_directory(wave))
        return [file for file in files if file.is_file()]

    def _list_fit_files(self, wave: str, models: Iterable[str]) -> list[str]:
        paths, scheduled = _get_relative_paths(wave), list_models_to_fit(self.analysis.wave_configs[wave])
        names = [name for name in models if name in scheduled]
        return [ancient(str(file)) for name in names for file in (paths.get_draws_path(name), paths.get_fit_path(name))]

    def _list_check_files(self, wave: str, names: Iterable[str]) -> list[str]:
        scheduled = list_checks_to_run(self.analysis.wave_configs[wave])
        return [ancient(_get_relative_output(wave, f"check-{name}")) for name in names if name in scheduled]


def start_workflow(workflow: Any) -> RuleFunctions:
    """Start a run for the Snakemake `workflow`, unless `dialectloss run` has, or this is a cluster job or a dry run."""
    if workflow.is_main_process:
        if workflow.config:
            sys.exit("Settings are read only from config/config.yaml, and not from --config or --configfile.")
        os.environ[CORES_VARIABLE] = str(workflow.resource_settings.cores or 1)
    cores = int(os.environ.get(CORES_VARIABLE) or workflow.resource_settings.cores or 1)
    # Jobs start Python in the analysis directory, where a file such as yaml.py must not be imported as a module.
    os.environ["PYTHONSAFEPATH"] = "1"
    if parent_pid := os.environ.pop(PARENT_PID_VARIABLE, None):
        exit_with_parent(int(parent_pid))
    try:
        if parent_pid or not workflow.is_main_process:
            return RuleFunctions(AnalysisDirectory.load(Path.cwd()), cores)
        if workflow.output_settings.dryrun or is_dry_run(sys.argv[1:]):
            analysis = AnalysisDirectory.load(Path.cwd())
            analysis.list_pending_steps()  # raises here what would otherwise be a traceback from an input function
            return RuleFunctions(analysis, cores, is_dry_run=True)
        stack = ExitStack()
        atexit.register(stack.close)
        return RuleFunctions(stack.enter_context(start_run(Path.cwd())), cores)
    except (InputError, CannotRunError) as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)


def list_table_outputs(schemas: Iterable[TableSchema]) -> list[str]:
    """Return the output pattern of each table among `schemas` that is written for every survey."""
    return [
        str(_get_relative_paths("{wave}").get_table_path(schema.name)) for schema in schemas if schema.is_always_written
    ]


def _get_relative_paths(wave: str) -> WavePaths:
    return WavePaths(Path("results", wave))


def _get_relative_output(wave: str, step: str) -> str:
    return str(get_main_output(_get_relative_paths(wave), step))

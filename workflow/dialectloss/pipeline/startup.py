"""The start of a run: superseded analyses are archived and stale results invalidated before Snakemake plans any job."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dialectloss.core.atomic import TEMPORARY_PREFIX
from dialectloss.core.environment import hash_installed_source
from dialectloss.core.errors import InputError, format_list
from dialectloss.core.paths import COMPARISON_DIRECTORY, WavePaths
from dialectloss.pipeline.directory import FAILURES_DIRECTORY, STATE_DIRECTORY, AnalysisDirectory
from dialectloss.pipeline.fingerprints import hash_values
from dialectloss.pipeline.generations import resolve_generations
from dialectloss.pipeline.lock import lock_directory
from dialectloss.pipeline.schedule import CONFIG_STEP, REPORT_STEPS, get_main_output
from dialectloss.storage.artifact_store import ArtifactStore
from dialectloss.storage.history import archive_untracked_results, supersede_results
from dialectloss.storage.manifest import DamagedManifestError, RunSpec, read_manifest
from dialectloss.storage.migrations.format_1 import ARCHIVE_SUBDIRECTORY, archive_format_1, is_format_1
from dialectloss.storage.resolved_config import read_resolved_config, serialize_config


@contextmanager
def start_run(path: Path) -> Iterator[AnalysisDirectory]:
    """Lock the analysis directory `path` and leave only current results in it. On exit, print what was moved."""
    with lock_directory(path):
        quarantined, archived = _list_quarantined_files(path), _list_archives(path)
        try:
            yield _update_results(path)
        finally:
            _print_moved_files(_list_quarantined_files(path) - quarantined, _list_archives(path) - archived)


def _update_results(path: Path) -> AnalysisDirectory:
    existing = [WavePaths(directory) for directory in sorted(path.glob("results/*/"))]
    existing = [paths for paths in existing if _is_managed_directory(paths)]
    try:
        analysis = AnalysisDirectory.load(path)
        configs = {wave: analysis.wave_configs.get(wave, analysis.config) for wave in analysis.fingerprints}
    except InputError, OSError:
        # No report can be shown to match an unreadable config. The other results wait for it to be corrected.
        for paths in existing:
            with suppress(InputError):
                if (store := ArtifactStore(paths)).get_current_entries():
                    store.invalidate_steps(REPORT_STEPS)
                    store.quarantine_untracked_files([paths.report])
        raise

    for paths in existing:
        if paths.root.name not in configs:
            if paths.report.exists():
                print(f"The config no longer asks for {paths.root}, so its results were put aside there.")
            _invalidate_results(paths, RunSpec())
    # Generations that are thirds depend on the data too.
    config_fingerprints = {
        wave: hash_values(
            serialize_config(config).decode(), config.uses_thirds and analysis.fingerprints[wave].get("prepare")
        )
        for wave, config in configs.items()
    }
    for wave in configs:
        run = RunSpec(
            fingerprints=analysis.fingerprints[wave] | {CONFIG_STEP: config_fingerprints[wave]},
            raw_checksums=analysis.raw_checksums.get(wave, {}),
            versions=analysis.versions,
            source_digest=hash_installed_source(),
        )
        _invalidate_results(analysis.get_wave_paths(wave), run)
    # Jobs read the resolved config, so editing config/config.yaml during a run cannot mislabel a result.
    for wave, config in configs.items():
        store = ArtifactStore(analysis.get_wave_paths(wave))
        if CONFIG_STEP not in store.get_current_entries():
            if wave in analysis.wave_configs:
                config = resolve_generations(config, analysis.get_raw_directory(wave))
            store.publish(CONFIG_STEP, config_fingerprints[wave], {store.paths.config: serialize_config(config)})
    for file in [path / STATE_DIRECTORY / "run.pickle", *(path / FAILURES_DIRECTORY).glob("*")]:  # the first: format 1
        file.unlink(missing_ok=True)
    return analysis


def _is_managed_directory(paths: WavePaths) -> bool:
    """Return whether a run gave this directory its name, as opposed to a copy that the user made under results/."""
    with suppress(OSError, InputError, ValueError):
        name = paths.root.name
        return name == COMPARISON_DIRECTORY or read_resolved_config(paths.config).wave_names == [name]
    return False


def _invalidate_results(paths: WavePaths, run: RunSpec) -> None:
    store = ArtifactStore(paths)
    if is_format_1(paths):
        archive_format_1(paths)
    _recover_lost_manifest(store)
    supersede_results(store, run)
    current = store.get_current_entries()
    # Snakemake would take any file at a step's output path for that step's result.
    pending = [step for step in run.fingerprints if step not in (*current, CONFIG_STEP)]
    store.quarantine_untracked_files([paths.report, *(get_main_output(paths, step) for step in pending)])
    if not current.keys().isdisjoint(REPORT_STEPS):
        store.clear_outdated()
    for leftover in [*paths.root.rglob(f"{TEMPORARY_PREFIX}*"), *paths.work.glob("running/*")]:
        if leftover.is_file() and store.contains(leftover):
            leftover.unlink()


def _recover_lost_manifest(store: ArtifactStore) -> None:
    """If written.json is damaged, or does not record the run whose results are here, start again without them."""
    paths = store.paths
    try:
        entries = read_manifest(paths).entries
    except DamagedManifestError:
        store.quarantine_file(paths.manifest)
        entries = []
    if all(entry.step != CONFIG_STEP for entry in entries) and (paths.config.exists() or paths.summary.exists()):
        print(f"{paths.manifest} was missing or damaged, so the results there are computed again.", file=sys.stderr)
        archive_untracked_results(store)


def _list_quarantined_files(path: Path) -> set[Path]:
    files = path.glob("results/*/kept/**/*")
    return {file.relative_to(path) for file in files if not file.is_dir(follow_symlinks=False)}


def _list_archives(path: Path) -> set[Path]:
    return {directory.relative_to(path) for directory in path.glob("results/*/history/[0-9]*/")}


def _print_moved_files(quarantined: set[Path], archives: set[Path]) -> None:
    format_1 = {file for file in quarantined if file.parts[3] == ARCHIVE_SUBDIRECTORY}
    for directory in sorted({Path(*file.parts[:4]) for file in format_1}):
        print(f"The results of an earlier release are kept in {directory}.", file=sys.stderr)
    for directory in sorted(archives):
        print(f"The earlier analysis is kept in {directory}. `dialectloss history` says what changed.", file=sys.stderr)
    if user_files := sorted(quarantined - format_1):
        message = "Files that you changed or added stood in the place of results. They were not used, and are kept as"
        print(f"{message}: {format_list(user_files, 20)}", file=sys.stderr)

"""Verification of checksums, and of the programs and settings that a submission says it was made with."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dialectloss.audit.archive import CHECKSUMS_FILE, list_files
from dialectloss.audit.bundle import README_FILE, read_installed_stan, render_readme
from dialectloss.audit.manifest import MANIFEST_FILE, Manifest
from dialectloss.audit.rebuild import SubmittedWave
from dialectloss.audit.releases import Release
from dialectloss.audit.submission import Submission
from dialectloss.audit.verification import Verification
from dialectloss.config import Config
from dialectloss.core.errors import CONFIG_FILE, format_list
from dialectloss.core.hashing import format_checksums, hash_file, read_checksums
from dialectloss.core.paths import COMPARISON_DIRECTORY, WavePaths
from dialectloss.storage.artifact_store import ArtifactStore

BUNDLED_FILE = re.compile(
    r"stan/.+|results/[^/]+/(config\.yaml|environment\.yml|(summary|facts|history)\.json|report\.html|refit\.R|(input|paper)/.+"
    r"|stacked/(refit\.R|tables/estimates\.csv|models/\w+\.(csv|json))"
    r"|tables/\w+\.csv|models/[\w-]+\.(csv|json)|figures/\w+\.(pdf|png))"
)


def hash_stan_programs(checksums: dict[str, str]) -> str:
    """Return one SHA-256 for the files under stan/, given their `checksums` by path in the bundle."""
    return hashlib.sha256(format_checksums(dict(sorted(checksums.items()))).encode()).hexdigest()


def hash_installed_stan() -> dict[str, str]:
    """Return the checksum of each installed Stan file, by its path in a bundle."""
    return {name: hashlib.sha256(text.encode()).hexdigest() for name, text in read_installed_stan().items()}


def verify_bundle(directory: Path, manifest: Manifest, release: Release, versions: dict[str, str]) -> Verification:
    """Verify the files of the bundle in `directory` that belong to no wave. `versions` are the installed ones."""
    verification, files = Verification(f"The bundle, of dialectloss {release.version}"), list_files(directory)
    files.pop(CHECKSUMS_FILE, None)
    with verification.examine("checksums", f"The checksums of all {len(files):,} files match."):
        verification.add_differences("checksums", _diff_checksums(files, read_checksums(directory / CHECKSUMS_FILE)))
    if manifest.format_version != release.format_version:
        difference = f"it has format {manifest.format_version}, which dialectloss {release.version} does not write"
        verification.add_differences(MANIFEST_FILE, [difference])

    stan_checksums = {name: hash_file(path) for name, path in files.items() if name.startswith("stan/")}
    _verify_stan_programs(stan_checksums, release, verification)
    with verification.examine(README_FILE):
        if not release.is_installed:
            verification.unchecked.append(f"The wording of {README_FILE}, which dialectloss {release.version} wrote.")
        elif (directory / README_FILE).read_text(encoding="utf-8") != render_readme(manifest):
            verification.add_differences(README_FILE, ["it is not what dialectloss writes for this manifest"])

    if changed := [name for name, version in versions.items() if manifest.versions.get(name, version) != version]:
        pairs = (f"{name} {manifest.versions[name]} (here {versions[name]})" for name in changed)
        verification.unchecked.append(f"It was made with other versions: {format_list(pairs, 12)}.")
    prefixes = ("stan/", *(f"results/{name}/" for name in (*manifest.waves, COMPARISON_DIRECTORY)))
    expected = {name for name in files if name.startswith(prefixes) and BUNDLED_FILE.fullmatch(name)}
    if unexpected := sorted(files.keys() - {*expected, MANIFEST_FILE, README_FILE}):
        verification.unchecked.append(f"Files that dialectloss does not put in a bundle: {format_list(unexpected)}.")
    return verification


def _verify_stan_programs(checksums: dict[str, str], release: Release, verification: Verification) -> None:
    if release.is_installed:
        with verification.examine("stan/", "Its Stan programs are the installed ones."):
            expected = hash_installed_stan()
            changed = sorted(name for name in checksums | expected if checksums.get(name) != expected.get(name))
            differences = (f"{name} is not the installed one, and was not run" for name in changed)
            verification.add_differences("stan/", differences)
    elif hash_stan_programs(checksums) == release.stan_digest:
        verification.agreements.append(f"Its Stan programs are those of {release.version}. Refits use the installed.")
    else:
        difference = f"these are not the programs of dialectloss {release.version}, and were not run"
        verification.add_differences("stan/", [difference])


def verify_inputs(submission: Submission, wave: SubmittedWave, verification: Verification) -> None:
    """Compare the config and raw files of `wave` with the manifest, or with the analysis directory's current ones."""
    paths, name = wave.paths, wave.paths.root.name
    if submission.manifest:
        record = submission.manifest.waves[name]
        if (record.seed, record.simulated) != (wave.config.seed, wave.config.simulated):
            verification.add_differences("config.yaml", ["its seed or `simulated` is not the manifest's"])
    if submission.config:
        verification.add_differences(CONFIG_FILE, _diff_config(submission.config, wave))
    if not submission.has_raw_files:
        return
    with verification.examine("input/", "The raw files have the checksums that the run recorded."):
        recorded = submission.get_raw_checksums(name)
        copies = {file: path for file, path in list_files(paths.input).items() if path != paths.checksums}
        if submission.config:  # any other file is the user's
            copies = {file: path for file, path in copies.items() if file in recorded}
        verification.add_differences("input/", _diff_checksums(copies, recorded))
        if submission.config and (raw_directory := submission.source / "data_raw" / name).is_dir():
            originals = {file: raw_directory / file for file in copies}
            verification.add_differences(f"data_raw/{name}/", _diff_checksums(originals, recorded))


def _diff_config(config: Config, wave: SubmittedWave) -> Iterator[str]:
    name, recorded = wave.paths.root.name, wave.config.model_dump(mode="json")
    if wave.release.is_installed:
        current = config.resolve_wave(name).model_dump(mode="json")
    else:
        # Defaults can differ between releases, so only the settings that the file states are compared.
        overridden = {entry.name: entry.model_extra or {} for entry in config.waves}[name]
        stated = config.model_dump(mode="json", exclude_unset=True, exclude={"waves", *overridden})
        current = _merge_settings(recorded, stated)
    return (f"{key} has changed since the run" for key in current if current[key] != recorded[key])


def _merge_settings(base: Any, overrides: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return overrides
    return base | {key: _merge_settings(base.get(key), value) for key, value in overrides.items()}


def verify_recorded_checksums(submission: Submission, name: str, verification: Verification) -> None:
    """Compare results/`name` of an analysis directory with the checksums that its run recorded."""
    if submission.manifest:
        return
    root = submission.source / "results" / name
    recorded = {
        file: checksum
        for entry in ArtifactStore(WavePaths(root)).get_current_entries().values()
        for file, checksum in entry.files.items()
        # The draws are large, and may have been deleted to save space.
        if not file.startswith("work/") and (not file.startswith("fits/") or (root / file).exists())
    }
    if recorded:
        files = {file: root / file for file in recorded if (root / file).resolve().is_relative_to(root.resolve())}
        with verification.examine("checksums", f"All {len(recorded):,} results are as the run wrote them."):
            verification.add_differences("checksums", _diff_checksums(files, recorded))


def _diff_checksums(files: dict[str, Path], recorded: dict[str, str]) -> Iterator[str]:
    for name in sorted({*files, *recorded}):
        if name not in files or not files[name].is_file():
            yield f"{name} is missing"
        elif name not in recorded:
            yield f"{name} has no recorded checksum"
        elif hash_file(files[name]) != recorded[name]:
            yield f"{name} does not have its recorded checksum"

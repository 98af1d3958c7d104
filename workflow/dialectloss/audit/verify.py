"""The stages of verifying a submission, and the list of what they leave unchecked."""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from dialectloss.audit.documents import build_report_context, verify_documents
from dialectloss.audit.exports import verify_exports
from dialectloss.audit.figures import verify_figures
from dialectloss.audit.gates import verify_gates
from dialectloss.audit.headline import record_unrefitted_headline
from dialectloss.audit.history import HISTORY_FILE, describe_history
from dialectloss.audit.integrity import verify_bundle, verify_inputs, verify_recorded_checksums
from dialectloss.audit.readers import list_table_names
from dialectloss.audit.rebuild import RebuiltWave, SubmittedWave, rebuild_wave
from dialectloss.audit.resource_limits import list_loosened_gates
from dialectloss.audit.scope import Audience, RefitScope
from dialectloss.audit.submission import Submission
from dialectloss.audit.tables import verify_departures, verify_summary, verify_terms, verify_totals, verify_units
from dialectloss.audit.verification import Verification
from dialectloss.audit.wave_comparison import verify_comparison
from dialectloss.core.errors import InputError, format_list
from dialectloss.core.paths import COMPARISON_DIRECTORY, WavePaths
from dialectloss.inference.stan.compiler import compile_program
from dialectloss.report.wave_report import build_wave_document
from dialectloss.storage.resolved_config import read_resolved_config

SEED_COUNT = 10**6


@dataclass(frozen=True)
class VerifyOptions:
    """How to verify.

    Attributes
    ----------
    scratch_directory
        Where recomputed files are written.
    versions
        The installed software's, by package name.
    seed
        The refits' seed. By default a random one, which differs from the run's and which its author cannot predict.
    draws_figures
        Whether to draw the figures again and compare them.
    """

    scratch_directory: Path
    versions: dict[str, str]
    scope: RefitScope
    seed: int | None = None
    cores: int = 1
    report_progress: Callable[[str], None] = lambda _: None
    draws_figures: bool = True


def verify_submission(submission: Submission, options: VerifyOptions) -> Iterator[Verification]:
    """Yield the findings for each part of `submission` as soon as they are complete."""
    if submission.manifest:
        release = next(iter(submission.releases.values()))
        yield verify_bundle(submission.directory, submission.manifest, release, options.versions)
    for name in submission.waves:
        yield _verify_wave(submission, name, options)
    if submission.comparison.root.exists():
        verification = verify_comparison(submission)
        _verify_stacked_models(submission, list(submission.waves), submission.comparison, options, verification)
        verify_recorded_checksums(submission, COMPARISON_DIRECTORY, verification)
        yield verification


def _verify_stacked_models(
    submission: Submission, names: list[str], paths: WavePaths, options: VerifyOptions, verification: Verification
) -> None:
    """Verify the models of the waves `names` together, if the results under `paths` have any."""
    if not paths.get_table_path("stacked_models").exists():
        return
    if submission.audience is not None:
        verification.unchecked.append("The models of change over time. Their rows need `bundle --with-responses`.")
        return
    # Imported here, so that other submissions do not load the sampler's libraries.
    from dialectloss.audit.stacked_refits import verify_stacked_models

    refits = options.scope is not RefitScope.NONE
    if refits:
        options.report_progress("refitting the models of change over time")
        compile_program("count")
    else:
        verification.unchecked.append("The estimates of change over time, since no model was refitted.")
    with verification.examine("the models of change over time"):
        waves = [SubmittedWave.load(submission.waves[name], submission.releases[name]) for name in names]
        config = waves[0].config if len(waves) == 1 else read_resolved_config(paths.config)
        seed = _choose_seed(config.seed, options) if refits else None
        scratch_directory = options.scratch_directory / paths.root.name
        verify_stacked_models(waves, config, paths, scratch_directory, verification, seed, options.cores)


def _choose_seed(run_seed: int, options: VerifyOptions) -> int:
    if options.seed is not None:
        return options.seed
    return (run_seed + 1 + secrets.randbelow(SEED_COUNT - 1)) % SEED_COUNT


def _verify_wave(submission: Submission, name: str, options: VerifyOptions) -> Verification:
    verification, is_bundle, paths = Verification(f"Wave {name}"), bool(submission.manifest), submission.waves[name]
    verify_recorded_checksums(submission, name, verification)
    if (wave := _load_wave(submission, name, options.scratch_directory, verification)) is None:
        verification.unchecked.append("Everything else, since the config, the summary or the data could not be read.")
        return verification

    if not wave.is_masked:
        verify_units(wave, verification)
        verify_terms(wave, verification)
    if is_bundle:
        verify_exports(wave, verification)
    if submission.audience is Audience.REVIEWER:
        verify_totals(wave, verification)
    verify_gates(wave, verification)
    has_checks = is_bundle or paths.summary.exists() or paths.get_table_path("checks").exists()
    if has_checks:
        verify_summary(wave, verification)
        verify_departures(wave, verification)
    if is_bundle and wave.submitted.release.format_version >= 3:
        with verification.examine(HISTORY_FILE):
            verification.notes += describe_history(paths.root / HISTORY_FILE)
    if is_bundle or paths.report.exists():
        verify_documents(wave, submission, verification)
        _verify_figures(wave, options, verification)
    with verification.examine("tables/estimates.csv"):
        record_unrefitted_headline(wave, options.scope is not RefitScope.NONE, verification)
    if options.scope is not RefitScope.NONE and (wave.designs or wave.totals):
        _refit_wave(wave, options, has_checks, verification)
    _verify_stacked_models(submission, [name], paths, options, verification)
    with verification.examine("tables/estimates.csv"):
        verification.unchecked += _list_unchecked(wave, options.scope, verification.verified_tables)
    return verification


def _verify_figures(wave: RebuiltWave, options: VerifyOptions, verification: Verification) -> None:
    if not (options.draws_figures and wave.submitted.release.is_installed):
        verification.unchecked.append("What the figures show.")
        return
    options.report_progress("drawing the figures")
    with verification.examine("the figures"):
        document = build_wave_document(build_report_context(wave.submitted))
        verify_figures(wave.submitted.paths, document, options.scope is not RefitScope.NONE, verification)


def _load_wave(
    submission: Submission, name: str, scratch_directory: Path, verification: Verification
) -> RebuiltWave | None:
    """Raises InputError for a model that no config may declare. Any other problem is recorded as a difference."""
    subject = "config.yaml"
    with verification.examine("config.yaml, summary.json or the data"):
        try:
            submitted = SubmittedWave.load(submission.waves[name], submission.releases[name])
            verification.title += " (simulated data)" if submitted.config.simulated else ""
            verify_inputs(submission, submitted, verification)
            subject = "input/" if submission.has_raw_files else "models/"
            return rebuild_wave(submitted, WavePaths(scratch_directory / name), submission.audience)
        except InputError as error:
            if model_problems := [problem for problem in error.problems if str(problem.column).startswith("models.")]:
                file = f"{submission.source}, results/{name}/config.yaml"
                raise InputError(replace(problem, file=file) for problem in model_problems) from None
            verification.add_differences(subject, (problem.message for problem in error.problems))
    return None


def _refit_wave(wave: RebuiltWave, options: VerifyOptions, has_checks: bool, verification: Verification) -> None:
    # Imported here, so that `--refit none` does not load the sampler's libraries.
    from dialectloss.audit.refits import verify_refits

    seed = _choose_seed(wave.config.seed, options)
    with_checks = has_checks and options.scope is RefitScope.ALL
    # Compiled outside `examine`, so that a missing compiler is not reported as a difference in the submission.
    for program in {design.model.program for design in (*wave.designs.values(), *wave.totals.values())}:
        compile_program(program)
    with verification.examine("the refits"):
        try:
            verify_refits(wave, verification, seed, with_checks, options.cores, options.report_progress)
        except RuntimeError as error:
            verification.refit_failed = True
            verification.unchecked.append(f"The estimates, since CmdStan stopped: {' '.join(str(error).split())[:300]}")


def _list_unchecked(wave: RebuiltWave, scope: RefitScope, verified_tables: set[str]) -> Iterator[str]:
    estimates, release, lead = wave.tables["estimates"], wave.submitted.release, wave.config.lead_model.name
    if scope is RefitScope.NONE:
        yield "No model was refitted. For that, give --refit models or --refit all."
    redefined = f"redefined after dialectloss {release.version}"
    for redefinition in release.later_redefinitions:
        if not (redefinition.affects_model or redefinition.is_wave_comparison):
            yield f"{redefinition.description}: {redefined}."
    for name, description in wave.redefined_models.items():
        yield f"The model {name} and its checks. {description} was {redefined}."
    absent = [name for name in estimates["model"].unique() if not wave.has_rows(name)]
    if unbuilt := [name for name in absent if name not in wave.redefined_models]:
        reason = "this release would not fit them" if wave.from_raw else "their rows are not in the bundle"
        yield f"These models and their checks, since {reason}: {format_list(unbuilt)}."
    if lead in absent:
        yield f"So the estimate that the verdict rests on, which is {lead}'s."
    if not wave.from_raw:
        yield "Whether the table of units follows from the raw data. That needs `bundle --with-responses`."
    if wave.totals:
        yield (
            "Whether the totals follow from the answers, why a check was skipped, and which pair of units matters "
            "most. Of a model refitted from totals, only the exposure's terms and the overall loss are compared."
        )
    if wave.config.boundaries:
        yield "Whether neighbours and centroids follow from the map, since verify opens no map file."
    if loosened := list_loosened_gates(wave.config.gates):
        yield f"Convergence by the default gate. This run set a looser one: {format_list(loosened)}."
    if unverified := [name for name in list_table_names(wave.submitted.paths) if name not in verified_tables]:
        yield f"Tables that were not computed again: {format_list(unverified, 50)}."

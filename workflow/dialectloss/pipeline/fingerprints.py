"""Each step's fingerprint: a digest of the settings, raw files, code and versions that its result depends on.

Snakemake compares modification times, which a copy loses, and does not detect a change in an imported module.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dialectloss.checks.inputs import get_check_inputs
from dialectloss.checks.registry import CHECKS
from dialectloss.config import Config
from dialectloss.config.analysis import InferenceSettings
from dialectloss.config.presentation import PresentationConfig
from dialectloss.config.priors import PRIOR_KEYS
from dialectloss.config.responses import PROGRAMS
from dialectloss.config.waves import COMPARISON_KEYS
from dialectloss.core.hashing import hash_file
from dialectloss.inference.stan.compiler import read_program_sources
from dialectloss.pipeline.schedule import STEP_TYPES, list_checks_to_run, list_models_to_fit
from dialectloss.pipeline.source_files import hash_source_files


def hash_values(*values: Any) -> str:
    """Return the SHA-256 of the JSON encoding of `values`."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def hash_raw_files(config: Config, directory: Path) -> dict[str, str]:
    """Return the SHA-256 of each raw file in `directory`, by relative path. `prepare` reports a missing one."""
    files = [file for file in config.list_raw_files(directory) if file.is_file()]
    return {file.relative_to(directory).as_posix(): hash_file(file) for file in files}


def fingerprint_wave(config: Config, raw_checksums: Mapping[str, str], versions: Mapping[str, str]) -> dict[str, str]:
    """Return the fingerprint of each step of a wave, in topological order.

    Parameters
    ----------
    config : Config
        The wave's resolved config.
    raw_checksums : mapping
        The result of `hash_raw_files`.
    versions : mapping
        The version of each package that can change a result, with CmdStan's under `cmdstan`.
    """
    settings = config.model_dump(mode="json")
    libraries = {name: version for name, version in versions.items() if name != "cmdstan"}
    survey = [config.dump_survey_settings(), config.formula_columns, raw_checksums]
    study = hash_values(survey, libraries, _hash_step_code("prepare"))
    fingerprints = {
        "copy_input": hash_values(raw_checksums),
        "prepare": study,
        "tabulate_units": hash_values(study, config.simulated, _hash_step_code("tabulate_units")),
    }

    programs = {program: read_program_sources(program) for program in PROGRAMS}
    sampling = [study, versions["cmdstan"], *(settings[key] for key in ("seed", "sampler", "gates", "simulated"))]
    for model in list_models_to_fit(config):
        spec = config.declared_models[model]
        priors = [settings["priors"][key] for key in PRIOR_KEYS[spec.program]]
        fingerprints[f"fit-{model}"] = hash_values(
            sampling, asdict(spec), priors, programs[spec.program], _hash_step_code("fit")
        )
    fingerprints["tabulate_fits"] = hash_values(fingerprints, settings["models"], versions)

    if config.spans_years:
        fingerprints["fit_stacked"] = _fingerprint_stacked_fits(config, [study], versions)

    for name in list_checks_to_run(config):
        inputs = get_check_inputs(config, name)
        upstream = [fingerprints.get(f"fit-{model}") for model in inputs.fitted_models]
        upstream += [fingerprints.get(f"check-{check}") for check in inputs.upstream_checks]
        code = _hash_step_code("check", CHECKS[name].module)
        fingerprints[f"check-{name}"] = hash_values(sampling, inputs.serialize(), upstream, programs, code)

    unrelated_keys = (*PresentationConfig.model_fields, "waves")
    analysis = {key: value for key, value in settings.items() if key not in unrelated_keys}
    fingerprints["tabulate_checks"] = hash_values(fingerprints, analysis, _hash_step_code("tabulate_checks"))
    fingerprints["report"] = hash_values(fingerprints["tabulate_checks"], settings, programs, _hash_step_code("report"))
    return fingerprints


def fingerprint_comparison(
    config: Config, wave_fingerprints: list[dict[str, str]], versions: Mapping[str, str]
) -> dict[str, str]:
    """Return the fingerprint of each step of the comparison, from the config of all waves and each wave's steps."""
    # `tabulate_units` covers a wave's study, and whether it is marked as simulated.
    fits = _fingerprint_stacked_fits(config, [steps["tabulate_units"] for steps in wave_fingerprints], versions)
    reports = [steps["report"] for steps in wave_fingerprints]
    return {
        "fit_stacked": fits,
        "compare": hash_values(fits, reports, config.model_dump(mode="json"), _hash_step_code("compare")),
    }


def _fingerprint_stacked_fits(config: Config, studies: list[str], versions: Mapping[str, str]) -> str:
    keys = {*InferenceSettings.model_fields, *COMPARISON_KEYS, "simulated"}
    settings, program = config.model_dump(mode="json", include=keys), read_program_sources("count")
    return hash_values(
        studies, config.wave_names, settings, versions["cmdstan"], program, _hash_step_code("fit_stacked")
    )


def _hash_step_code(step_type: str, *dynamic_imports: str) -> dict[str, str]:
    return hash_source_files(STEP_TYPES[step_type].module, *dynamic_imports)

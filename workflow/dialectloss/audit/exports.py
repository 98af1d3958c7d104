"""Verification of a bundle's models/ and refit.R against those that its data and config give."""

import json
import re
from typing import Any

import numpy as np

from dialectloss.audit.diff import ABSOLUTE_TOLERANCE, diff_tables
from dialectloss.audit.model_data import ModelDataPaths, get_passed_models, write_model_data
from dialectloss.audit.r_script import diff_script
from dialectloss.audit.rebuild import RebuiltWave
from dialectloss.audit.verification import Verification
from dialectloss.core.errors import format_list
from dialectloss.storage.tables import read_table

# Stan data that only preconditions the sampler, and cannot change a posterior.
PRECONDITIONER_VARIABLES = re.compile(r"precond_.*")
# Stan data from an eigendecomposition, whose result can depend on the numerical library.
DECOMPOSITION_VARIABLES = re.compile(r".*basis_.*|.*_(cells|nodes|weights)")


def verify_exports(wave: RebuiltWave, verification: Verification) -> None:
    """Write the model data of `wave` again, and compare the bundle's with it."""
    actual, expected = ModelDataPaths(wave.submitted.paths.root), ModelDataPaths(wave.recomputed.root)
    release, source = wave.submitted.release, "the raw data" if wave.from_raw else "tables/units.csv with the config"
    agreement = f"Each model's rows and Stan data are what {source} gives." if wave.designs else ""
    with verification.examine("models/", agreement):
        write_model_data(wave.designs, get_passed_models(wave.tables["estimates"]), wave.config, expected)
        for name, design in wave.designs.items():
            # Rows of different people can be identical, so they are matched by position.
            keys = [] if design.family.can_pool_rows else [key for key in ("unit", "lineage") if key in design.frame]
            differences = diff_tables(read_table(actual, name), read_table(expected, name), source, keys)
            verification.add_differences(f"models/{name}.csv", differences)
            actual_data, expected_data = (
                json.loads(paths.get_stan_data_path(name).read_bytes()) for paths in (actual, expected)
            )
            _verify_stan_data(f"models/{name}.json", actual_data, expected_data, wave, source, verification)
    if not release.is_installed:
        verification.unchecked.append(
            f"In models/*.json, the variables that only the programs of {release.version} take. No refit uses them."
        )
    with verification.examine("refit.R", f"refit.R is a script of dialectloss {release.version} for these models."):
        if not release.is_installed:
            passed = get_passed_models(wave.tables["estimates"])
            designs = {name: design for name, design in wave.designs.items() if name in passed}
            script = actual.script.read_bytes().decode()
            verification.add_differences("refit.R", diff_script(script, designs, wave.config, release))
        elif actual.script.read_bytes() != expected.script.read_bytes():
            verification.add_differences("refit.R", ["it is not the script that dialectloss writes. Do not run it"])


def _verify_stan_data(
    file: str,
    actual: dict[str, Any],
    expected: dict[str, Any],
    wave: RebuiltWave,
    source: str,
    verification: Verification,
) -> None:
    release = wave.submitted.release
    if release.is_installed:
        names = (name for name in expected if not PRECONDITIONER_VARIABLES.fullmatch(name))
        changed = [name for name in names if not _is_close(actual.get(name), expected[name])]
    else:
        # A variable that has since been renamed is looked up by its value.
        changed = [
            name
            for name, value in actual.items()
            if re.fullmatch(release.stan_variables, name)
            and not any(
                _is_close(value, other) for other in ([expected[name]] if name in expected else expected.values())
            )
        ]
    if exact := [name for name in changed if not DECOMPOSITION_VARIABLES.fullmatch(name)]:
        verification.add_differences(file, [f"{format_list(exact)} is not what {source} gives"])
    elif changed:
        verification.unchecked.append(
            f"In {file}, {format_list(changed)} came out differently here, as they may with another numerical library. "
            "No refit uses the bundle's values."
        )


def _is_close(actual: Any, expected: Any) -> bool:
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    return actual.shape == expected.shape and np.allclose(actual, expected, 1e-8, ABSOLUTE_TOLERANCE)

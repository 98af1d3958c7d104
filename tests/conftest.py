import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from filelock import FileLock

from dialectloss.pipeline.processes import SINGLE_THREAD_ENVIRONMENT

# As in a run, and before numpy is imported. With several workers, threads would only wait for one another.
os.environ.update(SINGLE_THREAD_ENVIRONMENT)
CHECKOUT = Path(__file__).resolve().parents[1]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "example_run" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def require_resource():
    """`require_resource(resource, reason)` skips the test if `resource` is falsy. In CI it fails the test."""

    def require(resource, reason):
        if not resource:
            (pytest.fail if os.environ.get("DIALECTLOSS_SKIP_NOTHING") else pytest.skip)(reason)
        return resource

    return require


@pytest.fixture(scope="session")
def studies_directory(require_resource):
    """The directory of reference studies, which is not part of the repository. Copy a study before running it."""
    directory = CHECKOUT.parent / "shared" / "studies"
    require_resource(directory.is_dir(), f"the reference studies are not at {directory}")
    return directory


@pytest.fixture(scope="session")
def released_directory(require_resource):
    """The directory of files that earlier releases stored, which is not part of the repository."""
    directory = CHECKOUT.parent / "shared" / "released"
    require_resource(directory.is_dir(), f"the released results are not at {directory}")
    return directory


def _run_cli(*arguments, status=0, **options):
    command = [sys.executable, "-m", "dialectloss", *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=1200, **options)
    assert process.returncode == status, process.stdout + process.stderr
    assert "Traceback" not in process.stderr
    return process


@pytest.fixture(scope="session")
def run_cli():
    """Run the real command, and check its exit status: `run_cli("run", directory, status=3).stdout`."""
    return _run_cli


def _update_config(directory, **changes):
    path = directory / "config" / "config.yaml"
    settings = yaml.safe_load(path.read_text(encoding="utf-8"))
    for key, value in changes.items():
        settings[key] = settings.get(key, {}) | value if isinstance(value, dict) else value
    path.write_text(yaml.safe_dump(settings, allow_unicode=True), encoding="utf-8")


@pytest.fixture(scope="session")
def update_config():
    """Edit an analysis directory's config, merging a dict into its section: `update_config(directory, seed=2)`."""
    return _update_config


@pytest.fixture(scope="session")
def build_shared_directory(tmp_path_factory, worker_id):
    """`build_shared_directory(name, populate)` returns a directory that one pytest worker populates for all.

    Commands lock their directory, so a test gives them a copy.
    """
    worker_directory = tmp_path_factory.getbasetemp()
    shared = worker_directory if worker_id == "master" else worker_directory.parent

    def build(name, populate):
        with FileLock(shared / f"{name}.lock"):
            if not (marker := shared / f"{name}.done").exists():
                (shared / name).mkdir()
                populate(shared / name)
                marker.touch()
        return shared / name

    return build


@pytest.fixture(scope="session")
def example_run(build_shared_directory):
    """An analysis directory in which the example has run to its report, with few replicates. Copy it to change it."""

    def populate(directory):
        _run_cli("init", directory)
        robustness = {"power": {"replicates": 10}, "shuffle": {"replicates": 6}, "leave_concept_out": {"refits": 3}}
        _update_config(directory, robustness=robustness)
        _run_cli("run", directory, "--cores", 2)

    return build_shared_directory("example", populate)


def _write_tiny_survey(directory):
    from dialectloss.checks.registry import CHECKS
    from dialectloss.config.models import BUILT_IN_MODELS
    from dialectloss.data.simulator import Scenario, write_survey

    write_survey(Scenario(units=9, districts=3, concepts=12, effect=-0.3), 1, directory)
    _update_config(
        directory,
        sampler={"chains": 2, "warmup": 300, "draws": 500},
        # These runs test the workflow, so the gate is scaled to their short chains.
        gates={"max_rhat": 1.1, "min_ess": 50, "min_refit_ess": 50, "max_divergence_share": 0.02},
        models={model: False for model in BUILT_IN_MODELS if model != "base"},
        robustness={check: check == "leave_one_out" for check in CHECKS} | {"subsets": {}},
    )
    return directory


@pytest.fixture
def tiny_analysis(tmp_path):
    """A simulated survey of nine units, with one model and one check, not yet run."""
    return _write_tiny_survey(tmp_path / "方言　調査 (2015)")


@pytest.fixture(scope="session")
def tiny_run(build_shared_directory):
    """The same survey after an undisturbed run on two cores. Copy it to change it."""
    return build_shared_directory(
        "方言　調査 (2015)", lambda directory: _run_cli("run", _write_tiny_survey(directory), "--cores", 2)
    )


@pytest.fixture
def finished_analysis(tiny_run, tmp_path):
    """A copy of that run, without modification times or Snakemake's metadata, as if it had been sent."""
    ignore = shutil.ignore_patterns(".snakemake")
    return shutil.copytree(tiny_run, tmp_path / "it's $(id) {x}", ignore=ignore, copy_function=shutil.copy)


@pytest.fixture(scope="session")
def read_table_rows():
    """Read a wave's tables as rows of text, with the timing column `cpu_seconds` blanked."""

    def read_rows(directory, wave="example"):
        tables = {}
        for path in (directory / "results" / wave / "tables").glob("*.csv"):
            with path.open(encoding="utf-8-sig", newline="") as file:
                tables[path.stem] = [row | {"cpu_seconds": None} for row in csv.DictReader(file)]
        assert tables
        return tables

    return read_rows


@pytest.fixture(scope="session")
def simulated_study():
    from dialectloss.data.simulator import EXAMPLE_SEED, PLAIN_SCENARIO, simulate_study

    return simulate_study(PLAIN_SCENARIO, EXAMPLE_SEED)

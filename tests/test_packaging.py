"""What is shipped, and whether it works away from the checkout."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from dialectloss.core.resources import PACKAGE_DIRECTORY

CHECKOUT = Path(__file__).resolve().parents[1]
PRIVATE = ("data_raw/2015/responses.csv", "results/2015/input/responses.csv")


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of the checkout in which someone has put a real survey."""
    ignore = shutil.ignore_patterns(".git", ".*_cache", ".snakemake", "__pycache__")
    copy = shutil.copytree(
        CHECKOUT,
        tmp_path_factory.mktemp("packaging") / "checkout",
        ignore=lambda directory, names: (
            ignore(directory, names) | ({"results"} if Path(directory) == CHECKOUT else set())
        ),
    )
    for name in PRIVATE:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_text("answers")
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit --no-gpg-sign -m test"):
        subprocess.run(["git", *command.split()], cwd=copy, check=True, capture_output=True)
    return copy


@pytest.fixture(scope="module")
def distributions(checkout):
    build = [sys.executable, "-m", "build", "--no-isolation", "--wheel", "--sdist"]
    subprocess.run(build, cwd=checkout, check=True, capture_output=True)
    return checkout / "dist"


def test_distributions_hold_no_survey_but_example(checkout, distributions):
    tracked = subprocess.check_output(["git", "ls-files"], cwd=checkout, text=True)
    with (
        zipfile.ZipFile(next(distributions.glob("*.whl"))) as wheel,
        tarfile.open(next(distributions.glob("*.tar.gz"))) as sdist,
    ):
        for names in (tracked.splitlines(), wheel.namelist(), sdist.getnames()):
            surveys = [name for name in names if re.search("(^|/)(data_raw|results/2015)/", name)]
            assert surveys
            assert all("data_raw/example/" in name for name in surveys)


def install_package(source, site):
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, source], check=True, capture_output=True)


def test_git_install_matches_wheel(checkout, distributions, tmp_path):
    install_package(f"git+{checkout.as_uri()}", tmp_path)
    files = [path for path in (tmp_path / "dialectloss").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    with zipfile.ZipFile(next(distributions.glob("*.whl"))) as wheel:
        shipped = {name: wheel.read(name) for name in wheel.namelist() if name.startswith("dialectloss/")}
    assert "dialectloss/shipped/stan/beta.stan" in shipped
    assert {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in files} == shipped


def test_imports_are_declared_dependencies():
    def normalize_name(name):
        return re.split("[<>=~]", name)[0].lower().replace("_", "-")

    declared = set(
        map(normalize_name, tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"])
    )
    files = (CHECKOUT / "workflow/dialectloss").rglob("*.py")
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    third_party = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"dialectloss"}
    providers = packages_distributions()
    assert not {name for name in third_party if declared.isdisjoint(map(normalize_name, providers.get(name, [name])))}


@pytest.mark.slow
def test_read_only_wheel_runs_concurrent_analyses_on_cold_cache(
    distributions, tiny_analysis, tiny_run, tmp_path, read_table_rows
):
    site, cache = tmp_path / "site", tmp_path / "共有 cache"
    install_package(next(distributions.glob("*.whl")), site)
    subprocess.run(["chmod", "-R", "a-w", site], check=True)
    # Root ignores those modes, so the files are also compared afterwards.
    installed = {path: path.stat().st_mtime_ns for path in site.rglob("*")}
    environment = os.environ | {"PYTHONPATH": str(site), "DIALECTLOSS_CACHE": str(cache)}
    command = site / "bin/dialectloss"

    print_snakefile_path = [
        sys.executable,
        "-c",
        "from dialectloss.core.resources import get_resource_path; print(get_resource_path('Snakefile'))",
    ]
    assert subprocess.check_output(print_snakefile_path, env=environment, text=True).startswith(str(site))
    subprocess.run([command, "init", tmp_path / "new"], env=environment, check=True)
    assert (tmp_path / "new/config/config.yaml").stat().st_mode & 0o200
    assert (tmp_path / "new/data_raw/example/responses.csv").exists()

    analyses = [tiny_analysis, shutil.copytree(tiny_analysis, tmp_path / "second")]
    runs = [subprocess.Popen([command, "run", path, "--to=fit", "--cores=2"], env=environment) for path in analyses]
    assert [run.wait() for run in runs] == [0, 0]
    logs = "".join(log.read_text() for path in analyses for log in path.glob(".snakemake/log/*"))
    assert logs.count("rule compile:") == 2
    assert [path.name for path in cache.glob("*/*") if path.suffix != ".lock"] == ["beta"]
    for path in analyses:
        assert read_table_rows(path)["estimates"] == read_table_rows(tiny_run)["estimates"]
    assert {path: path.stat().st_mtime_ns for path in site.rglob("*")} == installed
    subprocess.run(["chmod", "-R", "u+w", site], check=True)


def test_make_reports_missing_conda(tmp_path):
    process = subprocess.run([shutil.which("make"), "run"], cwd=CHECKOUT, env={"PATH": tmp_path}, capture_output=True)
    assert process.returncode
    assert b"Install micromamba, mamba or conda" in process.stderr


def test_package_has_no_pickle_and_numerical_layers_no_file_access():
    sources = {path: path.read_text(encoding="utf-8") for path in PACKAGE_DIRECTORY.rglob("*.py")}
    assert [path for path, text in sources.items() if re.search(r"import pickle|read_pickle|allow_pickle", text)] == []
    layers = ("data", "model", "inference", "estimands", "power", "checks", "results")
    # CmdStan is a program, so compiling and sampling need files. `prepare` and `simulator` are given a directory.
    numerical = [path for path in sources if path.relative_to(PACKAGE_DIRECTORY).parts[0] in layers]
    file_access = r"pathlib|\bopen\(|\.read_\w+\(|\.to_(csv|netcdf|parquet)\((?!\))|import WavePaths"
    assert {path.stem for path in numerical if re.search(file_access, sources[path])} <= {
        "compiler",
        "sampler",
        "prepare",
        "simulator",
    }

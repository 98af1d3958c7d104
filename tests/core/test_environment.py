"""The versions that trigger a rerun, and the file that installs them again."""

import json
import platform
import subprocess
import sys
from importlib.metadata import version

import pytest
import yaml

from dialectloss.core import environment


def test_get_versions_covers_result_affecting_libraries():
    versions = environment.get_versions()
    for name in ("dialectloss", "numpy", "esda", "xarray", "pyproj", "python-calamine"):
        assert versions[name] == version(name)
    assert versions["python"] == platform.python_version()
    assert not {"rich", "pytest", "snakemake-executor-plugin-slurm"} & set(versions)


def test_get_versions_imports_no_scientific_library():
    code = "import sys, dialectloss.core.environment as e; e.get_versions();"
    code += "print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_export_environment_pins_versions_without_paths():
    text = environment.export_environment()
    for name in ("numpy", "python-calamine", "python"):
        version_string = environment.get_versions()[name]
        assert f"- {name}={version_string}" in text or f"- {name}=={version_string}\n" in text
    assert "/" not in text


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    """An environment with four Python packages, of which `mine` was installed from a directory."""
    site = tmp_path / "lib/site-packages"
    for name, version_string in {
        "numpy": "2.3.0",
        "Python_Calamine": "0.12.0",
        "mine": "1.0",
        "dialectloss": "0.3",
    }.items():
        (site / f"{name}-{version_string}.dist-info").mkdir(parents=True)
        (site / f"{name}-{version_string}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version_string}\n")
    (site / "mine-1.0.dist-info/direct_url.json").write_text('{"url": "file:///home/someone/mine"}')
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(sys, "path", [str(site)])
    return tmp_path


def test_export_environment_splits_conda_and_pip_packages(prefix):
    (prefix / "conda-meta").mkdir()
    for name, version_string, channel, files in [
        ("cmdstan", "2.39.0", "https://me:secret@example.org/t/token/bioconda/linux-64", []),
        ("numpy", "2.3.0", "conda-forge", ["lib/site-packages/numpy-2.3.0.dist-info/METADATA"]),
        ("python", "3.12.1", "pkgs/main", []),
    ]:
        record = {"name": name, "version": version_string, "build": "b_0", "channel": channel, "files": files}
        (prefix / f"conda-meta/{name}.json").write_text(json.dumps(record))
    text = environment.export_environment("2.39.0")
    assert yaml.safe_load(text)["channels"] == ["conda-forge", "bioconda", "defaults", "nodefaults"]
    pins = ["cmdstan=2.39.0=b_0", "numpy=2.3.0=b_0", "python=3.12.1=b_0", "pip", {"pip": ["python-calamine==0.12.0"]}]
    assert yaml.safe_load(text)["dependencies"] == pins
    assert "# Then install mine==1.0," in text
    assert "someone" not in text
    assert "- cmdstan=2.37.0\n" in environment.export_environment("2.37.0")


def test_export_environment_without_conda_uses_pip(prefix):
    assert yaml.safe_load(environment.export_environment("2.38.0"))["dependencies"] == [
        f"python={platform.python_version()}",
        "cmdstan=2.38.0",
        "pip",
        {"pip": ["numpy==2.3.0", "python-calamine==0.12.0"]},
    ]


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        (
            {"url": "https://me:secret@example.org/lab/dl.git", "vcs_info": {"commit_id": "abc123"}},
            'pip install --no-deps "git+https://example.org/lab/dl.git@abc123"',
        ),
        ({"url": "file:///home/secret/dl", "vcs_info": {"commit_id": "abc123"}}, "git checkout abc123 && pip install"),
        ({"url": "file:///home/secret/dl-0.3-py3.whl", "archive_info": {}}, "pip install --no-deps dl-0.3-py3.whl"),
        ({"url": "file:///home/secret/dl", "dir_info": {}}, "its source folder, and there: pip install --no-deps ."),
    ],
)
def test_export_environment_says_how_to_install_this_release(prefix, monkeypatch, origin, expected):
    monkeypatch.setattr(environment, "_find_checkout_commit", lambda: None)
    (prefix / "lib/site-packages/dialectloss-0.3.dist-info/direct_url.json").write_text(json.dumps(origin))
    text = environment.export_environment()
    assert "dialectloss==0.3, which is not on PyPI" in text
    assert expected in text
    assert "secret" not in text


def test_source_digest_option_prints_exported_digest(run_cli):
    assert f"must then print {run_cli('--source-digest').stdout.strip()}." in environment.export_environment()

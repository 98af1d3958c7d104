"""The installed software: the versions that a result depends on, and a conda file that installs them again.

A run with nothing to do imports this module, so it imports no scientific library.
"""

import hashlib
import json
import platform
import re
import subprocess
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import yaml

from dialectloss.core.hashing import format_checksums, hash_file
from dialectloss.core.resources import PACKAGE_DIRECTORY, get_resource_path

# These manage the terminal, processes and directories. Every other dependency can change a result.
RESULT_NEUTRAL_PACKAGES = {"filelock", "platformdirs", "psutil", "rich", "snakemake", "typer"}
CONDA_PLATFORM_SUFFIX = re.compile(r"/(noarch|(linux|osx|win)-\w+)/?$")
SOURCE_SUFFIXES = {".py", ".stan", ".smk", ".toml", ".jinja", ".html", ".css", ".json"}


@cache
def get_versions() -> dict[str, str]:
    """Return the version of Python, dialectloss and each library whose change makes results stale."""
    requirements = [line for line in metadata.requires("dialectloss") or [] if ";" not in line]
    names = {re.split(r"[^\w.-]", line)[0] for line in requirements} - RESULT_NEUTRAL_PACKAGES
    libraries = {name: metadata.version(name) for name in ("dialectloss", *sorted(names))}
    return {"python": platform.python_version()} | libraries


@cache
def hash_installed_source() -> str:
    """Return a digest of the package, the rules and the Stan programs. A checkout and its wheel have the same."""
    directories = {"dialectloss": PACKAGE_DIRECTORY} | {
        name: get_resource_path(name) for name in ("stan", "workflow/rules")
    }
    files = {"Snakefile": get_resource_path("Snakefile")} | {
        f"{name}/{relative.as_posix()}": path
        for name, directory in directories.items()
        for path in directory.rglob("[!.]*")
        if path.suffix in SOURCE_SUFFIXES and (relative := path.relative_to(directory)).parts[0] != "shipped"
    }
    checksums = {name: hash_file(files[name]) for name in sorted(files)}
    return hashlib.sha256(format_checksums(checksums).encode()).hexdigest()[:16]


def export_environment(cmdstan_version: str | None = None) -> str:
    """Return a conda environment file that pins every package. It has no local path and no credentials.

    `cmdstan_version` is the version that fitted the models, which need not have come from conda.
    """
    records = [json.loads(file.read_bytes()) for file in sorted(Path(sys.prefix, "conda-meta").glob("*.json"))]
    conda_versions = {record["name"]: f"{record['version']}={record['build']}" for record in records}
    conda_versions.setdefault("python", platform.python_version())
    if cmdstan_version and not conda_versions.get("cmdstan", "").startswith(f"{cmdstan_version}="):
        conda_versions["cmdstan"] = cmdstan_version
    index_pins, direct_pins = _list_pip_pins(records)
    dependencies = [f"{name}={version}" for name, version in conda_versions.items()]
    environment = {
        "name": "dialectloss-rerun",
        "channels": [*dict.fromkeys(["conda-forge", *map(_get_channel_name, records)]), "nodefaults"],
        "dependencies": [*dependencies, *([] if "pip" in conda_versions else ["pip"]), {"pip": index_pins}],
    }
    comments = [
        f"The software that made these results, on {platform.system()} {platform.machine()}.",
        "To install it again on such a system: conda env create --file THIS_FILE && conda activate dialectloss-rerun",
        *(f"Then install {pin}, which came from a folder, a file or a repository." for pin in direct_pins),
        *describe_release(),
    ]
    return "".join(f"# {line}\n" for line in comments) + yaml.safe_dump(environment, sort_keys=False)


def describe_release() -> list[str]:
    """Return lines that say how to install this very build of dialectloss, from what is known of its origin."""
    distribution = metadata.distribution("dialectloss")
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")  # PEP 610
    url = urlsplit(origin.get("url", ""))
    commit = origin.get("vcs_info", {}).get("commit_id") or _find_checkout_commit()
    if commit and url.scheme == "https" and "vcs_info" in origin:
        address = f"https://{url.netloc.rpartition('@')[2]}{url.path}"
        instruction = f'pip install --no-deps "git+{address}@{commit}"'
    elif commit:
        instruction = f"ask the authors for its repository, and there: git checkout {commit} && pip install --no-deps ."
    elif "archive_info" in origin:
        instruction = f"ask the authors for this file, and: pip install --no-deps {unquote(Path(url.path).name)}"
    else:
        instruction = "ask the authors for its source folder, and there: pip install --no-deps ."
    return [
        f"Then install dialectloss=={distribution.version}, which is not on PyPI:",
        f"  {instruction}",
        f"`dialectloss --source-digest` must then print {hash_installed_source()}. If not, the source was modified.",
    ]


def _find_checkout_commit() -> str | None:
    """Return the commit of the git checkout from which the package is imported, if there is one."""
    root = get_resource_path("Snakefile").parent
    if not (root / ".git").exists():
        return None
    try:
        return subprocess.run(
            ["git", "rev-parse", "HEAD"], cwd=root, capture_output=True, text=True, check=True
        ).stdout.strip()
    except OSError, subprocess.CalledProcessError:
        return None


def _get_channel_name(record: dict[str, Any]) -> str:
    """Conda records a channel by its name or by its URL, which may hold a password."""
    channel = CONDA_PLATFORM_SUFFIX.sub("", record.get("channel") or "conda-forge").rstrip("/")
    return "defaults" if re.search(r"(^|/)pkgs/\w+$", channel) else channel.rpartition("/")[2]


def _list_pip_pins(conda_records: list[dict[str, Any]]) -> tuple[list[str], list[str]]:
    """Return `name==version` for the packages that conda did not install: those from an index, and the others."""
    files = (file for record in conda_records for file in record.get("files", []))
    conda_owned = {match[1] for file in files if (match := re.search(r"site-packages/([^/]+\.(dist|egg)-info)", file))}
    index_pins: list[str] = []
    direct_pins: list[str] = []
    seen = {"dialectloss"}  # never pinned for pip, which would fetch whatever has that name on PyPI
    # Of two copies of a package, the first on sys.path is the one imported.
    for directory in (directory for entry in sys.path for directory in sorted(Path(entry).glob("*.*-info"))):
        package = metadata.Distribution.at(directory)
        name = re.sub(r"[-_.]+", "-", package.metadata.get("Name") or "").lower()
        if name and name not in seen and directory.name not in conda_owned:
            is_direct = package.read_text("direct_url.json") is not None
            (direct_pins if is_direct else index_pins).append(f"{name}=={package.version}")
        seen.add(name)
    return sorted(index_pins), sorted(direct_pins)

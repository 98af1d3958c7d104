import csv
import hashlib
import json
import re
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest

from dialectloss.audit import releases
from dialectloss.audit.scope import RefitScope
from dialectloss.audit.submission import open_submission
from dialectloss.audit.verify import VerifyOptions, verify_submission
from dialectloss.checks.registry import CHECKS
from dialectloss.core.environment import get_versions
from dialectloss.data.simulator import Scenario, write_survey

SMALL_SURVEY = Scenario(units=7, districts=2, concepts=14, old=3.5, middle=5, young=4.5, single_elder=True, effect=-0.4)
ENABLED_CHECKS = (
    "leave_one_out",
    "effort",
    "word_odds",
    "moran",
    "lineage_slopes",
    "power",
    "curve",
    "merged",
    "influential_pair",
    "restored",
)


@pytest.fixture(scope="session")
def small_run(build_shared_directory, run_cli, update_config):
    """A finished analysis of 7 units, of which U4 has one elder, with a user-defined model.

    Count leaves out U7. Copy the analysis to change it.
    """

    def build(directory):
        write_survey(SMALL_SURVEY, 1, directory)
        user_model = {"response": "loss", "formula": "exposure + log(area_km2) + pop_1995"}
        update_config(
            directory,
            covariates=["area_km2"],
            sampler={"chains": 2, "warmup": 300, "draws": 500},
            gates={"max_rhat": 1.1, "min_ess": 50, "min_refit_ess": 50, "max_divergence_share": 0.05},
            models={
                "mine": user_model,
                "count": {"without_units": ["U7"]},
                **dict.fromkeys(("covariate", "diversity", "diversity_spatial"), False),
            },
            robustness={name: name in ENABLED_CHECKS for name in CHECKS}
            | {"subsets": {}, "power": {"effects": [-0.5], "replicates": 4}},
        )
        run_cli("run", directory, "--cores", 2)

    return build_shared_directory("seven units", build)


@pytest.fixture(scope="session")
def get_bundle(request, build_shared_directory, run_cli):
    """Return the path of the bundle "tiny" or "small", both for a reviewer, or of "public" or "responses".

    The last three are of `small_run`.
    """

    def get(name):
        def build(directory):
            run = request.getfixturevalue("tiny_run" if name == "tiny" else "small_run")
            kind = {"responses": ["--with-responses"], "public": []}.get(name, ["--for", "reviewer"])
            options = ["-o", directory / f"{name}.zip", *kind]
            run_cli("bundle", shutil.copytree(run, directory / "run"), *options)

        return build_shared_directory(f"bundle of {name}", build) / f"{name}.zip"

    return get


class UnpackedBundle:
    """A bundle to edit and pack again. File names are relative to the wave `example`."""

    def __init__(self, archive, directory):
        shutil.unpack_archive(archive, directory)
        self.directory, self.wave = directory, directory / "results" / "example"

    def set_cell(self, file, column, value, **where):
        """Set `column` in the first row that matches `where`. `value` may be a function of the old cell."""
        with (self.wave / file).open(encoding="utf-8-sig", newline="") as source:
            rows = list(csv.DictReader(source))
        row = next(row for row in rows if where.items() <= row.items())
        row[column] = value(row[column]) if callable(value) else value
        with (self.wave / file).open("w", encoding="utf-8-sig", newline="") as target:
            writer = csv.DictWriter(target, list(row))
            writer.writeheader()
            writer.writerows(rows)
        return row[column]

    def replace_text(self, file, old, new):
        text = (self.wave / file).read_text(encoding="utf-8")
        assert old in text, (file, old)
        (self.wave / file).write_text(text.replace(old, new, 1), encoding="utf-8")

    def replace_in_workbook(self, pattern, new):
        with zipfile.ZipFile(path := self.wave / "paper/tables.xlsx") as book:
            parts = {name: book.read(name).decode() for name in book.namelist()}
        assert any(re.search(pattern, part) for part in parts.values())
        with zipfile.ZipFile(path, "w") as book:
            for name, part in parts.items():
                book.writestr(name, re.sub(pattern, new, part))

    def update_manifest(self, **changes):
        """`release` sets the version of dialectloss. Any other keyword sets the top-level key of its name."""
        manifest = json.loads((path := self.directory / "manifest.json").read_bytes())
        manifest["versions"]["dialectloss"] = changes.pop("release", manifest["versions"]["dialectloss"])
        path.write_text(json.dumps(manifest | changes))

    def pack(self, update_checksums=True):
        checksums = self.directory / "SHA256SUMS"
        files = [path for path in self.directory.rglob("*") if path.is_file() and path != checksums]
        lines = [
            f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(self.directory)}\n" for path in files
        ]
        if update_checksums:
            checksums.write_text("".join(lines), encoding="utf-8")
        return Path(shutil.make_archive(str(self.directory), "zip", self.directory))


@pytest.fixture
def unpack_bundle(get_bundle, tmp_path):
    """Return an UnpackedBundle of a zip file, or of a name that `get_bundle` takes."""

    def unpack(name):
        archive = name if isinstance(name, Path) else get_bundle(name)
        return UnpackedBundle(archive, tmp_path / archive.stem)

    return unpack


@pytest.fixture
def run_verify(tmp_path):
    """Verify in this process, and return the `agreements`, `unchecked`, `notes` and `differences` as texts."""

    def verify(target, scope=RefitScope.NONE, draws_figures=False):
        scratch = Path(tempfile.mkdtemp(dir=tmp_path))
        options = VerifyOptions(scratch, get_versions(), scope, seed=2, draws_figures=draws_figures)
        parts = list(verify_submission(open_submission(target, scratch / "submitted"), options))
        kinds = ("agreements", "unchecked", "notes", "differences")
        texts = {kind: "\n".join(line for part in parts for line in getattr(part, kind)) for kind in kinds}
        return texts | {"lacks_lead_rows": any(part.lacks_lead_rows for part in parts)}

    return verify


@pytest.fixture
def find_differences(run_verify):
    return lambda target, scope=RefitScope.NONE: run_verify(target, scope)["differences"]


@pytest.fixture
def install_next_release(monkeypatch):
    """Make `verify` treat the current release as an earlier one."""
    return lambda: monkeypatch.setattr(releases, "get_installed_version", lambda: "99.0.0")

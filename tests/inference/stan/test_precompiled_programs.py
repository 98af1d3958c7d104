import shutil

import pytest

from dialectloss.config.responses import PROGRAMS
from dialectloss.core.resources import get_resource_path
from dialectloss.inference.stan import compiler


@pytest.fixture
def wheel_resources(tmp_path, monkeypatch):
    """The resources of a platform wheel, on a machine with no CmdStan."""
    shutil.copytree(get_resource_path("stan"), tmp_path / "stan")
    monkeypatch.setattr(compiler, "get_resource_path", tmp_path.joinpath)
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "missing"))
    directory = tmp_path / compiler.PRECOMPILED_DIRECTORY
    for name in PROGRAMS:
        (directory / compiler.hash_program_sources(name)).mkdir(parents=True)
        (directory / compiler.hash_program_sources(name) / name).touch()
    (directory / compiler.VERSION_FILE).write_text("2.39.0")
    return tmp_path


def test_precompiled_programs_need_no_cmdstan(wheel_resources):
    assert compiler.get_cmdstan_version() == "2.39.0"
    assert all(compiler.compile_program(name).is_relative_to(wheel_resources) for name in PROGRAMS)


@pytest.mark.parametrize("path", ["beta.stan", "shared/functions.stan"])
def test_edited_source_is_compiled_instead(wheel_resources, path):
    with (wheel_resources / "stan" / path).open("a") as source:
        source.write("// edited\n")
    with pytest.raises(compiler.CmdStanNotFoundError):
        compiler.compile_program("beta")

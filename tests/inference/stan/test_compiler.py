import pytest

from dialectloss.core.exit_status import CannotRunError
from dialectloss.inference.stan.compiler import compile_program, get_cmdstan_version


@pytest.fixture
def makefile(tmp_path, monkeypatch):
    """The path of the makefile of a mock CmdStan."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/stanc").touch()
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    return tmp_path / "makefile"


@pytest.mark.parametrize("version", ["2.36.0", "2.9.0"])
def test_compile_program_reports_old_cmdstan_version(makefile, version):
    makefile.write_text(f"CMDSTAN_VERSION := {version}\n")
    with pytest.raises(CannotRunError, match=f"is version {version}, and the models need 2.37 or later"):
        compile_program("beta")


@pytest.mark.parametrize("version", ["2.37.0", "2.40.0-rc1", "3.0.0"])
def test_get_cmdstan_version_accepts_supported_version(makefile, version):
    makefile.write_text(f"CMDSTAN_VERSION := {version}\n")
    assert get_cmdstan_version() == version


def test_get_cmdstan_version_rejects_directory_without_makefile(makefile):
    with pytest.raises(CannotRunError, match="was not found"):
        get_cmdstan_version()

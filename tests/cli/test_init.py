import os
import pty
import subprocess
import sys

import geopandas

from dialectloss.config import load_config
from dialectloss.core.resources import get_resource_path


def test_init_creates_valid_directory(tmp_path, run_cli):
    directory = tmp_path / "方言　調査 (2015)"
    run_cli("init", directory)
    output = run_cli("validate", directory).stdout
    assert "Wave example (simulated data)" in output
    assert "Units: 25" in output
    assert "No problems found" in output
    assert (directory / "results/example/neighbours.png").read_bytes().startswith(b"\x89PNG")


def test_init_overwrites_nothing(tmp_path, run_cli):
    config = tmp_path / "config/config.yaml"
    config.parent.mkdir()
    config.write_text("mine")
    assert "already exists" in run_cli("init", tmp_path, status=2).stderr
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [config]
    assert config.read_text() == "mine"


def test_init_from_files_copies_them_and_validates(tmp_path, run_cli):
    example, directory = get_resource_path("data_raw/example"), tmp_path / "方言　調査"
    geopandas.read_file(example / "units.geojson").to_file(tmp_path / "map.shp")
    sources = [example / "responses.csv", example / "units.csv", tmp_path / "map.shp"]
    run_cli("init", directory, "--wave", "2015", *(argument for path in sources for argument in ("--from", path)))
    assert all((directory / "data_raw/2015" / path.name).read_bytes() == path.read_bytes() for path in sources)
    assert "/data_raw/*" in (directory / ".gitignore").read_text()
    output = run_cli("validate", directory).stdout
    assert "Wave 2015\n" in output and "Units: 25" in output and "Neighbours: no map" not in output


def test_init_from_invalid_sources_creates_nothing(tmp_path, run_cli):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "survey.csv").write_text(name)
    sources = ["--from", tmp_path / "a", "--from", tmp_path / "b", "--from", tmp_path / "c"]
    errors = run_cli("init", tmp_path / "new", *sources, status=2).stderr
    assert "has the same name" in errors and "no such file" in errors
    assert not (tmp_path / "new").exists()


def test_init_asks_in_terminal_until_answer_is_valid(tmp_path):
    (tmp_path / "ticks.csv").write_text("generation,a,b\nold,1,1\nold,,1\nyoung,1,\n")
    controller, terminal = pty.openpty()
    os.write(controller, b"7\n1\n")
    command = [sys.executable, "-m", "dialectloss", "init", tmp_path / "new", "--from", tmp_path / "ticks.csv"]
    output = subprocess.run(command, stdin=terminal, capture_output=True, text=True, check=True, timeout=120).stdout
    os.close(controller)
    os.close(terminal)
    assert "What does an empty answer mean?" in output and "Type a number from 1 to 2." in output
    assert load_config(tmp_path / "new").responses.blank == "not_used"

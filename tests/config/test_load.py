import json
import subprocess
import sys

import pytest

from dialectloss.config import Config, check_config, load_config
from dialectloss.core.errors import InputError

BASE = """waves: [2015]
units: {file: units.csv, district: district}
responses: {file: answers.csv, unit: unit, generation: age}
exposure: {growth: [1995, 2015]}
"""
MAP = "boundaries: {files: [map.shp], id: code, areas: {file: areas.csv, id: area}}\n"


@pytest.fixture
def write_config(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "config").mkdir(exist_ok=True)
        (tmp_path / "config" / "config.yaml").write_text(text, encoding)
        return tmp_path

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_load_config_keeps_labels_as_text(write_config, encoding):
    text = BASE + "generations: {old: [010, 1.50, 祖母], young: no}\nsampler: {draws: 500, adapt_delta: 9e-1}\n"
    config = load_config(write_config(text, encoding))
    assert (config.generations.old, config.generations.young) == (["010", "1.50", "祖母"], ["no"])
    assert (config.wave_names, config.sampler.draws, config.sampler.adapt_delta) == (["2015"], 500, 0.9)


def test_load_config_reports_line_and_closest_key(write_config):
    text = BASE.replace("district:", "distrct:") + "sampler:\n  chains: 1\nrobustness: {merged: {min_odl: 3}}\nsed: 2\n"
    with pytest.raises(InputError) as caught:
        load_config(write_config(text))
    problems = {problem.column: problem for problem in caught.value.problems}
    lines = {"units.distrct": 2, "sampler.chains": 6, "robustness.merged.min_odl": 7, "sed": 8}
    assert {key: problem.row for key, problem in problems.items()} == lines
    assert problems["units.distrct"].remedy == "Did you mean 'district'?"
    assert problems["robustness.merged.min_odl"].remedy == "Did you mean 'min_old'?"


def test_check_config_returns_config_despite_unknown_keys(write_config):
    config, problems = check_config(
        write_config(BASE + "titel: x\ngenerations: {old: {to: 1, frm: 0}, young: {from: 2}}")
    )
    assert config.units.file == "units.csv"
    assert [problem.remedy for problem in problems] == ["Did you mean 'from'?", "Did you mean 'title'?"]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "no `key: value` lines"),
        (BASE + "loss: {definition: <choose>}", "line 5, key loss.definition: This is still to be decided"),
        (BASE + "title: [", "not valid YAML"),
        (BASE + "waves: [a]", "line 5: This is not valid YAML: the key 'waves' is given twice"),
        (BASE + "loss: usage", "Its keys include definition"),
        (BASE + "loss: {column: lost}", "exactly one source of loss"),
        (BASE + "format: 99", "reads format 1"),
        (BASE + "generations: {old: {to: 1960}, young: {from: 1960}}", "overlap"),
        (BASE.replace("[2015]\n", "[../x]\n"), "name of a folder"),
        (BASE.replace("[2015]\n", "[comparison]\n"), "another name"),
        (BASE.replace("[2015]\n", "[a, a]\n"), "listed twice"),
        (BASE.replace("[2015]\n", "[{name: a, seed: 2}]\n"), "A wave cannot set this"),
        (
            BASE.replace("[2015]\n", "[{name: a, units: {fle: x}}]\n"),
            "waves.units.fle: Unknown key. Did you mean 'file'",
        ),
        (BASE.replace("units.csv", "../units.csv"), "inside the wave's folder"),
        (BASE + "sampler:\n　draws: 500", "line 6: The line is indented with a tab or a wide space"),
        (BASE + "seed：2", "line 5: The colon or the space after it is a wide one"),
        (BASE.replace("1995, ", "1995、"), "line 4: The list has a wide comma"),
        (BASE + "sampler: {draws:500}", "line 5: A colon has no space"),
        (BASE + "priors: {sd: {scale: 1}}", "priors.sd: The prior names no `family`"),
        (BASE.replace("units.csv", "units.csv, encoding: ansi1"), "'ansi1' is unknown"),
        (
            BASE.replace("generation: age", "birth_year: born") + "generations: {old: {from: 1990}, young: {to: 1950}}",
            "`old` must be the earlier range",
        ),
        (BASE.replace("unit: unit, ", ""), "Name the column of places"),
    ],
)
def test_load_config_rejects_invalid_settings(write_config, text, expected_message):
    with pytest.raises(InputError) as caught:
        load_config(write_config(text))
    assert expected_message in str(caught.value)


def test_check_config_reports_missing_file_and_wrong_encoding(write_config, tmp_path):
    assert "dialectloss init" in str(check_config(tmp_path)[1][0])
    assert "Save it as UTF-8" in str(check_config(write_config(BASE + "title: 方言", "cp932"))[1][0])


def test_resolve_wave_overrides_only_named_keys(write_config):
    waves = """waves:
  - 2015
  - name: 2025
    units: {file: later.xlsx, district: null}
    boundaries: {areas: {file: later.csv}}
    exposure: {column: rate}
"""
    config = load_config(write_config(BASE.replace("waves: [2015]\n", waves) + MAP))
    later = config.resolve_wave("2025")
    assert (later.units.file, later.units.district, later.exposure.kind) == ("later.xlsx", None, "column")
    assert (later.boundaries.areas.file, later.boundaries.areas.id, later.wave_names) == ("later.csv", "area", ["2025"])
    assert config.resolve_wave("2015") == load_config(write_config(BASE + MAP))
    assert Config.model_validate(json.loads(json.dumps(config.model_dump(mode="json", by_alias=True)))) == config


def test_survey_settings_cover_only_data_preparation(write_config):
    def settings(extra_text):
        return load_config(write_config(BASE + extra_text)).dump_survey_settings()

    assert settings("title: x\nlanguage: ja\nseed: 5\npriors: {intercept: {family: normal, sd: 3}}") == settings("")
    assert settings("loss: {definition: usage}") != settings("")
    assert settings("robustness: {subsets: {a: {native: yes}}}") != settings("")


def test_raw_files_include_sidecars(write_config, tmp_path):
    for name in ("map.shp", "map.DBF", "map.prj", "map.txt", "other.dbf"):
        (tmp_path / name).touch()
    names = {path.name for path in load_config(write_config(BASE + MAP)).list_raw_files(tmp_path)}
    assert names == {"units.csv", "answers.csv", "areas.csv", "map.shp", "map.DBF", "map.prj"}


def test_config_imports_no_scientific_library():
    code = "import sys, dialectloss.config; sys.exit(bool({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_check_config_returns_config_despite_invalid_analysis_settings(write_config):
    config, problems = check_config(
        write_config(BASE + "seed: -1\nlanguage: fr\npriors: {sd: {family: normal, sigma: 1}}")
    )
    assert config.units.file == "units.csv"
    assert {problem.row for problem in problems} == {5, 6, 7}


def test_load_config_accepts_null_keys_and_wide_punctuation_in_title(write_config):
    plain = load_config(write_config(BASE + "title: 調査[一、二]"))
    assert (
        load_config(write_config(BASE + "title: 調査[一、二]\ncovariates:\nrobustness:\n  # power: false\n")) == plain
    )

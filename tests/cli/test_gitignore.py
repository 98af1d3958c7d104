"""Which files of an analysis directory the real `git add .` stages."""

import subprocess

import pytest

from dialectloss.cli.gitignore import exclude_from_git
from dialectloss.cli.init import init
from dialectloss.core.errors import InputError

PRIVATE_FILES = [
    "data_raw/2015/answers.csv",
    "data_raw/answers.csv",
    "data_raw/example/mine.csv",
    "results/2015/input/answers.csv",
    "results/2015/history/1/input/answers.csv",
    "plans/2015/plan.csv",
    ".snakemake/log/run.log",
]


def stage_all_files(directory):
    for command in ("init", "add ."):
        subprocess.run(["git", *command.split()], cwd=directory, check=True, capture_output=True)
    return set(subprocess.check_output(["git", "ls-files", "-z"], cwd=directory, text=True).split("\0")[:-1])


def write_files(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text("answers")


@pytest.mark.parametrize(
    "before",
    [
        None,
        b"",
        b"*.aux",
        b"*.aux\r\n*.bak\r\n",
        b"results/\ndata_raw/*\n!data_raw/example/\n.snakemake/\n",
        b"results/\n/plans/\ndata_raw/*\n!*.csv\n!*/\n",
        b"*\n!*/\n!*.*\n",
        "# 方言\n*.aux\n".encode("cp932"),
        "*.aux\r\n".encode("utf-16"),
    ],
)
def test_init_ignores_respondent_data_but_not_config_or_example(tmp_path, before):
    if before is not None:
        (tmp_path / ".gitignore").write_bytes(before)
    init(tmp_path)
    write_files(tmp_path, *PRIVATE_FILES)
    assert (tmp_path / ".gitignore").read_bytes().startswith(before or b"")
    if before != "*.aux\r\n".encode("utf-16"):  # which git reads as a rule to ignore everything
        assert {"config/config.yaml", "data_raw/example/responses.csv"} <= stage_all_files(tmp_path)
    assert not stage_all_files(tmp_path) & set(PRIVATE_FILES)


def test_init_preserves_last_rule_without_newline(tmp_path):
    (tmp_path / ".gitignore").write_text("*.aux")
    init(tmp_path)
    write_files(tmp_path, "paper.aux", "paper.tex")
    assert stage_all_files(tmp_path) & {"paper.aux", "paper.tex"} == {"paper.tex"}


def test_init_overrides_parent_and_nested_rules(tmp_path):
    (tmp_path / "study/data_raw").mkdir(parents=True)
    for name in (".gitignore", "study/data_raw/.gitignore"):
        (tmp_path / name).write_text("!*\n")
    init(tmp_path / "study")
    write_files(tmp_path / "study", *PRIVATE_FILES)
    assert not stage_all_files(tmp_path) & {f"study/{name}" for name in PRIVATE_FILES}


def test_init_refuses_symlinked_gitignore(tmp_path):
    (tmp_path / "shared").touch()
    (tmp_path / ".gitignore").symlink_to("shared")
    with pytest.raises(InputError, match="git does not follow"):
        init(tmp_path)
    assert not (tmp_path / "config").exists()


@pytest.mark.parametrize("name", ["review.zip", "new/査読 [2]*.dat", "#1", "!b ", "a\\b", "two\nlines.zip"])
def test_exclude_from_git_ignores_exactly_the_named_file(tmp_path, name):
    (tmp_path / ".gitignore").write_text("!*.zip")
    exclude_from_git(tmp_path / name)
    write_files(tmp_path, name, "other.zip", "new/査読 2.dat")
    assert {name for name in stage_all_files(tmp_path) if ".gitignore" not in name} == {"other.zip", "new/査読 2.dat"}


def test_exclude_from_git_repeats_rule_only_after_negation(tmp_path):
    rules = tmp_path / ".gitignore"
    rules.write_bytes(b"*.aux\r\n")
    for _ in range(2):
        exclude_from_git(tmp_path / "b.zip")
    assert rules.read_bytes().count(b"/b.zip\r\n") == 1
    rules.write_bytes(rules.read_bytes() + b"!*.zip\r\n")
    exclude_from_git(tmp_path / "b.zip")
    write_files(tmp_path, "b.zip")
    assert "b.zip" not in stage_all_files(tmp_path)


def test_exclude_from_git_refuses_tracked_file(tmp_path):
    write_files(tmp_path, "review.zip")
    assert stage_all_files(tmp_path) == {"review.zip"}
    with pytest.raises(InputError, match="Git tracks this file"):
        exclude_from_git(tmp_path / "review.zip")


def test_exclude_from_git_writes_nothing_outside_git(tmp_path):
    exclude_from_git(tmp_path / "review.zip")
    assert not list(tmp_path.iterdir())

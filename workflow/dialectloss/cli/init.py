"""dialectloss init"""

import filecmp
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from dialectloss.cli.gitignore import add_ignore_rules
from dialectloss.core.atomic import write_text_atomically
from dialectloss.core.errors import CONFIG_FILE, InputError, Problem
from dialectloss.core.resources import get_resource_path

OUTPUT_IGNORE_RULES = ["results/", "/plans/", ".snakemake/"]
DEFAULT_WAVE = "survey"


def init(
    directory: Annotated[Path, typer.Argument(help="The folder to make, or an existing one to add to.")],
    sources: Annotated[
        list[Path] | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="A file of your survey, or a folder of them, to copy and describe. Repeat it for each.",
        ),
    ] = None,
    wave: Annotated[
        str | None, typer.Option(help=f"With --from, the wave's name, best its year. If absent, {DEFAULT_WAVE}.")
    ] = None,
) -> None:
    """Start an analysis directory from your own files, or else with a simulated example."""
    if sources:
        _init_from_files(directory, sources, DEFAULT_WAVE if wave is None else wave)
    elif wave is not None:
        raise typer.BadParameter("It names the wave of the files given with --from.", param_hint="--wave")
    else:
        _copy_files(directory, _list_resources("config") | _list_resources("data_raw/example"))
        print(f"Made {directory}, with a simulated example. To run it: dialectloss run {shlex.quote(str(directory))}")
        print("For your own survey, start with: dialectloss init NEW_FOLDER --from YOUR_FILE")


def _init_from_files(directory: Path, sources: list[Path], wave: str) -> None:
    from dialectloss.cli.prompts import ask_in_terminal
    from dialectloss.config.root import check_wave_name
    from dialectloss.draft.builder import draft_config
    from dialectloss.draft.sources import collect_files

    try:
        wave_directory = Path("data_raw", check_wave_name(wave))
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--wave") from None
    manuals = _list_resources("config")
    _check_absent(directory, manuals)  # before any question is asked
    del manuals[Path(CONFIG_FILE)]
    with tempfile.TemporaryDirectory(prefix="dialectloss-") as temporary_directory:
        staging = Path(temporary_directory)
        for name, path in collect_files(sources).items():
            shutil.copyfile(path, staging / name)
        draft, problems = draft_config(staging, wave, ask_in_terminal)
        files = {wave_directory / path.relative_to(staging): path for path in staging.rglob("*") if path.is_file()}
        # The user may already have put a file where it belongs.
        files = {name: path for name, path in files.items() if not _has_same_content(directory / name, path)}
        _copy_files(directory, manuals | files)
    write_text_atomically(directory / CONFIG_FILE, draft.render())

    print(f"Made {directory}, with your files in {wave_directory}:", *draft.findings, sep="\n  ")
    if draft.open_questions:
        print(f"Still to be decided in {directory / CONFIG_FILE}:")
        print(*(f"  {key}: {question.text}" for key, question in draft.open_questions.items()), sep="\n")
    elif problems:
        print(f"Read in this way, the files have {InputError(problems)}")
    print(f"Read {directory / CONFIG_FILE}, then check it with: dialectloss validate {shlex.quote(str(directory))}")


def _has_same_content(path: Path, other: Path) -> bool:
    return path.is_file() and filecmp.cmp(path, other, shallow=False)


def _list_resources(resource_directory: str) -> dict[Path, Path]:
    """Return the distributed files in `resource_directory`, by their paths in an analysis directory."""
    root = get_resource_path(resource_directory)
    return {
        Path(resource_directory, file.relative_to(root)): file for file in sorted(root.rglob("*")) if file.is_file()
    }


def _check_absent(directory: Path, files: dict[Path, Path]) -> None:
    if existing := [name for name in files if (directory / name).exists(follow_symlinks=False)]:
        remedy = "Nothing was changed. Give a new folder."
        raise InputError([Problem(str(directory / existing[0]), None, None, "This already exists.", remedy)])


def _copy_files(directory: Path, files: dict[Path, Path]) -> None:
    """Copy `files`, keyed by their relative destinations, into `directory`, unless any destination exists."""
    _check_absent(directory, files)
    _add_data_ignore_rules(directory)
    for name, source in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, directory / name)  # not its mode: the installed files may be read-only


def _add_data_ignore_rules(directory: Path) -> None:
    """Ignore results/, with its history/, and all of data_raw/ except the example's own files."""
    example = [f"!/example/{file.name}" for file in sorted(get_resource_path("data_raw/example").iterdir())]
    raw = ["/*", "!/example/", "/example/*", *example]
    add_ignore_rules(directory, [*OUTPUT_IGNORE_RULES, *(rule.replace("/", "/data_raw/", 1) for rule in raw)])
    # A .gitignore in a subdirectory takes precedence.
    if (directory / "data_raw/.gitignore").exists():
        add_ignore_rules(directory / "data_raw", raw)

"""Keep respondents' data out of git, so that `git add .` cannot publish it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from dialectloss.core.errors import InputError, Problem

COMMENT = b"# dialectloss: these hold respondents' answers."


def add_ignore_rules(directory: Path, rules: list[str]) -> None:
    """Append `rules` to the .gitignore of `directory`, unless they are there with no negation after them."""
    file = directory / ".gitignore"
    if file.is_symlink():
        message = "This is a link, which git does not follow, so it cannot keep respondents' answers out of git."
        raise InputError([Problem(str(file), None, None, message, "Replace it with an ordinary file.")])
    content = file.read_bytes() if file.exists() else b""
    encoded_rules = [os.fsencode(rule) for rule in rules]
    _, existing_block, after = (b"\n" + content.replace(b"\r\n", b"\n")).rpartition(
        b"\n".join([b"", *encoded_rules, b""])
    )
    if existing_block and not re.search(rb"^!", after, re.MULTILINE):
        return
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    directory.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as stream:
        stream.write(newline.join([*[b""] * bool(content), COMMENT, *encoded_rules, b""]))


def exclude_from_git(path: Path) -> None:
    """Add an ignore rule for `path`, before respondents' data is written there. Without git, do nothing."""
    directory = path.parent.resolve()
    if not any(
        (ancestor / name).exists() for ancestor in (directory, *directory.parents) for name in (".git", ".gitignore")
    ):
        return
    if _is_tracked(directory, path.name):
        message = "Git tracks this file, so the next commit would hold respondents' answers."
        raise InputError([Problem(str(path), None, None, message, "Nothing was changed. Give another name.")])
    escaped_name = re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.name)
    add_ignore_rules(directory, ["/" + re.sub(r"[\r\n]", "?", escaped_name)])


def _is_tracked(directory: Path, name: str) -> bool:
    if not (shutil.which("git") and directory.is_dir()):
        return False
    # The repository may be untrusted, and its `core.fsmonitor` setting can name a program to run.
    command = ["git", "-c", "core.fsmonitor=", "--literal-pathspecs", "ls-files", "--", name]
    return bool(subprocess.run(command, cwd=directory, capture_output=True).stdout)

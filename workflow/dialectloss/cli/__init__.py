"""The `dialectloss` command. Each subcommand is a module that imports scientific libraries only when it runs."""

import errno
import io
import sys
from typing import Annotated

import typer

from dialectloss.cli import bundle, history, init, plan, run, validate, verify
from dialectloss.core.errors import InputError
from dialectloss.core.exit_status import BAD_INPUT, DISK_FULL_MESSAGE, FAILED, CannotRunError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (init.init, validate.validate, run.run, bundle.bundle, verify.verify, plan.plan):
    app.command()(command)
app.command("history")(history.list_history)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"dialectloss {version('dialectloss')}")
        raise typer.Exit


def _print_source_digest(is_requested: bool) -> None:
    if is_requested:
        from dialectloss.core.environment import hash_installed_source

        print(hash_installed_source())
        raise typer.Exit


@app.callback()
def parse_global_options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
    source_digest: Annotated[
        bool,
        typer.Option("--source-digest", callback=_print_source_digest, help="Show a checksum of the installed source."),
    ] = False,
) -> None:
    """Did settlements that grew lose more of their dialect, and does that answer survive scrutiny?"""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        app(prog_name="dialectloss")
    except (InputError, CannotRunError) as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
    except OSError as error:
        print(DISK_FULL_MESSAGE if error.errno in (errno.ENOSPC, errno.EDQUOT) else error, file=sys.stderr)
        sys.exit(FAILED)

"""The command `dialectloss verify`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dialectloss.audit.scope import RefitScope
from dialectloss.core.exit_status import FAILED_GATE, HEADLINE_UNCHECKED, VERIFICATION_MISMATCH

if TYPE_CHECKING:
    from dialectloss.audit.verification import Verification

# The files that `--report` replaces. A difference in any other casts doubt on the tables.
DOCUMENT_PREFIXES = ("report.html", "paper/", "figures/")


def verify(
    target: Annotated[Path, typer.Argument(help="A bundle, an unpacked bundle or an analysis directory.")] = Path(),
    claims: Annotated[Path | None, typer.Option(help="A table of quoted numbers to compare with the run.")] = None,
    other_run: Annotated[
        bool, typer.Option("--other-run", help="The claims come from another seed or program: allow Monte Carlo error.")
    ] = False,
    refit: Annotated[
        RefitScope | None,
        typer.Option(help="What to fit again: the models, or the checks too.", show_default="all; with --claims, none"),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="A new directory in which to write the report again from the verified tables.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The refits' seed.", show_default="a new one")] = None,
    cores: Annotated[int | None, typer.Option(min=1, help="Cores to use.", show_default="all")] = None,
) -> None:
    """Check that the data gives the results: checksums, tables against one another, and refits with another seed."""
    from dialectloss.core.environment import get_versions
    from dialectloss.inference.stan.compiler import get_cmdstan_version
    from dialectloss.pipeline.processes import count_usable_cores, isolate_sampling_process

    scope = refit or (RefitScope.NONE if claims else RefitScope.ALL)
    with isolate_sampling_process() as scratch:
        from dialectloss.audit.claims import read_claims, verify_claims
        from dialectloss.audit.fresh_report import check_report_destination, write_fresh_reports
        from dialectloss.audit.headline import summarize_headlines
        from dialectloss.audit.submission import open_submission
        from dialectloss.audit.verify import VerifyOptions, verify_submission

        submission = open_submission(target, scratch / "submitted")
        if report:
            check_report_destination(submission, report)
        quoted_numbers = read_claims(claims, submission.waves) if claims else []
        versions = get_versions() | ({} if scope is RefitScope.NONE else {"cmdstan": get_cmdstan_version()})
        options = VerifyOptions(
            scratch / "recomputed", versions, scope, seed, cores or count_usable_cores(), _print_progress
        )
        verifications = list(verify_submission(submission, options))
        if claims:
            verifications.append(verify_claims(quoted_numbers, submission.waves, claims.name, other_run))
        print(_escape_control_characters(summarize_headlines(verifications)), end="\n\n")
        for verification in verifications:
            _print_verification(verification)
        differences = [line for verification in verifications for line in verification.differences]
        if report and all(line.startswith(DOCUMENT_PREFIXES) for line in differences):
            for path in write_fresh_reports(submission, report):
                print(_escape_control_characters(f"Wrote {path} from the tables."))
        elif report:
            print("No report was written, since more than the documents differ.")

    if differences:
        print("Something DIFFERS. It is named above.")
        raise typer.Exit(VERIFICATION_MISMATCH)
    if any(verification.lacks_lead_rows for verification in verifications):
        print("No difference was found, but the lead model could not be refitted, so the headline was not checked.")
        raise typer.Exit(HEADLINE_UNCHECKED)
    if any(verification.refit_failed for verification in verifications):
        print("No difference was found, but a refit failed, so its estimates were not checked.")
        raise typer.Exit(FAILED_GATE)
    print("No difference was found in what could be checked.")


def _print_verification(verification: Verification) -> None:
    print(_escape_control_characters(verification.title))
    for label, lines in (
        ("agrees", verification.agreements),
        ("unchecked", verification.unchecked),
        ("note", verification.notes),
        ("DIFFERS", verification.differences),
    ):
        for line in lines:
            print(f"  {label:<11}{_escape_control_characters(line)}")
    print()


def _print_progress(message: str) -> None:
    print(f"... {message}", file=sys.stderr)


def _escape_control_characters(text: str) -> str:
    """Names come from the submission, and must not control the terminal or start a new line."""
    return "".join(char if char.isprintable() or char == "\u3000" else ascii(char)[1:-1] for char in text)

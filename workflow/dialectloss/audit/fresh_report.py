"""The report and figures of a submission, written again from its tables for the reviewer to read."""

from pathlib import Path

from dialectloss.audit.archive import raise_input_error
from dialectloss.audit.documents import build_report_context
from dialectloss.audit.figures import add_point_geometry
from dialectloss.audit.rebuild import SubmittedWave
from dialectloss.audit.submission import Submission
from dialectloss.core.atomic import write_atomically
from dialectloss.report.metadata import METADATA_FILE
from dialectloss.report.wave_report import render_wave_report


def check_report_destination(submission: Submission, directory: Path) -> None:
    """Raise an InputError unless the reports of `submission` can be written to `directory` without replacing a file."""
    if directory.exists() and not (directory.is_dir() and not any(directory.iterdir())):
        raise_input_error(directory, "This exists, and is not an empty directory.", "Give --report another name.")
    for release in submission.releases.values():
        if not release.is_installed:
            message = f"Only dialectloss {release.version}, which made these results, can write their report."
            raise_input_error(submission.source, message, "Leave out --report.")


def write_fresh_reports(submission: Submission, directory: Path) -> list[Path]:
    """Write each wave's report, figures and paper/ under `directory`, and return the reports' paths."""
    for name, paths in submission.waves.items():
        context = add_point_geometry(build_report_context(SubmittedWave.load(paths, submission.releases[name])))
        for file, content in render_wave_report(context).items():
            if file != METADATA_FILE:
                with write_atomically(directory / name / file) as temporary_path:
                    temporary_path.write_bytes(content)
    return [directory / name / "report.html" for name in submission.waves]

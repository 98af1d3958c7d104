"""The command `dialectloss bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from dialectloss.audit.scope import Audience
from dialectloss.core.errors import format_list
from dialectloss.core.paths import Stage


def bundle(
    directory: Annotated[Path, typer.Argument(help="An analysis directory whose run has finished.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The zip file to write.")],
    audience: Annotated[
        Audience,
        typer.Option(
            "--for", help="public: only what the report shows. reviewer: also the totals that give the verdict."
        ),
    ] = Audience.PUBLIC,
    with_responses: Annotated[
        bool, typer.Option("--with-responses", help="Put in the raw files and every model's rows too.")
    ] = False,
) -> None:
    """Pack the results, and what a reviewer needs to check them, into one zip file."""
    from dialectloss.cli.finished import open_finished_analysis
    from dialectloss.cli.gitignore import exclude_from_git
    from dialectloss.storage.artifact_store import ArtifactStore

    with open_finished_analysis(directory, Stage.REPORT) as analysis:
        from dialectloss.audit.bundle import write_bundle
        from dialectloss.report.metadata import find_small_units
        from dialectloss.storage.wave import StoredWave

        waves = {wave: StoredWave(analysis.get_wave_paths(wave)) for wave in analysis.wave_configs}
        result_files = {
            paths.root / name
            for paths in map(analysis.get_wave_paths, analysis.fingerprints)
            for entry in ArtifactStore(paths).get_current_entries().values()
            for name in entry.files
            if entry.fingerprint
        }
        is_public = audience is Audience.PUBLIC and not with_responses
        if not is_public:
            exclude_from_git(output)
        manifest = write_bundle(waves, result_files, analysis.versions, output, None if with_responses else audience)

    print(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB).")
    if is_public:
        print("It is a public bundle, with no value that the report withholds.")
        if not all(record.has_lead_rows for record in manifest.waves.values()):
            print("The headline cannot be checked from it. For a reviewer, add: --for reviewer")
        return
    print("It holds the table of units under their real ids, small units included.")
    for name, wave in waves.items():
        if small_units := find_small_units(wave.study, wave.config):
            print(f"  In wave {name}, these are small: {format_list(small_units, 12)}.")
    if with_responses:
        print(
            "It holds RESPONDENTS' ANSWERS, with every column of the raw files. Send it only to those who may see them."
        )
    else:
        print(
            "It holds each person's total of words used, with no id, exact birth year or answer to a word. "
            "Send it to reviewers in confidence, and do not publish it."
        )

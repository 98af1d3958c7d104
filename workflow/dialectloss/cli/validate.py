"""dialectloss validate"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dialectloss.core.errors import InputError
from dialectloss.core.exit_status import BAD_INPUT
from dialectloss.core.paths import WavePaths

if TYPE_CHECKING:
    from dialectloss.data.study import Study


def validate(directory: Annotated[Path, typer.Argument(help="The folder that holds config/ and data_raw/.")]) -> None:
    """List every problem in the config and the data, and say what was understood. Nothing is fitted."""
    from dialectloss.config import check_config

    config, problems = check_config(directory)
    if problems:
        print(InputError(problems), file=sys.stderr)
    if config is None:
        raise typer.Exit(BAD_INPUT)

    from dialectloss.api.studies import prepare_validated_study
    from dialectloss.data.areas import validate_same_units
    from dialectloss.data.describe import describe_study

    studies = []
    for wave in config.wave_names:
        try:
            study = prepare_validated_study(config.resolve_wave(wave), directory / "data_raw" / wave)
        except InputError as error:
            problems += error.problems
            print(f"Wave {wave} has {error}", file=sys.stderr)
            continue
        studies.append(study)
        heading = f"Wave {wave}{' (simulated data)' * config.resolve_wave(wave).simulated}"
        print(heading, *describe_study(study), *(f"Note: {notice.text}" for notice in study.notices), sep="\n  ")
        _publish_neighbour_graph(study, WavePaths(directory / "results" / wave))
    if problems:
        raise typer.Exit(BAD_INPUT)
    validate_same_units(studies, config.same_units)
    print("No problems found.")


def _publish_neighbour_graph(study: Study, paths: WavePaths) -> None:
    """Draw the neighbour graph of `study`, or remove an earlier drawing if it has none. Failure is not an error."""
    from dialectloss.storage.artifact_store import ArtifactStore
    from dialectloss.storage.manifest import DamagedManifestError

    try:
        if study.edges is not None:
            from dialectloss.report.figures.neighbour_graph import draw_neighbour_graph

            ArtifactStore(paths).publish("sketch", None, {paths.adjacency_map: draw_neighbour_graph(study)})
            print(f"  The neighbour graph is drawn in {paths.adjacency_map}")
        elif paths.adjacency_map.exists():
            ArtifactStore(paths).publish("sketch", None, {})
    except OSError as error:
        print(f"  The neighbour graph could not be saved in {paths.root}: {error.strerror}.")
    except DamagedManifestError:
        print(f"  The neighbour graph was not saved, since {paths.manifest} is damaged. `dialectloss run` replaces it.")

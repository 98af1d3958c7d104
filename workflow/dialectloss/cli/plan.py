"""dialectloss plan"""

import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dialectloss.core.errors import InputError, Problem
from dialectloss.core.exit_status import FAILED_GATE
from dialectloss.core.paths import Stage, WavePaths
from dialectloss.core.power_target import REFERENCE_EFFECT, TARGET_POWER

if TYPE_CHECKING:
    from dialectloss.power.planner.plan import SurveyPlan

PROGRESS_INTERVAL_SECONDS = 10


def plan(
    directory: Annotated[Path, typer.Argument(help="An analysis directory whose models have been fitted.")],
    effect: Annotated[
        float, typer.Option(help="The size of the slope to detect, in logits per sd of exposure. Its sign is ignored.")
    ] = REFERENCE_EFFECT,
    power: Annotated[float, typer.Option(min=0.5, max=0.99, help="The power to reach.")] = TARGET_POWER,
    max_units: Annotated[int | None, typer.Option(min=1, help="The most units that can be surveyed.")] = None,
    wave: Annotated[str | None, typer.Option(help="The wave to learn from.", show_default="the last")] = None,
    mcse: Annotated[
        float, typer.Option(min=0.005, max=0.1, help="The Monte Carlo error of the promised power.")
    ] = 0.02,
    seed: Annotated[int | None, typer.Option(min=0, help="The simulations' seed.", show_default="the config's")] = None,
    cores: Annotated[int | None, typer.Option(min=1, help="Cores to use.", show_default="all")] = None,
) -> None:
    """Say whom to interview next: the power of larger surveys, and the smallest that has enough."""
    from dialectloss.cli.finished import open_finished_analysis
    from dialectloss.cli.gitignore import exclude_from_git
    from dialectloss.config import load_config
    from dialectloss.pipeline.processes import count_usable_cores, isolate_sampling_process

    if not 0.001 <= abs(effect) <= 5:
        raise typer.BadParameter("give a size from 0.001 to 5.", param_hint="--effect")
    if math.isnan(power + mcse):
        raise typer.BadParameter("--power and --mcse must be numbers.")
    wave = wave or load_config(directory).wave_names[-1]
    with isolate_sampling_process():
        with open_finished_analysis(directory, Stage.FIT, wave, writes=True) as analysis:
            from dialectloss.core.applicability import SKIP_REASONS, NotApplicableError
            from dialectloss.estimands.main_fit import build_main_design
            from dialectloss.inference.datatree import load_posterior
            from dialectloss.pipeline.steps.fit import read_fits
            from dialectloss.power.planner.advice import format_advice
            from dialectloss.power.planner.plan import PlanTarget, plan_survey
            from dialectloss.storage.wave import StoredWave

            stored = StoredWave(analysis.get_wave_paths(wave))
            config, study = stored.config, stored.study
            lead = config.lead_model.name
            try:
                posterior = load_posterior(
                    build_main_design(study, config, lead), read_fits(stored, [lead])[lead]
                ).thin(2000)
            except NotApplicableError as error:
                if str(error) != "model_failed":
                    message = f"There is no {lead} model to plan from."
                    raise InputError([Problem(str(directory), None, None, message, SKIP_REASONS[str(error)])]) from None
                gates = stored.paths.get_table_path("gates")
                message = f"The {lead} model did not pass its gate, so there is nothing to plan from. See {gates}"
                print(message, file=sys.stderr)
                raise typer.Exit(FAILED_GATE) from None
        if max_units and max_units < (unit_count := posterior.design.frame["unit"].nunique()):
            raise typer.BadParameter(
                f"the survey already has {unit_count} units, and a plan only adds.", param_hint="--max-units"
            )
        config = config if seed is None else config.model_copy(update={"seed": seed})
        target = PlanTarget(abs(effect), power, mcse, max_units)
        survey_plan = plan_survey(
            study, posterior, config, target, cores or count_usable_cores(), _create_progress_printer()
        )

    print(
        f"\nPlan from wave {wave}{' (simulated data)' if config.simulated else ''}",
        *format_advice(survey_plan),
        sep="\n",
    )
    output_directory = analysis.path / "plans" / wave
    exclude_from_git(output_directory.parent)
    _publish_plan(survey_plan, output_directory, config.simulated)
    print(f"\nEvery survey considered, and whom to interview in each unit: {output_directory}")


def _publish_plan(survey_plan: SurveyPlan, directory: Path, simulated: bool) -> None:
    from dialectloss.storage.artifact_store import ArtifactStore
    from dialectloss.storage.manifest import DamagedManifestError, read_manifest
    from dialectloss.storage.tables import serialize_table

    tables = {"surveys.csv": survey_plan.surveys, "interviews.csv": survey_plan.interviews}
    files = {directory / name: serialize_table(table.assign(simulated=simulated)) for name, table in tables.items()}
    files[directory / "plan.json"] = json.dumps(survey_plan.summary, indent=2, allow_nan=False).encode()
    store = ArtifactStore(WavePaths(directory))
    try:
        read_manifest(store.paths)
    except DamagedManifestError:  # the earlier plan is then untracked, and goes to kept/
        store.quarantine_file(store.paths.manifest)
    store.publish("plan", None, files)


def _create_progress_printer() -> Callable[[str], None]:
    """Return a function that prints its message, at most once in PROGRESS_INTERVAL_SECONDS."""
    last_print_time = -math.inf

    def print_progress(message: str) -> None:
        nonlocal last_print_time
        if time.monotonic() - last_print_time > PROGRESS_INTERVAL_SECONDS:
            print(f"... {message}", file=sys.stderr)
            last_print_time = time.monotonic()

    return print_progress

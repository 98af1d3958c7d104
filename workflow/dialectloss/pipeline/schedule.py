"""The types of step, and which models and checks a config schedules.

A step is named by its type and, for a fit or a check, its subject: `prepare`, `fit-base`, `check-power`. The names are
stored in written.json and name the log files.
"""

from dataclasses import dataclass
from pathlib import Path

from dialectloss.checks.registry import CHECKS
from dialectloss.config import Config
from dialectloss.core.paths import Stage, WavePaths


@dataclass(frozen=True)
class StepType:
    """The stage of a step, and the function that computes its files, which is imported only by the step's job."""

    stage: Stage
    module: str
    function: str


STEP_TYPES = {
    "copy_input": StepType(Stage.PREPARE, "dialectloss.pipeline.steps.copy_input", "copy_raw_files"),
    "prepare": StepType(Stage.PREPARE, "dialectloss.pipeline.steps.prepare", "prepare_wave"),
    "tabulate_units": StepType(Stage.PREPARE, "dialectloss.pipeline.steps.tabulate", "tabulate_units"),
    "fit": StepType(Stage.FIT, "dialectloss.pipeline.steps.fit", "fit_main_model"),
    "fit_stacked": StepType(Stage.FIT, "dialectloss.pipeline.steps.fit_stacked", "fit_stacked_models"),
    "tabulate_fits": StepType(Stage.FIT, "dialectloss.pipeline.steps.tabulate", "tabulate_fits"),
    "check": StepType(Stage.ROBUSTNESS, "dialectloss.pipeline.steps.check", "execute_check"),
    "tabulate_checks": StepType(Stage.ROBUSTNESS, "dialectloss.pipeline.steps.tabulate", "tabulate_checks"),
    "report": StepType(Stage.REPORT, "dialectloss.pipeline.steps.report", "render_report"),
    "compare": StepType(Stage.REPORT, "dialectloss.pipeline.steps.compare", "compare_waves"),
}
REPORT_STEPS = ("report", "compare")
CONFIG_STEP = "resolve_config"  # publishes config.yaml when a run starts, and has no job


def split_step_name(step: str) -> tuple[str, str]:
    """Return the type and the subject of `step`. The subject is a model, a check or empty."""
    step_type, _, subject = step.partition("-")
    return step_type, subject


def get_step_type(step: str) -> StepType:
    return STEP_TYPES[split_step_name(step)[0]]


def get_main_output(paths: WavePaths, step: str) -> Path:
    """Return the file under `paths` by which Snakemake is asked for `step`."""
    step_type, subject = split_step_name(step)
    return {
        "copy_input": paths.checksums,
        "prepare": paths.study,
        "tabulate_units": paths.get_table_path("units"),
        "fit": paths.get_fit_path(subject),
        "fit_stacked": paths.get_table_path("stacked_models"),
        "tabulate_fits": paths.get_table_path("estimates"),
        "check": paths.get_check_path(subject),
        "tabulate_checks": paths.summary,
        "report": paths.report,
        "compare": paths.report,
    }[step_type]


def list_models_to_fit(config: Config) -> list[str]:
    """Return the models that get a job: all but those that `config` alone shows will be skipped."""
    if config.lacks_ages:
        return []
    return [name for name, spec in config.declared_models.items() if spec.enabled and spec.is_applicable(config)]


def list_checks_to_run(config: Config) -> list[str]:
    """Return the checks that get a job."""
    return [
        name
        for name, check in CHECKS.items()
        if config.robustness.is_enabled(name)
        and not config.lacks_ages
        and (config.exposure or not check.needs_exposure)
        and (name != "subsets" or config.robustness.subsets)
    ]

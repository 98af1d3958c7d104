"""Steps executed in this process: incremental results against fresh ones, and inputs that change under a run."""

import shutil

import pytest

from dialectloss.core.environment import get_versions
from dialectloss.core.errors import InputError
from dialectloss.core.exit_status import CannotRunError
from dialectloss.core.paths import Stage, WavePaths
from dialectloss.pipeline import execution
from dialectloss.pipeline.execution import execute_step
from dialectloss.pipeline.startup import start_run
from dialectloss.storage.wave import StoredWave

# Each must invalidate whatever it affects, whether or not a check declares it.
CONFIG_CHANGES = [
    {"models": {"base": {"formula": "exposure"}}},
    {"models": {"lineage": False}, "negligible_points": 30},
    {"robustness": {"merged": {"min_old": 8}}},
    {"refit_method": "approximation"},
]


def run_in_process(directory, stage=Stage.ROBUSTNESS):
    """Execute the pending steps up to `stage`, and return their names."""
    with start_run(directory) as analysis:
        pending = analysis.list_pending_steps(stage)
        for wave, step in pending:
            execute_step(analysis.get_wave_paths(wave), step, 1)
    return [step for _, step in pending]


@pytest.mark.slow
def test_incremental_run_matches_fresh_run(tiny_analysis, update_config, read_table_rows, tmp_path):
    """The expected tables come from a run with no earlier results, and not from any declaration of inputs."""
    checks = dict.fromkeys(("lineage_slopes", "merged", "merge_thresholds", "effort"), True) | {"leave_one_out": False}
    update_config(tiny_analysis, models={"lineage": True}, robustness=checks)
    all_steps = run_in_process(tiny_analysis)
    for index, change in enumerate(CONFIG_CHANGES):
        before = read_table_rows(tiny_analysis)
        update_config(tiny_analysis, **change)
        assert len(run_in_process(tiny_analysis)) < len(all_steps)
        fresh = shutil.copytree(tiny_analysis, tmp_path / str(index), ignore=shutil.ignore_patterns("results"))
        run_in_process(fresh)
        assert read_table_rows(tiny_analysis) == read_table_rows(fresh), change
        summary = "results/example/summary.json"
        assert (tiny_analysis / summary).read_bytes() == (fresh / summary).read_bytes(), change
        if index == 0:
            assert read_table_rows(fresh)["lineage_slopes"] != before["lineage_slopes"]


def test_prepare_reads_copy_and_not_raw_file(tiny_analysis):
    paths = WavePaths(tiny_analysis / "results/example")
    with start_run(tiny_analysis):
        execute_step(paths, "copy_input", 1)
        (paths.raw_directory / "units.csv").write_text("saved since")
        execute_step(paths, "prepare", 1)
    assert len(StoredWave(paths).study.units) == 9


@pytest.mark.parametrize(("edited", "step"), [("data_raw/example", "copy_input"), ("results/example/input", "prepare")])
def test_step_refuses_file_changed_since_run_started(tiny_analysis, edited, step):
    paths = WavePaths(tiny_analysis / "results/example")
    with start_run(tiny_analysis):
        if step == "prepare":
            execute_step(paths, "copy_input", 1)
        units = tiny_analysis / edited / "units.csv"
        units.write_bytes(units.read_bytes() + b"\n")
        with pytest.raises(InputError, match=r"units\.csv"):
            execute_step(paths, step, 1)
    assert not paths.study.exists()


def test_step_refuses_library_changed_since_run_started(tiny_analysis, monkeypatch):
    monkeypatch.setattr(execution, "get_versions", lambda: get_versions() | {"numpy": "99"})
    with start_run(tiny_analysis) as analysis, pytest.raises(CannotRunError, match=r"numpy .* has 99"):
        execute_step(analysis.get_wave_paths("example"), "copy_input", 1)

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from dialectloss.core.resources import get_resource_path
from dialectloss.pipeline.snakefile import start_workflow


@pytest.mark.slow
def test_slurm_run_matches_local_run_and_ignores_local_modules(
    tiny_analysis, tiny_run, read_table_rows, require_resource
):
    require_resource(
        shutil.which("slurmctld") and os.geteuid() == 0, "a Slurm on loopback needs root and Debian's slurm-wlm"
    )
    tiny_analysis = tiny_analysis.rename(tiny_analysis.with_name("方言 調査 (2015)"))
    run = [sys.executable, "-m", "dialectloss", "run", tiny_analysis, "--slurm", "--cores=2", "--to=robustness"]
    options = ["--", "--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"]
    (tiny_analysis / "yaml.py").write_text("raise SystemExit('imported from the analysis directory')")
    then_list_jobs = ["sh", "-c", '"$@" && squeue --states=all --noheader --format="job %T %C"', "sh"]
    command = [get_resource_path("profiles/slurm/loopback.sh"), *then_list_jobs, *run, *options]
    process = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert process.returncode == 0, process.stdout + process.stderr
    jobs = {line for line in process.stdout.splitlines() if line.startswith("job ")}
    assert jobs == {"job COMPLETED 1", "job COMPLETED 2"}
    on_slurm, local = read_table_rows(tiny_analysis), read_table_rows(tiny_run)
    assert len(on_slurm["leave_one_out"]) == 9
    assert on_slurm == {name: local[name] for name in on_slurm}


def test_slurm_refuses_unsafe_directory_and_wave_names(tiny_analysis, update_config, run_cli):
    assert r"cannot take the character '\u3000'" in run_cli("run", tiny_analysis, "--slurm", status=1).stderr
    tiny_analysis = tiny_analysis.rename(tiny_analysis.with_name("plain"))
    update_config(tiny_analysis, waves=["$(id)"])
    assert "cannot take the character '$'" in run_cli("run", tiny_analysis, "--slurm", status=1).stderr


def test_cluster_job_takes_cores_from_submitter_and_not_from_node(tiny_analysis, monkeypatch):
    def count_threads(is_main_process, cores):
        workflow = SimpleNamespace(
            is_main_process=is_main_process,
            config={},
            resource_settings=SimpleNamespace(cores=cores),
            output_settings=SimpleNamespace(dryrun=True),
        )
        return start_workflow(workflow).count_check_threads(SimpleNamespace(check="leave_one_out"))

    monkeypatch.chdir(tiny_analysis)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    assert count_threads(is_main_process=True, cores=8) == 8
    assert count_threads(is_main_process=False, cores=128) == 8

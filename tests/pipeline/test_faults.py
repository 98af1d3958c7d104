"""Real runs that are interrupted, killed, started twice or out of disk space."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest

TIMEOUT_SECONDS = 300  # only so that a broken run cannot hang the tests


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextlib.contextmanager
def start_suspended_run(directory, step, cores=1, argument="method=sample", stage="robustness"):
    """Yield a run in `step` whose process with `argument` is suspended. No process may outlive the block."""
    command = [sys.executable, "-m", "dialectloss", "run", directory, "--to", stage, f"--cores={cores}"]
    run = subprocess.Popen(
        command, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )

    def suspend_sampler():
        assert run.poll() is None, run.stderr.read()
        if not step or (directory / "results/example/work/running" / step).exists():
            for process in psutil.Process(run.pid).children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    if argument in process.cmdline():
                        process.suspend()
                        wait_until(lambda: not is_alive(process) or process.status() == psutil.STATUS_STOPPED)  # noqa: B023
                        return is_alive(process)
        return False

    try:
        wait_until(suspend_sampler)
        descendants = psutil.Process(run.pid).children(recursive=True)
        yield run
        run.wait(TIMEOUT_SECONDS)
        wait_until(lambda: not any(map(is_alive, descendants)))
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.communicate()


def get_snakemake_process(run):
    (child,) = psutil.Process(run.pid).children()
    assert "snakemake" in child.cmdline()
    return child


@pytest.mark.slow
def test_run_resumes_after_each_interruption_with_identical_tables(tiny_analysis, tiny_run, run_cli, read_table_rows):
    with start_suspended_run(tiny_analysis, "fit-base") as run:
        assert "Another run is using" in run_cli("run", tiny_analysis, status=1).stderr
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait(TIMEOUT_SECONDS) == 130
        assert "Traceback" not in run.stderr.read()

    with start_suspended_run(tiny_analysis, "fit-base") as run:
        os.killpg(run.pid, signal.SIGKILL)

    with start_suspended_run(tiny_analysis, "check-leave_one_out", cores=2) as run:
        get_snakemake_process(run).kill()
        assert run.wait(TIMEOUT_SECONDS) == 1
        assert "Snakemake was killed" in run.stderr.read()
    fit_mtime = (tiny_analysis / "results/example/fits/base.nc").stat().st_mtime_ns

    with start_suspended_run(tiny_analysis, "check-leave_one_out", cores=2) as run:
        run.kill()

    run_cli("run", tiny_analysis, "--to", "robustness", "--cores", 1)
    assert (tiny_analysis / "results/example/fits/base.nc").stat().st_mtime_ns == fit_mtime
    resumed, undisturbed = read_table_rows(tiny_analysis), read_table_rows(tiny_run)
    assert len(resumed["leave_one_out"]) == 9
    assert all(row["mean"] for row in resumed["leave_one_out"])
    assert resumed == {name: undisturbed[name] for name in resumed}
    assert not list(tiny_analysis.rglob(".partial-*"))
    assert not (tiny_analysis / "results/example/kept").exists()


@pytest.mark.slow
def test_compiler_stops_with_run_and_missing_compiler_is_reported(tiny_analysis, tmp_path, monkeypatch, run_cli):
    monkeypatch.setenv("DIALECTLOSS_CACHE", str(tmp_path / "cache"))
    with start_suspended_run(tiny_analysis, None, argument="-std=c++17") as run:
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait(TIMEOUT_SECONDS) == 130
    monkeypatch.setenv("CXX", "absent-g++")
    assert "could not compile beta.stan. It needs make, a C++" in run_cli("run", tiny_analysis, status=1).stderr
    assert [path.name for path in tmp_path.glob("cache/*/*") if path.suffix != ".lock"] == []


@pytest.mark.slow
def test_failed_gate_exits_3_and_keeps_earlier_analysis(finished_analysis, update_config, run_cli):
    report = (finished_analysis / "results/example/report.html").read_bytes()
    update_config(finished_analysis, sampler={"draws": 20}, gates={"min_ess": 400, "retries": 0})
    for expected in ("model base, did not converge", "Nothing to do"):
        output = run_cli("run", finished_analysis, "--to", "fit", status=3).stdout
        assert expected in output
        assert "no estimate is given: base" in output
        assert "points" not in output
    assert (finished_analysis / "results/example/history/1/report.html").read_bytes() == report


# $1 is the analysis, and $2 becomes a small disk that only this shell can see. $3 is the free space left on it, in kB.
FULL_DISK_SCRIPT = """
mount -t tmpfs -o size=40m tmpfs "$2" && cp -r "$1" "$2/analysis" && cd "$2" || exit 99
head -c "$3"k /dev/zero > room
cat /dev/zero > filler 2> /dev/null
rm room
"$0" -m dialectloss run analysis
echo "status $?"
ls analysis/results/example
cmp -s "$1/results/example/summary.json" analysis/results/example/summary.json && echo "the old summary"
rm filler
"$0" -m dialectloss run analysis --to prepare > /dev/null
echo "then $?"
for name in report.html summary.json environment.yml config.yaml tables/estimates.csv input/responses.csv; do
    cmp "$1/results/example/$name" "analysis/results/example/history/1/$name" || echo "lost"
done
"""


@pytest.mark.parametrize("free_kilobytes", [0, 100])
@pytest.mark.slow
def test_full_disk_is_reported_and_loses_no_result(finished_analysis, update_config, tmp_path, free_kilobytes):
    unshare_command = ["unshare", "--map-root-user", "--mount"]
    if sys.platform != "linux" or subprocess.run([*unshare_command, "true"]).returncode:
        pytest.skip("a small disk needs a mount namespace")
    update_config(finished_analysis, loss={"definition": "usage"})
    (tmp_path / "disk").mkdir()
    arguments = [sys.executable, finished_analysis, tmp_path / "disk", str(free_kilobytes)]
    process = subprocess.run(
        [*unshare_command, "sh", "-c", FULL_DISK_SCRIPT, *arguments], capture_output=True, text=True
    )
    lines = process.stdout.splitlines()
    assert {"status 1", "then 0"} <= set(lines), process.stdout + process.stderr
    assert "The disk is full" in process.stderr
    assert "Traceback" not in process.stderr
    assert "work" in lines
    assert not {"report.html", "the old summary", "lost"} & set(lines)


@pytest.mark.slow
def test_read_only_directory_is_reported_and_can_be_validated_and_bundled(finished_analysis, tmp_path):
    unshare_command = ["unshare", "--map-root-user", "--mount"]
    if sys.platform != "linux" or subprocess.run([*unshare_command, "true"]).returncode:
        pytest.skip("a read-only folder that binds root too needs a mount namespace")
    script = """
    mount --bind "$1" "$1" && mount -o remount,bind,ro "$1" || exit 99
    "$0" -m dialectloss run "$1"; echo "run $?"
    "$0" -m dialectloss validate "$1"; echo "validate $?"
    "$0" -m dialectloss bundle "$1" -o "$2"; echo "bundle $?"
    "$0" -m dialectloss init "$1/new"; echo "init $?"
    "$0" -m dialectloss plan "$1"; echo "plan $?"
    """
    arguments = [sys.executable, finished_analysis, tmp_path / "bundle.zip"]
    process = subprocess.run([*unshare_command, "sh", "-c", script, *arguments], capture_output=True, text=True)
    assert {"run 1", "validate 0", "bundle 0", "init 1", "plan 1"} <= set(process.stdout.splitlines()), process.stderr
    assert process.stderr.count("cannot be written to") == 2
    assert "Traceback" not in process.stderr


@pytest.mark.slow
def test_interrupted_run_leaves_long_temporary_directory_empty(tiny_analysis, tmp_path, monkeypatch, run_cli):
    (scratch := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with start_suspended_run(tiny_analysis, "fit-base") as run:
        run.terminate()
        assert run.wait(TIMEOUT_SECONDS) == 130
    assert not list(scratch.iterdir())


def test_step_log_reports_resource_usage(tiny_run):
    logs = {log.stem: log.read_text() for log in tiny_run.glob("results/*/logs/*.log")}
    costs = {step: re.search(r"Took (\S+) CPU s, and (\d+) MB", text) for step, text in logs.items()}
    assert all(costs.values())
    assert float(costs["fit-base"][1]) > 0
    assert 20 < int(costs["fit-base"][2]) < 4000


@pytest.mark.slow
def test_files_saved_during_fit_are_neither_lost_nor_mislabelled(tiny_analysis, tiny_run, read_table_rows):
    results, units = tiny_analysis / "results/example", tiny_analysis / "data_raw/example/units.csv"
    original = units.read_bytes()
    edits = {name: f"my {name}" for name in ("paper/manuscript.docx", "report.html", "tables/estimates.csv")}
    with start_suspended_run(tiny_analysis, "fit-base", stage="report") as run:
        units.write_bytes(original.replace(b"U1,", b"U0,"))
        for name, text in edits.items():
            (results / name).parent.mkdir(exist_ok=True)
            (results / name).write_text(text)
        for process in psutil.Process(run.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()
        assert run.wait(TIMEOUT_SECONDS) == 0
        assert "raw files of wave example changed during the run" in run.stderr.read()
    assert {name: (results / "kept" / name).read_text() for name in edits} == edits
    assert (results / "input/units.csv").read_bytes() == original
    assert read_table_rows(tiny_analysis) == read_table_rows(tiny_run)

import json
import re

from dialectloss.pipeline.startup import start_run


def test_history_lists_date_verdict_and_changes(finished_analysis, update_config, run_cli):
    assert run_cli("history", finished_analysis).stdout == "There are no earlier analyses.\n"
    verdict = json.loads((finished_analysis / "results/example/summary.json").read_bytes())["verdict"]
    update_config(finished_analysis, sampler={"draws": 600})
    units = finished_analysis / "data_raw/example/units.csv"
    units.write_bytes(units.read_bytes() + b"\n")
    with start_run(finished_analysis):
        pass
    heading, analysis, *changes = run_cli("history", finished_analysis).stdout.splitlines()
    assert heading == "Wave example"
    assert re.fullmatch(
        rf"  [-\d]{{10}} [:\d]{{5}} UTC, verdict: {verdict} \(simulated data\), in .*history/1", analysis
    )
    assert changes == [
        "    Then the setting sampler.draws changed from 500 to 600",
        "    Then the raw file units.csv changed",
    ]


def test_history_refuses_other_directory(tmp_path, run_cli):
    assert "not an analysis directory" in run_cli("history", tmp_path, status=2).stderr

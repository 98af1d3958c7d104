import json

import pytest

import dialectloss


def test_run_prints_command_output_and_returns_verdict(finished_analysis, capsys):
    results = dialectloss.run(finished_analysis)
    assert "Nothing to do" in capsys.readouterr().out
    assert results.verdict == json.loads((finished_analysis / "results/example/summary.json").read_bytes())["verdict"]


def test_run_raises_input_error_for_bad_data(tiny_analysis, capsys):
    path = tiny_analysis / "data_raw/example/units.csv"
    path.write_text(path.read_text().replace("pop_2015", "pop_2051"))
    with pytest.raises(dialectloss.InputError, match="pop_2015") as raised:
        dialectloss.run(tiny_analysis, cores=1, progress=False)
    assert len(raised.value.problems) == 1 and capsys.readouterr() == ("", "")


def test_plan_rejects_option_out_of_range(finished_analysis):
    with pytest.raises(dialectloss.InputError, match="--power"):
        dialectloss.plan(finished_analysis, power=2, progress=False)


@pytest.mark.slow
def test_plan_returns_what_command_wrote(finished_analysis):
    plan = dialectloss.plan(finished_analysis, effect=1.5, mcse=0.1, max_units=10, cores=1, progress=False)
    assert plan.summary["effect"] == 1.5 and set(plan.surveys["units"]) <= {9, 10}
    assert "As it is (9 units" in repr(plan)

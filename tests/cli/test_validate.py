def test_validate_reports_config_and_data_problems_together(tiny_analysis, update_config, run_cli):
    units = tiny_analysis / "data_raw/example/units.csv"
    units.write_text(units.read_text().replace("U2,", "U1,"))
    update_config(tiny_analysis, sede=2, waves=["example", "absent"])
    message = run_cli("validate", tiny_analysis, status=2).stderr
    assert "Did you mean 'seed'?" in message
    assert "units.csv, row 3, column unit" in message
    assert "Wave absent has" in message


def test_validate_removes_stale_graph_but_not_user_file(tiny_analysis, update_config, run_cli):
    graph = tiny_analysis / "results/example/neighbours.png"
    run_cli("validate", tiny_analysis)
    update_config(tiny_analysis, boundaries=None)
    run_cli("validate", tiny_analysis)
    assert not graph.exists()
    graph.write_text("mine")
    run_cli("validate", tiny_analysis)
    assert graph.read_text() == "mine"

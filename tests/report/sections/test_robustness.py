def test_single_case_check_is_one_row(context, page):
    row = context.tables["merged"].set_index("model").loc["count"]
    assert f"{row['points']:+.1f}".replace("-", "−") in page.text["merged"]
    assert "merged" not in page.tables and "figure-merged" not in page.ids


def test_counted_checks_table_shows_worst_case(make_scenario, read_page):
    cases = {("leave_one_out", "count", "U08"): (3.0, 4.0), ("leave_one_out", "count", "U06"): (-1.0, 4.0)}
    page = read_page(make_scenario(8.0, 4.0, cases))
    row = page.get_table("counted_checks").iloc[0]
    assert row[["Result", "Case", "Points"]].tolist() == ["changes direction", "without 髙番 (one of 10)", "−1.0"]
    assert "髙番 matters most. The link changes direction without it." in page.text["influence"]
    assert "The star marks 髙番." in page.text["caption-map_exposure"]

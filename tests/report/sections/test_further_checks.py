import pytest

POINTS_BY_HEADING = {"Points": "points", "From": "points_lower", "To": "points_upper"}


def parse_number(cell):
    return float(cell.replace("−", "-").replace(",", "").rstrip("%"))


def test_cases_table_shows_estimates_of_each_refit(context, page, unit_names):
    displayed = page.get_table("leave_one_out").set_index(["Model", "Case"])
    rows = context.tables["leave_one_out"].query("unit != 'U04'")
    assert len(rows) == 18
    for row in rows.to_dict("records"):
        cells = displayed.loc[(row["model"], f"without {unit_names.get(row['unit'], row['unit'])}")]
        assert cells[list(POINTS_BY_HEADING)].map(parse_number).tolist() == pytest.approx(
            [row[name] for name in POINTS_BY_HEADING.values()], abs=0.051
        )

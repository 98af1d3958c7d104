import pytest


def parse_number(cell):
    return float(cell.replace("−", "-").replace(",", "").rstrip("%"))


def test_units_table_shows_pooled_and_raw_loss(context, page, unit_names):
    displayed, losses = (
        page.get_table("units").set_index("Place"),
        context.tables["unit_losses"].query("model == 'count'"),
    )
    for row in losses.query("unit != 'U04'").itertuples():
        cells = displayed.loc[unit_names.get(row.unit, row.unit), ["Loss, raw", "Pooled"]]
        raw = round(row.raw / context.loss_step) * context.loss_step  # rounded, since U04 is small
        assert cells.map(parse_number).tolist() == pytest.approx([raw, row.mean], abs=0.51)
    assert {"figure-map_loss", "figure-map_pooled_loss"} <= set(page.ids)
    assert (
        "The old are those born in 1953 or earlier, and the young those born in 1990 or later." in page.text["amount"]
    )

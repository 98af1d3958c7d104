import pandas as pd
import pytest

from dialectloss.config.values import TableFormat
from dialectloss.core.errors import ValidationReport
from dialectloss.io.geo.coordinates import read_degrees
from dialectloss.io.tabular.table import read_table


def read_column(cells, axis="longitude"):
    report = ValidationReport()
    table = read_table({"t": pd.DataFrame({"x": cells})}, "t", TableFormat(), ["x"], report)
    return read_degrees(table, "x", axis).tolist(), "\n".join(map(str, report.problems))


def test_read_degrees_accepts_common_notations():
    east = ["136.305", "136°18′18″", "136° 18' 18\" E", "東経136度18分18秒", "E136:18:18", "136 18.3", "136,305°"]
    assert read_column(east) == (pytest.approx([136.305] * len(east)), "")
    assert read_column(["0°30′S", "-0°30′", "35.5 N"], "latitude") == ([-0.5, -0.5, 35.5], "")


@pytest.mark.parametrize(
    ("cell", "expected_message"), [("35°18′N", "swapped"), ("136°78′", "not a"), ("136.5°18′", "not a")]
)
def test_read_degrees_rejects_invalid_angles(cell, expected_message):
    assert expected_message in read_column([cell])[1]


def test_read_degrees_rejects_zero_only_if_isolated():
    assert "row 4, column x: A longitude of '0' is far from all" in read_column([136.3, 136.4, 0])[1]
    assert read_column([-1.2, 0.4, 0])[1] == read_column([10, 20, 30, 40, 0])[1] == ""


@pytest.mark.parametrize("cells", [["136,305", "8,315"], ["136.305", "8,315"], ["136,305", "8.315e0"]])
def test_read_degrees_never_takes_a_mark_for_a_thousands_separator(cells):
    assert read_column(cells) == ([136.305, 8.315], "")

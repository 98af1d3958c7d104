import pandas as pd
import pytest

EDGES = [["01", "02"], ["01", "03"], ["02", "03"], ["03", "04"]]
LAYOUTS = {
    "pairs": "from,to\n03,01\n01,02\n2,1\n02,03\n03,04\n",
    "pairs without header": "03,01\n01,02\n02,03\n03,04\n",
    "pairs below a title": "Borders,\n,\na,b\n03,01\n01,02\n02,03\n03,04\n",
    "pairs with an island": "a,b\n03,01\n01,02\n02,03\n03,04\n06,\n",
    "pairs with a note": "a,b,\n03,01,\n01,02,\n02,03,by ferry\n03,04,\n",
    "pairs with weights": "a,b,weight\n03,01,1\n01,02,1\n02,03,2\n03,04,1\n",
    "adjacency list": "unit,n1,n2,n3\n01,02,03,\n02,01,03,\n03,01,02,04\n04,03,,\n",
    "ragged adjacency list": "04,03\n01,02,03\n02,01,03\n03,01,02,04\n",
    "half adjacency list": "unit,neighbours,\n01,02,03\n02,03,\n03,04,\n",
    "lists in cells": 'unit,neighbours\n01,"02, 03"\n02,01;03\n03,01 02 04\n',
    "matrix": ",01,02,03,04\n01,0,1,1,0\n02,1,0,1,0\n03,1,1,0,1\n04,0,0,1,0\n",
    "matrix without corner": "01,02,03,04\n01,0,1,1,0\n02,1,0,1,0\n03,1,1,0,1\n04,0,0,1,0\n",
    "matrix without row names": "01,02,03,04\n0,1,1,0\n1,0,1,0\n1,1,0,1\n0,0,1,0\n",
    "triangular matrix": "unit,01,02,03,04\n04,,,,-\n01,-,1,1,\n02,,-,1,\n03,,,-,1\n",
}


def save_neighbours(wave, text, **keys):
    wave.save_file("pairs.csv", text)
    wave.settings["neighbours"] = {"file": "pairs.csv", **keys}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_neighbours_are_read_in_every_layout(wave, layout):
    save_neighbours(wave, LAYOUTS[layout])
    assert wave.read_study().edges.to_numpy().tolist() == EDGES


def test_neighbours_are_read_from_named_columns(wave):
    save_neighbours(
        wave, pd.DataFrame(EDGES, columns=["a", "b"]).assign(via="05")[["via", "b", "a"]], unit_a="a", unit_b="b"
    )
    assert wave.read_study().edges.to_numpy().tolist() == EDGES


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("03,01\n01,09\n", "The unit '09' is not in units.csv"),
        ("09,01\n01,02\n01,03\n", "The unit '09' is not in units.csv"),
        ("unit,n1,n2\n01,02,03\n02,01,09\n03,01,04\n04,03,\n", "The unit '09' is not in units.csv"),
        ("a,b\n01,02\n03,03\n", "'03' is paired with itself"),
        ("a\n01\n02\n", "only one column"),
        ("a,b,weight\n02,03,1\n03,04,1\n04,05,1\n", "It is unclear whether"),
        (",01,02,03\n01,0,1,1\n02,1,0,2.5\n03,1,1,0\n", "'2.5' is not 1 or 0"),
    ],
)
def test_invalid_neighbours_are_reported(wave, text, expected_message):
    save_neighbours(wave, text)
    assert expected_message in wave.get_error_text()

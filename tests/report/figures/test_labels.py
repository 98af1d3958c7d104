from types import SimpleNamespace

import pytest

from dialectloss.report.blocks import Figure
from dialectloss.report.figures.drawing import render_figure
from dialectloss.report.figures.labels import truncate_label, wrap_label


@pytest.mark.filterwarnings("error")
def test_render_figure_replaces_missing_glyphs(unit_names):
    label = "\n".join([*unit_names.values(), "方言ｱ① Ёжӏ Ñandú Łódź e\u0301 ʔɨŋ \x00 🙂"])
    plot = SimpleNamespace(height=3, draw=lambda figure: figure.add_subplot().text(0, 0, label))
    rendered = render_figure(Figure("names", plot, ""), "")
    assert rendered.pdf.startswith(b"%PDF")
    assert "方言ｱ① Ёжӏ Ñandú Łódź é ʔɨŋ &lt;0000&gt;" in rendered.svg


def test_truncate_label_elides_middle():
    assert truncate_label("米原\n" * 50, 10) == "米原 …原"
    assert truncate_label("Sankt Johann im Pongau, Ost", 16) == "Sankt Joh…, Ost"
    assert truncate_label("Yaxcabá", 10) == "Yaxcabá"


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Oberschleißheimerfeld", ["Oberschleißheimerfeld"]),
        ("Mondorf-les-Bains", ["Mondorf-", "les-Bains"]),
        ("Sankt Johann im Pongau", ["Sankt Johann", "im Pongau"]),
        ("米原市大字上丹生字醒井北", ["米原市大字上", "丹生字醒井北"]),
        ("米原市大字岩ヶ谷字醒井北", ["米原市大字", "岩ヶ谷字醒井北"]),
    ],
)
def test_wrap_label_never_breaks_within_latin_word(label, expected):
    assert wrap_label(label) == expected

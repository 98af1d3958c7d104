"""Names with special characters stay literal text in every output format."""

import re
from dataclasses import replace

import openpyxl
import pytest

from dialectloss.report.writers.latex import escape_latex


@pytest.mark.parametrize("report", ["wave_paths", "comparison_paths"])
def test_page_and_workbook_escape_names(request, read_page, unit_names, report):
    paths, displayed = request.getfixturevalue(report), set(unit_names.values()) - {unit_names["U04"]}
    page = read_page(paths)
    assert not page.tags & {"script", "img", "i"}
    assert "</title><script>alert(2)</script> 100% {x}" in page.text["answer"]
    assert displayed <= set(page.get_table("units" if report == "wave_paths" else "unit_changes")["Place"])

    cells = [
        cell for read_sheet in openpyxl.load_workbook(paths.paper / "tables.xlsx") for row in read_sheet for cell in row
    ]
    assert displayed <= {cell.value for cell in cells}
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]


def test_figures_escape_names(wave_paths, comparison_paths, read_page, unit_names):
    page = read_page(wave_paths)
    for unit in ("U02", "U03", "U05", "U06", "U07", "U08"):
        assert unit_names[unit] in page.text["figure-leave_one_out"]
    assert "<C11C><C6B8>" in page.text["figure-leave_one_out"]
    assert "$west$" in page.text["figure-generation_use"]
    assert "$2$ <i>" in read_page(comparison_paths).text["figure-differences"]


def test_latex_escapes_names(wave_paths):
    assert escape_latex("\\input{x} 5% $a_b$ & #~^^5c\n<") == (
        r"\textbackslash{}input\{x\} 5\% \$a\_b\$ \& \#\textasciitilde{}\textasciicircum{}\textasciicircum{}5c "
        r"\textless{}"
    )
    lines = (wave_paths.paper / "tables" / "units.tex").read_text(encoding="utf-8").splitlines()
    rows = [line.removesuffix(r" \\") for line in lines if line.endswith(r" \\")][1:]
    assert len(rows) == 10
    for row in rows:
        rest = re.sub(r"\\linebreak\[0\]\{\}|\\text[a-z]+\{\}|\\ensuremath\{-\}|\\[&%$#_{}]|\{[][*]\}", "", row)
        assert rest.count("&") == 10 and not set(rest) & set("\\%$#_{}~^<>[")


def test_page_preserves_case_and_backticks_in_names(context, read_page):
    changes = context.tables["word_change"]
    renamed = changes.assign(word="`a`" + changes["word"], relative="slower")
    page = read_page(replace(context, tables=context.tables | {"word_change": renamed}))
    assert "`a`c" in page.text["outside code"] and "`A`" not in page.text["all"]

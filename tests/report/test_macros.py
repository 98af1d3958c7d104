import io
import re

import openpyxl
import pandas as pd
import pytest

from dialectloss.report.macros import Macro, collect_macros
from dialectloss.report.wave_report import render_wave_report


def parse_macros(files):
    values = re.findall(r"\\newcommand\{\\dl([A-Za-z]+)\}\{(.*)\}", files["paper/numbers.tex"].decode())
    assert len(values) == len(dict(values)) == files["paper/numbers.tex"].count(b"newcommand")
    return {name: value.replace(r"\ensuremath{-}", "-") for name, value in values}


def test_macros_match_latex_tables_and_workbook(context, files):
    values, slopes = parse_macros(files), pd.DataFrame(context.summary["slopes"].values()).set_index("model")
    rows = files["paper/tables/slopes.tex"].decode().replace(r"\ensuremath{-}", "-")
    for model, prefix in {"base": "Base", "count": "Lead", "mine2": "MineTwo"}.items():
        slope = slopes.loc[model]
        assert [float(values[prefix + end]) for end in ("Mean", "Lower", "Upper")] == pytest.approx(
            slope[["mean", "lower", "upper"]].tolist(), abs=0.00051
        )
        assert float(values[f"{prefix}PerSd"]) == pytest.approx(slope["points"], abs=0.051)
        assert float(values[f"{prefix}Points"]) == pytest.approx(
            context.summary["plain_effects"][model]["mean"], abs=0.0051
        )
        assert "{mean:+.3f} & {sd:.3f} & {lower:+.3f} & {upper:+.3f}".format(**slope) in rows
    assert values["OverallLoss"] == f"{context.summary['overall_loss']['mean']:.1f}"

    workbook = openpyxl.load_workbook(io.BytesIO(files["paper/tables.xlsx"]))
    assert {f"paper/tables/{name}.tex" for name in workbook.sheetnames} == {name for name in files if "tables/" in name}
    assert [cell.value for cell in workbook["slopes"]["B"][2:]] == pytest.approx(slopes["mean"].round(3).tolist())


def test_macros_handle_withheld_and_absent_verdicts(scenarios):
    assert parse_macros(render_wave_report(scenarios["withheld"], draw_figures=False))["CountMean"] == "withheld"
    values = parse_macros(render_wave_report(scenarios["no places"], draw_figures=False))
    assert 1950 <= int(values["HalfYear"]) <= 1960 and "Verdict" not in values


def test_collect_macros_gives_values_independent_of_language(scenarios, override_config):
    summary = scenarios["supported"].summary
    english, japanese = (
        collect_macros(summary, override_config(scenarios["supported"], language=language).messages)
        for language in ("en", "ja")
    )
    assert english["LeadPerSd"] == Macro(8.0, "+8.0") and english["Verdict"].value == "supported"
    assert [macro.value for macro in english.values()] == [macro.value for macro in japanese.values()]
    translated = {name for name in english if english[name].text != japanese[name].text}
    assert "Verdict" in translated and all(english[name].is_wording for name in translated)
    withheld = collect_macros(scenarios["withheld"].summary, scenarios["withheld"].messages)
    assert withheld["CountMean"] == Macro(None, "withheld", is_wording=True)

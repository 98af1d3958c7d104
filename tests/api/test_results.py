import zipfile
from pathlib import Path

import pandas as pd
import pytest

import dialectloss

FIXTURES_DIRECTORY = Path(__file__).parents[1] / "fixtures"


def test_open_results_gives_verdict_text_and_displayable_figure(tiny_run):
    results = dialectloss.open_results(tiny_run)
    assert repr(results).startswith("<FinishedWave 'example': simulated data, loss ") and len(repr(results)) < 140
    assert repr(results).endswith(f"verdict {results.verdict}>") and results.verdict in results.answer
    assert results.paragraph.startswith("The data are simulated") and "\x02" not in results.paragraph
    assert results.figure("overview")._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(dialectloss.InputError, match="no comparison of waves"):
        dialectloss.open_comparison(tiny_run)


def test_open_results_refuses_edited_table(finished_analysis):
    units = finished_analysis / "results/example/tables/units.csv"
    pd.read_csv(units).sort_values("loss").to_csv(units, index=False)
    with pytest.raises(dialectloss.InputError, match="was changed"):
        dialectloss.open_results(finished_analysis).figure("overview")


def test_open_results_draws_figures_of_format_2(tmp_path):
    with zipfile.ZipFile(FIXTURES_DIRECTORY / "format_2_directory.zip") as archive:
        archive.extractall(tmp_path)
    estimates = sorted(tmp_path.rglob("results/*/tables/estimates.csv"))[0]
    results = dialectloss.open_results(estimates.parents[3], estimates.parents[1].name)
    assert results.figure("fitted_line").axes and f"verdict {results.verdict}" in repr(results)
    with pytest.raises(dialectloss.NoResultError, match="format 2"):
        _ = results.paragraph

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from dialectloss.audit.word_document import read_word_document
from dialectloss.core.paths import WavePaths
from dialectloss.report.comparison_report import (
    ComparisonContext,
    build_comparison_first_screen,
    render_comparison_report,
)
from dialectloss.storage.wave import StoredWave

WAVES = ("example", "$2$ <i>")


def get_first_screen(wave_contexts, comparison_paths, **changes):
    """Return the lines of the first screen after `changes`, which map a table's name to a function that edits it."""
    tables = StoredWave(comparison_paths).tables
    tables = tables | {name: edit(tables[name]) for name, edit in changes.items()}
    return build_comparison_first_screen(ComparisonContext(wave_contexts, tables)).lines


@pytest.mark.parametrize(
    ("slope", "points", "not_holding", "expected"),
    [
        ((-0.5, -0.1), (1, 5), 0, r"^Yes: .* holds with any one place left out"),
        ((0.1, 0.5), (-5, -1), 1, r"^Yes, with less loss.* rests on one place"),
        ((-0.5, -0.1), (-1, 5), 0, r"^No link is clear"),
        ((-0.5, 0.1), (1, 5), 0, r"^No link is clear"),
    ],
)
def test_comparison_link_needs_slope_and_points(wave_contexts, comparison_paths, slope, points, not_holding, expected):
    values = dict(zip(("lower", "upper", "points_lower", "points_upper"), (*slope, *points), strict=True))
    row = {"model": "pooled_link", "earlier": WAVES[0], "later": WAVES[1], "points": 0, "not_holding": not_holding}
    lines = get_first_screen(wave_contexts, comparison_paths, wave_links=lambda _: pd.DataFrame([row | values]))
    assert re.search(expected, lines["answer"])


def test_comparison_withholds_models_that_failed_their_gate(wave_contexts, comparison_paths):
    lines = get_first_screen(
        wave_contexts,
        comparison_paths,
        stacked_models=lambda table: table.assign(status="fail", reason=""),
        **dict.fromkeys(("real_time", "real_time_curves", "word_trends", "wave_links"), lambda table: table[:0]),
    )
    assert all("did not converge" in lines[role] for role in ("amount", "which", "answer", "effect", "next"))


def test_comparison_does_not_call_unchecked_wave_supported(wave_contexts, comparison_paths):
    contexts = {
        name: replace(context, summary=context.summary | {"verdict": "supported", "checks_counted": count})
        for count, (name, context) in enumerate(wave_contexts.items())
    }
    doubts = get_first_screen(contexts, comparison_paths)["doubts"]
    assert f"clear but untested in {WAVES[0]} and supported in {WAVES[1]}" in doubts


def test_comparison_report_is_reproducible_from_stored_files(wave_contexts, comparison_paths):
    stored = StoredWave(comparison_paths)
    for name, content in render_comparison_report(
        wave_contexts, stored.tables, stored.config, draw_figures=False
    ).items():
        stored_content = (comparison_paths.root / name).read_bytes()
        if name.endswith(".docx"):  # the stored file also embeds the figures
            assert read_word_document(content).markup == read_word_document(stored_content).markup
        else:
            assert content == re.sub(rb"<svg.*?</svg>", b"", stored_content, flags=re.DOTALL), name


def test_comparison_matches_raw_files_and_draws(two_wave_directory, comparison_paths, read_page):
    per_growth, sds, losses = [], [], []
    for wave in WAVES:
        paths = WavePaths(two_wave_directory / "results" / wave)
        losses.append(pd.read_csv(paths.get_table_path("units"), index_col="unit")["loss"].dropna())
        raw = pd.read_csv(two_wave_directory / "data_raw" / wave / "units.csv", index_col="unit").loc[losses[-1].index]
        sds.append((raw["pop_2015"] / raw["pop_1995"]).std())
        with xr.open_dataset(paths.get_draws_path("base"), group="posterior") as draws:
            per_growth.append(float(draws["exposure"].mean()) / sds[-1])
    assert sds[0] != pytest.approx(sds[1], rel=0.05)
    slopes = pd.read_csv(comparison_paths.get_table_path("slopes")).query("model == 'base'")
    assert slopes["mean"].tolist() == pytest.approx(np.multiply(per_growth, sds[0]))
    difference = json.loads(comparison_paths.summary.read_bytes())["differences"][0]
    assert difference["mean"] == pytest.approx((per_growth[1] - per_growth[0]) * sds[0])
    changes = pd.read_csv(comparison_paths.get_table_path("unit_changes"), index_col="unit")["change"]
    assert changes.to_dict() == pytest.approx((losses[1] - losses[0]).dropna().to_dict())

    page = read_page(comparison_paths)
    displayed = page.get_table("differences").iloc[0]
    assert displayed["Estimate"].replace("−", "-") == f"{difference['mean']:+.3f}"
    assert page.get_table("turnover")[["What", "Change", "Which"]].to_numpy().tolist() == [
        ["places", "came", "U11"],
        ["places", "went", "U10"],
        ["words", "came", "c5_east, c5_local and c5_west"],
    ]
    # The second wave's own report names this unit beside its loss.
    assert page.get_table("unit_changes").iloc[-1].tolist() == ["Small place A", *WAVES, "", "", ""]

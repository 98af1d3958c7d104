"""Each way of failing the gate, through the command line."""

import json
import re

import pandas as pd
import pytest
import xarray as xr

from dialectloss.core.paths import WavePaths

FAILURES = {
    "too few draws": ("base", "ess_bulk", {"sampler": {"draws": 10}}),
    "the depth limit": ("base", "treedepth", {"sampler": {"max_treedepth": 2}}),
    # One warm-up iteration leaves a step so long that no chain moves, and R̂ is NaN.
    "NaN": ("base", "rhat", {"sampler": {"warmup": 1, "adapt_delta": 0.1}}),
    # With one spatial effect for each loss and a prior that invites a huge φ, the effects lie in a funnel.
    "a funnel": (
        "spatial",
        "divergences",
        {
            "models": {"spatial": True},
            "priors": {"phi": {"family": "lognormal", "meanlog": 15, "sdlog": 5}},
            "sampler": {"adapt_delta": 0.8, "max_treedepth": 8},
        },
    ),
}


def _read_macros(results, model):
    text = (results.paper / "numbers.tex").read_text(encoding="utf-8")
    return dict(re.findall(rf"\\dl{model.title()}(\w+)}}{{(.*)}}", text))


def _find_tex_rows(results, *numbers):
    rows = [row for path in results.paper.rglob("*.tex") for row in path.read_text(encoding="utf-8").splitlines()]
    return [row for row in rows if all(number in row for number in numbers)]


def test_estimate_search_finds_passed_fit(tiny_run):
    results = WavePaths(tiny_run / "results" / "example")
    with xr.open_dataset(results.get_draws_path("base"), group="posterior") as draws:
        lower, upper = (f"{abs(float(bound)):.3f}" for bound in draws["exposure"].quantile([0.025, 0.975]))
    assert _read_macros(results, "base")["Lower"].endswith(lower)
    assert _find_tex_rows(results, lower, upper)


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.slow
def test_failed_fit_is_withheld_everywhere_and_exits_3(tiny_analysis, run_cli, update_config, failure):
    model, criterion, settings = FAILURES[failure]
    update_config(tiny_analysis, gates={"retries": 0}, **settings)
    console = run_cli("run", tiny_analysis, "--cores", 2, status=3).stdout
    results = WavePaths(tiny_analysis / "results" / "example")

    gate = pd.read_csv(results.get_table_path("gates")).set_index("model").loc[model]
    assert gate["status"] == "fail"
    assert criterion in gate["failures"].split()
    assert pd.isna(gate["max_rhat"]) == (failure == "NaN")
    for path in results.get_table_path("gates").parent.glob("*.csv"):
        table = pd.read_csv(path)
        if "model" in table:
            assert table[table["model"] == model].filter(["mean", "sd", "lower", "upper"]).isna().all(axis=None), path
    summary = json.loads(results.summary.read_bytes())
    assert summary["failed_models"] == [model]
    assert summary["slopes"][model]["mean"] is None
    assert (summary["verdict"] == "withheld") == (model == "base")

    with xr.open_dataset(results.get_draws_path(model), group="posterior") as draws:
        assert draws.attrs["gate"] == "fail"
        lower, upper = (abs(float(bound)) for bound in draws["exposure"].quantile([0.025, 0.975]))
    assert not [line for line in console.splitlines() if line.split()[:1] == [model]]
    # The report holds its figures as SVG text.
    page = results.report.read_text(encoding="utf-8").translate(dict.fromkeys(map(ord, "+-−")))
    assert not [digits for digits in (2, 3) if f"{lower:.{digits}f}, {upper:.{digits}f}" in page]
    macros = _read_macros(results, model)
    assert len(macros) > 4
    assert set(macros.values()) == {"withheld"}
    assert not _find_tex_rows(results, f"{lower:.3f}", f"{upper:.3f}")
    if failure == "too few draws":
        assert "Failed the convergence gate" in run_cli("run", tiny_analysis, status=3).stdout

"""A forged report or paper/ does not pass, whatever the manifest says."""

import json
import re
import shutil
from pathlib import Path

import pytest

from dialectloss.data.simulator import Scenario, write_wave

pytestmark = pytest.mark.slow  # they need a finished run


def change_last_estimate(forgery, file):
    """Change the last estimate that the file's text shows."""
    text = (path := forgery.wave / file).read_text(encoding="utf-8")
    start = text.rfind("</svg>") + 1 if file.endswith(".html") else 0
    *_, last = re.compile(r"\d\.\d\d").finditer(text, start)
    path.write_text(f"{text[: last.start()]}8{text[last.start() :]}", encoding="utf-8")


def test_documents_detect_a_change_in_every_kind_of_file(unpack_bundle, find_differences):
    forgery = unpack_bundle("small")
    summary = json.loads((forgery.wave / "summary.json").read_bytes())
    for file in (files := ["report.html", "paper/tables/parameters.tex", "paper/methods.txt", "paper/methods.tex"]):
        change_last_estimate(forgery, file)
    forgery.replace_text("paper/numbers.tex", f"{{{summary['verdict']}}}", "{certain}")
    forgery.replace_in_workbook(f"<v>{round(summary['slopes']['base']['sd'], 3)}<", "<v>8.24<")
    (forgery.wave / "paper/tables/better.tex").write_text("0.824")
    output = find_differences(forgery.pack())
    differing_files = {line.partition(":")[0] for line in output.splitlines()}
    assert differing_files == {*files, "paper/numbers.tex", "paper/tables.xlsx", "paper/tables/better.tex"}, output
    assert re.search(r"numbers.tex: it has .*\{certain\}.* the tables give", output)


@pytest.mark.parametrize("inside", ["<foreignObject/>", "<style>p{display:none}</style>"])
def test_documents_reject_non_drawing_elements_in_a_figure(unpack_bundle, find_differences, inside):
    forgery = unpack_bundle("tiny")
    forgery.replace_text("report.html", "</svg>", f"{inside}</svg>")
    assert "a figure has the unexpected element" in find_differences(forgery.pack())


@pytest.mark.parametrize(
    "claimed", [{}, {"release": "0.2.0"}, {"release": "0.1.0"}, {"release": "0.1.0", "format_version": 1}]
)
def test_documents_detect_changed_numbers_whichever_release_is_claimed(unpack_bundle, find_differences, claimed):
    forgery = unpack_bundle("tiny")
    forgery.replace_text("refit.R", "models <- list()", "models <- c()")
    forgery.replace_text("paper/numbers.tex", r"\dlUnits}{9", r"\dlUnits}{90")
    page = (forgery.wave / "report.html").read_text(encoding="utf-8")
    effect = re.search(r"[\d.]+ points \(95% interval", page[page.index("<body") :])[0]
    (forgery.wave / "report.html").write_text(page.replace(effect, f"8{effect}"), encoding="utf-8")
    forgery.update_manifest(**claimed)
    differing_files = {line.partition(":")[0] for line in find_differences(forgery.pack()).splitlines()}
    assert differing_files >= {"refit.R", "paper/numbers.tex", "report.html"}


def test_wave_comparison_is_verified_against_its_waves(
    tiny_analysis, update_config, run_cli, unpack_bundle, find_differences, install_next_release, tmp_path
):
    write_wave(Scenario(units=9, districts=3, concepts=12, single_elder=True), 2, tiny_analysis / "data_raw/later")
    update_config(tiny_analysis, waves=["example", "later"], robustness={"leave_one_out": False})
    run_cli("run", tiny_analysis, "--cores", 2)
    run_cli("bundle", tiny_analysis, "--for", "reviewer", "-o", archive := tmp_path / "waves.zip")
    assert find_differences(archive) == find_differences(shutil.copytree(tiny_analysis, tmp_path / "copy")) == ""

    forgery = unpack_bundle(Path(shutil.copy(archive, tmp_path / "forgery.zip")))  # `pack` overwrites its archive
    assert "U4,,," in (forgery.wave / "../comparison/tables/unit_changes.csv").read_text(encoding="utf-8")
    run_cli("bundle", tiny_analysis, "-o", public := tmp_path / "public.zip")
    assert find_differences(public) == ""
    assert "U4" not in (unpack_bundle(public).wave / "../comparison/tables/unit_changes.csv").read_text(
        encoding="utf-8"
    )
    forgery.set_cell("../comparison/tables/slopes.csv", "upper", "8")
    output = find_differences(forgery.pack())
    assert "slopes.csv: base example, upper is 8" in output
    assert "report.html: it has" in output

    install_next_release()
    assert find_differences(archive) == ""
    assert "wave_slopes.tex: row" in find_differences(forgery.pack())

import json
import os
import re
import shutil

import pytest
import yaml

from dialectloss.audit.resource_limits import build_refit_config
from dialectloss.audit.scope import RefitScope
from dialectloss.config import load_config
from dialectloss.core.hashing import hash_file

pytestmark = pytest.mark.slow  # they need a finished run

SLOPE = {"model": "base", "term": "exposure"}


def add_to_cell(step):
    return lambda cell: repr(float(cell) + step)


def test_verify_passes_with_another_seed_and_leaves_no_files(get_bundle, run_cli, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    command = ("verify", get_bundle("responses"), "--seed", 2)
    output = run_cli(*command, env=environment, cwd=tmp_path).stdout
    agreeing, compared = re.findall(r"seed 2: base, .*count.*\. ([\d,]+) of ([\d,]+) numbers agree", output)[0]
    assert agreeing == compared and int(compared.replace(",", "")) > 300
    assert "each loss, is what the raw data gives" in output
    assert not any(tmp_path.iterdir())


def test_verify_lists_the_models_without_rows_as_unchecked(get_bundle, run_verify):
    unchecked = run_verify(get_bundle("small"))["unchecked"]
    assert re.search("These models .* not in the bundle: lineage, age", unchecked)
    assert "No model was refitted" in unchecked


def test_verify_names_a_changed_data_cell_despite_updated_checksums(unpack_bundle, run_cli):
    forgery = unpack_bundle("tiny")
    forgery.set_cell("tables/units.csv", "loss", add_to_cell(0.0001), unit="U4")
    output = run_cli("verify", forgery.pack(), "--refit", "none", status=4).stdout
    assert re.search("agrees +The checksums of all", output)
    assert re.search(r"DIFFERS +models/base.csv: U4, y is .* but tables/units.csv", output)


def test_refit_detects_consistently_changed_estimates_despite_inflated_mcse(unpack_bundle, run_cli):
    forgery = unpack_bundle("tiny")
    summary, forged = json.loads((forgery.wave / "summary.json").read_bytes()), {}
    for column, change in (("sd", lambda cell: repr(float(cell) * 30)), ("mcse_mean", "100")):
        forged[column] = float(forgery.set_cell("tables/estimates.csv", column, change, **SLOPE))
    forged["mean"] = float(
        forgery.set_cell("tables/estimates.csv", "mean", lambda _: summary["slopes"]["base"]["upper"] + 1, **SLOPE)
    )
    for column, value in forged.items():
        forgery.set_cell("tables/checks.csv", column, value, check="model")
        summary["lead"][column] = summary["slopes"]["base"][column] = value
    (forgery.wave / "summary.json").write_text(json.dumps(summary))
    dropped = forgery.set_cell("tables/leave_one_out.csv", "upper", add_to_cell(5), unit="U2")
    forgery.set_cell("tables/checks.csv", "upper", dropped, case="U2")

    output = run_cli("verify", forgery.pack(), "--seed", 2, status=4).stdout
    refuted = re.findall(r"DIFFERS +tables/(.*) is .* but the refit gives", output)
    assert refuted == [
        "estimates.csv: base exposure, mean",
        "estimates.csv: base exposure, sd",
        "leave_one_out.csv: base U2, upper",
    ]


@pytest.mark.parametrize(
    ("file", "column", "change", "where", "expected"),
    [
        ("tables/estimates.csv", "mean", add_to_cell(0.001), SLOPE, "summary.json: slopes.base.mean"),
        ("tables/estimates.csv", "mean", "", {"term": "phi"}, "base phi contradicts"),
        ("tables/leave_one_out.csv", "lower", add_to_cell(0.001), {"model": "count", "unit": "U4"}, "count U4, lower"),
        ("tables/leave_one_out.csv", "reading", "failed", {"unit": "U4"}, "base U4, reading"),
        ("tables/power.csv", "power", add_to_cell(0.01), {}, "power.1.power"),
        ("tables/gates.csv", "max_rhat", "1.24", {"model": "spatial"}, "spatial passes, but misses the gate"),
        ("tables/units.csv", "n_old", "40", {"unit": "U4"}, "U4, log_n_old"),
        ("tables/units.csv", "end", add_to_cell(1), {"unit": "U4"}, "U4, exposure"),
        ("tables/units.csv", "column_pop_1995", add_to_cell(1), {"unit": "U4"}, "mine.csv: U4, pop_1995"),
        ("tables/formulas.csv", "formula", "loss ~ exposure", {"model": "mine"}, "formulas.csv: mine, formula"),
        ("tables/overall_loss.csv", "mean", add_to_cell(0.01), {"model": "count"}, "overall_loss.mean"),
        ("tables/units.csv", "loss", "much", {"unit": "U4"}, "not as dialectloss writes it"),
        ("tables/neighbours.csv", "unit_b", "U7", {}, "spatial.json: edge_b"),
    ],
)
def test_verify_detects_a_change_within_monte_carlo_error(
    unpack_bundle, find_differences, file, column, change, where, expected
):
    forgery = unpack_bundle("small")
    forgery.set_cell(file, column, change, **where)
    assert expected in find_differences(forgery.pack())


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("summary.json", '"verdict": "', '"verdict": "not ', "summary.json: verdict"),
        ("../../README.txt", "read it, then run", "run", "README.txt"),
        ("facts.json", '"responses.csv": "', '"responses.csv": "0', "facts.json: inputs"),
        ("models/base.json", '"y": [0.', '"y": [0.0', "base.json: y"),
        ("../../stan/beta.stan", "real", "real ", "stan/beta.stan is not the installed one"),
        ("config.yaml", "seed: 1", "seed: &seed [*seed]", "alias"),
    ],
)
def test_verify_detects_changed_text_files(unpack_bundle, find_differences, file, old, new, expected):
    forgery = unpack_bundle("tiny")
    forgery.replace_text(file, old, new)
    assert expected in find_differences(forgery.pack())


@pytest.mark.parametrize("formula", ["exposure + I(print(1))", "exposure + nowhere"])
def test_verify_rejects_an_invalid_formula_and_names_the_term(unpack_bundle, run_cli, formula):
    forgery = unpack_bundle("tiny")
    settings = yaml.safe_load((path := forgery.wave / "config.yaml").read_bytes())
    settings["models"]["mine"] = {"response": "loss", "formula": formula}
    path.write_text(yaml.safe_dump(settings))
    done = run_cli("verify", forgery.pack(), "--refit", "none", status=2)
    assert f"The term '{formula.removeprefix('exposure + ')}'" in done.stderr
    assert "1" not in done.stdout.splitlines()


def test_checksums_name_changed_missing_and_added_files(unpack_bundle, find_differences):
    forgery = unpack_bundle("tiny")
    (forgery.wave / "report.html").write_text("")
    (forgery.directory / "README.txt").rename(forgery.directory / "readme.md")
    assert find_differences(forgery.pack(update_checksums=False)).splitlines()[:3] == [
        "checksums: README.txt is missing",
        "checksums: readme.md has no recorded checksum",
        "checksums: results/example/report.html does not have its recorded checksum",
    ]


def test_verify_detects_one_changed_answer_despite_updated_checksums(unpack_bundle, find_differences):
    forgery = unpack_bundle("responses")
    before = hash_file(forgery.wave / "input/responses.csv")
    forgery.set_cell("input/responses.csv", "c01_east", lambda cell: 1 - int(cell), generation="student")
    for file in ("../../manifest.json", "input/SHA256SUMS"):
        forgery.replace_text(file, before, hash_file(forgery.wave / "input/responses.csv"))
    output = find_differences(forgery.pack())
    assert re.search(r"models/count.csv: row \d+, used", output)
    assert "checksum" not in output


def test_verify_reads_an_analysis_without_work_directory_and_writes_nothing(
    finished_analysis, update_config, find_differences
):
    shutil.rmtree(finished_analysis / "results/example/work")
    before = {path: path.stat().st_mtime_ns for path in finished_analysis.rglob("*")}
    assert find_differences(finished_analysis, RefitScope.ALL) == ""
    assert {path: path.stat().st_mtime_ns for path in finished_analysis.rglob("*")} == before

    update_config(finished_analysis, seed=5)
    with (finished_analysis / "data_raw/example/units.csv").open("a") as file:
        file.write("\n")
    assert find_differences(finished_analysis).splitlines() == [
        "config/config.yaml: seed has changed since the run",
        "data_raw/example/: units.csv does not have its recorded checksum",
    ]


def test_verify_ignores_added_files_and_detects_edited_results_in_an_analysis(finished_analysis, find_differences):
    results = finished_analysis / "results/example"
    for name in ("notes.txt", "input/notes.txt", "tables/mine.csv", "paper/manuscript.tex", "paper/tables/mine.tex"):
        (results / name).write_text("0.824")
    (results / "paper/link").symlink_to(finished_analysis / "config")
    assert find_differences(finished_analysis) == ""
    for path in (next(results.glob("figures/*.pdf")), results / "paper/numbers.tex"):
        path.write_bytes(path.read_bytes() + b"%")
        assert f"{path.relative_to(results)} does not have its recorded checksum" in find_differences(finished_analysis)


def test_refit_config_limits_the_sampler_gates_and_replicates(tiny_analysis):
    settings = yaml.safe_load((tiny_analysis / "config/config.yaml").read_bytes())
    settings |= {"sampler": {"chains": 16, "draws": 20_000, "max_treedepth": 30}, "gates": {"min_ess": 1e9}}
    settings["robustness"]["power"] = {"replicates": 10**9}
    (tiny_analysis / "config/config.yaml").write_text(yaml.safe_dump(settings))
    config = build_refit_config(load_config(tiny_analysis), seed=7)
    assert (config.sampler.chains, config.sampler.draws, config.sampler.max_treedepth) == (8, 10_000, 15)
    assert (config.seed, config.gates.min_ess, config.robustness.power.replicates) == (7, 400, 156)

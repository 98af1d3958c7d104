"""Attempts to recover suppressed values from a bundle without responses. U4 has one elder."""

import io
import itertools
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from dialectloss.api.studies import read_study
from dialectloss.audit.readers import read_tables
from dialectloss.core.paths import WavePaths
from dialectloss.data.trials import compute_lineage_losses
from dialectloss.results.disclosure import suppress_small_cells

SMALL_UNIT_INDEX = 3  # U4's index among the units


@pytest.fixture(scope="module")
def study(small_run):
    return read_study(small_run)


@pytest.fixture(scope="module")
def full_tables(small_run):
    return read_tables(WavePaths(small_run / "results/example"))


@pytest.fixture
def bundled(unpack_bundle):
    return unpack_bundle("small").wave


def recover_answers(study, odds):
    """By someone who knows each word's total among the elders and, to be generous, every young person's answers."""
    (old, _, young), recovered = study.counts.asked.transpose(1, 0, 2), []
    for index, word in enumerate(study.words.index):
        n_old, n_young, (used_old, _, used_young) = old[:, index], young[:, index], study.counts.used[:, :, index].T
        candidates = np.array(list(itertools.product(*(range(n + 1) for n in n_old))))
        candidates = candidates[candidates.sum(axis=1) == used_old.sum()]
        if len(candidates) == 1:  # all the elders, or none: the total says it of everyone
            continue
        with np.errstate(divide="ignore", invalid="ignore"):
            above, below = used_young * (n_old - candidates), (n_young - used_young) * candidates
            ratios = (above / (n_old + n_young)).sum(axis=1) / (below / (n_old + n_young)).sum(axis=1)
        if pd.notna(published := odds.set_index("word").at[word, "mantel_haenszel"]):
            candidates = candidates[np.isclose(ratios, published, rtol=1e-8)]
        recovered += [word] * (set(candidates[:, SMALL_UNIT_INDEX]) == {used_old[SMALL_UNIT_INDEX]})
    return recovered


@pytest.mark.slow
def test_bundle_omits_the_odds_ratios_that_disclose_a_single_elder(study, full_tables, bundled):
    assert len(recover_answers(study, full_tables["word_odds"])) > 5
    assert recover_answers(study, read_tables(WavePaths(bundled))["word_odds"]) == []


@pytest.mark.slow
def test_reviewers_bundle_has_a_small_units_values_only_in_the_units_table(study, full_tables, bundled):
    def collect_digits(tables):
        values = pd.concat([table.select_dtypes("float").stack() for table in tables]).dropna().abs()
        return {text[:9] for text in map("{:.10g}".format, values) if len(text) > 9}

    rows = {name: table[table["unit"] == "U4"] for name, table in full_tables.items() if "unit" in table}
    others = [full_tables[name].drop(subset.index) for name, subset in rows.items()]  # another unit may share a value
    refit = rows.pop("leave_one_out").filter(["elpd", "approximate_shift"])
    suppressed = collect_digits([*rows.values(), refit]) - collect_digits([full_tables["units"], *others])
    assert len(suppressed) > 20
    for path in bundled.rglob("*.*"):
        if path.suffix not in (".png", ".pdf"):
            content = path.read_bytes()
            if path.suffix == ".xlsx":
                book = zipfile.ZipFile(io.BytesIO(content))
                content = b"".join(map(book.read, book.namelist()))
            assert not [value for value in suppressed if value.encode() in content], path.name

    assert "U4" in set(compute_lineage_losses(study)["unit"])
    assert {path.stem.partition("-")[0] for path in bundled.glob("models/*.csv")} == {
        "base",
        "spatial",
        "mine",
        "count",
    }
    assert read_tables(WavePaths(bundled))["model_units"].query("unit == 'U4'")["rows"].isna().all()


@pytest.mark.slow
def test_public_bundle_has_no_id_or_value_of_a_small_unit(full_tables, unpack_bundle):
    wave, unit = unpack_bundle("public").wave, full_tables["units"].set_index("unit").loc["U4"]
    values = [f"{unit[column]:.10g}"[:8].encode() for column in ("old_rate", "exposure", "x")]
    for path in (path for path in wave.rglob("*.*") if path.suffix not in (".png", ".pdf")):
        content = path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                content = b"".join(archive.read(name) for name in archive.namelist() if name.endswith(".xml"))
        content = re.sub(rb'base64,[^"]*', b"", content)
        assert not re.search(rb"\bU4\b", content) and not any(value in content for value in values), path.name
    published = read_tables(WavePaths(wave))["units"].set_index("unit")
    assert set(published.select_dtypes("number").loc["small unit A"].dropna().index) == {"n_old", "n_young"}
    assert published["old_rate"].isna().all() and not list(wave.glob("models/*"))


def test_suppression_prevents_differencing_a_words_total():
    units = pd.DataFrame({"unit": list("abcd"), "n_old": [1, 9, 3, 4], "n_young": [5, 9, 3, 4]})
    by_unit = pd.DataFrame({"model": "words", "word": "w", "unit": list("bcd"), "change": [-12.0, -33, -25]})
    shown = suppress_small_cells({"units": units, "word_units": by_unit}, ["a"])["word_units"].dropna()["unit"]
    assert list(shown) == ["b", "d"]


def test_suppression_rounds_counts_and_empties_small_rows():
    use = pd.DataFrame({"generation": ["old", "middle"], "people": [23, 2], "used": [7, 1], "rate": [7 / 23, 0.5]})
    bundled = suppress_small_cells({"generation_use": use}, ["a"])["generation_use"]
    assert bundled["used"].isna().all()
    assert bundled["rate"].fillna(-1).tolist() == [0.3, -1]
    assert suppress_small_cells({"generation_use": use}, [])["generation_use"]["used"].isna().all()
    assert suppress_small_cells({"generation_use": use}, [], public=True)["generation_use"] is use


@pytest.mark.slow
def test_suppression_is_idempotent(bundled):
    tables = read_tables(WavePaths(bundled))
    for name, table in suppress_small_cells(tables, ["U4"]).items():
        pd.testing.assert_frame_equal(table, tables[name], check_dtype=False, obj=name)


@pytest.mark.slow
def test_bundle_of_a_public_survey_is_unsuppressed_and_verifies(
    small_run, update_config, run_cli, unpack_bundle, find_differences, tmp_path
):
    update_config(run := shutil.copytree(small_run, tmp_path / "run"), privacy="public")
    run_cli("run", run, "--cores", 2)
    archive = tmp_path / "public.zip"
    assert "U4" not in run_cli("bundle", run, "-o", archive).stdout
    forgery = unpack_bundle(archive)
    for path in (run / "results/example/tables").iterdir():
        assert (forgery.wave / "tables" / path.name).read_bytes() == path.read_bytes()
    assert not (forgery.wave / "models/count.csv").exists()
    assert find_differences(archive) == ""
    forgery.set_cell("models/lineage.csv", "y", "0.4321")
    assert "lineage.json: y" in find_differences(forgery.pack())

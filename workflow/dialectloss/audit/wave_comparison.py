"""Verification of results/comparison/ against the waves that it compares."""

import json
from collections.abc import Iterator

import pandas as pd

from dialectloss.audit.diff import diff_json, diff_tables
from dialectloss.audit.documents import build_report_context, compare_files, describe_unchecked_wording, trace_files
from dialectloss.audit.printed_numbers import NumberSources
from dialectloss.audit.readers import read_tables
from dialectloss.audit.rebuild import SubmittedWave
from dialectloss.audit.submission import Submission
from dialectloss.audit.verification import Verification
from dialectloss.report.comparison_report import render_comparison_report
from dialectloss.results.real_time import summarize_comparison
from dialectloss.results.schemas import TABLE_SCHEMAS
from dialectloss.storage.resolved_config import read_resolved_config

SLOPE_KEYS = list(TABLE_SCHEMAS["slopes"].keys)
RESCALED_COLUMNS = ["mean", "sd", "lower", "upper"]
# In sds. The waves' draws are paired at random, and some are left out if one wave has more.
PAIRING_TOLERANCE = 0.1


def verify_comparison(submission: Submission) -> Verification:
    """Compare the tables, summary and documents of the comparison in `submission` with its waves."""
    verification, paths = Verification("The comparison of waves"), submission.comparison
    other_releases = [release for release in submission.releases.values() if not release.is_installed]
    for release in other_releases:
        if any(redefinition.is_wave_comparison for redefinition in release.later_redefinitions):
            verification.unchecked.append(f"All but its checksums: it was redefined after {release.version}.")
            return verification

    agreement = "Its slopes and verdicts follow from the waves', as do its report and paper/ unless listed below."
    with verification.examine("results/comparison", agreement):
        waves = {name: SubmittedWave.load(wave, submission.releases[name]) for name, wave in submission.waves.items()}
        tables, summary = read_tables(paths), json.loads(paths.summary.read_bytes())
        slopes = tables["slopes"][tables["slopes"]["status"] == "pass"]
        differences = diff_tables(slopes, _rescale_slopes(slopes, waves), "the wave's estimates.csv", SLOPE_KEYS)
        verification.add_differences("tables/slopes.csv", differences)
        verification.add_differences("tables/differences.csv", _diff_slope_changes(tables["differences"], slopes))

        summaries = {name: wave.summary for name, wave in waves.items()}
        expected = summarize_comparison(tables, summaries, next(iter(waves.values())).config.negligible_points)
        actual = {key: summary[key] for key in expected}
        verification.add_differences("summary.json", diff_json(actual, expected, "tables/"))

        is_bundle, first_wave = bool(submission.manifest), next(iter(waves.values()))
        if any(wave.has_pseudonyms for wave in waves.values()):
            verification.unchecked.append("Its report and paper/, since pseudonyms do not match units across waves.")
        elif other_releases:
            names = (wave.tables["units"]["name"] for wave in waves.values())
            sources = NumberSources(tables, {}, labels=frozenset(waves).union(*names))
            trace_files(paths, sources, first_wave.config.title, is_bundle, verification)
            verification.unchecked.append(describe_unchecked_wording(other_releases[0].version))
        else:
            contexts = {name: build_report_context(wave) for name, wave in waves.items()}
            files = render_comparison_report(contexts, tables, read_resolved_config(paths.config), draw_figures=False)
            compare_files(paths, files, is_bundle, verification)
    verification.unchecked.append("The intervals of the differences, the changes by unit and word, and the figures.")
    return verification


def _rescale_slopes(slopes: pd.DataFrame, waves: dict[str, SubmittedWave]) -> pd.DataFrame:
    """Return the expected `slopes`: each wave's own, per sd of the first wave's exposure."""
    sds = {name: (wave.metadata.exposure_scale or (0, 1))[1] for name, wave in waves.items()}
    first_sd, rows = next(iter(sds.values())), []
    for model, wave in zip(slopes["model"], slopes["wave"], strict=True):
        slope = waves[wave].summary["slopes"][model]
        rescaled = {column: slope[column] * first_sd / sds[wave] for column in RESCALED_COLUMNS}
        rows.append({"model": model, "wave": wave, **rescaled})
    return pd.DataFrame(rows, columns=["model", "wave", *RESCALED_COLUMNS])


def _diff_slope_changes(differences: pd.DataFrame, slopes: pd.DataFrame) -> Iterator[str]:
    means = slopes.set_index(SLOPE_KEYS)["mean"]
    for row in differences.query("status == 'pass'").to_dict("records"):
        expected = means[row["model"], row["later"]] - means[row["model"], row["earlier"]]
        if not abs(row["mean"] - expected) <= PAIRING_TOLERANCE * min(row["sd"], slopes["sd"].max()):
            yield f"{row['model']}, mean is {row['mean']:.4g}, but the slopes differ by {expected:.4g}"

"""Consistency of the tables and summary.json. Exact comparison finds changes that are too small for a refit to find."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from dialectloss.audit.diff import diff_json, diff_tables, get_key_columns
from dialectloss.audit.rebuild import RebuiltWave
from dialectloss.audit.totals import MAIN_FIT, diff_main_totals
from dialectloss.audit.verification import Verification
from dialectloss.checks.registry import CHECKS
from dialectloss.core.errors import format_list
from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.inference.result import Tables
from dialectloss.model.formula_text import format_formula
from dialectloss.results.check_tables import derive_verdict_tables
from dialectloss.results.departures import DISABLES_CHECK, EXCLUDES_DATA, build_departures_table
from dialectloss.results.real_time import summarize_real_time
from dialectloss.results.schemas.checks import REFIT_TABLES
from dialectloss.results.schemas.variation import FORM_TABLES
from dialectloss.results.study_tables import build_study_tables
from dialectloss.results.verdict import HOLDING_READINGS

# What the rules of the verdict decide, in the tables and in summary.json.
VERDICT_COLUMNS = ["reading", "in_verdict"]
VERDICT_KEYS = (
    *("verdict", "direction", "negligible_points", "checks_counted", "not_holding", "borderline", "against"),
    *("wide", "curve", "disagreement", "not_refitted"),
)


def verify_units(wave: RebuiltWave, verification: Verification) -> None:
    """Compare the tables of the prepared data with the rebuilt Study."""
    source = "the raw data" if wave.from_raw else "the rest of that table"
    agreement = (
        "The table of units, with each loss, is what the raw data gives."
        if wave.from_raw
        else "In the table of units, growth and the z-scores follow from the populations and sample sizes."
    )
    names = {"units", "neighbours", *(schema.name for schema in FORM_TABLES if wave.from_raw)}
    with verification.examine("tables/units.csv", agreement):
        for name, table in build_study_tables(wave.study, wave.config).items():
            if name in names:
                _compare_table(wave, name, wave.round_trip_table(name, table), source, verification)
        if "effort" in wave.tables:
            effort, units = wave.tables["effort"].dropna(subset="loss"), wave.tables["units"]
            expected = units.loc[units["unit"].isin(effort["unit"]), ["unit", "loss", "n_old", "n_young"]]
            differences = diff_tables(effort, expected, "tables/units.csv", ["unit"])
            verification.add_differences("tables/effort.csv", differences)
    verification.verified_tables |= names


def _compare_table(wave: RebuiltWave, name: str, table: pd.DataFrame, source: str, verification: Verification) -> None:
    if (expected := wave.submitted.drop_later_additions(name, table)) is not None:
        differences = diff_tables(wave.tables[name], expected, source, get_key_columns(name, expected))
        verification.add_differences(f"tables/{name}.csv", differences)


def verify_terms(wave: RebuiltWave, verification: Verification) -> None:
    """Check that the tables have each rebuilt model, with the terms and the formula that the config gives it."""
    with verification.examine("tables/estimates.csv", "Each model has the terms that the config gives it."):
        terms = [(name, term) for name, design in wave.designs.items() for term in design.parameter_names]
        expected = {"estimates": pd.DataFrame(terms, columns=["model", "term"])}
        if len(wave.tables["formulas"]) or wave.submitted.release.format_version > 1:
            formulas = [(name, format_formula(design)) for name, design in wave.designs.items()]
            expected["formulas"] = pd.DataFrame(formulas, columns=["model", "formula"])
        for name, rows in expected.items():
            actual = wave.tables[name]
            actual = actual.loc[
                [model in wave.designs or not _may_lack_design(wave, model) for model in actual["model"]]
            ]
            differences = diff_tables(actual, rows, "the config", get_key_columns(name, rows))
            verification.add_differences(f"tables/{name}.csv", differences)


def _may_lack_design(wave: RebuiltWave, name: str) -> bool:
    """Whether the run can have fitted the model `name` although it cannot be built here."""
    model = wave.config.declared_models.get(name)
    if not (model and model.enabled):
        return False
    needs_answers = not (wave.from_raw or wave.config.loss.column or model.response_spec.row_level == "unit")
    # Format 1's release fitted some models that are now skipped as not applicable.
    return needs_answers or name in wave.redefined_models or wave.submitted.release.format_version == 1


def verify_totals(wave: RebuiltWave, verification: Verification) -> None:
    """Compare the main models in a reviewer's bundle with the config and the table of units."""
    with verification.examine("models/", "The totals have the units, exposures and terms of the tables and config."):
        lead = wave.config.lead_model.name
        is_fitted = lead in set(wave.tables["estimates"]["model"]) and lead not in wave.redefined_models
        if is_fitted and not wave.has_rows(lead):
            verification.add_differences("models/", [f"it lacks the rows of {lead}, which a reviewer's bundle has"])
        for (check, model, _), design in wave.totals.items():
            if check == MAIN_FIT:
                differences = diff_main_totals(design, wave.study, wave.config, wave.tables)
                verification.add_differences(f"models/{model}.csv", differences)


def verify_departures(wave: RebuiltWave, verification: Verification) -> None:
    """Compare departures.csv and skipped.csv with the config, and note each departure that the first screen states."""
    with verification.examine("tables/departures.csv"):
        departures, robustness = build_departures_table(wave.config), wave.config.robustness
        for effect, heading in ((EXCLUDES_DATA, "leave out data"), (DISABLES_CHECK, "switch off a counted check")):
            settings = departures["setting"][departures["effect"] == effect]
            if len(settings) and (wave.submitted.release.is_installed or effect == EXCLUDES_DATA):
                verification.notes.append(f"These settings {heading}: {format_list(settings, 20)}.")
        if not wave.submitted.release.is_installed:  # its defaults and its checks were others
            return
        differences = diff_tables(wave.tables["departures"], departures, "the config", ["setting"])
        verification.add_differences("tables/departures.csv", differences)
        reasons = wave.tables["skipped"].query("kind == 'check'").set_index("name")["reason"]
        for name in (name for name, check in CHECKS.items() if check.in_verdict and robustness.is_enabled(name)):
            if reasons.get(name) == "switched_off" or not (name in reasons or len(wave.tables.get(name, ()))):
                verification.add_differences("tables/skipped.csv", [f"the config enables {name}, which has no result"])
        if wave.config.lead_model.without_units and reasons.get("restored") == "nothing_to_restore":
            verification.add_differences("tables/skipped.csv", ["restored is skipped, but the lead leaves out units"])
    verification.verified_tables.add("departures")


def verify_summary(wave: RebuiltWave, verification: Verification) -> None:
    """Derive the readings, checks.csv and summary.json again from the estimates, and compare them."""
    redefinitions = wave.submitted.release.later_redefinitions
    has_other_rules = any(redefinition.is_verdict for redefinition in redefinitions)
    agreement = (
        "The estimates in checks.csv and summary.json are those of the other tables."
        if has_other_rules
        else "The readings, checks.csv, summary.json and the verdict follow from the estimates."
    )
    with verification.examine("summary.json or the tables behind it", agreement):
        if not (summary := wave.submitted.summary):
            verification.add_differences("summary.json", ["it is missing or empty"])
            return
        tables = _drop_withheld_refits(wave.tables) if wave.is_masked else wave.tables
        derived_tables, derived_summary = derive_verdict_tables(wave.config, tables)
        for name, table in derived_tables.items():
            if has_other_rules:  # which skipped refits have a row in checks.csv depends on the rules too
                table = table.drop(columns=VERDICT_COLUMNS, errors="ignore")
                table = table[table["status"] != "skipped"] if name == "checks" else table
            if (expected := wave.submitted.drop_later_additions(name, table)) is not None:
                actual = tables[name]
                actual = actual[actual["status"] != "skipped"] if has_other_rules and name == "checks" else actual
                source = "the check's own table" if name == "checks" else "its estimate"
                differences = diff_tables(actual, expected, source, get_key_columns(name, expected))
                verification.add_differences(f"tables/{name}.csv", differences)

        ignored = {"notices", *(key for redefinition in redefinitions for key in redefinition.summary_keys)}
        if wave.is_masked:
            ignored |= {*VERDICT_KEYS, "not_refitted"}
            verification.add_differences("summary.json", _diff_masked_verdict(wave, derived_summary["verdict"]))
        if has_other_rules:
            ignored |= {*VERDICT_KEYS}
            if (
                summary["verdict"] in ("supported", "fragile")
                and summary["lead"]["lower"] * summary["lead"]["upper"] < 0
            ):
                difference = f"the verdict is {summary['verdict']}, but the lead shows no link"
                verification.add_differences("summary.json", [difference])
        actual_values, expected_values = (
            {key: value for key, value in values.items() if key not in ignored}
            for values in (summary, _complete_summary(wave, derived_summary))
        )
        if wave.submitted.release.is_earlier_format:
            expected_values = _drop_later_keys(actual_values, expected_values)
        verification.add_differences("summary.json", diff_json(actual_values, expected_values, "tables/"))
    verification.verified_tables.add("checks")


def _drop_withheld_refits(tables: Tables) -> Tables:
    """Return `tables` without the refits whose numbers are withheld because they leave out a small unit."""
    kept = dict(tables)
    for name in {"checks", *(schema.name for schema in REFIT_TABLES)} & kept.keys():
        kept[name] = kept[name][(kept[name]["status"] != "pass") | kept[name]["mean"].notna()]
    return kept


def _diff_masked_verdict(wave: RebuiltWave, derived_verdict: str | None) -> Iterator[str]:
    """`derived_verdict` ignores the withheld refits, which can only weaken it. Their readings are published."""
    checks, verdict = wave.tables["checks"], wave.submitted.summary["verdict"]
    withheld = checks[checks["in_verdict"].astype(bool) & (checks["status"] == "pass") & checks["mean"].isna()]
    if derived_verdict == "supported" and not withheld["reading"].isin(HOLDING_READINGS).all():
        derived_verdict = "fragile"
    if verdict != derived_verdict and not (derived_verdict == "negligible" and len(withheld)):
        yield f"verdict is {verdict}, but tables/ gives {derived_verdict}"


def _drop_later_keys(actual: Any, expected: Any) -> Any:
    """Return the JSON value `expected` without the keys, at any depth, that `actual` of an earlier format lacks."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: _drop_later_keys(actual[key], value) for key, value in expected.items() if key in actual}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(_drop_later_keys, actual, expected, strict=True))
    return expected


def _complete_summary(wave: RebuiltWave, derived: dict[str, Any]) -> dict[str, Any]:
    """Add to the `derived` keys of summary.json those that describe the run."""
    if overall := derived["overall_loss"]:
        # A Study that is rebuilt from the table of units does not know how its loss was defined.
        overall["kind"] = wave.submitted.summary["overall_loss"]["kind"] if overall["model"] == "base" else "usage"
    gates, skipped = wave.tables["gates"], wave.tables["skipped"]
    derived = derived | summarize_real_time(wave.tables, wave.config.negligible_points)
    return derived | {
        "format_version": FORMAT_VERSION,
        "simulated": wave.config.simulated,
        "units": len(wave.study.units),
        "units_fitted": int((wave.tables["model_units"]["model"] == wave.config.lead_model.name).sum()),
        "failed_models": list(gates["model"][gates["status"] == "fail"]),
        "skipped": dict(zip(skipped["name"], skipped["explanation"], strict=True)),
    }

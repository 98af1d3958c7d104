"""Assemble the tables of the checks, and summary.json."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from dialectloss.checks.registry import CHECKS
from dialectloss.checks.result import SWITCHED_OFF, CheckResult
from dialectloss.config import Config
from dialectloss.core.applicability import SKIP_REASONS
from dialectloss.core.paths import FORMAT_VERSION
from dialectloss.core.power_target import REFERENCE_EFFECT, TARGET_POWER
from dialectloss.data.study import Study
from dialectloss.inference.result import FitResult, Tables
from dialectloss.results.departures import build_departures_table
from dialectloss.results.loss_summary import summarize_loss
from dialectloss.results.model_tables import build_model_table, concat_result_tables, to_records
from dialectloss.results.readings import add_readings, build_checks_table, build_lead_model
from dialectloss.results.schemas import TABLE_SCHEMAS
from dialectloss.results.schemas.checks import CHECK_TABLES, REFIT_TABLES
from dialectloss.results.schemas.models import FIT_TABLES
from dialectloss.results.verdict import decide_verdict, explain_disagreement, explain_scale_conflict


def build_check_tables(
    study: Study, config: Config, fits: dict[str, FitResult], checks: dict[str, CheckResult]
) -> tuple[Tables, dict[str, Any]]:
    """Build the tables of the checks and the summary.

    Parameters
    ----------
    study, config
        The wave's study and config.
    fits
        The result of every declared model, by name.
    checks
        The result of each check that ran, by name. Any other check is listed as skipped.

    Returns
    -------
    tuple
        The tables by name, and the content of summary.json.
    """
    defaults = {"subsets": CheckResult("skipped", "no_subsets")}
    if not study.exposure_kind:
        defaults = {
            name: CheckResult("skipped", "no_exposure") for name, check in CHECKS.items() if check.needs_exposure
        }
    if config.lacks_ages:
        defaults = dict.fromkeys(CHECKS, CheckResult("skipped", "no_ages"))
    checks = {name: (defaults | checks).get(name, SWITCHED_OFF) for name in CHECKS}
    tables = {schema.name: schema.conform(pd.DataFrame()) for schema in CHECK_TABLES if schema.is_always_written}
    tables |= {name: table for result in checks.values() for name, table in result.tables.items()}
    tables["skipped"] = _build_skipped_table(fits, checks)
    model_tables = {schema.name: build_model_table(fits, schema.name) for schema in FIT_TABLES}
    derived_tables, conclusions = derive_verdict_tables(config, tables | model_tables)
    tables |= derived_tables | {
        "attempts": _build_attempts_table(fits, checks),
        "departures": build_departures_table(config),
    }
    if overall_loss := conclusions["overall_loss"]:
        overall_loss["kind"] = study.loss_definition if overall_loss["model"] == "base" else "usage"
    summary = {
        "format_version": FORMAT_VERSION,
        "simulated": config.simulated,
        **conclusions,
        "units": len(study.units),
        "units_fitted": len(fits[config.lead_model.name].tables.get("model_units", ())),
        "failed_models": [model for model, result in fits.items() if result.status == "fail"],
        "skipped": dict(zip(tables["skipped"]["name"], tables["skipped"]["explanation"], strict=True)),
        "notices": [*(notice.text for notice in study.notices), *_collect_notices(tables)],
    }
    tables = {name: table.assign(simulated=config.simulated) for name, table in tables.items()}
    return {name: TABLE_SCHEMAS[name].conform(table) for name, table in tables.items()}, summary


def derive_verdict_tables(config: Config, tables: Tables) -> tuple[Tables, dict[str, Any]]:
    """Derive the readings and the verdict from `config` and `tables` alone, so that `verify` can repeat it from files.

    Returns
    -------
    tuple
        The tables of refits with their readings and the table `checks`, and the keys of the summary that follow.
    """
    tables = {name: table.drop(columns=["simulated", "reading"], errors="ignore") for name, table in tables.items()}
    base_reasons = tables["skipped"].query("name == 'base'")["reason"] if "skipped" in tables else ()
    if config.lacks_ages or "no_exposure" in list(base_reasons):
        empty_checks = TABLE_SCHEMAS["checks"].conform(pd.DataFrame())
        return {"checks": empty_checks}, _build_empty_verdict(config) | summarize_loss(tables)
    lead = build_lead_model(config, tables["estimates"])
    refit_checks = {schema.name for schema in REFIT_TABLES}
    refits = {
        name: add_readings(lead, name, tables[name])
        for name in CHECKS
        if name in refit_checks and len(tables.get(name, ()))
    }
    checks, power = build_checks_table(lead, refits), to_records(tables["power"])
    lead_power = [row for row in power if row["model"] == lead.name]
    overall_loss = tables["overall_loss"].set_index("model")["mean"].get(lead.name, math.nan)
    slopes = {row["model"]: row for row in to_records(lead.slopes.reset_index())}
    approximated = tables["leave_one_out"].reindex(columns=["model", "method"]).query("method == 'approximation'")
    return refits | {"checks": checks}, {
        **decide_verdict(lead, checks, tables.get("curve"), config.negligible_points, overall_loss),
        "elders_differed": explain_scale_conflict(lead, tables["estimates"]),
        "disagreement": explain_disagreement(lead, checks, tables["estimates"]),
        **summarize_loss(tables),
        "not_refitted": approximated["model"].value_counts().to_dict(),
        "lead": slopes[lead.name],
        "slopes": {name: row for name, row in slopes.items() if row["status"] != "skipped"},
        "plain_effects": {row["model"]: row for row in to_records(tables["plain_effects"])},
        "power": lead_power,
        "detectable_points": lead_power[0].get("detectable_points") if lead_power else None,
        "large_enough": _is_large_enough(lead_power, lead.models[lead.name].loss_sign),
    }


def _is_large_enough(power: list[dict[str, Any]], loss_sign: int) -> bool | None:
    """Return whether the rows `power` of one model reach TARGET_POWER at REFERENCE_EFFECT, or None if it is unknown."""
    for row in power:
        if math.isclose(row["effect"], loss_sign * REFERENCE_EFFECT):
            return bool(row["power"] >= TARGET_POWER)
    detectable_effect = power[0]["detectable_effect"] if power else None
    return None if detectable_effect is None else bool(detectable_effect <= REFERENCE_EFFECT)


def _build_empty_verdict(config: Config) -> dict[str, Any]:
    """Return the verdict's keys for a survey with no exposure."""
    return {
        **dict.fromkeys(("verdict", "direction", "curve", "disagreement", "lead", "detectable_points")),
        **{key: [] for key in ("not_holding", "borderline", "against", "power")},
        **{key: {} for key in ("not_refitted", "slopes", "plain_effects")},
        "negligible_points": config.negligible_points,
        **dict.fromkeys(("negligible_bound", "elders_differed", "large_enough")),
        "checks_counted": 0,
        "wide": False,
    }


def _build_attempts_table(fits: dict[str, FitResult], checks: dict[str, CheckResult]) -> pd.DataFrame:
    main_attempts = concat_result_tables(fits, "attempts", "model").assign(check="model")
    return pd.concat([main_attempts, concat_result_tables(checks, "attempts", "check")])


def _build_skipped_table(fits: dict[str, FitResult], checks: dict[str, CheckResult]) -> pd.DataFrame:
    results_by_kind: dict[str, Mapping[str, FitResult | CheckResult]] = {"model": fits, "check": checks}
    rows = [
        (kind, name, result.reason, SKIP_REASONS[result.reason])
        for kind, results in results_by_kind.items()
        for name, result in results.items()
        if result.status == "skipped"
    ]
    return pd.DataFrame(rows, columns=["kind", "name", "reason", "explanation"])


def _collect_notices(tables: Tables) -> list[str]:
    notices = []
    if (scaling := tables.get("power_scaling")) is not None:
        for (term, key), models in scaling[scaling["fights_data"]].groupby(["term", "prior_key"])["model"]:
            notices.append(
                f"The prior on {term} fights the data in {', '.join(models)}: it moves the estimate by more than one "
                f"posterior sd. Try a wider one in `priors.{key}`."
            )
    if "dispersion" in tables and tables["dispersion"]["under_dispersed"].any():
        notices.append(
            "Respondents vary less than the count model allows (under-dispersion), so power is conservative."
        )
    return notices

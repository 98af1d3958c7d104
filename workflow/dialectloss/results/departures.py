"""The settings that differ from their defaults and bear on the verdict."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from dialectloss.checks.declaration import VERDICT_MODELS
from dialectloss.checks.registry import CHECKS
from dialectloss.config import Config
from dialectloss.config.analysis import Analysis
from dialectloss.config.models import ModelSettings
from dialectloss.results.schemas.departures import DEPARTURES

# The values of the column `effect`.
EXCLUDES_DATA, DISABLES_CHECK, CHANGES_ANALYSIS = "excludes_data", "disables_check", "changes_analysis"
FILTERED_TABLES = ("units", "responses", "responses.speakers", "counts", "words")
# The survey's other keys only say how its files are laid out.
SURVEY_DEFAULTS: dict[str, Any] = {
    **{f"{table}.where": {} for table in FILTERED_TABLES},
    **{key: [] for key in ("responses.ignore", "counts.ignore", "generations.ignore")},
    **{key: [] for key in ("covariates", "responses.covariates", "counts.covariates")},
    **dict.fromkeys(("responses.blank", "responses.household", "loss.definition")),
    "adjust_for_sample_size": True,
}


def build_departures_table(config: Config) -> pd.DataFrame:
    """Return a row for each departure of `config`: first those that leave out data, then those that disable a check."""
    settings, defaults = config.model_dump(mode="json", by_alias=True), _collect_defaults(config)
    rows = [
        (key, _format_value(value), _format_value(default), _classify_setting(key))
        for key, default in defaults.items()
        if (value := _look_up(settings, key)) not in (None, default)
    ]
    rows.sort(key=lambda row: (EXCLUDES_DATA, DISABLES_CHECK, CHANGES_ANALYSIS).index(row[-1]))
    return pd.DataFrame(rows, columns=DEPARTURES.column_names[:4], dtype=str)


def _collect_defaults(config: Config) -> dict[str, Any]:
    """Return the default of each setting that bears on the verdict of `config`, by dotted key."""
    analysis, lead = Analysis().model_dump(mode="json", by_alias=True), config.lead_model.name
    # `curve` has no counted refit, but can rule out the verdict `negligible`.
    analysis["robustness"] = {
        name: analysis["robustness"][name]
        for name, check in CHECKS.items()
        if name == "curve" or any(check.counts_toward_verdict(model, lead) for model in VERDICT_MODELS)
    }
    model_defaults = ModelSettings().model_dump(mode="json", exclude={"response"})
    analysis["models"] = dict.fromkeys(VERDICT_MODELS, model_defaults)
    return SURVEY_DEFAULTS | dict(_flatten_sections(analysis))


def _flatten_sections(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, dict) and value and prefix != "priors.":
            yield from _flatten_sections(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _look_up(settings: Any, dotted_key: str) -> Any:
    for key in dotted_key.split("."):
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _classify_setting(key: str) -> str:
    if key.endswith((".where", ".without_units")):
        return EXCLUDES_DATA
    return DISABLES_CHECK if key.endswith(".enabled") else CHANGES_ANALYSIS


def _format_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

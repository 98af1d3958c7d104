"""The keys of summary.json that follow from the tables of the stacked waves: readings, and the pattern of change."""

from typing import Any

import pandas as pd

from dialectloss.config.stacked_models import CONTRAST_MODELS, LINK_MODELS
from dialectloss.inference.result import Tables
from dialectloss.results.model_tables import to_records

type Record = dict[str, Any]
# By the readings of same_age and same_cohort. Any other pair is unclear.
PATTERNS = {
    ("none", "none"): "stable",
    **dict.fromkeys([("none", "fell"), ("none", "rose")], "age_grading"),
    **dict.fromkeys([("fell", "none"), ("rose", "none")], "generational_change"),
    **dict.fromkeys([("fell", "fell"), ("rose", "rose")], "communal_change"),
    **dict.fromkeys([("fell", "rose"), ("rose", "fell")], "mixed"),
}
LABEL_COLUMNS = ["contrast", "model", "earlier", "later", "simulated"]


def classify_contrast(lower: float, upper: float, negligible_points: float) -> str:
    """Return `none` if the interval is within ±`negligible_points`, else `fell`, `rose` or `unclear`."""
    if -negligible_points <= lower and upper <= negligible_points:
        return "none"
    return "fell" if upper < 0 else "rose" if lower > 0 else "unclear"


def classify_link(link: Record) -> str:
    """Return `more_loss` or `less_loss` if the slope and the points agree on a side of zero, and else `unclear`."""
    if link["upper"] < 0 < link["points_lower"]:
        return "more_loss"
    return "less_loss" if link["points_upper"] < 0 < link["lower"] else "unclear"


def select_last_pair(tables: Tables, name: str) -> pd.DataFrame:
    """Return the rows of the table `name` that are about the last two waves, or about all waves up to the last."""
    table = tables[name]
    return table[table["later"] == tables["stacked_models"]["later"].iloc[-1]]


def summarize_real_time(tables: Tables, negligible_points: float) -> Record:
    """Return the keys `real_time` and `word_trends` for the last two waves; none if `tables` has no stacked model."""
    if "stacked_models" not in tables:
        return {}
    models = select_last_pair(tables, "stacked_models")
    contrasts = _index_records(select_last_pair(tables, "real_time"), "contrast")
    for contrast in contrasts.values():
        contrast["reading"] = classify_contrast(contrast["lower"], contrast["upper"], negligible_points)
    same_age, same_cohort = (contrasts.get(name, {}).get("reading", "") for name in ("same_age", "same_cohort"))
    real_time = {
        "earlier": models["earlier"].iloc[0],
        "later": models["later"].iloc[0],
        "basis": next((basis for basis in models["basis"].dropna() if basis), None),
        "pattern": PATTERNS.get((same_age, same_cohort), "unclear"),
        **{model.name: contrasts.get(model.name) for model in CONTRAST_MODELS},
    }
    words = select_last_pair(tables, "word_trends")
    trends = {trend: sorted(words["word"][words["trend"] == trend]) for trend in ("lost", "gained")}
    return {"real_time": real_time, "word_trends": {"words": len(words), **trends} if len(words) else None}


def summarize_links(tables: Tables) -> Record:
    """Return the keys `pooled_link` and, for the last two waves, `link_change`. One with no estimate is None."""
    links = _index_records(select_last_pair(tables, "wave_links"), "model")
    for link in links.values():
        link["reading"] = classify_link(link)
    return {model.name: links.get(model.name) for model in LINK_MODELS}


def get_checked_verdict(summary: Record) -> str | None:
    """Return the verdict in a wave's `summary`, or `unchecked` if it is `supported` only because no check counted."""
    return "unchecked" if summary["verdict"] == "supported" and not summary["checks_counted"] else summary["verdict"]


def summarize_comparison(tables: Tables, summaries: dict[str, Record], negligible_points: float) -> Record:
    """Return the keys of the comparison's summary.json that follow from its `tables` and the waves' `summaries`."""
    return {
        "verdicts": {name: get_checked_verdict(summary) for name, summary in summaries.items()},
        **summarize_real_time(tables, negligible_points),
        **summarize_links(tables),
        "failed_models": list_failed_stacked_models(tables),
        **{
            name: to_records(tables[name].drop(columns="simulated", errors="ignore"))
            for name in ("slopes", "differences")
        },
    }


def list_failed_stacked_models(tables: Tables) -> list[str]:
    """Return the names of the stacked models in `tables` that failed their gate."""
    models = tables.get("stacked_models")
    return [] if models is None else list(models["name"][models["status"] == "fail"])


def _index_records(table: pd.DataFrame, key: str) -> dict[str, Record]:
    return dict(zip(table[key], to_records(table.drop(columns=LABEL_COLUMNS, errors="ignore")), strict=True))
